/* How a caller talks to devpick-probe: JSON, one object a line, on descriptor 3.
 *
 *   probe:  {"protocol": 1}
 *   caller: {"protocol": 1, "timeout": seconds, "jobs": [...]}
 *   probe:  a reply for each job, as it ends, with its index as "job"; before that, any number
 *           of {"event": {...}, "job": index}; or at any point {"error": text}, if it cannot go on
 *
 * The probe runs each job in a process of its own, and ends them all if the caller hangs up.
 *
 * On another machine it runs as `devpick-probe --remote REQUEST`, and takes the whole snapshot:
 *
 *   request: {"protocol": 1, "timeout", "apis", "fresh", "wake", "surroundings", "stay"}, and in
 *            order to measure, "duration" and "measure": [{"id", "spec"}, ...]
 *   output:  lines that begin with DP_REMOTE_MARK: any number of "event {...}", then
 *            "reply {...}" with a "snapshot", a measuring's "report" or an "error"
 *
 * After a request with "stay" it reads another from standard input. */
#ifndef DP_PROBE_PROTOCOL_H
#define DP_PROBE_PROTOCOL_H

#include "snapshot/json.h"

enum { DP_PROTOCOL = 1 };
#define DP_REMOTE_MARK "devpick-says:"

/* Takes over the reference to `message`. Sends nothing if memory ran out in building it. */
bool dp_message_send(int channel, json_t *message);

#endif
