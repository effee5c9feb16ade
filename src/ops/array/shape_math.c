/* Arithmetic on shapes, permutations and flat indices, which gradients and wrappers emit. */
#include "ops/array/operands.h"
#include "ops/ops.h"

/* Both operands as shapes, and what they broadcast to. */
static tufa_status *broadcast_pair(const ir_type *in, tensor_shape shapes[2], tensor_shape *both) {
    for (int i = 0; i < 2; i++) {
        TRY(ir_type_as_shape(&in[i], &shapes[i]));
        TRY(shape_check(&shapes[i]));
    }
    return shape_broadcast(&shapes[0], &shapes[1], both);
}

static tufa_status *broadcast_operands(const op_call *call, tensor_shape shapes[2],
                                       tensor_shape *both) {
    ir_type in[2] = {ir_type_of_tensor(&call->in[0]), ir_type_of_tensor(&call->in[1])};
    return broadcast_pair(in, shapes, both);
}

static tufa_status *broadcast_args_shape(const op_types *t) {
    tensor_shape shapes[2], both;
    TRY(broadcast_pair(t->in, shapes, &both));
    if (both.rank != RANK_UNKNOWN) t->out[0].shape = SHAPE(both.rank);
    return NULL;
}

static void broadcast_args_contents(const op_types *t, int64_t *elements) {
    tensor_shape shapes[2], both;
    tufa_status *error = broadcast_pair(t->in, shapes, &both);
    for (int i = 0; !error && i < both.rank; i++) elements[i] = both.dims[i];
    tufa_status_free(error);
}

static tufa_status *broadcast_args_eval(op_call *call) {
    tensor_shape shapes[2], both;
    TRY(broadcast_operands(call, shapes, &both));
    tensor_store_ints(&call->out[0], 0, both.rank, both.dims);
    return NULL;
}

#define SHAPE_VECTOR(name, flags) ARG(name, DTYPES_INDEX, ARG_T | ARG_RANK(1) | (flags))

const op_def op_broadcast_args = {
    .name = "BroadcastArgs",
    .inputs = OP_ARGS(SHAPE_VECTOR("s0", 0), SHAPE_VECTOR("s1", 0)),
    .outputs = OP_ARGS(SHAPE_VECTOR("r0", 0)),
    .traits = OP_SYMBOLIC,
    .shape = broadcast_args_shape,
    .contents = broadcast_args_contents,
    .eval = broadcast_args_eval,
};

/* The axes of the broadcast result to sum over, to get back to one side's shape. As in TensorFlow,
 * an axis that is 1 on both sides counts, unless the shapes are the same. */
static int repeated_axes(const tensor_shape shapes[2], int side, int rank, int64_t *axes) {
    int count = 0, missing = rank - shapes[side].rank;
    if (shape_same(&shapes[0], &shapes[1])) return 0;
    for (int axis = 0; axis < rank; axis++)
        if (axis < missing || shapes[side].dims[axis - missing] == 1) axes[count++] = axis;
    return count;
}

static tufa_status *gradient_args_shape(const op_types *t) {
    tensor_shape shapes[2], both;
    int64_t axes[LIMIT_RANK];
    TRY(broadcast_pair(t->in, shapes, &both));
    for (int side = 0; side < 2; side++)
        t->out[side].shape = SHAPE(repeated_axes(shapes, side, both.rank, axes));
    return NULL;
}

static tufa_status *gradient_args_eval(op_call *call) {
    tensor_shape shapes[2], both;
    int64_t axes[LIMIT_RANK];
    TRY(broadcast_operands(call, shapes, &both));
    for (int side = 0; side < 2; side++)
        tensor_store_ints(&call->out[side], 0, repeated_axes(shapes, side, both.rank, axes), axes);
    return NULL;
}

const op_def op_broadcast_gradient_args = {
    .name = "BroadcastGradientArgs",
    .inputs = OP_ARGS(SHAPE_VECTOR("s0", ARG_STATIC), SHAPE_VECTOR("s1", ARG_STATIC)),
    .outputs = OP_ARGS(SHAPE_VECTOR("r0", 0), SHAPE_VECTOR("r1", 0)),
    .shape = gradient_args_shape,
    .eval = gradient_args_eval,
};

typedef struct {
    int64_t N;
} concat_offset_attrs;

