#include "api/lease.h"
#include "base/self.h"
#include "decide/budget.h"
#include "decide/vacancy.h"
#include "lease/marks.h"
#include "lease/promise.h"

#include <stdlib.h>

enum { MAX_EXPLAINED = 8 };

static devpick_status refuse_fallback(const struct dp_snapshot *data)
{
    struct dp_text text = {0};
    size_t index;
    const json_t *fault;
    json_array_foreach (data->faults, index, fault)
        dp_text_add(&text, "%s\n", dp_get_text_or(fault, "message", ""));
    dp_error_set("%.3500snot falling back to the CPU: mend that, or name 'cpu' in the spec",
                 dp_text_get(&text));
    free(text.data);
    return DEVPICK_ERROR_NO_MATCH;
}

static devpick_status fill_pool(struct dp_bid *bid, const struct dp_choice *idle)
{
    struct dp_snapshot *data = &bid->snapshot->data;
    bid->pool = calloc(data->device_count, sizeof(struct devpick_device *));
    bid->prospects = calloc(data->device_count, sizeof *bid->prospects);
    bid->vacant = calloc(data->device_count, sizeof *bid->vacant);
    if (!bid->pool || !bid->prospects || !bid->vacant)
        return dp_fail_memory();
    bool needs_ledger = false;
    for (size_t i = 0; i < data->device_count; i++)
        if (dp_will_do_instead(idle, &idle->contest.entrants[i])) {
            bid->pool[bid->pool_size++] = &data->devices[i];
            needs_ledger |= dp_is_leasable(&data->devices[i]);
        }
    struct dp_ledger *ledger = &bid->lease->ledger;
    return needs_ledger && ledger->file < 0 ? dp_ledger_open(true, ledger) : DEVPICK_OK;
}

devpick_status dp_bid_open(struct dp_bid *bid)
{
    struct dp_choice idle;
    struct dp_conditions conditions = {.as_if_idle = true, .reserve = bid->lease->claim.reserve};
    devpick_status status =
        dp_select_under(&bid->snapshot->data, &bid->selection->request, conditions, &idle);
    if (status == DEVPICK_OK && bid->options->no_fallback && dp_fell_past_a_fault(&idle))
        status = refuse_fallback(&bid->snapshot->data);
    if (status == DEVPICK_OK)
        status = fill_pool(bid, &idle);
    dp_choice_free(&idle);
    return status;
}

void dp_bid_close(struct dp_bid *bid)
{
    free(bid->pool);
    free(bid->prospects);
    free(bid->vacant);
}

static uint32_t key_of(const struct dp_bid *bid, const struct devpick_device *device)
{
    const struct dp_ledger *ledger = &bid->lease->ledger;
    return dp_ledger_key(ledger, device->id, ledger->ancestor_count);
}

devpick_status dp_bid_survey(struct dp_bid *bid)
{
    struct dp_ledger *ledger = &bid->lease->ledger;
    struct dp_claim *claim = &bid->lease->claim;
    devpick_status status = dp_ledger_read(ledger);
    if (status != DEVPICK_OK)
        return status;
    claim->parent =
        ledger->ancestor_count ? ledger->ancestors[ledger->ancestor_count - 1]->token : 0;
    for (size_t i = 0; i < bid->pool_size; i++)
        bid->prospects[i].key = key_of(bid, bid->pool[i]);
    dp_queue_survey(ledger, claim, bid->prospects, bid->pool_size);
    bid->clear = bid->unheld = 0;
    bid->ahead = SIZE_MAX;
    bid->holders = DP_HASH_START;
    for (size_t i = 0; i < bid->pool_size; i++) {
        struct dp_prospect *prospect = &bid->prospects[i];
        if (!dp_is_leasable(bid->pool[i]))
            prospect->obstacle = DP_CLEAR;
        else if (claim->reserve && prospect->reserved + claim->reserve > bid->pool[i]->capacity)
            prospect->obstacle = DP_HELD;
        bid->clear += prospect->obstacle == DP_CLEAR;
        bid->unheld += prospect->obstacle == DP_CLEAR || prospect->obstacle == DP_QUEUED;
        if (prospect->ahead < bid->ahead) {
            bid->ahead = prospect->ahead;
            bid->last_ahead = prospect->last_ahead;
        }
        int64_t state[] = {prospect->obstacle, prospect->reserved};
        bid->holders = dp_hash_bytes(bid->holders, state, sizeof state);
    }
    return DEVPICK_OK;
}

