/* Over half of a fleet's text is the `properties` of its cards, which repeat from host to host.
 * The pool parses each distinct one once, and leaves a number, its ticket, in the host's text. */
#ifndef DP_FLEET_POOL_H
#define DP_FLEET_POOL_H

#include "snapshot/json.h"

/* Zero it to start. */
struct dp_pool {
    json_t *tickets; /* by the text as it came */
    json_t *trees;
    json_t *texts; /* of the trees, compact */
    size_t bytes;
};

/* Shortens a document's text in place. */
void dp_pool_lift(struct dp_pool *pool, struct dp_text *document);
/* Two ways back: in the parsed document, which then shares trees that it must not change, and in
 * the compact text of one that still has its tickets. */
void dp_pool_restore(const struct dp_pool *pool, json_t *document);
void dp_pool_expand(const struct dp_pool *pool, const char *compact, struct dp_text *whole);
void dp_pool_free(struct dp_pool *pool);

#endif
