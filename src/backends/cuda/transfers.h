#ifndef DP_BACKENDS_CUDA_TRANSFERS_H
#define DP_BACKENDS_CUDA_TRANSFERS_H

#include "backends/cuda/rig.h"

/* Times copies in both directions, from pinned and from pageable memory. */
devpick_status dp_cuda_time_transfers(const struct dp_cuda_rig *rig, const json_t *host,
                                      struct dp_meter *meter);

#endif