static void apply_budgets(const struct dp_bid *bid)
{
    const devpick_snapshot_options *source = &bid->options->snapshot;
    dp_budgets_apply(&bid->snapshot->data,
                     source->has_headroom ? (int64_t)source->headroom : DP_UNKNOWN);
}

static void update_snapshot(const struct dp_bid *bid)
{
    if (bid->lease->ledger.file < 0)
        return;
    dp_marks_apply(&bid->lease->ledger, &bid->snapshot->data);
    apply_budgets(bid);
}

static bool is_vacant(const struct dp_bid *bid, size_t place, struct dp_text *why)
{
    const struct devpick_device *device = bid->pool[place];
    struct dp_need_of_job need = {
        .min_free = bid->selection->request.min_free,
        .reserve = bid->lease->claim.reserve,
        .within_job =
            bid->prospects[place].key != dp_ledger_key(&bid->lease->ledger, device->id, 0),
    };
    return bid->prospects[place].obstacle == DP_CLEAR && dp_is_vacant(device, need, why);
}

static size_t find_vacant(struct dp_bid *bid)
{
    update_snapshot(bid);
    size_t count = 0;
    for (size_t i = 0; i < bid->pool_size; i++) {
        bool vacant = is_vacant(bid, i, NULL);
        bid->vacant[bid->pool[i] - bid->snapshot->data.devices] = vacant;
        count += vacant;
    }
    return count;
}

static void list_chosen(const struct dp_bid *bid, struct dp_claim *claim)
{
    const struct dp_choice *choice = &bid->selection->choice;
    claim->card_count = 0;
    for (size_t i = 0; i < choice->count; i++) {
        const struct devpick_device *device = choice->chosen[i]->device;
        if (!dp_is_leasable(device))
            continue;
        int64_t foreign =
            dp_promise_reckon(&bid->lease->ledger, &bid->snapshot->data.host, device).foreign;
        claim->cards[claim->card_count++] =
            (struct dp_card){key_of(bid, device), (uint32_t)dp_least(foreign / DP_MIB, UINT32_MAX)};
    }
}

/* Locks keep out those who would not share. But two that share, or that count towards one limit,
 * can both pass. Each has written before it reads again here, so at least one of them notices. */
static devpick_status confirm(struct dp_bid *bid)
{
    if (!bid->lease->claim.reserve && !bid->lease->claim.max_held)
        return DEVPICK_OK;
    devpick_status status = dp_bid_survey(bid);
    if (status != DEVPICK_OK)
        return status;
    find_vacant(bid);
    const struct dp_choice *choice = &bid->selection->choice;
    for (size_t i = 0; i < choice->count; i++)
        if (!bid->vacant[choice->chosen[i]->device - bid->snapshot->data.devices])
            return DEVPICK_ERROR_BUSY;
    return DEVPICK_OK;
}

static devpick_status hold_chosen(struct dp_bid *bid)
{
    struct dp_ledger *ledger = &bid->lease->ledger;
    struct dp_claim *claim = &bid->lease->claim;
    struct dp_claim holding = *claim;
    list_chosen(bid, &holding);
    if (!holding.card_count)
        return DEVPICK_OK;
    devpick_status status = dp_ledger_lock_cards(ledger, &holding);
    if (status != DEVPICK_OK)
        return status;
    int64_t waiting_since = claim->since_ms;
    *claim = holding;
    claim->held = true;
    claim->since_ms = dp_calendar_ms();
    if (!claim->ticket)
        claim->ticket = dp_queue_ticket(ledger);
    status = dp_ledger_write(ledger, claim);
    if (status == DEVPICK_OK)
        status = confirm(bid);
    if (status == DEVPICK_ERROR_BUSY) {
        claim->held = false;
        claim->since_ms = waiting_since;
        claim->card_count = 0;
        status = dp_bid_queue(bid);
        dp_ledger_unlock_cards(ledger);
        return status == DEVPICK_OK ? DEVPICK_ERROR_BUSY : status;
    }
    return status;
}

