/* The one timing harness: every back end's figures come from it. */
#ifndef DP_PROBE_HARNESS_H
#define DP_PROBE_HARNESS_H

#include "backends/backend.h"

/* Fills `measured` with the back end's figures, their `spread`, the `time`, and `disturbed` if
 * something else was using the device. */
devpick_status dp_harness_measure(const struct dp_backend *backend, const struct dp_target *target,
                                  json_t *measured);

#endif
