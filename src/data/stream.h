/* A file or standard input, read once from start to end through a window. gzip is inflated. */
#pragma once

#include "base/str.h"

#define STREAM_STANDARD_INPUT "-"

typedef struct stream stream;

/* The caller closes *out, even on failure. Errors do not name the file. */
tufa_status *stream_open(const char *path, stream **out);
void stream_close(stream *s);

/* Takes what is left as text: drops a byte-order mark, and gives UTF-16 as UTF-8. */
tufa_status *stream_as_text(stream **s);

/* What lies ahead, valid until the next peek. */
typedef struct {
    str bytes;
    bool is_all; /* nothing follows them */
} stream_window;

/* At least `size` bytes, unless fewer are left. */
tufa_status *stream_peek(stream *s, size_t size, stream_window *out);
tufa_status *stream_peek_all(stream *s, str *out);

/* Steps over bytes that were peeked at. */
void stream_skip(stream *s, size_t size);

/* How much of the file has been read, from 0 to 1; negative if its size is not known. */
double stream_progress(const stream *s);
