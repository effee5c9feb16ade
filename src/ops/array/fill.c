/* Ops that fill a shape by repeating an element or a tensor. */
#include "ops/array/attrs.h"
#include "ops/array/box.h"
#include "ops/array/operands.h"
#include "ops/control/list_math.h"
#include "ops/grad.h"

static tufa_status *fill_shape(const op_types *t) {
    const tensor_shape *value = &t->in[1].shape;
    REQUIRE(value->rank <= 1 && dim_compatible(shape_count(value), 1),
            "value must be a scalar, but has shape %s", SHAPE_TEXT(value));
    return operand_gives_shape(t);
}

static tufa_status *fill_eval(op_call *call) {
    box_fill(box_of(&call->out[0]), call->in[1].data);
    return NULL;
}

static void fill_grad(op_grad *g) {
    g->dx[1] = grad_unbroadcast(g, g->dy[0], g->x[1], &g->op->out->type.shape);
}

const op_def op_fill = {
    .name = "Fill",
    .inputs = OP_ARGS(ARG("dims", DTYPES_INDEX, ARG_PARTIAL), ARG("value", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_MOVES | OP_ANY_RANK,
    .shape = fill_shape,
    .eval = fill_eval,
    .grad = fill_grad,
};

static tufa_status *zeros_eval(op_call *call) {
    if (call->out[0].dtype == TUFA_VARIANT) return list_zeros_like(call, call->in, call->out);
    tensor_zero(&call->out[0]);
    return NULL;
}

static tufa_status *ones_eval(op_call *call) {
    double complex room;
    tensor one = tensor_borrow(call->out[0].dtype, SHAPE_SCALAR, memset(&room, 0, sizeof room));
    tensor_set_int(&one, 0, 1);
    box_fill(box_of(&call->out[0]), one.data);
    return NULL;
}

#define SHAPED_LIKE(dtypes)                                                             \
    .inputs = OP_ARGS(ARG("x", dtypes, ARG_T)), .outputs = OP_ARGS(ARG("y", 0, ARG_T)), \
    .traits = OP_SHAPE_ONLY | OP_ANY_RANK, .shape = op_same_shape

const op_def op_zeros_like = {.name = "ZerosLike",
                              .eval = zeros_eval,
                              SHAPED_LIKE(DTYPES_ANY & ~DTYPE(RESOURCE)),
                              .grad = grad_stop};

const op_def op_ones_like = {.name = "OnesLike",
                             .eval = ones_eval,
                             SHAPED_LIKE(DTYPES_NUMBER | DTYPE(BOOL)),
                             .grad = grad_stop};

typedef struct {
    tufa_dtype dtype;
} empty_attrs;

/* Zeros, even where TensorFlow would leave the elements undefined. */
const op_def op_empty = {
    .name = "Empty",
    .inputs = OP_ARGS(ARG("shape", DTYPE(I32), ARG_PARTIAL | ARG_RANK(1))),
    .outputs =
        OP_ARGS(ARG("output", DTYPES_PLAIN | DTYPE(STRING), 0, ARG_DTYPE(empty_attrs, dtype))),
    .attrs = OP_ATTRS(empty_attrs, OP_ATTR(empty_attrs, dtype)),
    .traits = OP_ANY_RANK,
    .shape = operand_gives_shape,
    .eval = zeros_eval,
};

static tufa_status *broadcast_to_shape(const op_types *t) {
    const tensor_shape *from = &t->in[0].shape;
    tensor_shape *to = &t->out[0].shape;
    TRY(ir_type_as_shape(&t->in[1], to));
    if (to->rank == RANK_UNKNOWN) return NULL;
    for (int axis = from->rank - 1, at = to->rank - 1; axis >= 0; axis--, at--) {
        int64_t dim = from->dims[axis];
        REQUIRE(at >= 0 && (dim == 1 || dim_compatible(dim, to->dims[at])),
                "cannot broadcast %s to %s", SHAPE_TEXT(from), SHAPE_TEXT(to));
        if (dim != 1 && dim_is_known(dim)) to->dims[at] = dim;
    }
    return NULL;
}

static tufa_status *broadcast_to_eval(op_call *call) {
    tensor_box from;
    TRY(box_broadcast(&call->in[0], &call->out[0].shape, &from));
    box_copy(box_of(&call->out[0]), from);
    return NULL;
}

static void broadcast_to_grad(op_grad *g) {
    g->dx[0] = grad_unbroadcast(g, g->dy[0], g->x[0], &g->op->out->type.shape);
}

const op_def op_broadcast_to = {
    .name = "BroadcastTo",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), ARG("shape", DTYPES_INDEX, ARG_PARTIAL)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_MOVES | OP_ANY_RANK,
    .shape = broadcast_to_shape,
    .eval = broadcast_to_eval,
    .grad = broadcast_to_grad,
};

static tufa_status *tile_shape(const op_types *t) {
    tensor_shape *shape = &t->out[0].shape;
    *shape = t->in[0].shape;
    TRY(op_expect_shape(t, 1, &SHAPE(shape->rank)));
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t multiple = ir_type_element(&t->in[1], axis);
        REQUIRE(multiple >= 0 || !dim_is_known(multiple), "multiples[%d] is negative", axis);
        shape->dims[axis] = dim_mul(shape->dims[axis], multiple);
    }
    return NULL;
}

