/* What stands behind a lease, and the steps by which one is won. */
#ifndef DP_API_LEASE_H
#define DP_API_LEASE_H

#include "api/handles.h"
#include "lease/queue.h"

struct devpick_lease {
    struct dp_ledger ledger; /* its file is -1 until a device needs a lease */
    struct dp_claim claim;
    int watch; /* closing it is slow, so it stays until the release */
    struct dp_text variables;
};

/* Like devpick_lease_take() with `no_wait`, but among the devices of a live snapshot that the
 * caller keeps, and whose leases and budgets it brings up to date. */
devpick_status dp_lease_select(devpick_snapshot *snapshot, const devpick_lease_options *options,
                               devpick_selection **selection, devpick_lease **lease);

/* One job's attempts on one snapshot. Set the first four members, and zero the rest. */
struct dp_bid {
    const devpick_lease_options *options;
    devpick_lease *lease;
    devpick_snapshot *snapshot;
    devpick_selection *selection; /* with its request; the bid fills in the choice */

    struct devpick_device **pool; /* the devices that would do */
    struct dp_prospect *prospects;
    size_t pool_size;
    bool *vacant; /* by device index */

    /* From the last survey: */
    size_t clear;  /* the devices that the ledger leaves to this job */
    size_t unheld; /* those, and the ones that are kept for earlier waiters */
    size_t ahead;  /* the waiters before it, on the device that has the fewest */
    const struct dp_claim *last_ahead; /* the last of those, or NULL */
    uint64_t holders;                  /* changes when a lease on its pool begins or ends */
};

/* Finds the pool, or fails if the request can never be met. dp_bid_close() is always due. */
devpick_status dp_bid_open(struct dp_bid *bid);
void dp_bid_close(struct dp_bid *bid);
/* Reads the ledger. */
devpick_status dp_bid_survey(struct dp_bid *bid);
/* After a survey: chooses and holds, or gives DEVPICK_ERROR_BUSY and holds nothing. */
devpick_status dp_bid_take(struct dp_bid *bid);
/* After a survey: joins the queue, or keeps its place there. */
devpick_status dp_bid_queue(struct dp_bid *bid);
/* After a survey: adds what the job waits for, and what is in the way. */
void dp_bid_explain(struct dp_bid *bid, struct dp_text *text);

/* Takes, or waits as the options allow. With `may_probe` it may free and replace the snapshot. */
devpick_status dp_bid_win(struct dp_bid *bid, bool may_probe);
devpick_status dp_lease_snapshot(const devpick_lease_options *options, bool again,
                                 devpick_snapshot **snapshot);

#endif
