#include "fleet/pool.h"

#include "fleet/brackets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A ticket is this number less the index; no quantity in a snapshot is negative. */
#define TICKET_DIGITS "-73914626580"
static const int64_t FIRST_TICKET = INT64_C(-7391462658000000);
static const char KEY[] = "properties\":";

enum { TICKET_LENGTH = 17, SHORTEST = 64, MOST_BYTES = 4 << 20 };

/* DP_UNKNOWN if the text is to stay where it is: the pool is full, or the text malformed. */
static int64_t index_of(struct dp_pool *pool, const char *start, size_t length)
{
    const json_t *known = json_object_getn(pool->tickets, start, length);
    if (known || pool->bytes + length > MOST_BYTES)
        return known ? json_integer_value(known) : DP_UNKNOWN;
    pool->bytes += length;
    struct dp_text text = {0};
    dp_text_add_bytes(&text, start, length);
    json_t *tree = NULL;
    if (text.data)
        dp_json_parse("properties", &text, &tree);
    free(text.data);
    if (!tree)
        return DP_UNKNOWN;
    int64_t index = (int64_t)json_array_size(pool->trees);
    char *compact = dp_json_dump(dp_append(pool->trees, tree), false);
    dp_append(pool->texts, json_string_nocheck(compact));
    free(compact);
    json_object_setn_new_nocheck(pool->tickets, start, length, json_integer(index));
    return index;
}

void dp_pool_lift(struct dp_pool *pool, struct dp_text *document)
{
    if (!pool->tickets && !pool->trees && !pool->texts)
        *pool = (struct dp_pool){json_object(), json_array(), json_array(), 0};
    char *end = document->data + document->length;
    char *kept = document->data;
    char *rest = document->data;
    for (char *start = rest; (start = strstr(start, KEY));) {
        start += strlen(KEY);
        start += strspn(start, " ");
        if (*start != '{')
            continue;
        size_t length = dp_brackets_scan(&(struct dp_brackets){0}, start, (size_t)(end - start));
        int64_t index = length < SHORTEST ? DP_UNKNOWN : index_of(pool, start, length);
        if (dp_known(index)) {
            memmove(kept, rest, (size_t)(start - rest));
            kept += start - rest;
            kept += snprintf(kept, TICKET_LENGTH + 1, "%lld", (long long)(FIRST_TICKET - index));
            rest = start + length;
        }
        start += length;
    }
    memmove(kept, rest, (size_t)(end - rest) + 1);
    document->length -= (size_t)(rest - kept);
}

static json_t *redeem(const json_t *shelf, int64_t ticket)
{
    return ticket <= FIRST_TICKET ? json_array_get(shelf, (size_t)(FIRST_TICKET - ticket)) : NULL;
}

/* Threads share these trees, and json_incref() reads the count before it adds atomically. */
static json_t *share(json_t *tree)
{
    __atomic_add_fetch(&tree->refcount, 1, __ATOMIC_ACQUIRE);
    return tree;
}

void dp_pool_restore(const struct dp_pool *pool, json_t *document)
{
    for (size_t i = 0; json_is_array(document) && i < json_array_size(document); i++)
        dp_pool_restore(pool, json_array_get(document, i));
    for (void *at = json_object_iter(document); at; at = json_object_iter_next(document, at)) {
        json_t *child = json_object_iter_value(at);
        json_t *tree =
            json_is_integer(child) ? redeem(pool->trees, json_integer_value(child)) : NULL;
        if (tree && strstr(json_object_iter_key(at), "properties"))
            json_object_iter_set_new(document, at, share(tree));
        else if (json_is_object(child) || json_is_array(child))
            dp_pool_restore(pool, child);
    }
}

void dp_pool_expand(const struct dp_pool *pool, const char *compact, struct dp_text *whole)
{
    for (const char *at = compact; (at = strstr(at, "properties\":" TICKET_DIGITS));) {
        at += strlen(KEY);
        char *after;
        const json_t *text = redeem(pool->texts, strtoll(at, &after, 10));
        if (!text)
            continue;
        dp_text_add_bytes(whole, compact, (size_t)(at - compact));
        dp_text_add_bytes(whole, json_string_value(text), json_string_length(text));
        compact = after;
    }
    dp_text_add_bytes(whole, compact, strlen(compact));
}

void dp_pool_free(struct dp_pool *pool)
{
    json_decref(pool->tickets);
    json_decref(pool->trees);
    json_decref(pool->texts);
    *pool = (struct dp_pool){0};
}
