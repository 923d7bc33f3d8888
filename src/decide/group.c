#include "decide/group.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAME_NODE = 1, LINKED = 2048, BUSY_PERCENT = 50, MAX_SEEDS = 64 };
static const double WEAKEST_SHARE = 0.5; /* of the last card that would be taken without links */

struct place {
    struct dp_entrant *entrant;
    int closeness; /* to the members so far */
    bool member;
    bool in_best;
};

struct grouping {
    struct dp_contest *contest;
    struct place *ranking;
    size_t *place_of; /* by device index */
    size_t size;      /* of the ranking's part from which members may come */
    size_t wanted;
};

/* Closeness does not outweigh the spec's order or a card's being in use. */
static uint64_t league(const struct dp_contest *contest, const struct dp_entrant *entrant)
{
    bool busy =
        contest->request->strategy == DP_BY_SPEED && entrant->device->utilization >= BUSY_PERCENT;
    return (uint64_t)dp_standing(entrant, DP_STANDING_TERM) << 32 |
           dp_standing(entrant, DP_STANDING_ROLE) << 24 |
           dp_standing(entrant, DP_STANDING_CROWDED) << 16 |
           dp_standing(entrant, DP_STANDING_KIND) << 8 | busy;
}

static void rank(struct grouping *grouping)
{
    struct dp_contest *contest = grouping->contest;
    uint64_t worst = 0;
    double least = -INFINITY;
    for (struct dp_entrant *entrant; (entrant = dp_contest_best(contest));) {
        entrant->taken = true;
        uint64_t own = league(contest, entrant);
        if (grouping->size < grouping->wanted && own > worst)
            worst = own;
        /* Nor is a much weaker card worth having for its links. */
        if (grouping->size + 1 == grouping->wanted && entrant->figure > 0)
            least = WEAKEST_SHARE * entrant->figure;
        if (own <= worst && entrant->figure >= least) {
            grouping->place_of[entrant - contest->entrants] = grouping->size + 1;
            grouping->ranking[grouping->size++].entrant = entrant;
        }
    }
    /* Those of a better league than the last that is needed are members in any case. */
    for (size_t i = 0; i < grouping->wanted && i < grouping->size; i++)
        grouping->ranking[i].in_best = league(contest, grouping->ranking[i].entrant) < worst;
}

static int join(struct grouping *grouping, struct place *place)
{
    const struct devpick_device *device = place->entrant->device;
    place->member = true;
    int gained = place->closeness;
    for (size_t i = 0; i < device->link_count; i++) {
        size_t peer = grouping->place_of[device->links[i]];
        if (peer)
            grouping->ranking[peer - 1].closeness += LINKED;
    }
    for (size_t i = 0; dp_known(device->numa_node) && i < grouping->size; i++)
        if (grouping->ranking[i].entrant->device->numa_node == device->numa_node)
            grouping->ranking[i].closeness += SAME_NODE;
    return gained;
}

/* Grows a group from the certain members and a seed, nearest first. Returns its closeness. */
static int64_t grow(struct grouping *grouping, const bool *certain, size_t seed)
{
    for (size_t i = 0; i < grouping->size; i++) {
        grouping->ranking[i].member = false;
        grouping->ranking[i].closeness = 0;
    }
    int64_t closeness = 0;
    size_t members = 0;
    for (size_t i = 0; i < grouping->size; i++)
        if (certain[i] || i == seed) {
            closeness += join(grouping, &grouping->ranking[i]);
            members++;
        }
    for (; members < grouping->wanted; members++) {
        struct place *nearest = NULL;
        for (struct place *place = grouping->ranking; place < grouping->ranking + grouping->size;
             place++)
            if (!place->member && (!nearest || place->closeness > nearest->closeness))
                nearest = place;
        if (nearest)
            closeness += join(grouping, nearest);
    }
    return closeness;
}

static void search(struct grouping *grouping, bool *certain)
{
    for (size_t i = 0; i < grouping->size; i++)
        certain[i] = grouping->ranking[i].in_best;
    int64_t best = -1;
    for (size_t seed = 0, tried = 0; seed < grouping->size && tried < MAX_SEEDS; seed++) {
        if (certain[seed] || (best >= 0 && grouping->ranking[seed].in_best))
            continue;
        tried++;
        int64_t closeness = grow(grouping, certain, seed);
        for (size_t i = 0; closeness > best && i < grouping->size; i++)
            grouping->ranking[i].in_best = grouping->ranking[i].member;
        best = dp_most(best, closeness);
    }
}

devpick_status dp_group_choose(struct dp_contest *contest, struct dp_entrant **chosen)
{
    size_t devices = contest->snapshot->device_count;
    struct grouping grouping = {.contest = contest,
                                .ranking = calloc(devices, sizeof *grouping.ranking),
                                .place_of = calloc(devices, sizeof *grouping.place_of),
                                .wanted = contest->request->count};
    bool *certain = calloc(devices, sizeof *certain);
    bool allocated = grouping.ranking && grouping.place_of && certain;
    if (allocated) {
        rank(&grouping);
        search(&grouping, certain);
        for (size_t i = 0; i < grouping.size; i++)
            if (grouping.ranking[i].in_best)
                *chosen++ = grouping.ranking[i].entrant;
    }
    free(certain);
    free(grouping.place_of);
    free(grouping.ranking);
    return allocated ? DEVPICK_OK : dp_fail_memory();
}
