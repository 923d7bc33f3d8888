/* Trees to text and back. Jansson carries on after some failed allocations, dropping a byte that it
 * reads or a key that it writes, so all parsing and printing goes through here. */
#include "snapshot/json.h"

#include "base/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A snapshot's tree takes ten times the room of its text, but one of "[{},{},..." takes eighty. */
enum { MAX_FILE = 16 << 20, MAX_TREE = 256 << 20, BLOCK_OVERHEAD = 16, MAX_DEPTH = 64 };
/* Anything above it, rounded to the 15 digits that are written, would be out of range. */
static const double LARGEST_REAL = 1.79769313486231e308;

struct dump {
    struct dp_text text;
    size_t offered;
};

static int collect(const char *bytes, size_t count, void *context)
{
    struct dump *dump = context;
    dump->offered += count;
    dp_text_add_bytes(&dump->text, bytes, count);
    return dump->text.length == dump->offered ? 0 : -1;
}

char *dp_json_dump_as(const json_t *tree, size_t layout)
{
    struct dump dump = {0};
    size_t flags = layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    if (json_dump_callback(tree, collect, &dump, flags) == 0)
        return dump.text.data;
    free(dump.text.data);
    dp_note_out_of_memory();
    return NULL;
}

char *dp_json_dump(const json_t *tree, bool indented)
{
    return dp_json_dump_as(tree, indented ? JSON_INDENT(2) : JSON_COMPACT);
}

static json_malloc_t host_malloc;
static json_free_t host_free;
static _Thread_local bool parsing, starved;
static _Thread_local size_t asked_for;

/* After one failure the rest of a parse gets no memory, and so ends. Others see no change. */
static void *watchful_malloc(size_t size)
{
    if (!parsing)
        return host_malloc(size);
    asked_for += starved ? 0 : size + BLOCK_OVERHEAD;
    void *block = starved || asked_for > MAX_TREE ? NULL : host_malloc(size);
    starved = !block;
    return block;
}

/* At load time, since Jansson's allocator must not change under a running thread. */
__attribute__((constructor)) static void watch_allocations(void)
{
    json_get_alloc_funcs(&host_malloc, &host_free);
    json_set_alloc_funcs(watchful_malloc, host_free);
}

__attribute__((destructor)) static void stop_watching(void)
{
    json_malloc_t current;
    json_get_alloc_funcs(&current, NULL);
    if (current == watchful_malloc)
        json_set_alloc_funcs(host_malloc, host_free);
}

static json_t *load(const char *bytes, size_t count, size_t flags, json_error_t *error)
{
    starved = false;
    asked_for = 0;
    parsing = true;
    json_t *tree = json_loadb(bytes, count, flags, error);
    parsing = false;
    if (!starved)
        return tree;
    json_decref(tree);
    return NULL;
}

json_t *dp_json_read_as(const char *bytes, size_t count, size_t flags)
{
    json_t *tree = load(bytes, count, flags, NULL);
    if (starved && asked_for <= MAX_TREE)
        dp_note_out_of_memory();
    return tree;
}

json_t *dp_json_read(const char *bytes, size_t count)
{
    return dp_json_read_as(bytes, count, 0);
}

/* Nearly all text is printable ASCII without outer spaces, and needs no copy. */
static bool is_plain(const char *text, size_t length)
{
    bool plain = length == 0 || (text[0] != ' ' && text[length - 1] != ' ');
    for (size_t i = 0; i < length; i++)
        plain &= text[i] >= ' ' && text[i] <= '~';
    return plain;
}

/* A sanitised copy for free(); NULL if the text needs none. */
static char *cleaned(const char *text, size_t length)
{
    if (is_plain(text, length))
        return NULL;
    char *copy = strdup(text);
    if (copy)
        dp_sanitize(copy);
    else
        dp_note_out_of_memory();
    return copy;
}

static void sanitize_string(json_t *string)
{
    char *text = cleaned(json_string_value(string), json_string_length(string));
    if (text && json_string_set_nocheck(string, dp_trim(text)) != 0)
        dp_note_out_of_memory();
    free(text);
}

static void sanitize_key(json_t *object, const char *key, json_t *value)
{
    char *text = cleaned(key, strlen(key));
    if (text && strcmp(text, key) != 0) {
        if (!json_object_get(object, text))
            dp_put(object, text, json_incref(value));
        json_object_del(object, key);
    }
    free(text);
}

/* Returns false if the tree is nested too deeply. */
static bool sanitize_tree(json_t *tree, int depth)
{
    if (depth > MAX_DEPTH)
        return false;
    if (json_is_string(tree))
        sanitize_string(tree);
    if (json_is_real(tree) && fabs(json_real_value(tree)) > LARGEST_REAL)
        json_real_set(tree, copysign(LARGEST_REAL, json_real_value(tree)));
    if (!json_is_array(tree) && !json_is_object(tree))
        return true;
    size_t index;
    const char *key;
    void *next;
    json_t *child;
    json_array_foreach (tree, index, child)
        if (!sanitize_tree(child, depth + 1))
            return false;
    json_object_foreach_safe (tree, next, key, child) {
        if (!sanitize_tree(child, depth + 1))
            return false;
        sanitize_key(tree, key, child);
    }
    return true;
}

devpick_status dp_json_parse(const char *name, const struct dp_text *content, json_t **tree)
{
    *tree = NULL;
    if (!content->length)
        return dp_fail(DEVPICK_ERROR_FILE, "%s is empty", name);
    size_t start = dp_bom_length(content->data);
    json_error_t error;
    *tree = load(content->data + start, content->length - start, JSON_REJECT_DUPLICATES, &error);
    if (asked_for > MAX_TREE)
        return dp_fail(DEVPICK_ERROR_FILE,
                       "%s has too many values: it is over the limit of %s in memory", name,
                       dp_size(MAX_TREE).text);
    if (starved)
        return dp_fail_memory();
    if (!*tree && (json_error_code(&error) == json_error_invalid_utf8 ||
                   strlen(content->data) < content->length))
        return dp_fail(DEVPICK_ERROR_FILE, "%s is not UTF-8 text (line %d): save it as UTF-8", name,
                       error.line);
    if (!*tree && json_error_code(&error) == json_error_end_of_input_expected)
        return dp_fail(DEVPICK_ERROR_FILE,
                       "%s must hold just one JSON value, but more follows it on line %d", name,
                       error.line);
    if (!*tree)
        return dp_fail(DEVPICK_ERROR_FILE, "%s is not valid JSON: line %d, column %d: %s", name,
                       error.line, error.column, error.text);
    if (sanitize_tree(*tree, 1))
        return DEVPICK_OK;
    json_decref(*tree);
    *tree = NULL;
    return dp_fail(DEVPICK_ERROR_FILE, "%s is nested over the limit of %d levels", name, MAX_DEPTH);
}

devpick_status dp_json_load(const char *path, json_t **tree)
{
    *tree = NULL;
    struct dp_text content = {0};
    devpick_status status = dp_file_read(path, MAX_FILE, &content);
    if (status == DEVPICK_OK)
        status = dp_json_parse(strcmp(path, "-") == 0 ? "standard input" : path, &content, tree);
    free(content.data);
    return status;
}
