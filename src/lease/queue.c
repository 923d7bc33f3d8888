#include "lease/queue.h"

#include "base/quantity.h"

static bool are_peers(const struct dp_claim *a, const struct dp_claim *b)
{
    return a->uid == b->uid && a->parent == b->parent;
}

/* Whether one of the first `count` holders is of the claim's user, and has the card. */
static bool user_holds(const struct dp_ledger *ledger, size_t count, const struct dp_claim *claim,
                       uint32_t key)
{
    for (size_t i = 0; i < count; i++)
        if (are_peers(&ledger->claims[i], claim) && dp_claim_has(&ledger->claims[i], key))
            return true;
    return false;
}

/* Whether new cards would take the claim's user past its limit. */
static bool is_capped(const struct dp_ledger *ledger, const struct dp_claim *claim)
{
    size_t cards = claim->count;
    for (size_t i = 0; claim->max_held && i < ledger->holder_count; i++) {
        const struct dp_claim *holder = &ledger->claims[i];
        for (size_t card = 0; are_peers(holder, claim) && card < holder->card_count; card++)
            cards += !user_holds(ledger, i, claim, holder->cards[card].key);
    }
    return claim->max_held && cards > claim->max_held;
}

/* To share a card that its user holds already adds nothing to the count. */
static bool may_take(const struct dp_ledger *ledger, const struct dp_claim *claim, bool capped,
                     uint32_t key)
{
    return !capped || (claim->reserve && user_holds(ledger, ledger->holder_count, claim, key));
}

static void survey_holders(const struct dp_ledger *ledger, const struct dp_claim *own,
                           struct dp_prospect *prospect)
{
    *prospect = (struct dp_prospect){.key = prospect->key};
    for (size_t i = 0; i < ledger->holder_count; i++) {
        const struct dp_claim *holder = &ledger->claims[i];
        if (!dp_claim_has(holder, prospect->key))
            continue;
        if (!prospect->holder)
            prospect->holder = holder;
        prospect->reserved = dp_least(prospect->reserved + holder->reserve, DP_MAX_BYTES);
        if (!holder->reserve || !own->reserve)
            prospect->obstacle = DP_HELD;
    }
    if (!prospect->obstacle && dp_ledger_card_is_locked(ledger, prospect->key, own->reserve))
        prospect->obstacle = DP_HELD;
}

static bool came_earlier(const struct dp_claim *waiter, const struct dp_claim *own)
{
    if (!own->ticket || waiter->ticket != own->ticket)
        return !own->ticket || waiter->ticket < own->ticket;
    return waiter->token < own->token;
}

static void count_waiter(const struct dp_ledger *ledger, const struct dp_claim *waiter,
                         const struct dp_claim *own, struct dp_prospect *prospects, size_t count)
{
    /* A waiter at its limit stands aside, but not for its own sweep, which would starve it. */
    bool stands_aside = !(own->max_held && are_peers(waiter, own)) && is_capped(ledger, waiter);
    for (struct dp_prospect *prospect = prospects; prospect < prospects + count; prospect++)
        if (dp_claim_has(waiter, prospect->key) &&
            may_take(ledger, waiter, stands_aside, prospect->key)) {
            prospect->ahead++;
            prospect->last_ahead = waiter;
        }
}

void dp_queue_survey(const struct dp_ledger *ledger, const struct dp_claim *own,
                     struct dp_prospect *prospects, size_t count)
{
    for (size_t i = 0; i < count; i++)
        survey_holders(ledger, own, &prospects[i]);
    for (size_t i = ledger->holder_count; !own->held && i < ledger->count; i++) {
        const struct dp_claim *waiter = &ledger->claims[i];
        if (came_earlier(waiter, own) && !dp_claim_is_stopped(waiter, ledger))
            count_waiter(ledger, waiter, own, prospects, count);
    }
    bool capped = is_capped(ledger, own);
    for (struct dp_prospect *prospect = prospects; prospect < prospects + count; prospect++)
        if (!prospect->obstacle && !may_take(ledger, own, capped, prospect->key))
            prospect->obstacle = DP_CAPPED;
        else if (!prospect->obstacle && prospect->ahead)
            prospect->obstacle = DP_QUEUED;
}

uint64_t dp_queue_ticket(const struct dp_ledger *ledger)
{
    uint64_t last = 0;
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->claims[i].ticket > last)
            last = ledger->claims[i].ticket;
    return last + (last < UINT64_MAX);
}