static devpick_status take_once(struct dp_bid *bid, bool *lost_race)
{
    devpick_selection *selection = bid->selection;
    *lost_race = false;
    if (bid->clear < selection->request.count || find_vacant(bid) < selection->request.count)
        return DEVPICK_ERROR_BUSY;
    dp_choice_free(&selection->choice);
    devpick_status status =
        dp_select_under(&bid->snapshot->data, &selection->request,
                        (struct dp_conditions){.vacant = bid->vacant}, &selection->choice);
    if (status != DEVPICK_OK)
        return status == DEVPICK_ERROR_NO_MATCH ? DEVPICK_ERROR_BUSY : status;
    status = hold_chosen(bid);
    *lost_race = status == DEVPICK_ERROR_BUSY;
    return status;
}

devpick_status dp_bid_take(struct dp_bid *bid)
{
    bool lost_race;
    devpick_status status = take_once(bid, &lost_race);
    /* Each race that is lost takes a device out of the running. */
    for (size_t races = 0; lost_race; races++) {
        if ((status = dp_bid_survey(bid)) != DEVPICK_OK)
            return status;
        if (races > bid->pool_size)
            return DEVPICK_ERROR_BUSY;
        status = take_once(bid, &lost_race);
    }
    if (status == DEVPICK_OK && bid->lease->claim.reserve) {
        bid->snapshot->data.reserve = bid->lease->claim.reserve;
        apply_budgets(bid);
    }
    return status;
}

devpick_status dp_bid_queue(struct dp_bid *bid)
{
    struct dp_ledger *ledger = &bid->lease->ledger;
    struct dp_claim *claim = &bid->lease->claim;
    bool changed = claim->card_count != bid->pool_size || !ledger->has_slot;
    claim->card_count = (uint32_t)bid->pool_size;
    for (size_t i = 0; i < bid->pool_size && i < DP_MAX_CARDS; i++) {
        changed |= claim->cards[i].key != bid->prospects[i].key;
        claim->cards[i] = (struct dp_card){.key = bid->prospects[i].key};
    }
    if (!claim->ticket)
        claim->ticket = dp_queue_ticket(ledger);
    return changed && ledger->file >= 0 ? dp_ledger_write(ledger, claim) : DEVPICK_OK;
}

static void explain_device(const struct dp_bid *bid, size_t place, struct dp_text *text)
{
    const struct dp_prospect *prospect = &bid->prospects[place];
    const struct dp_claim *holder = prospect->holder;
    dp_text_add(text, "\n  %s: ", dp_device_label(bid->pool[place]));
    if (prospect->obstacle == DP_HELD && prospect->reserved)
        dp_text_add(text, "%s of it is reserved", dp_size(prospect->reserved).text);
    else if (prospect->obstacle == DP_HELD && holder)
        dp_text_add(text, "leased by %s %u (%s)", holder->program, holder->pid, holder->user);
    else if (prospect->obstacle == DP_HELD)
        dp_text_add(text, "leased");
    else if (prospect->obstacle == DP_CAPPED)
        dp_text_add(text, "this user may hold no more than %u", bid->lease->claim.max_held);
    else if (prospect->obstacle == DP_QUEUED)
        dp_text_add(text, "kept for a job that came earlier");
    else if (is_vacant(bid, place, text))
        dp_text_add(text, "free");
}

void dp_bid_explain(struct dp_bid *bid, struct dp_text *text)
{
    const struct dp_claim *claim = &bid->lease->claim;
    if (claim->reserve)
        dp_text_add(text, "%s on ", dp_size(claim->reserve).text);
    dp_text_add(text, "%u device%s", claim->count, claim->count == 1 ? "" : "s");
    if (bid->ahead)
        dp_text_add(text, ", behind %zu other job%s", bid->ahead, bid->ahead == 1 ? "" : "s");
    for (size_t i = 0; i < bid->pool_size && i < MAX_EXPLAINED; i++)
        explain_device(bid, i, text);
    if (bid->pool_size > MAX_EXPLAINED)
        dp_text_add(text, "\n  and %zu more", bid->pool_size - MAX_EXPLAINED);
}
