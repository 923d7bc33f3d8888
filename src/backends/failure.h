/* Why a driver or a device cannot be used, as keys beside the prose. */
#ifndef DP_BACKENDS_FAILURE_H
#define DP_BACKENDS_FAILURE_H

#include "snapshot/json.h"

/* Puts the driver's `code`, and the `library` that gave it: the loaded file whose name starts with
 * `stem`, such as "libcuda.so.". What follows the stem in its real name is `library_version`. */
void dp_report_put_failure(json_t *report, int code, const char *stem);
/* Puts the `node` that keeps this process from a device; `refusal` is the errno of opening it. */
void dp_device_put_node(json_t *device, const char *path, int refusal);

#endif
