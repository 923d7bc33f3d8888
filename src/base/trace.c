#include "base/trace.h"

static _Thread_local const struct dp_tracer *current;

void dp_trace_to(const struct dp_tracer *tracer)
{
    current = tracer;
}

void dp_trace(enum dp_trace_kind kind, const char *path, const char *bytes, size_t count)
{
    if (current)
        current->hear(current->context, kind, path, bytes, count);
}
