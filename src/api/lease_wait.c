/* Waiting for a lease: when to look at the ledger, when to ask the drivers again, when to stop. */
#include "api/lease.h"
#include "backends/backend.h"
#include "base/clock.h"
#include "base/ticker.h"

#include <math.h>
#include <stdlib.h>

/* A job's keeper outlives it by a moment, so even a caller that will not wait waits this long. */
static const double GRACE_SECONDS = 0.05;
static const double TICK_SECONDS = DP_PULSE_MS / 1e3;
/* A watch hears of a close before the locks go, so it looks again after this, and ever longer. */
static const double FIRST_ECHO_SECONDS = 0.0005;
/* On hearing, a waiter leaves the CPU to those ahead of it for this long each. */
static const double TURN_SECONDS = 0.004;
/* Nothing announces the end of a job that has no lease, so the drivers are asked at intervals. */
static const double FIRST_PROBE_GAP = 0.1;
static const double LAST_PROBE_GAP = 2;

/* Those further back take no watch, of which a user has few, and look less often. */
enum { FRONT_OF_QUEUE = 24, RESTING_TICKS = 8 };

struct vigil {
    struct dp_bid *bid;
    bool may_probe;
    bool has_waited;
    struct dp_ticker *ticker;
    double start;
    double deadline;
    double probed_at;
    double probe_gap;
    uint64_t probed_holders;
    double echo; /* the next pause after the watch has heard something */
    double told_at;
};

devpick_status dp_lease_snapshot(const devpick_lease_options *options, bool again,
                                 devpick_snapshot **snapshot)
{
    devpick_snapshot_options source = options->snapshot;
    source.wake = true;
    source.fresh &= !again;
    if (!source.apis)
        source.apis = options->select.apis;
    return devpick_snapshot_take(&source, snapshot);
}

static bool timed_out(const devpick_snapshot *snapshot)
{
    const char *name;
    const json_t *backend;
    json_object_foreach (dp_get(snapshot->data.json, "backends"), name, backend)
        if (dp_get_is(backend, "status", "timeout"))
            return true;
    return false;
}

/* Whether a driver of the devices that the job waits for did answer, and now does not. */
static bool lost_its_driver(const struct dp_bid *bid, const devpick_snapshot *next)
{
    const json_t *before = dp_get(bid->snapshot->data.json, "backends");
    const char *name;
    const json_t *outcome;
    json_object_foreach (dp_get(next->data.json, "backends"), name, outcome) {
        if (!dp_get_is(outcome, "status", "timeout") ||
            !dp_get_is(dp_get(before, name), "status", "ok"))
            continue;
        for (size_t i = 0; i < bid->pool_size; i++) {
            const struct dp_route *route =
                dp_device_route(bid->pool[i], bid->selection->request.apis);
            if (route && route->api == dp_backend_find(name)->api)
                return true;
        }
    }
    return false;
}

/* DEVPICK_ERROR_BUSY means that the old snapshot stays: a slow driver is no reason to give up. */
static devpick_status probe_again(struct vigil *wait)
{
    struct dp_bid *bid = wait->bid;
    struct dp_bid next = {bid->options, bid->lease, .selection = bid->selection};
    devpick_status status = dp_lease_snapshot(bid->options, true, &next.snapshot);
    if (status != DEVPICK_OK)
        return status;
    if (lost_its_driver(bid, next.snapshot))
        status = DEVPICK_ERROR_BUSY;
    else if ((status = dp_bid_open(&next)) == DEVPICK_OK) {
        struct dp_bid old = *bid;
        *bid = next;
        next = old;
    }
    if (status == DEVPICK_ERROR_NO_MATCH && timed_out(next.snapshot))
        status = DEVPICK_ERROR_BUSY;
    devpick_snapshot_free(next.snapshot);
    dp_bid_close(&next);
    return status == DEVPICK_OK ? dp_bid_survey(bid) : status;
}

/* Devices are taken only on a fresh snapshot, since a job without a lease may have come. */
static devpick_status look(struct vigil *wait)
{
    struct dp_bid *bid = wait->bid;
    devpick_status status = dp_bid_survey(bid);
    if (status != DEVPICK_OK)
        return status;
    if (bid->clear < bid->selection->request.count) {
        wait->probed_holders = bid->holders;
        return DEVPICK_ERROR_BUSY;
    }
    bool is_fresh =
        !wait->may_probe || !wait->has_waited || dp_now() < wait->probed_at + GRACE_SECONDS;
    bool is_news = wait->has_waited && bid->holders != wait->probed_holders;
    wait->probed_holders = bid->holders;
    if (is_fresh && (status = dp_bid_take(bid)) != DEVPICK_ERROR_BUSY)
        return status;
    if (!wait->may_probe || !(is_news || dp_now() >= wait->probed_at + wait->probe_gap))
        return DEVPICK_ERROR_BUSY;
    wait->probe_gap = is_news ? FIRST_PROBE_GAP : fmin(2 * wait->probe_gap, LAST_PROBE_GAP);
    status = probe_again(wait);
    wait->probed_at = status == DEVPICK_OK ? dp_now() : dp_now() - GRACE_SECONDS;
    return status == DEVPICK_OK ? dp_bid_take(bid) : status;
}

static void pulse(void *ledger)
{
    dp_ledger_pulse(ledger);
}