static tufa_status *concat_offset_shape(const op_types *t) {
    for (int i = 0; i < t->out_count; i++)
        TRY(shape_merge(&t->in[1].shape, &t->in[i + 1].shape, &t->out[i].shape));
    return NULL;
}

static tufa_status *concat_offset_eval(op_call *call) {
    const tensor *shapes = &call->in[1];
    int axis;
    REQUIRE(shapes->count <= LIMIT_RANK, "the rank is over the limit of %d", LIMIT_RANK);
    TRY(operand_axis(&call->in[0], (int)shapes->count, &axis));
    uint64_t offset = 0;
    for (int i = 0; i < call->out_count; i++) {
        for (int other = 0; other < shapes->count; other++)
            REQUIRE(other == axis || tensor_int(&shapes[i], other) == tensor_int(shapes, other),
                    "shapes 0 and %d differ in axis %d", i, other);
        tensor_zero(&call->out[i]);
        tensor_set_int(&call->out[i], axis, (int64_t)offset);
        offset += (uint64_t)tensor_int(&shapes[i], axis);
    }
    return NULL;
}

#define SHAPE_VECTORS(name) \
    ARG(name, DTYPES_INDEX, ARG_T | ARG_RANK(1) | ARG_LIST, ARG_LENGTH(concat_offset_attrs, N))

const op_def op_concat_offset = {
    .name = "ConcatOffset",
    .inputs = OP_ARGS(ARG("concat_dim", DTYPE(I32), ARG_RANK(0)), SHAPE_VECTORS("shape")),
    .outputs = OP_ARGS(SHAPE_VECTORS("offset")),
    .attrs = OP_ATTRS(concat_offset_attrs, OP_ATTR(concat_offset_attrs, N)),
    .traits = OP_SYMBOLIC,
    .shape = concat_offset_shape,
    .eval = concat_offset_eval,
};

static tufa_status *invert_permutation_eval(op_call *call) {
    const tensor *x = &call->in[0], *y = &call->out[0];
    memset(y->data, -1, tensor_bytes(y));
    for (int64_t i = 0; i < x->count; i++) {
        int64_t to = tensor_int(x, i);
        REQUIRE(to >= 0 && to < x->count && tensor_int(y, to) < 0,
                "x is no permutation: x[%" PRId64 "] = %" PRId64, i, to);
        tensor_set_int(y, to, i);
    }
    return NULL;
}

const op_def op_invert_permutation = {
    .name = "InvertPermutation",
    .inputs = OP_ARGS(SHAPE_VECTOR("x", 0)),
    .outputs = OP_ARGS(SHAPE_VECTOR("y", 0)),
    .traits = OP_SYMBOLIC,
    .shape = op_same_shape,
    .eval = invert_permutation_eval,
};

static tufa_status *unravel_shape(const op_types *t) {
    const tensor_shape *indices = &t->in[0].shape;
    REQUIRE(indices->rank <= 1 && shape_count(indices) != 0,
            "indices must be a scalar or a vector of some, but has shape %s", SHAPE_TEXT(indices));
    t->out[0].shape = t->in[1].shape;
    return shape_append_range(&t->out[0].shape, indices, 0, indices->rank);
}

static tufa_status *unravel_eval(op_call *call) {
    const tensor *indices = &call->in[0], *dims = &call->in[1];
    for (int64_t i = 0; i < indices->count; i++) {
        int64_t rest = tensor_int(indices, i);
        for (int64_t axis = dims->count - 1; axis >= 0; axis--) {
            int64_t dim = tensor_int(dims, axis);
            REQUIRE(dim > 0, "dims[%" PRId64 "] is not positive", axis);
            tensor_set_int(&call->out[0], axis * indices->count + i, rest % dim);
            rest /= dim;
        }
        REQUIRE(rest == 0 && tensor_int(indices, i) >= 0,
                "indices[%" PRId64 "] = %" PRId64 " is outside dims", i, tensor_int(indices, i));
    }
    return NULL;
}

const op_def op_unravel_index = {
    .name = "UnravelIndex",
    .inputs = OP_ARGS(ARG("indices", DTYPES_INDEX, ARG_T), SHAPE_VECTOR("dims", 0)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_SYMBOLIC,
    .shape = unravel_shape,
    .eval = unravel_eval,
};