/* Copies the input into the corner, then doubles what is there along each axis, the last first. */
static tufa_status *tile_eval(op_call *call) {
    const tensor_shape *full = &call->out[0].shape;
    tensor_box done = box_of(&call->out[0]);
    done.shape = call->in[0].shape;
    box_copy(done, box_of(&call->in[0]));
    for (int axis = full->rank - 1; axis >= 0; axis--)
        for (int64_t *length = &done.shape.dims[axis]; *length < full->dims[axis];) {
            int64_t more = int_min(*length, full->dims[axis] - *length);
            box_copy(box_range(done, axis, *length, more), box_range(done, axis, 0, more));
            *length += more;
        }
    return NULL;
}

const op_def op_tile = {
    .name = "Tile",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), ARG("multiples", DTYPES_INDEX, ARG_PARTIAL)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = tile_shape,
    .eval = tile_eval,
    .grad = grad_by_moves,
};

static tufa_status *one_hot_axis(const one_hot_attrs *attrs, int indices_rank, int *out) {
    REQUIRE(attrs->axis >= -1, "axis %" PRId64 " is below -1", attrs->axis);
    return shape_axis(attrs->axis, indices_rank + 1, out);
}

static tufa_status *one_hot_shape(const op_types *t) {
    int axis;
    TRY(one_hot_axis(t->attrs, t->in[0].shape.rank, &axis));
    t->out[0].shape = t->in[0].shape;
    return shape_insert(&t->out[0].shape, axis, ir_type_element(&t->in[1], 0));
}

static tufa_status *one_hot_eval(op_call *call) {
    const tensor *indices = &call->in[0], *on = &call->in[2], *out = &call->out[0];
    int axis;
    TRY(one_hot_axis(call->attrs, indices->shape.rank, &axis));
    int64_t depth = out->shape.dims[axis];
    int64_t inner = shape_product(&out->shape, axis + 1, out->shape.rank);
    box_fill(box_of(out), call->in[3].data);
    for (int64_t row = 0; row < indices->count; row += inner)
        for (int64_t i = 0; i < inner; i++) {
            int64_t hot = tensor_int(indices, row + i);
            if (hot >= 0 && hot < depth)
                memcpy(tensor_at(out, row * depth + hot * inner + i), on->data, tensor_bytes(on));
        }
    return NULL;
}

const op_def op_one_hot = {
    .name = "OneHot",
    .inputs =
        OP_ARGS(ARG("indices", DTYPES_INDEX | DTYPE(I8) | DTYPE(U8)),
                ARG("depth", DTYPE(I32), ARG_PARTIAL | ARG_RANK(0)),
                ARG("on_value", 0, ARG_T | ARG_RANK(0)), ARG("off_value", 0, ARG_T | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(one_hot_attrs, OP_ATTR(one_hot_attrs, axis, -1)),
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = one_hot_shape,
    .eval = one_hot_eval,
    .grad = grad_by_moves,
};
