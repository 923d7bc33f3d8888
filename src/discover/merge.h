/* Sightings in, one device for each piece of silicon out. */
#ifndef DP_DISCOVER_MERGE_H
#define DP_DISCOVER_MERGE_H

#include "backends/backend.h"

/* Returns the merged devices, which share parts with the sightings and change them. Where two
 * sightings give one fact, the earlier wins. The first of kind cpu is the CPU itself. */
json_t *dp_merge(const json_t *sightings);

#endif
