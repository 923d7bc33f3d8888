/* All that dispatch says of one operation, as the tree that `devpick dispatch --json` prints. */
#ifndef DP_DECIDE_DISPATCH_REPORT_H
#define DP_DECIDE_DISPATCH_REPORT_H

#include "decide/dispatch/dispatcher.h"

/* A failed allocation is noted for dp_settle(). */
json_t *dp_dispatch_report(const struct dp_dispatcher *dispatcher, const struct dp_work *work);

#endif
