/* One job's dealings with the ledger: where it stands, and its steps into the queue and out. */
#ifndef DP_LEASE_TURN_H
#define DP_LEASE_TURN_H

#include "lease/queue.h"
#include "snapshot/snapshot.h"

struct dp_turn {
    struct dp_ledger *ledger;
    struct dp_claim *claim;
    const struct devpick_device **pool; /* the devices that would do */
    struct dp_prospect *prospects;      /* one for each */
    size_t pool_size;

    /* From the last survey: */
    size_t clear;  /* the devices that the ledger leaves to this job */
    size_t unheld; /* those, and the ones that are kept for earlier waiters */
    size_t ahead;  /* the waiters before it, on the device that has the fewest */
    const struct dp_claim *last_ahead; /* the last of those, or NULL */
    uint64_t holders;                  /* changes when a lease on its pool begins or ends */
};

/* Reads the ledger. The other calls go by the last survey. */
devpick_status dp_turn_survey(struct dp_turn *turn);
/* Joins the queue, or keeps its place there. */
devpick_status dp_turn_queue(struct dp_turn *turn);

/* Adds a device to `wanted`, a copy of the claim that starts with no cards. */
void dp_turn_want(const struct dp_turn *turn, const struct dp_host *host,
                  const struct devpick_device *device, struct dp_claim *wanted);
/* Holds all of the wanted cards, or none: DEVPICK_ERROR_BUSY. */
devpick_status dp_turn_hold(struct dp_turn *turn, struct dp_claim *wanted);
/* Gives them back, and returns to its place in the queue, which it joined at `since_ms`. */
devpick_status dp_turn_step_back(struct dp_turn *turn, int64_t since_ms);

/* Whether that device of the pool is lent by a job around this one. */
bool dp_turn_is_lent(const struct dp_turn *turn, size_t place);
/* Add what the job waits for, and what the ledger has against a device of the pool. */
void dp_turn_describe(const struct dp_turn *turn, struct dp_text *text);
void dp_turn_describe_obstacle(const struct dp_turn *turn, size_t place, struct dp_text *text);

#endif
