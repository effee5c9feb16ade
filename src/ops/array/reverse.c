/* Ops that reorder elements within their axes: reversing and rolling. */
#include "ops/array/box.h"
#include "ops/grad.h"

static tensor_box reversed(tensor_box box, int axis) {
    return box_stepped(box, axis, box.shape.dims[axis] - 1, box.shape.dims[axis], -1);
}

static tufa_status *reverse_eval(op_call *call) {
    tensor_box from = box_of(&call->in[0]);
    bool seen[LIMIT_RANK] = {0};
    /* TensorFlow does not look at the axes of a scalar. */
    for (int64_t i = 0; from.shape.rank && i < call->in[1].count; i++) {
        int axis;
        TRY(shape_axis(tensor_int(&call->in[1], i), from.shape.rank, &axis));
        REQUIRE(!seen[axis], "axis %d is named twice", axis);
        seen[axis] = true;
        from = reversed(from, axis);
    }
    box_copy(box_of(&call->out[0]), from);
    return NULL;
}

#define REORDERS .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .traits = OP_MOVES | OP_SYMBOLIC

const op_def op_reverse = {
    .name = "ReverseV2",
    .inputs = OP_ARGS(ARG("tensor", 0, ARG_T), ARG("axis", DTYPES_INDEX, ARG_RANK(1))),
    .shape = op_same_shape,
    .eval = reverse_eval,
    REORDERS,
    .grad = grad_self_adjoint,
};

static tufa_status *reverse_v1_shape(const op_types *t) {
    TRY(op_expect_shape(t, 1, &SHAPE(t->in[0].shape.rank)));
    return op_same_shape(t);
}

static tufa_status *reverse_v1_eval(op_call *call) {
    tensor_box from = box_of(&call->in[0]);
    for (int axis = 0; axis < from.shape.rank; axis++)
        if (tensor_int(&call->in[1], axis)) from = reversed(from, axis);
    box_copy(box_of(&call->out[0]), from);
    return NULL;
}

const op_def op_reverse_v1 = {
    .name = "Reverse",
    .inputs = OP_ARGS(ARG("tensor", 0, ARG_T), ARG("dims", DTYPE(BOOL))),
    .shape = reverse_v1_shape,
    .eval = reverse_v1_eval,
    REORDERS,
    .grad = grad_self_adjoint,
};

typedef struct {
    int64_t seq_dim, batch_dim;
} reverse_sequence_attrs;

static tufa_status *reverse_sequence_shape(const op_types *t) {
    const reverse_sequence_attrs *attrs = t->attrs;
    const tensor_shape *input = &t->in[0].shape;
    REQUIRE(attrs->seq_dim != attrs->batch_dim && int_min(attrs->seq_dim, attrs->batch_dim) >= 0 &&
                int_max(attrs->seq_dim, attrs->batch_dim) < input->rank,
            "seq_dim and batch_dim must be two axes of shape %s", SHAPE_TEXT(input));
    TRY(op_expect_shape(t, 1, &SHAPE(input->dims[attrs->batch_dim])));
    return op_same_shape(t);
}

static tufa_status *reverse_sequence_eval(op_call *call) {
    const reverse_sequence_attrs *attrs = call->attrs;
    int time = (int)attrs->seq_dim;
    int64_t longest = call->in[0].shape.dims[time];
    for (int64_t i = 0; i < call->in[1].count; i++) {
        int64_t length = tensor_int(&call->in[1], i);
        REQUIRE(length >= 0 && length <= longest,
                "seq_lengths[%" PRId64 "] = %" PRId64 " is not in [0, %" PRId64 "]", i, length,
                longest);
        tensor_box from = box_range(box_of(&call->in[0]), (int)attrs->batch_dim, i, 1);
        tensor_box to = box_range(box_of(&call->out[0]), (int)attrs->batch_dim, i, 1);
        box_copy(box_range(to, time, 0, length), reversed(box_range(from, time, 0, length), time));
        box_copy(box_range(to, time, length, longest - length),
                 box_range(from, time, length, longest - length));
    }
    return NULL;
}

const op_def op_reverse_sequence = {
    .name = "ReverseSequence",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), ARG("seq_lengths", DTYPES_INDEX)),
    .attrs = OP_ATTRS(reverse_sequence_attrs, OP_ATTR(reverse_sequence_attrs, seq_dim),
                      OP_ATTR(reverse_sequence_attrs, batch_dim, 0)),
    .shape = reverse_sequence_shape,
    .eval = reverse_sequence_eval,
    REORDERS,
    .grad = grad_self_adjoint,
};

static tufa_status *roll_shape(const op_types *t) {
    REQUIRE(t->in[1].shape.rank <= 1, "shift must be a scalar or a vector");
    TRY(op_expect_shape(t, 2, &t->in[1].shape));
    return op_same_shape(t);
}

/* Each shifted axis from `axis` on cuts the boxes into two parts that change places. */
static void roll_from(int axis, const int64_t *shifts, tensor_box to, tensor_box from) {
    while (axis < to.shape.rank && !shifts[axis]) axis++;
    if (axis == to.shape.rank) {
        box_copy(to, from);
        return;
    }
    int64_t shift = shifts[axis], rest = to.shape.dims[axis] - shift;
    roll_from(axis + 1, shifts, box_range(to, axis, shift, rest), box_range(from, axis, 0, rest));
    roll_from(axis + 1, shifts, box_range(to, axis, 0, shift), box_range(from, axis, rest, shift));
}

static tufa_status *roll_eval(op_call *call) {
    const tensor_shape *shape = &call->in[0].shape;
    int64_t shifts[LIMIT_RANK] = {0};
    for (int64_t i = 0; i < call->in[1].count; i++) {
        int axis;
        TRY(shape_axis(tensor_int(&call->in[2], i), shape->rank, &axis));
        int64_t dim = shape->dims[axis];
        shifts[axis] = (shifts[axis] + tensor_int(&call->in[1], i) % dim + dim) % dim;
    }
    roll_from(0, shifts, box_of(&call->out[0]), box_of(&call->in[0]));
    return NULL;
}

static void roll_grad(op_grad *g) { g->dx[0] = MAKE(roll, g->dy[0], MAKE(neg, g->x[1]), g->x[2]); }

const op_def op_roll = {
    .name = "Roll",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T | ARG_MIN_RANK(1)), ARG("shift", DTYPES_INDEX),
                      ARG("axis", DTYPES_INDEX)),
    .shape = roll_shape,
    .eval = roll_eval,
    REORDERS,
    .grad = roll_grad,
};
