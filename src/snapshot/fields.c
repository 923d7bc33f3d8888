#include "snapshot/fields.h"

#include <math.h>
#include <string.h>

static bool is_word(const char *text)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789-_:./";
    return text && !text[strspn(text, allowed)];
}

static bool in_range(const json_t *value, double most)
{
    double number = json_number_value(value);
    return json_is_number(value) && number >= 0 && number <= most;
}

/* NULL if the value suits the type; else what it should have been. */
static const char *objection(const json_t *value, enum dp_field_type type)
{
    switch (type) {
    case DP_FIELD_TEXT:
        return json_is_string(value) ? NULL : "a string";
    case DP_FIELD_WORD:
        return is_word(json_string_value(value)) ? NULL : "a string of letters, digits and -_:./";
    case DP_FIELD_INTEGER:
        /* Some JSON tools write a large integer as 8.5e10. */
        return in_range(value, (double)DP_MAX_BYTES) && fmod(json_number_value(value), 1) == 0
                   ? NULL
                   : "a whole number from 0 to 2^56";
    case DP_FIELD_REAL:
        return in_range(value, (double)DP_MAX_BYTES) ? NULL : "a number from 0 to 2^56";
    case DP_FIELD_PERCENT:
        return in_range(value, 100) ? NULL : "a number from 0 to 100";
    case DP_FIELD_FLAG:
        return json_is_boolean(value) ? NULL : "true or false";
    case DP_FIELD_OBJECT:
        return json_is_object(value) ? NULL : "an object";
    case DP_FIELD_ARRAY:
        return json_is_array(value) ? NULL : "an array";
    }
    return NULL;
}

static void store(const json_t *value, enum dp_field_type type, void *slot)
{
    double number = value ? json_number_value(value) : DP_UNKNOWN;
    if (type == DP_FIELD_TEXT || type == DP_FIELD_WORD)
        *(const char **)slot = json_string_length(value) ? json_string_value(value) : NULL;
    else if (type == DP_FIELD_INTEGER)
        *(int64_t *)slot = json_is_integer(value) ? json_integer_value(value) : (int64_t)number;
    else if (type == DP_FIELD_REAL || type == DP_FIELD_PERCENT)
        *(double *)slot = number;
    else if (type == DP_FIELD_FLAG)
        *(bool *)slot = json_is_true(value);
}

devpick_status dp_fields_read(const json_t *object, const struct dp_field *fields, size_t count,
                              void *target)
{
    for (const struct dp_field *field = fields; field < fields + count; field++) {
        const json_t *value = dp_get(object, field->path);
        const char *expected = value ? objection(value, field->type) : NULL;
        if (expected)
            return dp_fail(DEVPICK_ERROR_FILE, "%s must be %s", field->path, expected);
        store(value, field->type, (char *)target + field->offset);
    }
    return DEVPICK_OK;
}
