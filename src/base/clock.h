#ifndef DP_BASE_CLOCK_H
#define DP_BASE_CLOCK_H

#include <time.h>

/* Seconds on a clock that never steps back, and that this machine's processes share. */
double dp_now(void);
/* Seconds for which the calling thread has run. */
double dp_thread_seconds(void);
void dp_sleep(double seconds);
struct timespec dp_timespec(double seconds);

struct dp_timestamp {
    char text[24]; /* 2027-01-02T09:00:00Z */
};
struct dp_timestamp dp_timestamp(void);

#endif
