#ifndef DP_BACKENDS_HOST_CORE_KINDS_H
#define DP_BACKENDS_HOST_CORE_KINDS_H

#include "base/cpuset.h"
#include "snapshot/json.h"

/* Adds `core_kinds`, fastest first, if the cores differ. `cores` holds one CPU of each. */
void dp_core_kinds_put(const char *root, const struct dp_cpuset *cores, json_t *cpu);
void dp_core_kind_add(json_t *cpu, bool is_slowest, int64_t cores);

#endif
