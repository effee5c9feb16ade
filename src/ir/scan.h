/* The words and literals of the IR's text form. Each function skips the blanks and comment before
 * what it reads, and on failure leaves `pos` at the fault. */
#pragma once

#include "ir/attr.h"

typedef struct {
    str source;
    size_t pos;
    mem_arena *arena; /* for what is read */
    int64_t made_up; /* elements of constants that were left out */
} ir_scanner;

/* The next character, or 0 at the end. A newline is a character like any other. */
char scan_peek(ir_scanner *s);

/* Steps over the token if it is next. */
bool scan_accept(ir_scanner *s, const char *token);
tufa_status *scan_expect(ir_scanner *s, const char *token);

/* A name or a number; empty if there is none. */
str scan_word(ir_scanner *s);

/* "f32[2,?0,?]". */
tufa_status *scan_type(ir_scanner *s, tufa_dtype *dtype, tensor_shape *shape);

/* A constant, which borrows from the arena. One whose elements are left out gets arbitrary ones
 * that are the same each time. */
tufa_status *scan_tensor(ir_scanner *s, tensor *out);

/* The value of an attribute, into its field of `attrs`. */
tufa_status *scan_attr(ir_scanner *s, const attr_def *row, void *attrs);
