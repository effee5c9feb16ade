/* Ops that give the same elements another shape. */
#include "ops/array/attrs.h"
#include "ops/array/operands.h"
#include "ops/grad.h"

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

static void reshape_grad(op_grad *g) {
    g->dx[0] = MAKE(reshape, g->dy[0], grad_shape_of(g, g->x[0]));
}

const op_def op_reshape = {
    .name = "Reshape",
    .inputs = OP_ARGS(ARG("tensor", 0, ARG_T), ARG("shape", DTYPES_INDEX, ARG_PARTIAL)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_VIEW | OP_ANY_RANK,
    .shape = reshape_shape,
    .grad = reshape_grad,
};

static tufa_status *squeeze_shape(const op_types *t) {
    attr_ints named = ((const squeeze_attrs *)t->attrs)->squeeze_dims;
    const tensor_shape *input = &t->in[0].shape;
    if (!named.count && !shape_is_static(input)) return NULL; /* any open dimension may be 1 */
    bool dropped[LIMIT_RANK] = {0};
    for (int64_t i = 0; i < named.count; i++) {
        int axis;
        TRY(shape_axis(named.items[i], input->rank, &axis), "squeeze_dims");
        REQUIRE(dim_compatible(input->dims[axis], 1), "cannot squeeze axis %d of shape %s", axis,
                SHAPE_TEXT(input));
        dropped[axis] = true;
    }
    t->out[0].shape = *input;
    for (int axis = input->rank - 1; axis >= 0; axis--)
        if (named.count ? dropped[axis] : input->dims[axis] == 1)
            shape_remove(&t->out[0].shape, axis);
    return NULL;
}

const op_def op_squeeze = {
    .name = "Squeeze",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(squeeze_attrs, OP_ATTR(squeeze_attrs, squeeze_dims, 0)),
    .traits = OP_VIEW | OP_SYMBOLIC,
    .shape = squeeze_shape,
    .grad = reshape_grad,
};

static tufa_status *expand_dims_shape(const op_types *t) {
    int axis;
    TRY(operand_axis(t->in[1].value, t->in[0].shape.rank + 1, &axis));
    t->out[0].shape = t->in[0].shape;
    return shape_insert(&t->out[0].shape, axis, 1);
}

const op_def op_expand_dims = {
    .name = "ExpandDims",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), ARG("dim", DTYPES_INDEX, ARG_STATIC)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_VIEW | OP_SYMBOLIC,
    .shape = expand_dims_shape,
    .grad = reshape_grad,
};
