#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 4096 };

static _Thread_local char message[MESSAGE_BYTES];
static _Thread_local bool out_of_memory;

void dp_error_set(const char *format, ...)
{
    char next[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next, sizeof next, format, arguments);
    va_end(arguments);
    /* Messages quote what users typed and end up on terminals. */
    dp_sanitize_lines(next);
    dp_copy(message, sizeof message, next);
}

const char *dp_error_message(void)
{
    return message;
}

void dp_note_out_of_memory(void)
{
    out_of_memory = true;
}

devpick_status dp_settle(devpick_status status)
{
    if (!out_of_memory)
        return status;
    out_of_memory = false;
    return dp_fail_memory();
}
