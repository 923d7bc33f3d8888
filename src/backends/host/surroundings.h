/* What a diagnosis needs to know of where the process runs. No other snapshot pays for it. */
#ifndef DP_BACKENDS_HOST_SURROUNDINGS_H
#define DP_BACKENDS_HOST_SURROUNDINGS_H

#include "snapshot/json.h"

/* `root` is "" for this machine. */
void dp_surroundings_read(const char *root, json_t *surroundings);

#endif
