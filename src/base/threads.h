/* The threads of this process, which include those that a driver starts. */
#ifndef DP_BASE_THREADS_H
#define DP_BASE_THREADS_H

#include "base/cpuset.h"

/* Seconds so far, summed over the threads; zero where the OS does not count them. */
struct dp_thread_times {
    double running;
    double waiting; /* ready to run, but without a CPU */
};
struct dp_thread_times dp_threads_times(void);

/* Gives each thread but the main one a CPU of the set, in turn by age. So the workers of a pool,
 * which start one after the other, get different ones. */
void dp_threads_spread(const struct dp_cpuset *cpus);

#endif
