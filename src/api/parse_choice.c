#include "base/text.h"

devpick_status devpick_parse_choice(const char *word, const char *const *choices, size_t *index)
{
    size_t count = 0;
    while (choices[count])
        count++;
    int found = dp_choose("value", word, choices, count);
    if (found >= 0)
        *index = (size_t)found;
    return dp_settle(found < 0 ? DEVPICK_ERROR_ARGUMENT : DEVPICK_OK);
}
