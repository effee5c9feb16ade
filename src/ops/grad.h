/* What a gradient rule is given, and the words that rules are written in.
 *
 * A rule holds for any shapes that the operands could have. It may build the gradients of all its
 * operands, since what nobody wants is dead code. A list's gradient is a list of the same length,
 * and a variable handle's is a tensor like the variable. As in TensorFlow, that of a complex value
 * holds those of its two parts, so a complex factor is conjugated. */
#pragma once

#include "ops/ops.h"

struct op_grad {
    ir_builder *b;
    ir_op *op;
    ir_value *const *x; /* the op's operands */
    ir_value *const *dy; /* for each result; NULL for zeros, but never all of them */
    ir_value **dx; /* for each operand. Leaving out one that is wanted is an error */
    const bool *wanted;
    const char *label; /* tells this gradient from others of the same graph */

    /* Where the gradient of a list operand may be had, as summed over its later users. A rule that
     * takes it adds to it in place, and so does not copy the list at each trip of a loop. */
    ir_value **list_sums;

    /* For the ops with regions, which need the pass. */
    struct gradient_tape *tape;
    void (*through_regions)(op_grad *g);
};

#define MAKE_WITH(name, attrs, ...) IR_BUILD(g->b, &op_##name, attrs, __VA_ARGS__)
#define MAKE(name, ...) MAKE_WITH(name, NULL, __VA_ARGS__)
#define PLUS(x, y) MAKE(add, x, y)
#define MINUS(x, y) MAKE(sub, x, y)
#define TIMES(x, y) MAKE(mul, x, y)
#define OVER(x, y) MAKE(real_div, x, y)
/* Scalars: of the dtype of the op's first result, and of int32. */
#define NUMBER(value) ir_scalar(g->b, g->op->out->type.dtype, value)
#define INT32(value) ir_scalar(g->b, TUFA_I32, (double)(value))
#define INT32S(shape, ...) ir_ints(g->b, TUFA_I32, shape, (const int64_t[]){__VA_ARGS__})
#define WHERE(condition, x) MAKE(select_v2, condition, x, NUMBER(0))
#define CONJ(x) grad_conj(g, x)

/* Leaves a real value as it is. */
ir_value *grad_conj(op_grad *g, ir_value *x);

/* Fails the gradient, and gives NULL. */
ir_value *grad_refuse(op_grad *g, const char *reason);

/* For a rule that only covers the first result. False, having failed, if another has a gradient. */
bool grad_of_first_only(op_grad *g);

/* The gradient of a result, with its zeros spelled out. */
ir_value *grad_incoming(op_grad *g, int result);

/* The entry of `list_sums`, which may be NULL. The rule must make it part of that operand's dx. */
ir_value *grad_take_sum(op_grad *g, int operand);

/* These take values of the forward computation, whose types are known best. Sizes are int32. */
ir_value *grad_shape_of(op_grad *g, ir_value *x);
ir_value *grad_dim_of(op_grad *g, ir_value *x, ir_value *axis);
ir_value *grad_zeros_like(op_grad *g, ir_value *x);

/* Sums `d` down to the shape of `x`, which was broadcast against that of `others`. */
ir_value *grad_unbroadcast(op_grad *g, ir_value *d, ir_value *x, const tensor_shape *others);

/* Counts from `first` through the elements of `x`, in its shape. */
ir_value *grad_positions(op_grad *g, ir_value *x, ir_value *first);

/* In the shape of `x`, sums of the elements of `d` by their positions. Negative ones go nowhere. */
ir_value *grad_collect(op_grad *g, ir_value *d, ir_value *positions, ir_value *x);

/* ---- Rules that many ops share ---- */

/* The results do not vary with the operands, or only in steps. */
void grad_stop(op_grad *g);
void grad_identity(op_grad *g);

/* The op itself, over the gradient in place of operand 0. */
void grad_self_adjoint(op_grad *g);

/* For any op whose results are elements of its ARG_T operands, or zeros. */
void grad_by_moves(op_grad *g);

void grad_through_regions(op_grad *g);
