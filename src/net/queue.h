/* Bytes that wait their turn: text_append adds to `bytes`, and they are taken from the front. */
#pragma once

#include "base/text.h"

typedef struct {
    text bytes;
    size_t taken;
} net_queue;

enum { NET_SMALL_BYTES = 16 << 10 };

/* Empties a buffer, keeping its room unless that is more than `most`. */
static inline void net_empty(text *t, size_t most) {
    if (t->failed || t->capacity > most) text_free(t);
    t->size = 0;
    if (t->data) t->data[0] = '\0';
}

static inline void net_recycle(text *t) { net_empty(t, NET_SMALL_BYTES); }

static inline size_t net_queue_size(const net_queue *q) { return q->bytes.size - q->taken; }

static inline str net_queue_front(const net_queue *q) {
    return str_slice(text_str(&q->bytes), q->taken, q->bytes.size);
}

static inline void net_queue_take(net_queue *q, size_t size) {
    q->taken += size;
    size_t left = net_queue_size(q);
    if (left > q->taken || q->bytes.failed) return;
    if (left) memmove(q->bytes.data, q->bytes.data + q->taken, left);
    else net_recycle(&q->bytes);
    q->bytes.size = left;
    q->taken = 0;
}
