#include "api/lease.h"

#include "base/keeper.h"
#include "base/self.h"
#include "base/system.h"

#include <stdlib.h>

static devpick_status check_options(const devpick_lease_options *options, size_t count)
{
    if (options->snapshot.machine || options->snapshot.root || dp_is_remote(&options->snapshot))
        return dp_fail(DEVPICK_ERROR_ARGUMENT,
                       "a remote, saved or captured machine's devices cannot be leased");
    if (options->reserve && (options->reserve < DP_MIB || options->reserve > DP_MAX_BYTES))
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "a reservation must be from 1 MiB to 64 PiB");
    if (!(options->timeout_seconds >= 0))
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "the time to wait must not be negative");
    if (count > DP_MAX_CARDS)
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "a lease can hold at most %d devices", DP_MAX_CARDS);
    if (options->max_held && options->max_held < count)
        return dp_fail(DEVPICK_ERROR_ARGUMENT,
                       "%zu devices are wanted, but at most %zu may be held", count,
                       options->max_held);
    return dp_check_reserved(options->reserved, DP_COUNT(options->reserved));
}

static devpick_status prepare(const devpick_lease_options *options, struct dp_bid *bid)
{
    *bid = (struct dp_bid){.options = options,
                           .lease = malloc(sizeof *bid->lease),
                           .selection = calloc(1, sizeof *bid->selection)};
    if (bid->lease)
        *bid->lease = (devpick_lease){
            .ledger.file = -1, .vigil = dp_vigil_new(), .claim = dp_claim_new(options->program)};
    if (!bid->lease || !bid->selection)
        return dp_fail_memory();
    devpick_status status = dp_read_request(&options->select, &bid->selection->request);
    if (status == DEVPICK_OK)
        status = check_options(options, bid->selection->request.count);
    struct dp_claim *claim = &bid->lease->claim;
    claim->count = (uint32_t)bid->selection->request.count;
    claim->reserve = (int64_t)options->reserve;
    claim->max_held = options->max_held < UINT32_MAX ? (uint32_t)options->max_held : 0;
    claim->since_ms = dp_calendar_ms();
    return status;
}

static devpick_status settle_in(devpick_lease *lease)
{
    if (lease->claim.held && lease->ledger.ancestor_count == DP_MAX_NESTING)
        return dp_fail(DEVPICK_ERROR_FAILED, "leases can nest at most %d deep", DP_MAX_NESTING);
    if (lease->claim.reserve)
        dp_text_add(&lease->variables, "DEVPICK_RESERVE=%lld\n", (long long)lease->claim.reserve);
    if (!lease->claim.held) {
        dp_ledger_close(&lease->ledger);
        return DEVPICK_OK;
    }
    dp_ledger_add_lineage(&lease->ledger, &lease->claim, &lease->variables);
    /* Those behind it in the queue may now have what it did not take. */
    dp_shared_nudge(lease->ledger.file);
    return DEVPICK_OK;
}

static devpick_status conclude(devpick_status status, struct dp_bid *bid, bool may_probe,
                               devpick_selection **selection, devpick_lease **lease)
{
    if (status == DEVPICK_OK)
        status = dp_bid_open(bid);
    if (status == DEVPICK_OK)
        status = dp_bid_win(bid, may_probe);
    if (status == DEVPICK_OK)
        status = settle_in(bid->lease);
    status = dp_settle(status);
    *selection = status == DEVPICK_OK ? bid->selection : NULL;
    *lease = status == DEVPICK_OK ? bid->lease : NULL;
    if (status != DEVPICK_OK) {
        devpick_selection_free(bid->selection);
        devpick_lease_release(bid->lease);
    }
    dp_bid_close(bid);
    return status;
}

devpick_status devpick_lease_take(const devpick_lease_options *options, devpick_snapshot **snapshot,
                                  devpick_selection **selection, devpick_lease **lease)
{
    static const devpick_lease_options defaults;
    struct dp_bid bid;
    devpick_status status = prepare(options ? options : &defaults, &bid);
    if (status == DEVPICK_OK)
        status = dp_lease_snapshot(bid.options, false, &bid.snapshot);
    status = conclude(status, &bid, true, selection, lease);
    *snapshot = status == DEVPICK_OK ? bid.snapshot : NULL;
    if (status != DEVPICK_OK)
        devpick_snapshot_free(bid.snapshot);
    return status;
}

devpick_status dp_lease_select(devpick_snapshot *snapshot, const devpick_lease_options *options,
                               devpick_selection **selection, devpick_lease **lease)
{
    devpick_lease_options at_once = *options;
    at_once.no_wait = true;
    struct dp_bid bid;
    devpick_status status = prepare(&at_once, &bid);
    bid.snapshot = snapshot;
    return conclude(status, &bid, false, selection, lease);
}

void devpick_lease_release(devpick_lease *lease)
{
    if (!lease)
        return;
    /* Closing is not enough: a child that was forked meanwhile shares the open file. */
    if (lease->ledger.file >= 0 && lease->claim.pid == dp_process_id()) {
        dp_shared_unlock_all(lease->ledger.file);
        dp_shared_nudge(lease->ledger.file);
    }
    dp_ledger_close(&lease->ledger);
    dp_vigil_close(&lease->vigil);
    free(lease->variables.data);
    free(lease);
}

devpick_status devpick_lease_variables(const devpick_lease *lease, char **text)
{
    struct dp_text copy = {0};
    dp_text_add(&copy, "%s", dp_text_get(&lease->variables));
    return dp_hand_over(DEVPICK_OK, &copy, text);
}

devpick_status devpick_lease_keep_across_exec(devpick_lease *lease)
{
    return lease->claim.held ? dp_keeper_start(lease->ledger.file, lease->vigil.watch) : DEVPICK_OK;
}
