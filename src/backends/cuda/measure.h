#ifndef DP_BACKENDS_CUDA_MEASURE_H
#define DP_BACKENDS_CUDA_MEASURE_H

#include "backends/backend.h"

devpick_status dp_cuda_measure(const struct dp_target *target, struct dp_meter *meter);

#endif
