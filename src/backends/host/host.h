/* The host: its CPU and memory, and the part of them that this process gets. `root` is "" for this
 * machine, or else a captured Linux tree. */
#ifndef DP_BACKENDS_HOST_HOST_H
#define DP_BACKENDS_HOST_HOST_H

#include "snapshot/json.h"

/* Fills a snapshot's `host`, and the CPU's entry in its `devices`. */
void dp_host_read(const char *root, json_t *host, json_t *cpu_device);

#endif
