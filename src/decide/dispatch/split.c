#include "decide/dispatch/split.h"

#include <math.h>

enum { MOST_ROUNDS = 12 };
static const double TOGETHER = 1.005; /* the last finish over the first */

/* A GPU's time as a straight line: fixed + share / speed. */
struct line {
    size_t index;
    double fixed; /* its launch, and the input that every GPU needs */
    double speed;
    double share;
};

struct dp_work dp_work_share(const struct dp_work *work, double share)
{
    struct dp_work part = *work;
    if (work->kind == DEVPICK_RAW) {
        part.flops *= share;
        part.bytes *= share;
    } else if (dp_splits_columns(work)) {
        dp_work_shape(&part, work->m, work->n * share, work->k);
    } else {
        dp_work_shape(&part, work->m * share, work->n, work->k);
    }
    return part;
}

static void swap(struct line *a, struct line *b)
{
    struct line first = *a;
    *a = *b;
    *b = first;
}

/* Gives the shares under which the lines reach one time. Those whose share would be under `least`
 * move to the end; returns how many stay in front. */
static size_t level(struct line *lines, size_t count, double least)
{
    while (count > 1) {
        double speed = 0;
        double head_start = 1;
        for (size_t i = 0; i < count; i++) {
            speed += lines[i].speed;
            head_start += lines[i].fixed * lines[i].speed;
        }
        double finish = head_start / speed;
        size_t before = count;
        size_t smallest = 0;
        for (size_t i = 0; i < count;) {
            lines[i].share = (finish - lines[i].fixed) * lines[i].speed;
            smallest = lines[i].share < lines[smallest].share ? i : smallest;
            if (lines[i].share < 0)
                swap(&lines[i], &lines[--count]);
            else
                i++;
        }
        if (count < before)
            continue;
        if (lines[smallest].share >= least)
            break;
        swap(&lines[smallest], &lines[--count]);
    }
    return count;
}

/* Makes the line pass through the real time of its share, which it returns. */
static double aim(struct line *line, const struct dp_rates *rates, const struct dp_work *work)
{
    struct dp_work part = dp_work_share(work, line->share);
    struct dp_work nothing = dp_work_share(work, 1e-30);
    double seconds = dp_device_seconds(rates, &part);
    line->fixed = dp_unchunked_seconds(rates, &nothing);
    /* Reading the common input takes no time of its own while computing takes longer. */
    if (dp_compute_seconds(rates, &part) > dp_memory_seconds(rates, work, part.bytes))
        line->fixed -= dp_memory_seconds(rates, work, nothing.bytes);
    line->speed = line->share / dp_larger(seconds - line->fixed, 1e-12);
    return seconds;
}

/* A line for each GPU that can do the work under one API. */
static size_t draw(const struct dp_dispatcher *dispatcher, const struct dp_work *work,
                   enum dp_api api, struct line *lines)
{
    size_t count = 0;
    for (size_t i = 1; i < dispatcher->count; i++) {
        const struct dp_contender *contender = &dispatcher->contenders[i];
        if (contender->api != api || !dp_can_do(contender, work))
            continue;
        lines[count] = (struct line){.index = i, .share = 1 / (double)(dispatcher->count - 1)};
        aim(&lines[count++], &contender->rates, work);
    }
    return count;
}

/* Chunks and the roofline bend the real times, so each round aims the lines anew at the times of
 * the last shares. The best shares seen are kept, starting with one GPU doing all. */
double dp_split_work(const struct dp_dispatcher *dispatcher, const struct dp_work *work,
                     double *shares)
{
    double best;
    size_t fastest = dp_fastest_device(dispatcher, work, &best);
    for (size_t i = 0; i < dispatcher->count; i++)
        shares[i] = fastest && i == fastest;
    if (!fastest || dispatcher->count == 2 || work->flops + work->bytes == 0)
        return best;
    struct line lines[DP_MAX_DEVICES];
    size_t all = draw(dispatcher, work, dispatcher->contenders[fastest].api, lines);
    double one_row = work->kind == DEVPICK_RAW ? 1e-6 : 1 / dp_larger(work->m, work->n);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        size_t count = level(lines, all, one_row * (1 - 1e-9));
        if (count < 2)
            break;
        double first = INFINITY;
        double last = 0;
        for (struct line *line = lines; line < lines + count; line++) {
            double seconds = aim(line, &dispatcher->contenders[line->index].rates, work);
            first = dp_smaller(first, seconds);
            last = dp_larger(last, seconds);
        }
        if (last < best) {
            best = last;
            for (size_t i = 0; i < dispatcher->count; i++)
                shares[i] = 0;
            for (size_t i = 0; i < count; i++)
                shares[lines[i].index] = lines[i].share;
        }
        if (last <= first * TOGETHER)
            break;
    }
    return best;
}
