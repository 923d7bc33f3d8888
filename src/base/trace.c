#include "base/trace.h"

#include "base/file.h"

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

void dp_trace_entry(const char *folder, const char *name)
{
    if (current)
        dp_trace(DP_TRACE_NAME, dp_path("%s/%s", folder, name).text, NULL, 0);
}
