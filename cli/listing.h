/* A snapshot as people read it. */
#ifndef CLI_LISTING_H
#define CLI_LISTING_H

#include "devpick.h"

/* The host, the devices, and the drivers that failed. */
void print_snapshot(const devpick_snapshot *snapshot);

#endif
