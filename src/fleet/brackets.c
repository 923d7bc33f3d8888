#include "fleet/brackets.h"

size_t dp_brackets_scan(struct dp_brackets *state, const char *bytes, size_t count)
{
    /* Quotes are too frequent to branch on, and these are rare. */
    static const bool matters[256] = {['{'] = true, ['}'] = true, ['\\'] = true};
    bool in_string = state->in_string;
    size_t at = state->escaped;
    for (; at < count; at++) {
        unsigned char byte = (unsigned char)bytes[at];
        in_string ^= byte == '"';
        if (!matters[byte])
            continue;
        if (in_string)
            at += byte == '\\';
        else if (byte == '{')
            state->depth++;
        else if (byte == '}' && --state->depth == 0)
            return at + 1;
    }
    state->in_string = in_string;
    state->escaped = at > count;
    return count;
}
