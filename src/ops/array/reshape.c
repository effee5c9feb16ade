/* Ops that give the same elements another shape. */
#include "ops/ops.h"

/* Strikes out a symbol that stands on both sides, as the batch does in [n,4,4] -> [n,-1]. */
static void cancel_symbols(tensor_shape *a, tensor_shape *b) {
    for (int i = 0; i < a->rank; i++)
        for (int j = 0; j < b->rank && dim_is_symbol(a->dims[i]); j++)
            if (a->dims[i] == b->dims[j]) a->dims[i] = b->dims[j] = 1;
}

/* What the -1 stands for. In `to` it has been replaced by 1. */
static int64_t missing_dim(tensor_shape from, tensor_shape to) {
    if (from.rank == RANK_UNKNOWN) return DIM_UNKNOWN;
    cancel_symbols(&from, &to);
    /* With a zero among the given dimensions, TensorFlow leaves out the zeros of both shapes. */
    bool has_zero = shape_count(&to) == 0;
    int64_t given = 1, have = 1, open = 1;
    for (int i = 0; i < to.rank; i++) given = dim_mul(given, to.dims[i] ? to.dims[i] : 1);
    for (int i = 0; i < from.rank; i++) {
        if (!dim_is_known(from.dims[i])) open = dim_mul(open, from.dims[i]);
        else if (from.dims[i] || !has_zero) have *= from.dims[i];
    }
    if (!dim_is_known(given) || (open != 1 && (has_zero || have != given))) return DIM_UNKNOWN;
    return dim_mul(open, have / given);
}

static tufa_status *reshape_shape(const op_types *t) {
    const tensor_shape *from = &t->in[0].shape;
    tensor_shape asked, to;
    TRY(ir_type_as_shape(&t->in[1], &asked));
    to = asked;
    int missing = -1;
    for (int i = 0; i < to.rank; i++) {
        if (to.dims[i] != -1) continue;
        REQUIRE(missing < 0, "shape %s has more than one -1", SHAPE_TEXT(&asked));
        to.dims[missing = i] = 1;
    }
    TRY(shape_check(&to));
    if (missing >= 0) to.dims[missing] = missing_dim(*from, to);
    REQUIRE(dim_compatible(shape_count(from), shape_count(&to)), "cannot reshape %s to %s",
            SHAPE_TEXT(from), SHAPE_TEXT(&asked));
    t->out[0].shape = to;
    return NULL;
}

const op_def op_reshape = {
    .name = "Reshape",
    .inputs = OP_ARGS(ARG("tensor", 0, ARG_T), ARG("shape", DTYPES_INDEX, ARG_PARTIAL)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_VIEW | OP_ANY_RANK,
    .shape = reshape_shape,
};
