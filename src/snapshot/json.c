#include "snapshot/json.h"

#include "base/file.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT = 16384, MAX_FILE = 16 << 20, MAX_DEPTH = 64 };

json_t *dp_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return value;
    dp_note_out_of_memory();
    return NULL;
}

json_t *dp_append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return value;
    dp_note_out_of_memory();
    return NULL;
}

json_t *dp_object_in(json_t *object, const char *key)
{
    json_t *found = json_object_get(object, key);
    return json_is_object(found) ? found : dp_put(object, key, json_object());
}

json_t *dp_array_in(json_t *object, const char *key)
{
    json_t *found = json_object_get(object, key);
    return json_is_array(found) ? found : dp_put(object, key, json_array());
}

DP_PRINTF(2, 0) static const char *clean_text(char *buffer, const char *format, va_list arguments)
{
    vsnprintf(buffer, MAX_TEXT, format, arguments);
    dp_sanitize(buffer);
    return dp_trim(buffer);
}

void dp_put_format(json_t *object, const char *key, const char *format, ...)
{
    char buffer[MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    const char *text = clean_text(buffer, format, arguments);
    va_end(arguments);
    if (*text)
        dp_put(object, key, json_string_nocheck(text));
}

void dp_append_format(json_t *array, const char *format, ...)
{
    char buffer[MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    dp_append(array, json_string_nocheck(clean_text(buffer, format, arguments)));
    va_end(arguments);
}

void dp_put_text(json_t *object, const char *key, const char *text)
{
    if (text)
        dp_put_format(object, key, "%s", text);
}

void dp_put_integer(json_t *object, const char *key, int64_t value)
{
    if (dp_known(value))
        dp_put(object, key, json_integer(value));
}

void dp_put_real(json_t *object, const char *key, double value)
{
    if (!dp_known(value) || !isfinite(value))
        return;
    if (value >= 1000 && value < 0x1p62) {
        dp_put_integer(object, key, llround(value));
        return;
    }
    double scale = value > 1e-100 ? pow(10, 3 - floor(log10(value))) : 1;
    dp_put(object, key, json_real(round(value * scale) / scale));
}

void dp_put_flag(json_t *object, const char *key, bool value)
{
    dp_put(object, key, json_boolean(value));
}

json_t *dp_get(const json_t *tree, const char *path)
{
    json_t *value = (json_t *)tree;
    while (value && *path) {
        size_t length = strcspn(path, ".");
        const char *cursor = path;
        int64_t index;
        if (!json_is_array(value))
            value = json_object_getn(value, path, length);
        else if (dp_scan_integer(&cursor, 10, &index) && cursor == path + length)
            value = json_array_get(value, (size_t)index);
        else
            value = NULL;
        path += length + (path[length] == '.');
    }
    return json_is_null(value) ? NULL : value;
}

const char *dp_get_text(const json_t *tree, const char *path)
{
    return json_string_value(dp_get(tree, path));
}

const char *dp_get_text_or(const json_t *tree, const char *path, const char *if_absent)
{
    const char *text = dp_get_text(tree, path);
    return text ? text : if_absent;
}

bool dp_get_is(const json_t *tree, const char *path, const char *text)
{
    const char *found = dp_get_text(tree, path);
    return found && text && strcmp(found, text) == 0;
}

int64_t dp_get_integer(const json_t *tree, const char *path)
{
    const json_t *value = dp_get(tree, path);
    return json_is_integer(value) ? json_integer_value(value) : DP_UNKNOWN;
}

double dp_get_real(const json_t *tree, const char *path)
{
    const json_t *value = dp_get(tree, path);
    return json_is_number(value) ? json_number_value(value) : DP_UNKNOWN;
}

bool dp_get_flag(const json_t *tree, const char *path)
{
    return json_is_true(dp_get(tree, path));
}

char *dp_json_dump(const json_t *tree, bool indented)
{
    size_t layout = indented ? JSON_INDENT(2) : JSON_COMPACT;
    char *text = json_dumps(tree, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    if (!text)
        dp_note_out_of_memory();
    return text;
}

/* Nearly all text is printable ASCII without outer spaces, and needs no copy. */
static bool is_plain(const char *text, size_t length)
{
    bool plain = length == 0 || (text[0] != ' ' && text[length - 1] != ' ');
    for (size_t i = 0; i < length; i++)
        plain &= text[i] >= ' ' && text[i] <= '~';
    return plain;
}

/* Returns false if the tree is nested too deeply. */
static bool sanitize_tree(json_t *tree, int depth)
{
    if (depth > MAX_DEPTH)
        return false;
    if (json_is_string(tree) && !is_plain(json_string_value(tree), json_string_length(tree))) {
        char *text = strdup(json_string_value(tree));
        if (text)
            dp_sanitize(text);
        const char *clean = text ? dp_trim(text) : NULL;
        if (!clean || (strcmp(clean, json_string_value(tree)) != 0 &&
                       json_string_set_nocheck(tree, clean) != 0))
            dp_note_out_of_memory();
        free(text);
    }
    if (!json_is_array(tree) && !json_is_object(tree))
        return true;
    size_t index;
    const char *key;
    json_t *child;
    json_array_foreach (tree, index, child)
        if (!sanitize_tree(child, depth + 1))
            return false;
    json_object_foreach (tree, key, child)
        if (!sanitize_tree(child, depth + 1))
            return false;
    return true;
}

devpick_status dp_json_parse(const char *name, const struct dp_text *content, json_t **tree)
{
    const char *start = dp_after(content->data, "\xEF\xBB\xBF");
    if (!start)
        start = content->data;
    json_error_t error;
    *tree = json_loadb(start, content->length - (size_t)(start - content->data),
                       JSON_REJECT_DUPLICATES, &error);
    if (!*tree && json_error_code(&error) == json_error_out_of_memory)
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
