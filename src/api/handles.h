/* What stands behind the public header's opaque handles. */
#ifndef DP_API_HANDLES_H
#define DP_API_HANDLES_H

#include "decide/select.h"
#include "discover/runner.h"

struct devpick_snapshot {
    struct dp_snapshot data;
    bool is_live; /* of this machine, so that its devices can be used */
    struct dp_runner runner;
    char *probe_command;
    json_t *measure_report;
};

struct devpick_selection {
    struct dp_request request;
    struct dp_choice choice;
    json_t *report; /* made on demand */
};

/* Refuses options of a later release, which this one would silently ignore. */
devpick_status dp_check_reserved(const uint64_t *reserved, size_t count);
/* Parses options, which may be NULL, under DEVPICK_DEVICE. dp_request_free() is always due. */
devpick_status dp_read_request(const devpick_select_options *options, struct dp_request *request);
/* Hands finished text to a caller, or frees it if the status is a failure. */
devpick_status dp_hand_over(devpick_status status, struct dp_text *text, char **result);

#endif
