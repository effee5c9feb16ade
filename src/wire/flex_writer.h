/* Writing FlexBuffers: children first, and every number eight bytes wide. Failures are remembered
 * by the text that is written to. */
#pragma once

#include "base/text.h"
#include "wire/flexbuffer.h"

/* A number, or the position of something that has been written. */
typedef struct {
    int type;
    uint64_t bits;
} flex_ref;

static inline flex_ref flex_of_int(int64_t x) { return (flex_ref){FLEX_INT, (uint64_t)x}; }
static inline flex_ref flex_of_bool(bool x) { return (flex_ref){FLEX_BOOL, x}; }
flex_ref flex_of_real(double x);

flex_ref flex_put_string(text *out, str s);
flex_ref flex_put_key(text *out, const char *key);

/* `type` is that of every item, or 0 for a vector that states each one's. */
flex_ref flex_put_vector(text *out, int type, const flex_ref *items, size_t count);

/* The keys must be in order. */
flex_ref flex_put_map(text *out, const flex_ref *keys, const flex_ref *values, size_t count);

/* Ends the buffer. */
void flex_put_root(text *out, flex_ref root);
