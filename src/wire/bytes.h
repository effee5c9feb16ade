/* The only code that touches a file's bytes. A length is compared with what is left, never added
 * first, so nothing can wrap; and a child reader cannot see past its parent. */
#pragma once

#include "base/limits.h"
#include "base/str.h"

typedef struct {
    const uint8_t *file;
    size_t pos, end; /* pos <= end */
    int depth;
} bytes_reader;

static inline bytes_reader bytes_over(str data) {
    return (bytes_reader){(const uint8_t *)(data.size ? data.data : ""), 0, data.size, 0};
}
static inline size_t bytes_left(const bytes_reader *r) { return r->end - r->pos; }
static inline str bytes_rest(const bytes_reader *r) {
    return (str){(const char *)r->file + r->pos, bytes_left(r)};
}

/* TUFA_DATA_LOSS, with the position before the message. */
STATUS_MAKER PRINTF_LIKE(2) tufa_status *bytes_fail(const bytes_reader *r, const char *format, ...);

/* Steps over `size` bytes and lends them out, valid as long as the file is. */
tufa_status *bytes_take(bytes_reader *r, uint64_t size, str *out);

/* An unsigned little-endian number of 1 to 8 bytes. */
tufa_status *bytes_fixed(bytes_reader *r, size_t size, uint64_t *out);
tufa_status *bytes_varint(bytes_reader *r, uint64_t *out);

/* Steps over a varint length and that many bytes, and lends those out as *inner. */
tufa_status *bytes_nested(bytes_reader *r, bytes_reader *inner);

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_NESTED = 2, WIRE_FIXED32 = 5 } wire_type;

/* One field of a protobuf message. */
typedef struct {
    uint32_t number;
    wire_type type;
    uint64_t scalar; /* unless it is WIRE_NESTED */
    bytes_reader nested;
} bytes_field;

tufa_status *bytes_any_field(bytes_reader *r, bytes_field *out);

/* Most fields of a tf.Example or a request are short and nested, and take no call. */
static inline tufa_status *bytes_next_field(bytes_reader *r, bytes_field *out) {
    const uint8_t *head = r->file + r->pos;
    if (bytes_left(r) < 2 || (head[0] & 0x87) != WIRE_NESTED || head[0] < 8 || head[1] > 0x7f ||
        head[1] > bytes_left(r) - 2 || r->depth == LIMIT_NESTING)
        return bytes_any_field(r, out);
    const size_t start = r->pos + 2, end = start + head[1];
    *out = (bytes_field){head[0] >> 3, WIRE_NESTED, 0, {r->file, start, end, r->depth + 1}};
    r->pos = end;
    return NULL;
}
