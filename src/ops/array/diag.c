/* The diagonal of a tensor whose shape is another shape twice over. */
#include "ops/array/box.h"
#include "ops/grad.h"

static tensor_box diagonal_of(const tensor *square, int64_t length) {
    return box_stepped(box_reshaped(square, SHAPE(square->count)), 0, 0, length, length + 1);
}

static tufa_status *diag_shape(const op_types *t) {
    t->out[0].shape = t->in[0].shape;
    return shape_append_range(&t->out[0].shape, &t->in[0].shape, 0, t->in[0].shape.rank);
}

static tufa_status *diag_eval(op_call *call) {
    int64_t length = call->in[0].count;
    tensor_zero(&call->out[0]);
    box_copy(diagonal_of(&call->out[0], length), box_reshaped(&call->in[0], SHAPE(length)));
    return NULL;
}

const op_def op_diag = {
    .name = "Diag",
    .inputs = OP_ARGS(ARG("diagonal", DTYPES_NUMBER, ARG_T | ARG_MIN_RANK(1))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_SYMBOLIC,
    .shape = diag_shape,
    .eval = diag_eval,
    .grad = grad_by_moves,
};

static tufa_status *diag_part_shape(const op_types *t) {
    const tensor_shape *input = &t->in[0].shape;
    tensor_shape front, back;
    int half = input->rank / 2;
    TRY(shape_from_dims(input->dims, half, &front));
    TRY(shape_from_dims(input->dims + half, input->rank - half, &back));
    TRY(shape_merge(&front, &back, &t->out[0].shape), "the halves of the input's shape");
    return NULL;
}

static tufa_status *diag_part_eval(op_call *call) {
    int64_t length = call->out[0].count;
    box_copy(box_reshaped(&call->out[0], SHAPE(length)), diagonal_of(&call->in[0], length));
    return NULL;
}

const op_def op_diag_part = {
    .name = "DiagPart",
    .inputs = OP_ARGS(ARG("input", DTYPES_NUMBER, ARG_T | ARG_MIN_RANK(2))),
    .outputs = OP_ARGS(ARG("diagonal", 0, ARG_T)),
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = diag_part_shape,
    .eval = diag_part_eval,
    .grad = grad_by_moves,
};
