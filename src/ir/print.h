/* The IR as text, in the form that docs/ir.md describes and ir_parse reads. */
#pragma once

#include "base/text.h"
#include "ir/ir.h"

enum {
    IR_PRINT_TYPES = 1 << 0, /* of results; parameters always show theirs */
    IR_PRINT_ORIGINS = 1 << 1, /* the node that each op came from, as a comment */
};

/* Appends to `out`, which remembers if memory ran out. */
void ir_print(const ir_func *func, unsigned flags, text *out);

/* The attributes that are not at their defaults, with `separator` before the first. */
void ir_print_attrs(const ir_op *op, const char *separator, text *out);

/* The elements of a short tensor, and only the type of any other. */
bool ir_is_short(const tensor *t);
void ir_print_tensor(text *out, const tensor *t);