static void stop_pulse(struct vigil *wait)
{
    dp_ticker_stop(wait->ticker);
    wait->ticker = NULL;
}

/* Newcomers make a new file if the old one is removed, and the waiters have to follow them. */
static devpick_status follow_ledger(struct vigil *wait)
{
    devpick_lease *lease = wait->bid->lease;
    if (!dp_shared_was_removed(lease->ledger.file))
        return DEVPICK_OK;
    stop_pulse(wait);
    dp_shared_close(lease->watch);
    lease->watch = -1;
    dp_ledger_close(&lease->ledger);
    devpick_status status = dp_ledger_open(true, &lease->ledger);
    return status == DEVPICK_OK ? dp_bid_survey(wait->bid) : status;
}

static devpick_status stay_in_queue(struct vigil *wait)
{
    devpick_lease *lease = wait->bid->lease;
    wait->has_waited = true;
    devpick_status status = follow_ledger(wait);
    if (status == DEVPICK_OK)
        status = dp_bid_queue(wait->bid);
    if (status == DEVPICK_OK && lease->ledger.has_slot && !wait->ticker)
        status = dp_ticker_start(TICK_SECONDS, pulse, &lease->ledger, &wait->ticker);
    if (lease->ledger.file >= 0 && lease->watch < 0 && wait->bid->ahead < FRONT_OF_QUEUE) {
        lease->watch = dp_watch_open(lease->ledger.path.text);
        if (lease->watch >= 0)
            wait->echo = FIRST_ECHO_SECONDS; /* for what happened before the watch began */
    }
    return status;
}

/* Tells the caller what it waits for, and fails if the wait is over. */
static devpick_status report(struct vigil *wait)
{
    const devpick_lease_options *options = wait->bid->options;
    double now = dp_now();
    bool expired = now >= wait->deadline;
    bool due = options->waiting && now >= wait->start + GRACE_SECONDS &&
               now >= wait->told_at + TICK_SECONDS / 2;
    if (!expired && !due)
        return DEVPICK_OK;
    wait->told_at = now;
    struct dp_text reason = {0};
    dp_text_add(&reason, "waiting for ");
    dp_bid_explain(wait->bid, &reason);
    devpick_status status = dp_settle(DEVPICK_OK);
    if (status == DEVPICK_OK && (expired || !options->waiting(options->context, reason.data)))
        status =
            dp_fail(DEVPICK_ERROR_BUSY, "%s %s", options->no_wait ? "not" : "gave up", reason.data);
    free(reason.data);
    return status;
}

/* Returns whether it is time to look, whatever the count of ticks. */
static bool listen_for_a_tick(struct vigil *wait)
{
    int watch = wait->bid->lease->watch;
    double now = dp_now();
    double until = now < wait->start + GRACE_SECONDS ? wait->start + GRACE_SECONDS : wait->deadline;
    bool is_echo = wait->echo < TICK_SECONDS;
    bool heard = dp_watch_wait(watch, fmax(fmin(until - now, wait->echo), 0));
    wait->echo = fmin(4 * wait->echo, TICK_SECONDS);
    if (heard && wait->bid->ahead > 1) {
        dp_sleep(fmax(fmin((double)wait->bid->ahead * TURN_SECONDS, until - dp_now()), 0));
        dp_watch_wait(watch, 0);
    } else if (heard) {
        wait->echo = FIRST_ECHO_SECONDS;
    }
    /* This is how one far back learns, cheaply, that those before it have gone or stopped. */
    const struct dp_claim *before = wait->bid->last_ahead;
    bool moved_up =
        watch < 0 && before && !dp_ledger_still_waits(&wait->bid->lease->ledger, before);
    return heard || is_echo || moved_up || dp_now() >= wait->deadline;
}

/* Returns when it is time to look again. */
static devpick_status pause_once(struct vigil *wait)
{
    const struct dp_bid *bid = wait->bid;
    /* Only a card that nobody holds can come its way with no word from the watch. */
    bool can_rest = bid->lease->watch >= 0 && bid->unheld == 0;
    size_t ticks = can_rest ? RESTING_TICKS : 1 + bid->ahead / FRONT_OF_QUEUE;
    devpick_status status = report(wait);
    while (status == DEVPICK_OK && !listen_for_a_tick(wait) && --ticks)
        status = report(wait);
    return status;
}

devpick_status dp_bid_win(struct dp_bid *bid, bool may_probe)
{
    const devpick_lease_options *options = bid->options;
    double patience = options->timeout_seconds > 0 ? options->timeout_seconds : INFINITY;
    struct vigil wait = {.bid = bid,
                         .may_probe = may_probe,
                         .start = dp_now(),
                         .probe_gap = FIRST_PROBE_GAP,
                         .echo = TICK_SECONDS};
    wait.probed_at = wait.start;
    wait.deadline = wait.start + fmax(options->no_wait ? 0 : patience, GRACE_SECONDS);
    devpick_status status;
    while ((status = look(&wait)) == DEVPICK_ERROR_BUSY)
        if ((status = stay_in_queue(&wait)) != DEVPICK_OK ||
            (status = pause_once(&wait)) != DEVPICK_OK)
            break;
    stop_pulse(&wait);
    dp_watch_stop(bid->lease->watch);
    return status;
}
