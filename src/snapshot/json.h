/* Building and reading Jansson trees by the snapshot's rules: what is unknown is left out, text is
 * sanitised, and a failed allocation is noted for dp_settle(). Every function accepts NULL trees.
 */
#ifndef DP_SNAPSHOT_JSON_H
#define DP_SNAPSHOT_JSON_H

#include "base/quantity.h"
#include "base/text.h"

#include <jansson.h>

/* These take over the caller's reference to `value`, and return it borrowed, or NULL. */
json_t *dp_put(json_t *object, const char *key, json_t *value);
json_t *dp_append(json_t *array, json_t *value);
/* Adds the keys that `target` lacks, at any depth. Jansson's call for this hides its failures. */
void dp_add_missing(json_t *target, json_t *source);
/* A new object or array that shares the members. json_copy() would hide a failure to add one. */
json_t *dp_shallow_copy(const json_t *tree);
/* The object or array under `key`, made if it is missing. */
json_t *dp_object_in(json_t *object, const char *key);
json_t *dp_array_in(json_t *object, const char *key);

void dp_put_text(json_t *object, const char *key, const char *text); /* not NULL or blank */
void dp_put_format(json_t *object, const char *key, const char *format, ...) DP_PRINTF(3, 4);
void dp_put_integer(json_t *object, const char *key, int64_t value);
void dp_put_real(json_t *object, const char *key, double value); /* to four significant digits */
void dp_put_flag(json_t *object, const char *key, bool value);
void dp_append_format(json_t *array, const char *format, ...) DP_PRINTF(2, 3);

/* A path joins keys and array indices with dots. */
json_t *dp_get(const json_t *tree, const char *path);
const char *dp_get_text(const json_t *tree, const char *path); /* or NULL */
const char *dp_get_text_or(const json_t *tree, const char *path, const char *if_absent);
bool dp_get_is(const json_t *tree, const char *path, const char *text);
int64_t dp_get_integer(const json_t *tree, const char *path); /* or DP_UNKNOWN */
double dp_get_real(const json_t *tree, const char *path);     /* or DP_UNKNOWN */
bool dp_get_flag(const json_t *tree, const char *path);

/* Text for free(), or NULL. */
char *dp_json_dump(const json_t *tree, bool indented);
char *dp_json_dump_as(const json_t *tree, size_t layout); /* in Jansson's flags */
/* A tree with its text as it came; NULL if it is not JSON, or if memory ran out, which is noted. */
json_t *dp_json_read(const char *bytes, size_t count);
json_t *dp_json_read_as(const char *bytes, size_t count, size_t flags); /* in Jansson's flags */
/* Reads a file of up to 16 MiB, or standard input for "-", and sanitises its text. */
devpick_status dp_json_load(const char *path, json_t **tree);
/* The same for text that is at hand; errors call it `name`. */
devpick_status dp_json_parse(const char *name, const struct dp_text *content, json_t **tree);

/* The public name of a tree. */
static inline const devpick_value *dp_value(const json_t *tree)
{
    return (const devpick_value *)(const void *)tree;
}

#endif
