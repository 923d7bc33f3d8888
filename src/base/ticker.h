/* A thread that calls a function at intervals, whatever the thread that started it is doing. */
#ifndef DP_BASE_TICKER_H
#define DP_BASE_TICKER_H

#include "base/error.h"

struct dp_ticker;

/* The thread takes no signals. */
devpick_status dp_ticker_start(double interval, void (*tick)(void *context), void *context,
                               struct dp_ticker **ticker);
/* Returns once the thread has ended. Accepts NULL. */
void dp_ticker_stop(struct dp_ticker *ticker);

#endif
