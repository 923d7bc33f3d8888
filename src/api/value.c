#include "snapshot/json.h"

static const json_t *tree(const devpick_value *value)
{
    return (const json_t *)(const void *)value;
}

const devpick_value *devpick_value_get(const devpick_value *value, const char *path)
{
    return dp_value(dp_get(tree(value), path));
}

const char *devpick_value_text(const devpick_value *value, const char *path, const char *if_absent)
{
    return dp_get_text_or(tree(value), path, if_absent);
}

double devpick_value_number(const devpick_value *value, const char *path, double if_absent)
{
    const json_t *found = dp_get(tree(value), path);
    return json_is_number(found) ? json_number_value(found) : if_absent;
}

bool devpick_value_flag(const devpick_value *value, const char *path)
{
    return dp_get_flag(tree(value), path);
}

size_t devpick_value_count(const devpick_value *array)
{
    return json_array_size(tree(array));
}

const devpick_value *devpick_value_at(const devpick_value *array, size_t index)
{
    return dp_value(json_array_get(tree(array), index));
}

const devpick_value *devpick_value_member(const devpick_value *object, size_t index,
                                          const char **key)
{
    json_t *members = (json_t *)tree(object);
    void *member = json_object_iter(members);
    for (; member && index; index--)
        member = json_object_iter_next(members, member);
    *key = json_object_iter_key(member);
    return dp_value(json_object_iter_value(member));
}

devpick_status devpick_value_json(const devpick_value *value, bool indented, char **json)
{
    *json = dp_json_dump(value ? tree(value) : json_null(), indented);
    return dp_settle(DEVPICK_OK);
}
