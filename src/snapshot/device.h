/* Reading one entry of a snapshot's `devices`; private to this folder. */
#ifndef DP_SNAPSHOT_DEVICE_H
#define DP_SNAPSHOT_DEVICE_H

#include "snapshot/snapshot.h"

/* Fills a zeroed device, all but its links. An error starts with the path of the key at fault. */
devpick_status dp_device_read(json_t *json, struct devpick_device *device);
void dp_device_free(struct devpick_device *device);
/* Drops the routes of other APIs. False if that leaves nothing for which to list the device. */
bool dp_device_restrict(struct devpick_device *device, dp_api_set apis);

#endif
