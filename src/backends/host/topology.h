/* Cores, packages, caches and NUMA nodes, and which CPUs a job should use. */
#ifndef DP_BACKENDS_HOST_TOPOLOGY_H
#define DP_BACKENDS_HOST_TOPOLOGY_H

#include "backends/host/cgroup.h"
#include "snapshot/json.h"

/* Adds its keys to a snapshot's `host.cpu`. */
void dp_topology_read(const char *root, const struct dp_cgroup_limits *limits, json_t *cpu);
/* Adds the part of them that a process gets. `workers` has one usable CPU of each core. */
void dp_topology_put_share(json_t *cpu, const struct dp_cpuset *usable,
                           const struct dp_cpuset *workers, double quota);
/* The bytes in the NUMA nodes that have CPUs, or DP_UNKNOWN. */
int64_t dp_topology_memory(const char *root);
/* The free bytes in the others. */
int64_t dp_topology_free_without_cpus(const char *root);

#endif
