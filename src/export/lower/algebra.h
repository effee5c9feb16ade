/* Shorthands for rules that are formulas. They use the rule's `b` and `op`. */
#pragma once

#include "export/lower/build.h"

static inline ir_value *lower_binary(ir_builder *b, const op_def *def, ir_value *x, ir_value *y) {
    return IR_BUILD(b, def, NULL, x, y);
}

/* What nearly every kernel that moves elements takes. */
#define MOVABLE (DTYPE(F32) | DTYPES_INDEX | DTYPE(I8) | DTYPE(U8))

#define F1(name, x) ir_result(ir_build(b, &op_##name, NULL, (ir_value *[]){x}, 1), 0)
#define F2(name, x, y) lower_binary(b, &op_##name, x, y)
#define ADD(x, y) F2(add, x, y)
#define SUB(x, y) F2(sub, x, y)
#define MUL(x, y) F2(mul, x, y)
#define DIV(x, y) F2(real_div, x, y)
#define SELECT(test, x, y) \
    ir_result(ir_build(b, &op_select_v2, NULL, (ir_value *[]){test, x, y}, 3), 0)

#define RE(z) lower_complex_part(b, &op_real, z)
#define IM(z) lower_complex_part(b, &op_imag, z)
#define COMPLEX(re, im) lower_complex(b, re, im)

/* Scalars: of the op's main dtype, and of int32. */
#define NUM(value) ir_scalar(b, lower_main_dtype(op), value)
#define INT(value) lower_int(b, value)

/* A row for a rule that needs the ranks of its operands. */
#define RANKED(name, dtypes, function) \
    { &op_##name, dtypes, .needs_ranks = true, .rewrite = function }

/* A rule named `id`, over the op's first two operands `x` and `y`. */
#define FORMULA(id, formula)                                    \
    static ir_value *id(ir_builder *b, const ir_op *op) {       \
        ir_value *x = op->in[0], *y = op->in[op->in_count > 1]; \
        (void)x, (void)y;                                       \
        return formula;                                         \
    }
