/* The ssh or adb command that reaches a machine, and the script that it runs there. */
#ifndef DP_DISCOVER_REMOTE_COMMAND_H
#define DP_DISCOVER_REMOTE_COMMAND_H

#include "discover/remote.h"

devpick_status dp_remote_start(struct dp_remote *remote);
/* What mends the failure that `errors` tell of, or NULL. */
const char *dp_remote_advice(const struct dp_remote *remote, const char *errors);

#endif
