/* Padding with a constant or with a mirror image. */
#include "ops/array/attrs.h"
#include "ops/array/box.h"
#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/math/cast.h"

static tufa_status *pad_shape(const op_types *t) {
    tensor_shape *shape = &t->out[0].shape;
    *shape = t->in[0].shape;
    TRY(op_expect_shape(t, 1, &SHAPE(shape->rank, 2)));
    for (int i = 0; i < 2 * shape->rank; i++) {
        int64_t padding = ir_type_element(&t->in[1], i);
        REQUIRE(padding >= 0 || !dim_is_known(padding), "a padding of %" PRId64 " is negative",
                padding);
        shape->dims[i / 2] = dim_add(shape->dims[i / 2], padding);
    }
    return NULL;
}

/* Fills the first `before` and last `after` positions of an axis, given those between them. */
typedef void border_filler(const op_call *call, tensor_box box, int axis, int64_t before,
                           int64_t after);

/* Copies the input into place and then grows it by one axis at a time, the last first. */
static tufa_status *pad_with(const op_call *call, border_filler *fill) {
    const tensor *input = &call->in[0], *paddings = &call->in[1];
    int rank = input->shape.rank;
    tensor_box grown[LIMIT_RANK + 1] = {box_of(&call->out[0])};
    for (int axis = 0; axis < rank; axis++)
        grown[axis + 1] =
            box_range(grown[axis], axis, tensor_int(paddings, 2 * axis), input->shape.dims[axis]);
    box_copy(grown[rank], box_of(input));
    for (int axis = rank - 1; axis >= 0; axis--)
        fill(call, grown[axis], axis, tensor_int(paddings, 2 * axis),
             tensor_int(paddings, 2 * axis + 1));
    return NULL;
}

static void fill_constant(const op_call *call, tensor_box box, int axis, int64_t before,
                          int64_t after) {
    const void *constant = call->in_count > 2 ? call->in[2].data : NULL;
    box_fill(box_range(box, axis, 0, before), constant);
    box_fill(box_range(box, axis, box.shape.dims[axis] - after, after), constant);
}

static tufa_status *pad_eval(op_call *call) { return pad_with(call, fill_constant); }

static void pad_grad(op_grad *g) {
    ir_value *before = MAKE(gather, cast_build(g->b, g->x[1], TUFA_I32), INT32(0), INT32(1));
    g->dx[0] = MAKE(slice, g->dy[0], before, grad_shape_of(g, g->x[0]));
    if (g->op->in_count > 2 && g->wanted[2]) grad_by_moves(g);
}

#define PAD_INPUTS \
    ARG("input", DTYPES_PLAIN | DTYPE(STRING), ARG_T), ARG("paddings", DTYPES_INDEX, ARG_PARTIAL)

const op_def op_pad = {
    .name = "Pad",
    .inputs = OP_ARGS(PAD_INPUTS),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_SYMBOLIC,
    .shape = pad_shape,
    .eval = pad_eval,
    .grad = pad_grad,
};

const op_def op_pad_v2 = {
    .name = "PadV2",
    .inputs = OP_ARGS(PAD_INPUTS, ARG("constant_values", 0, ARG_T | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = pad_shape,
    .eval = pad_eval,
    .grad = pad_grad,
};

/* How many elements at the edge the mirror image leaves out. */
static int64_t mirror_skip(const mirror_pad_attrs *attrs) { return attrs->mode == MIRROR_REFLECT; }

static tufa_status *check_mirrored(const op_types *t, const tensor_shape *unpadded) {
    for (int i = 0; i < 2 * unpadded->rank; i++) {
        int64_t padding = ir_type_element(&t->in[1], i), dim = unpadded->dims[i / 2];
        REQUIRE(!dim_is_known(dim) || padding <= dim - mirror_skip(t->attrs),
                "a padding of %" PRId64 " is too wide for axis %d of shape %s", padding, i / 2,
                SHAPE_TEXT(unpadded));
    }
    return NULL;
}

static tufa_status *mirror_pad_shape(const op_types *t) {
    TRY(pad_shape(t));
    return check_mirrored(t, &t->in[0].shape);
}

static void fill_mirrored(const op_call *call, tensor_box box, int axis, int64_t before,
                          int64_t after) {
    int64_t skip = mirror_skip(call->attrs), end = box.shape.dims[axis] - after;
    box_copy(box_range(box, axis, 0, before),
             box_stepped(box, axis, 2 * before - 1 + skip, before, -1));
    box_copy(box_range(box, axis, end, after), box_stepped(box, axis, end - 1 - skip, after, -1));
}

static tufa_status *mirror_pad_eval(op_call *call) { return pad_with(call, fill_mirrored); }

#define MIRROR_PAD_ATTRS \
    OP_ATTRS(mirror_pad_attrs, OP_ENUM(mirror_pad_attrs, mode, "REFLECT SYMMETRIC"))

static void mirror_grad(op_grad *g) {
    g->dx[0] = MAKE_WITH(mirror_pad_grad, g->op->attrs, g->dy[0], g->x[1]);
}

const op_def op_mirror_pad = {
    .name = "MirrorPad",
    .inputs = OP_ARGS(PAD_INPUTS),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = MIRROR_PAD_ATTRS,
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = mirror_pad_shape,
    .eval = mirror_pad_eval,
    .grad = mirror_grad,
};

static tufa_status *mirror_pad_grad_shape(const op_types *t) {
    TRY(pad_shape(t));
    tensor_shape *shape = &t->out[0].shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t added =
            dim_add(ir_type_element(&t->in[1], 2 * axis), ir_type_element(&t->in[1], 2 * axis + 1));
        shape->dims[axis] = dim_add(t->in[0].shape.dims[axis], dim_mul(added, -1));
    }
    TRY(shape_check(shape));
    return check_mirrored(t, shape);
}

/* Padding the positions of the result tells where each element of the gradient belongs. */
static tufa_status *mirror_pad_grad_eval(op_call *call) {
    const tensor *gradient = &call->in[0], *out = &call->out[0];
    tensor operands[2] = {[1] = call->in[1]}, origins;
    TRY(op_scratch_tensor(call, TUFA_I64, &out->shape, &operands[0]));
    TRY(op_scratch_tensor(call, TUFA_I64, &gradient->shape, &origins));
    for (int64_t i = 0; i < out->count; i++) ((int64_t *)operands[0].data)[i] = i;
    TRY(mirror_pad_eval(&(op_call){.attrs = call->attrs, .in = operands, .out = &origins}));
    tensor_zero(out);
    return combine_rows(COMBINE_ADD, out, &(row_list){origins.count, 1, origins.data}, gradient);
}

static void mirror_pad_grad_grad(op_grad *g) {
    g->dx[0] = MAKE_WITH(mirror_pad, g->op->attrs, g->dy[0], g->x[1]);
}

const op_def op_mirror_pad_grad = {
    .name = "MirrorPadGrad",
    .inputs =
        OP_ARGS(ARG("input", DTYPES_NUMBER, ARG_T), ARG("paddings", DTYPES_INDEX, ARG_PARTIAL)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = MIRROR_PAD_ATTRS,
    .traits = OP_SYMBOLIC,
    .shape = mirror_pad_grad_shape,
    .eval = mirror_pad_grad_eval,
    .grad = mirror_pad_grad_grad,
};
