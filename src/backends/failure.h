/* Why a driver or a device cannot be used, as keys beside the prose. */
#ifndef DP_BACKENDS_FAILURE_H
#define DP_BACKENDS_FAILURE_H

#include "snapshot/json.h"

/* Puts the driver's `code`, and the `library` that gave it: the loaded file whose name starts with
 * `stem`, such as "libcuda.so.". What follows the stem in its real name is `library_version`. */
void dp_report_put_failure(json_t *report, int code, const char *stem);
/* Puts the `node` that keeps this process from a device; `refusal` is the errno of opening it. */
void dp_device_put_node(json_t *device, const char *path, int refusal);

/* Notes, with the last error, that one platform or device failed while others may answer. Such a
 * report is `partial`, and is not cached. */
void dp_report_put_gap(json_t *report);
/* A failure if there is a gap and no device; otherwise `status`. */
devpick_status dp_report_status(const json_t *report, devpick_status status);

#endif
