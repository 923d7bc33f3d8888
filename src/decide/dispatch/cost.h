/* The cost model: how long one piece of work takes on one device. It runs before every operation
 * of a program, so it multiplies by stored reciprocals. */
#ifndef DP_DECIDE_DISPATCH_COST_H
#define DP_DECIDE_DISPATCH_COST_H

#include "decide/dispatch/work.h"

/* Peaks come from loops that only multiply or only read. A tuned BLAS routine does both, and also
 * stores, handles edges and joins its threads, so it keeps up about this share of either peak. */
#define DP_BLAS_EFFICIENCY 0.8

/* Times are in seconds. */
struct dp_rates {
    double per_flop[DP_TYPES]; /* 0 if the speed is unknown */
    double per_byte;
    /* The CPU's: */
    double per_cached_byte;
    double cache_bytes;
    /* A device's: */
    double per_copied_byte[DP_PLACES];
    double copy_latency;
    double launch;
    double budget_bytes;
    double memory_bytes;
};

/* fmax() and fmin() are library calls, for the sake of NaN. */
static inline double dp_larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double dp_smaller(double a, double b)
{
    return a < b ? a : b;
}

static inline double dp_slowdown(const struct dp_work *work)
{
    return work->kind == DEVPICK_RAW ? 1 : 1 / DP_BLAS_EFFICIENCY;
}

static inline double dp_compute_seconds(const struct dp_rates *rates, const struct dp_work *work)
{
    return work->flops * dp_slowdown(work) * rates->per_flop[work->type];
}

static inline double dp_memory_seconds(const struct dp_rates *rates, const struct dp_work *work,
                                       double bytes)
{
    return bytes * dp_slowdown(work) * rates->per_byte;
}

/* Data that is larger than a device's memory cannot be resident in it. */
static inline devpick_place dp_place_for(const struct dp_rates *rates, const struct dp_work *work)
{
    bool spills = work->place == DEVPICK_RESIDENT && work->bytes > rates->memory_bytes;
    return spills ? DEVPICK_HOST : work->place;
}

/* The time on a device if the work needs no chunks, which is a floor for the time if it does. */
static inline double dp_unchunked_seconds(const struct dp_rates *rates, const struct dp_work *work)
{
    devpick_place place = dp_place_for(rates, work);
    double latency = place == DEVPICK_RESIDENT ? 0 : 2 * rates->copy_latency;
    return dp_larger(dp_compute_seconds(rates, work), dp_memory_seconds(rates, work, work->bytes)) +
           (work->bytes * rates->per_copied_byte[place] + latency) + rates->launch;
}

/* These fill in all but the device and its spec. The device's speed for the type must be known. */
void dp_cpu_cost(const struct dp_rates *rates, const struct dp_work *work, devpick_cost *cost);
void dp_device_cost(const struct dp_rates *rates, const struct dp_work *work, devpick_cost *cost);

/* How work is cut to fit a budget. */
struct dp_chunking {
    double m, n, k; /* one chunk's sides */
    double count;
    double copied_bytes;  /* between the host and the device */
    double touched_bytes; /* in the device's memory */
};

struct dp_chunking dp_cut(const struct dp_work *work, double budget);
double dp_chunked_seconds(const struct dp_rates *rates, const struct dp_work *work,
                          const struct dp_chunking *chunk);

static inline double dp_device_seconds(const struct dp_rates *rates, const struct dp_work *work)
{
    if (work->bytes <= rates->budget_bytes)
        return dp_unchunked_seconds(rates, work);
    struct dp_chunking chunk = dp_cut(work, rates->budget_bytes);
    return dp_chunked_seconds(rates, work, &chunk);
}

/* Operands that a program keeps using stay in the last-level cache, as far as they fit. */
static inline double dp_cpu_memory_seconds(const struct dp_rates *rates, const struct dp_work *work)
{
    double cached = dp_smaller(work->bytes, rates->cache_bytes);
    return cached * dp_slowdown(work) * rates->per_cached_byte +
           dp_memory_seconds(rates, work, work->bytes - cached);
}

/* A BLAS copies a GEMM's operands into blocks, and its multipliers wait meanwhile. */
static inline double dp_cpu_compute_seconds(const struct dp_rates *rates,
                                            const struct dp_work *work)
{
    double packing = work->kind == DEVPICK_GEMM ? dp_cpu_memory_seconds(rates, work) : 0;
    return dp_compute_seconds(rates, work) + packing;
}

static inline double dp_cpu_seconds(const struct dp_rates *rates, const struct dp_work *work)
{
    return dp_larger(dp_cpu_compute_seconds(rates, work), dp_cpu_memory_seconds(rates, work));
}

#endif
