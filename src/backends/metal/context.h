/* An open Metal device. Metal has no context, so the device stands for that too. */
#ifndef DP_BACKENDS_METAL_CONTEXT_H
#define DP_BACKENDS_METAL_CONTEXT_H

#include "backends/backend.h"

devpick_status dp_metal_open(const struct dp_target *target, bool with_stream,
                             struct dp_context *context);
void dp_metal_close(struct dp_context *context);

#endif
