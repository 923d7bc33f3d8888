/* The one timing harness: every back end's figures come from it. */
#ifndef DP_PROBE_HARNESS_H
#define DP_PROBE_HARNESS_H

#include "backends/backend.h"

/* Hears of each step. Returns false to stop the work. */
struct dp_listener {
    bool (*hear)(void *context, const json_t *event);
    void *context;
};

struct dp_trial {
    const struct dp_backend *backend;
    struct dp_target target;
    const char *bus_lock; /* the file on which devices take turns at transfers, or NULL */
    double duration;      /* if above 0, hold the FP32 load for this long instead */
    struct dp_listener listener;
};

/* Fills `measured` with the back end's figures, their `spread`, the `time`, and `disturbed` if
 * something else was using the device. With a duration it gives `sustained` instead of figures. */
devpick_status dp_harness_measure(const struct dp_trial *trial, json_t *measured);

#endif
