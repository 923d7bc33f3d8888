#include "snapshot/json.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_TEXT = 16384 };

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

json_t *dp_shallow_copy(const json_t *tree)
{
    bool is_array = json_is_array(tree);
    json_t *copy = is_array ? json_array() : json_object();
    if (!copy ||
        (tree && (is_array ? json_array_extend : json_object_update)(copy, (json_t *)tree)))
        dp_note_out_of_memory();
    return copy;
}

void dp_add_missing(json_t *target, json_t *source)
{
    const char *key;
    json_t *value;
    json_object_foreach (source, key, value) {
        json_t *present = json_object_get(target, key);
        if (!present)
            dp_put(target, key, json_incref(value));
        else if (json_is_object(present))
            dp_add_missing(present, value);
    }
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
