#include "decide/dispatch/dispatcher.h"

#include "decide/select.h"

#include <math.h>
#include <stdlib.h>

static const double BUSY_PERCENT = 90;

size_t dp_fastest_device(const struct dp_dispatcher *dispatcher, const struct dp_work *work,
                         double *seconds)
{
    size_t best = 0;
    double least = INFINITY;
    double cut_for = 0; /* cards of one model have one budget, so they share the cut */
    struct dp_chunking chunk;
    for (size_t i = 1; i < dispatcher->count; i++) {
        const struct dp_contender *contender = &dispatcher->contenders[i];
        double own = dp_unchunked_seconds(&contender->rates, work);
        if (own >= least || !dp_can_do(contender, work))
            continue;
        double budget = contender->rates.budget_bytes;
        if (work->bytes > budget) {
            if (budget != cut_for)
                chunk = dp_cut(work, budget);
            cut_for = budget;
            own = dp_chunked_seconds(&contender->rates, work, &chunk);
        }
        if (own < least) {
            least = own;
            best = i;
        }
    }
    *seconds = least;
    return best;
}

void dp_dispatch(const struct dp_dispatcher *dispatcher, const struct dp_work *work,
                 devpick_verdict *verdict)
{
    size_t fastest = dp_fastest_device(dispatcher, work, &verdict->device_seconds);
    verdict->cpu_seconds = dp_cpu_seconds(&dispatcher->contenders[0].rates, work);
    verdict->index = verdict->device_seconds < verdict->cpu_seconds ? fastest : 0;
    verdict->spec = dispatcher->contenders[verdict->index].spec;
}

void dp_dispatch_cost(const struct dp_dispatcher *dispatcher, const struct dp_work *work,
                      size_t index, devpick_cost *cost)
{
    const struct dp_contender *contender = &dispatcher->contenders[index];
    if (index == 0)
        dp_cpu_cost(&contender->rates, work, cost);
    else if (dp_can_do(contender, work))
        dp_device_cost(&contender->rates, work, cost);
    else
        *cost = (devpick_cost){.seconds = INFINITY};
    cost->device = contender->device;
    cost->spec = contender->spec;
}

static struct dp_work at_size(struct dp_work work, double size)
{
    if (work.kind == DEVPICK_RAW) {
        work.bytes *= size / work.flops;
        work.flops = size;
    } else {
        dp_work_shape(&work, size, work.kind == DEVPICK_GEMM ? size : 1, size);
    }
    return work;
}

static bool offloads(const struct dp_dispatcher *dispatcher, struct dp_work work)
{
    devpick_verdict verdict;
    dp_dispatch(dispatcher, &work, &verdict);
    return verdict.index != 0;
}

/* A device may win for a range of sizes only, until its memory runs out, so the search creeps up
 * from below before it bisects. */
static double find_break_even(const struct dp_dispatcher *dispatcher, const struct dp_work *work)
{
    const double most_size = 0x1p52; /* where whole numbers end */
    double growth = work->kind == DEVPICK_RAW ? 2 : 1.125;
    double losing = 0;
    double winning = 1;
    for (;;) {
        struct dp_work sized = at_size(*work, winning);
        if (!(sized.bytes <= (double)DP_MAX_BYTES) || winning > most_size)
            return INFINITY;
        if (offloads(dispatcher, sized))
            break;
        losing = winning;
        winning = ceil(winning * growth);
    }
    while (winning - losing > 1) {
        double middle = floor((losing + winning) / 2);
        *(offloads(dispatcher, at_size(*work, middle)) ? &winning : &losing) = middle;
    }
    return winning;
}

double dp_break_even(const struct dp_dispatcher *dispatcher, const struct dp_work *work)
{
    if (work->kind != DEVPICK_RAW)
        return dispatcher->break_even[work->kind][work->type][work->place];
    return work->flops > 0 ? find_break_even(dispatcher, work) : INFINITY;
}

static void tabulate_break_even(struct dp_dispatcher *dispatcher)
{
    struct dp_work work = {0};
    for (work.kind = DEVPICK_GEMM; work.kind <= DEVPICK_GEMV; work.kind++)
        for (work.type = DEVPICK_F32; work.type <= DEVPICK_F64; work.type++)
            for (work.place = DEVPICK_HOST; work.place <= DEVPICK_RESIDENT; work.place++)
                dispatcher->break_even[work.kind][work.type][work.place] =
                    find_break_even(dispatcher, &work);
}

void dp_leave_out(json_t *list, const struct devpick_device *device, const char *why)
{
    json_t *entry = dp_append(list, json_object());
    dp_put_text(entry, "device", dp_device_label(device));
    dp_put_text(entry, "id", device->id);
    dp_put_text(entry, "name", device->name);
    dp_put_text(entry, "why", why);
}

/* NULL, or why a device that the spec names does not compete. */
static const char *objection(const struct dp_request *request, const struct dp_entrant *entrant)
{
    const struct devpick_device *device = entrant->device;
    if (entrant->verdict == DP_UNUSABLE && device->reason)
        return device->reason;
    if (entrant->verdict == DP_UNUSABLE)
        return dp_is_usable(device) ? "no allowed API reaches it" : dp_state_name(device->state);
    if (entrant->verdict != DP_ELIGIBLE)
        return "a filter excludes it";
    if (dp_term_is_exact(&request->spec.terms[dp_standing(entrant, DP_STANDING_TERM)]))
        return NULL;
    if (device->leased)
        return "another job has leased it";
    return device->utilization >= BUSY_PERCENT ? "it is busy" : NULL;
}

static void admit(const struct dp_contest *contest, struct dp_dispatcher *dispatcher)
{
    for (size_t i = 0; i < contest->snapshot->device_count; i++) {
        const struct dp_entrant *entrant = &contest->entrants[i];
        /* Software drivers are routes to the CPU, so this drops them too. */
        if (entrant->device->kind == DP_CPU || entrant->verdict == DP_NOT_NAMED)
            continue;
        const char *why = objection(contest->request, entrant);
        if (!why)
            why = dp_rate_device(entrant->device, entrant->route,
                                 &dispatcher->contenders[dispatcher->count]);
        if (why)
            dp_leave_out(dispatcher->left_out, entrant->device, why);
        else
            dispatcher->count++;
    }
}

devpick_status dp_dispatcher_open(const struct dp_snapshot *snapshot,
                                  const struct dp_request *request,
                                  struct dp_dispatcher *dispatcher)
{
    *dispatcher = (struct dp_dispatcher){
        .contenders = calloc(snapshot->device_count, sizeof(struct dp_contender)),
        .count = 1,
        .left_out = json_array()};
    if (!dispatcher->contenders || !dispatcher->left_out)
        return dp_fail_memory();
    struct dp_request one = *request;
    one.count = 1;
    struct dp_choice choice;
    devpick_status status = dp_select(snapshot, &one, &choice);
    if (status == DEVPICK_OK)
        status = dp_rate_cpu(snapshot, &dispatcher->contenders[0]);
    if (status == DEVPICK_OK) {
        admit(&choice.contest, dispatcher);
        tabulate_break_even(dispatcher);
        dispatcher->warning = choice.warning;
        choice.warning = NULL;
    }
    dp_choice_free(&choice);
    return status;
}

void dp_dispatcher_close(struct dp_dispatcher *dispatcher)
{
    free(dispatcher->contenders);
    free(dispatcher->warning);
    json_decref(dispatcher->left_out);
}
