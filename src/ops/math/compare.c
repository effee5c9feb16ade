#include "ops/math/compare.h"

#include "ops/math/elementwise.h"
#include "tensor/walk.h"

#define COMPARISON(id, name, formula)                                          \
    ELEMENTWISE(id, name, 0, ORDERED(formula), TAKES_2(DTYPES_REAL, "x", "y"), \
                GIVES_DTYPE("z", BOOL))

COMPARISON(less, "Less", x < y);
COMPARISON(less_equal, "LessEqual", x <= y);
COMPARISON(greater, "Greater", x > y);
COMPARISON(greater_equal, "GreaterEqual", x >= y);

typedef struct {
    float tolerance;
} approximate_attrs;

ELEMENTWISE(approximate_equal, "ApproximateEqual", 0,
            REALS(fabs(wide_round(lanes->dtype, x - y)) <=
                  ((const approximate_attrs *)lanes->attrs)->tolerance),
            TAKES_2(DTYPES_FLOAT, "x", "y"), GIVES_DTYPE("z", BOOL),
            .attrs = OP_ATTRS(approximate_attrs, OP_ATTR(approximate_attrs, tolerance, 1e-5f)),
            .shape = elementwise_equal_shapes);

static bool always_broadcast(const tensor_shape *a, const tensor_shape *b) {
    for (int place = 1; place <= a->rank && place <= b->rank; place++) {
        int64_t x = a->dims[a->rank - place], y = b->dims[b->rank - place];
        if (x != 1 && y != 1 && !dim_same(x, y)) return false;
    }
    return true;
}

static tufa_status *equal_shape(const op_types *t) {
    const tensor_shape *x = &t->in[0].shape, *y = &t->in[1].shape;
    if (((const equal_attrs *)t->attrs)->incompatible_shape_error || always_broadcast(x, y))
        return shape_broadcast(x, y, &t->out[0].shape);
    if (shape_is_static(x) && shape_is_static(y)) t->out[0].shape = SHAPE_SCALAR;
    return NULL;
}

static void compare_strings(const op_call *call, bool if_equal) {
    const str *x = call->in[0].data, *y = call->in[1].data;
    bool *out = call->out[0].data;
    tensor_walk w = walk_over(&call->out[0].shape);
    for (int i = 0; i < 2; i++) walk_add_broadcast(&w, &call->in[i].shape);
    WALK_EACH(&w)
        for (int64_t i = 0; i < w.length; i++) {
            bool equal = str_equal(x[w.at[0] + i * w.step[0]], y[w.at[1] + i * w.step[1]]);
            out[w.first + i] = equal == if_equal;
        }
}

static tufa_status *equal_eval(op_call *call) {
    bool if_equal = call->op->def == &op_equal;
    if (!always_broadcast(&call->in[0].shape, &call->in[1].shape))
        tensor_set_int(&call->out[0], 0, !if_equal);
    else if (call->in[0].dtype == TUFA_STRING) compare_strings(call, if_equal);
    else return elementwise_eval(call);
    return NULL;
}

/* Not OP_ELEMENTWISE, since the operands need not broadcast. */
#define EQUALITY(id, op_name, formula)                                                        \
    ELEMENTWISE_LOOP(id, NUMBERS(formula))                                                    \
    const op_def op_##id = {                                                                  \
        .name = op_name,                                                                      \
        TAKES_2(DTYPES_PLAIN | DTYPE(STRING), "x", "y"),                                      \
        GIVES_DTYPE("z", BOOL),                                                               \
        .attrs = OP_ATTRS(equal_attrs, OP_ATTR(equal_attrs, incompatible_shape_error, true)), \
        .traits = OP_SYMBOLIC | OP_COMMUTATIVE,                                               \
        ELEMENTWISE_ROW(id),                                                                  \
        .shape = equal_shape,                                                                 \
        .eval = equal_eval,                                                                   \
    }

EQUALITY(equal, "Equal", x == y);
EQUALITY(not_equal, "NotEqual", x != y);
