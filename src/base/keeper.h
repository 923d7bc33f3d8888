/* Keeping a descriptor open for as long as this process lives, whatever it goes on to exec. */
#ifndef DP_BASE_KEEPER_H
#define DP_BASE_KEEPER_H

#include "base/error.h"

/* Lets `file` pass through exec. Since programs close descriptors that they do not know, a detached
 * process holds it too, until this one ends. That process also takes on the slow last close of
 * `watch`, which may be -1. */
devpick_status dp_keeper_start(int file, int watch);

#endif
