/* Which host's plan for a model is the best. */
#ifndef DP_FLEET_MERITS_H
#define DP_FLEET_MERITS_H

#include "snapshot/json.h"

enum { DP_MERITS = 6 };

/* Weightiest first, and more is better. A host without a plan has zeros. */
struct dp_merits {
    double values[DP_MERITS];
};

struct dp_merits dp_merits_of(const json_t *plan);
/* The index of the best; of equals, the first. */
size_t dp_merits_best(const struct dp_merits *all, size_t count);

#endif
