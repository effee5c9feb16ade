/* The loop under every elementwise op. An op is a row that gives its formula for each wide type:
 *
 *     UNARY(abs, "Abs", DTYPES_FLOAT | DTYPES_SIGNED, REALS(fabs(x)) INTS(x < 0 ? -x : x));
 *
 * A formula sees the operands as x, y and z, and everything else through `lanes`. A SLOPED row
 * then gives the gradient of each operand, from those, the result `out` and its gradient `d`:
 *
 *     SLOPED_UNARY(log, "Log", DTYPES_INEXACT, INEXACT(log(x)), OVER(d, x)); */
#pragma once

#include <math.h>

#include "ops/grad.h"
#include "ops/math/wide.h"

enum { ELEMENTWISE_MAX_OPERANDS = 3 };

typedef struct {
    wide_kind kind;
    tufa_dtype dtype; /* of operand 0 */
    const void *attrs;
    int64_t count;
    const wide_run *in[ELEMENTWISE_MAX_OPERANDS]; /* those that the op lacks repeat operand 0 */
    wide_run *out;
    const char *refusal;
} elementwise_lanes;

typedef struct {
    void (*loop)(elementwise_lanes *lanes);
} elementwise_row;

/* For a formula that meets a value it has no answer for: the op fails with this reason. */
static inline uint8_t elementwise_refuse(elementwise_lanes *lanes, const char *reason) {
    lanes->refusal = reason;
    return 0;
}

tufa_status *elementwise_eval(op_call *call);
void elementwise_contents(const op_types *types, int64_t *elements);

/* The shape rule of an op whose operands may not broadcast. */
tufa_status *elementwise_equal_shapes(const op_types *types);

#define OPERAND(type, name, index, field) \
    __attribute__((unused)) type name = lanes->in[index]->field[i]
#define FORMULA(applies, type, field, formula)      \
    if (applies) {                                  \
        const int64_t count = lanes->count;         \
        for (int64_t i = 0; i < count; i++) {       \
            OPERAND(type, x, 0, field);             \
            OPERAND(type, y, 1, field);             \
            OPERAND(type, z, 2, field);             \
            lanes->out->field[i] = (type)(formula); \
        }                                           \
    }

#define INTS(formula) FORMULA(lanes->kind == WIDE_INTS, int64_t, ints, formula)
#define UINTS(formula) FORMULA(lanes->kind == WIDE_UINTS, uint64_t, uints, formula)
#define REALS(formula) FORMULA(lanes->kind == WIDE_REALS, double, reals, formula)
#define COMPLEXES(formula) \
    FORMULA(lanes->kind == WIDE_COMPLEXES, double complex, complexes, formula)
/* What can be said of the result when an operand is a symbol or unknown. */
#define DIMS(formula) FORMULA(lanes->kind == WIDE_DIMS, int64_t, ints, formula)
/* Integers of either sign as their bits, so that arithmetic wraps. */
#define BITS(formula) FORMULA(lanes->kind <= WIDE_UINTS, uint64_t, uints, formula)
#define ORDERED(formula) INTS(formula) UINTS(formula) REALS(formula)
#define INEXACT(formula) REALS(formula) COMPLEXES(formula)
#define NUMBERS(formula) BITS(formula) INEXACT(formula)

/* The two halves of ELEMENTWISE, for an op that has a kernel of its own around the loop. */
#define ELEMENTWISE_LOOP(id, formulas) \
    static void id##_loop(elementwise_lanes *lanes) { formulas }
#define ELEMENTWISE_ROW(id) \
    .row = &(const elementwise_row) { id##_loop }

#define ELEMENTWISE(id, op_name, more_traits, formulas, ...)                        \
    ELEMENTWISE_LOOP(id, formulas)                                                  \
    const op_def op_##id = {.name = op_name,                                        \
                            .traits = OP_ELEMENTWISE | OP_ANY_RANK | (more_traits), \
                            ELEMENTWISE_ROW(id),                                    \
                            .eval = elementwise_eval,                               \
                            __VA_ARGS__}

#define TAKES_1(dtypes, x) .inputs = OP_ARGS(ARG(x, dtypes, ARG_T))
#define TAKES_2(dtypes, x, y) .inputs = OP_ARGS(ARG(x, dtypes, ARG_T), ARG(y, dtypes, ARG_T))
#define GIVES(name) .outputs = OP_ARGS(ARG(name, 0, ARG_T))
#define GIVES_DTYPE(name, dtype) .outputs = OP_ARGS(ARG(name, DTYPE(dtype)))

/* The two usual signatures. Further fields of op_def may follow the formulas. */
#define UNARY(id, op_name, dtypes, formulas, ...) \
    ELEMENTWISE(id, op_name, 0, formulas, TAKES_1(dtypes, "x"), GIVES("y"), __VA_ARGS__)
#define BINARY(id, op_name, dtypes, traits, formulas, ...)                            \
    ELEMENTWISE(id, op_name, traits, formulas, TAKES_2(dtypes, "x", "y"), GIVES("z"), \
                .contents = elementwise_contents, __VA_ARGS__)

/* The `d` of a rule. From complex operands to a complex result, it and the slopes are conjugated,
 * so that the formula for reals holds for an analytic function. */
ir_value *elementwise_incoming(op_grad *g);

/* Takes a gradient for each operand, in the result's shape, and undoes any broadcasting. */
void elementwise_grad(op_grad *g, ir_value *const *slopes);

#define GRAD_OPERAND(name, index) \
    __attribute__((unused)) ir_value *name = g->x[int_min(index, g->op->in_count - 1)]

/* Defines the rule `id##_slopes`. */
#define SLOPES(id, ...)                                                                   \
    static void id##_slopes(op_grad *g) {                                                 \
        GRAD_OPERAND(x, 0);                                                               \
        GRAD_OPERAND(y, 1);                                                               \
        GRAD_OPERAND(z, 2);                                                               \
        __attribute__((unused)) ir_value *out = g->op->out, *d = elementwise_incoming(g); \
        elementwise_grad(g, (ir_value *[ELEMENTWISE_MAX_OPERANDS]){__VA_ARGS__});         \
    }

#define SLOPED_UNARY(id, op_name, dtypes, formulas, dx, ...) \
    SLOPES(id, dx) UNARY(id, op_name, dtypes, formulas, .grad = id##_slopes, __VA_ARGS__)
#define SLOPED_BINARY(id, op_name, dtypes, traits, formulas, dx, dy, ...) \
    SLOPES(id, dx, dy)                                                    \
    BINARY(id, op_name, dtypes, traits, formulas, .grad = id##_slopes, __VA_ARGS__)

static inline int64_t wrapping_negate(int64_t x) { return (int64_t) - (uint64_t)x; }

/* Unlike fmax and fmin, these pass NaN on. */
static inline double real_max(double x, double y) { return x > y || isnan(x) ? x : y; }
static inline double real_min(double x, double y) { return x < y || isnan(x) ? x : y; }
