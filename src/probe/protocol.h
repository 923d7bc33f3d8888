/* How a caller talks to devpick-probe: JSON, one object a line, on descriptor 3.
 *
 *   probe:  {"protocol": 1}
 *   caller: {"protocol": 1, "timeout": seconds, "jobs": [...]}
 *   probe:  a reply for each job, as it ends, with its index as "job"; before that, any number
 *           of {"event": {...}, "job": index}
 *
 * The probe runs each job in a process of its own, and ends them all if the caller hangs up. */
#ifndef DP_PROBE_PROTOCOL_H
#define DP_PROBE_PROTOCOL_H

#include "snapshot/json.h"

enum { DP_PROTOCOL = 1 };

/* Takes over the reference to `message`. */
bool dp_message_send(int channel, json_t *message);

#endif
