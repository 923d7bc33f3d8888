/* Runs jobs side by side in devpick-probe, or one by one in this process. */
#ifndef DP_DISCOVER_RUNNER_H
#define DP_DISCOVER_RUNNER_H

#include "probe/job.h"

struct dp_runner {
    const char *command; /* NULL looks for the probe */
    bool in_process;
    double timeout; /* seconds, for each job */
    /* Optional: hears how a job is getting on, and returns false to cancel them all. */
    bool (*on_event)(void *context, size_t job, json_t *event);
    void *context;
};

/* Gives an array with a reply for each job. Fails only if the probe itself cannot be used, or on
 * cancelling; the replies that had not come are then null. */
devpick_status dp_runner_run(const struct dp_runner *runner, const json_t *jobs, json_t **replies);

#endif
