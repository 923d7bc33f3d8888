#include "decide/dispatch/cost.h"

#include <math.h>

/* floor() and ceil(), for numbers from 0 to 2^63, without their library calls. */
static double round_down(double number)
{
    return (double)(int64_t)number;
}

static double round_up(double number)
{
    double whole = round_down(number);
    return whole < number ? whole + 1 : whole;
}

/* Keeps the smallest matrix on the device and slices the longest side, which copies nothing twice.
 * False if that matrix leaves too little room. */
static bool slice(double room, struct dp_chunking *chunk)
{
    double outer = dp_larger(chunk->m, chunk->n);
    double first = dp_smaller(chunk->m, chunk->n);
    double second = dp_smaller(chunk->k, outer);
    double kept = first * second;
    if (kept > room * 0.75 || kept + first + second > room)
        return false;
    double thickness = round_down((room - kept) / (first + second));
    if (chunk->k > outer)
        chunk->k = thickness;
    else if (chunk->n > chunk->m)
        chunk->n = thickness;
    else
        chunk->m = thickness;
    return true;
}

/* Keeps a tile of the result on the device while thin slices of the inputs pass. Inputs are copied
 * once for each row or column of tiles, so tiles are large and square. */
static void tile(double room, struct dp_chunking *chunk)
{
    double area = room * 0.75;
    double longest = room / 8; /* leaves room for slices one element thick */
    double m = dp_smaller(chunk->m, dp_larger(sqrt(area), dp_smaller(area / chunk->n, longest)));
    chunk->m = dp_larger(round_down(m), 1);
    chunk->n = dp_smaller(chunk->n, round_down(dp_smaller(area / chunk->m, longest)));
    double depth = (room - chunk->m * chunk->n) / (chunk->m + chunk->n);
    chunk->k = dp_smaller(chunk->k, round_down(depth));
}

struct dp_chunking dp_cut(const struct dp_work *work, double budget)
{
    struct dp_chunking chunk = {work->m, work->n, work->k, 1, work->bytes, work->bytes};
    if (work->bytes <= budget)
        return chunk;
    if (work->kind == DEVPICK_RAW) {
        chunk.count = round_up(work->bytes / budget);
        return chunk;
    }
    double element = dp_element_bytes(work->type);
    double room = budget * (1 / element);
    bool sliced = slice(room, &chunk);
    if (!sliced)
        tile(room, &chunk);
    double rows = round_up(work->m / chunk.m);
    double columns = round_up(work->n / chunk.n);
    double layers = round_up(work->k / chunk.k);
    double inputs = work->m * work->k * columns + work->k * work->n * rows;
    double result = work->m * work->n;
    chunk.count = rows * columns * layers;
    chunk.touched_bytes = (inputs + result * (2 * layers - 1)) * element;
    if (!sliced)
        chunk.copied_bytes = (inputs + result) * element;
    return chunk;
}

static void describe_chunk(const struct dp_work *work, const struct dp_chunking *chunk,
                           devpick_cost *cost)
{
    cost->chunks = (uint64_t)chunk->count;
    cost->chunk_m = (uint64_t)chunk->m;
    cost->chunk_n = (uint64_t)(work->kind == DEVPICK_GEMV ? chunk->k : chunk->n);
    cost->chunk_k = work->kind == DEVPICK_GEMV ? 0 : (uint64_t)chunk->k;
}

static inline void price(const struct dp_rates *rates, const struct dp_work *work,
                         const struct dp_chunking *chunk, devpick_cost *cost)
{
    devpick_place place = dp_place_for(rates, work);
    bool copies = rates->per_copied_byte[place] > 0;
    cost->compute_seconds = dp_compute_seconds(rates, work);
    cost->memory_seconds = dp_memory_seconds(rates, work, chunk->touched_bytes);
    cost->transfer_bytes = copies ? chunk->copied_bytes : 0;
    /* Each chunk's copy in waits for the driver, and so does the copy out. */
    cost->transfer_seconds = cost->transfer_bytes * rates->per_copied_byte[place] +
                             (copies ? (chunk->count + 1) * rates->copy_latency : 0);
    cost->launch_seconds = chunk->count * rates->launch;
    cost->seconds = dp_larger(cost->compute_seconds, cost->memory_seconds) +
                    cost->transfer_seconds + cost->launch_seconds;
}

void dp_device_cost(const struct dp_rates *rates, const struct dp_work *work, devpick_cost *cost)
{
    struct dp_chunking chunk = dp_cut(work, rates->budget_bytes);
    price(rates, work, &chunk, cost);
    describe_chunk(work, &chunk, cost);
}

double dp_chunked_seconds(const struct dp_rates *rates, const struct dp_work *work,
                          const struct dp_chunking *chunk)
{
    devpick_cost cost;
    price(rates, work, chunk, &cost);
    return cost.seconds;
}

void dp_cpu_cost(const struct dp_rates *rates, const struct dp_work *work, devpick_cost *cost)
{
    *cost = (devpick_cost){.seconds = dp_cpu_seconds(rates, work),
                           .compute_seconds = dp_cpu_compute_seconds(rates, work),
                           .memory_seconds = dp_cpu_memory_seconds(rates, work)};
    struct dp_chunking whole = dp_cut(work, INFINITY);
    describe_chunk(work, &whole, cost);
}
