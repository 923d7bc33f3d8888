/* The start of a file or URL, read a piece at a time. */
#ifndef DP_MODEL_STREAM_H
#define DP_MODEL_STREAM_H

#include "model/http.h"

#include <stdio.h>

struct dp_stream {
    const unsigned char *at, *end; /* what is unread of the current piece */
    int64_t fetched;               /* bytes up to `end` */
    int64_t size;                  /* of the whole; unknown for a pipe */

    FILE *file;
    unsigned char *buffer;
    struct dp_http *http;
    struct dp_http_exchange exchange;
    int requests;
};

bool dp_is_url(const char *place);

/* `place` is a path, "-" for standard input, or a URL, which is read through `http`.
 * dp_stream_close() is due even after a failure. */
devpick_status dp_stream_open(const char *place, struct dp_http *http, struct dp_stream *stream);
/* Replaces the current piece with the next, which is empty at the end. */
devpick_status dp_stream_next(struct dp_stream *stream);
void dp_stream_close(struct dp_stream *stream);

static inline int64_t dp_stream_position(const struct dp_stream *stream)
{
    return stream->fetched - (stream->end - stream->at);
}

#endif
