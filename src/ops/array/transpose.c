#include "ops/grad.h"
#include "ops/math/cast.h"
#include "tensor/walk.h"

static tufa_status *transpose_shape(const op_types *t) {
    const tensor_shape *x = &t->in[0].shape;
    const tensor *perm = t->in[1].value;
    REQUIRE(perm->count == x->rank, "perm has %" PRId64 " axes, but x has shape %s", perm->count,
            SHAPE_TEXT(x));
    bool seen[LIMIT_RANK] = {0};
    t->out[0].shape = *x;
    for (int i = 0; i < x->rank; i++) {
        int axis;
        TRY(shape_axis(tensor_int(perm, i), x->rank, &axis), "perm");
        REQUIRE(!seen[axis], "perm names axis %d twice", axis);
        seen[axis] = true;
        t->out[0].shape.dims[i] = x->dims[axis];
    }
    return NULL;
}

static tufa_status *transpose_eval(op_call *call) {
    const tensor *x = &call->in[0], *y = &call->out[0];
    const int rank = x->shape.rank;
    int64_t strides[LIMIT_RANK], permuted[LIMIT_RANK];
    shape_strides(&x->shape, strides);
    for (int i = 0; i < rank; i++)
        permuted[i] = strides[(tensor_int(&call->in[1], i) + rank) % rank];
    walk_copy(&y->shape, dtype_size(x->dtype), y->data, NULL, x->data, permuted);
    return NULL;
}

static tufa_status *conjugate_transpose_eval(op_call *call) {
    const tensor *y = &call->out[0];
    TRY(transpose_eval(call));
    for (int64_t i = 0; dtype_in(y->dtype, DTYPES_COMPLEX) && i < y->count; i++)
        tensor_set_complex(y, i, conj(tensor_complex(y, i)));
    return NULL;
}

static void transpose_grad(op_grad *g) {
    ir_value *perm = cast_build(g->b, g->x[1], TUFA_I32);
    ir_value *inverse = MAKE(invert_permutation, MAKE(floor_mod, perm, MAKE(size, perm)));
    g->dx[0] = IR_BUILD(g->b, g->op->def, NULL, g->dy[0], inverse);
}

#define TRANSPOSES                                                                              \
    .inputs = OP_ARGS(ARG("x", 0, ARG_T), ARG("perm", DTYPES_INDEX, ARG_STATIC | ARG_RANK(1))), \
    .outputs = OP_ARGS(ARG("y", 0, ARG_T)), .shape = transpose_shape, .grad = transpose_grad

const op_def op_transpose = {
    .name = "Transpose", .traits = OP_MOVES | OP_SYMBOLIC, .eval = transpose_eval, TRANSPOSES};

const op_def op_conjugate_transpose = {.name = "ConjugateTranspose",
                                       .traits = OP_SYMBOLIC,
                                       .eval = conjugate_transpose_eval,
                                       TRANSPOSES};
