/* Tells a listener what this thread's file readers found, without reading anything more. */
#ifndef DP_BASE_TRACE_H
#define DP_BASE_TRACE_H

#include <stddef.h>

enum dp_trace_kind {
    DP_TRACE_NAME, /* it exists */
    DP_TRACE_FILE, /* the bytes are what was read */
    DP_TRACE_LINK, /* the bytes are its target */
};

struct dp_tracer {
    void (*hear)(void *context, enum dp_trace_kind kind, const char *path, const char *bytes,
                 size_t count);
    void *context;
};

/* NULL ends it. */
void dp_trace_to(const struct dp_tracer *tracer);
void dp_trace(enum dp_trace_kind kind, const char *path, const char *bytes, size_t count);
void dp_trace_entry(const char *folder, const char *name);

#endif
