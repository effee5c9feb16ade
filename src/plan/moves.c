/* Ops that only move elements, of any dtype. Most are strided views and take no step; the rest are
 * copies that threads can share. */
#include "ops/array/slice.h"
#include "ops/math/reduce.h"
#include "ops/ops.h"
#include "plan/lower.h"

/* Part of a buffer. */
typedef struct {
    plan_ref ref;
    int64_t offset;
    tensor_shape shape;
    int64_t strides[LIMIT_RANK];
} box;

static tufa_status *read_box(planner *p, const ir_value *value, box *out) {
    *out = (box){.shape = value->type.shape};
    return plan_read_view(p, value, &out->ref, out->strides);
}

static tufa_status *write_box(planner *p, const ir_value *value, box *out) {
    *out = (box){.shape = value->type.shape};
    shape_strides(&out->shape, out->strides);
    return plan_write(p, value, &out->ref);
}

static box stepped(box b, int axis, int64_t begin, int64_t length, int64_t step) {
    b.shape.dims[axis] = length;
    b.offset += begin * b.strides[axis];
    if (length > 1) b.strides[axis] *= step;
    return b;
}

/* The value's shape differs from the box's only by axes of one element. */
static tufa_status *alias(planner *p, const ir_value *value, box b) {
    int64_t strides[LIMIT_RANK] = {0};
    for (int from = 0, to = 0; from < b.shape.rank; from++) {
        if (b.shape.dims[from] == 1) continue;
        while (value->type.shape.dims[to] == 1) to++;
        strides[to++] = b.strides[from];
    }
    return plan_alias(p, value, b.ref, b.offset, strides);
}

/* In the shape of `to`. */
static tufa_status *copy(planner *p, const ir_op *op, box from, box to) {
    const ir_type type = {.dtype = op->out->type.dtype, .shape = to.shape};
    const int64_t size = (int64_t)dtype_size(type.dtype);
    if (!shape_count(&to.shape)) return NULL;
    TRY(plan_part(p, from.ref, from.offset * size, &from.ref));
    TRY(plan_part(p, to.ref, to.offset * size, &to.ref));
    return plan_copy(p, op, &type, (plan_view){from.ref, from.strides},
                     (plan_view){to.ref, to.strides});
}

static int64_t int_operand(const ir_op *op, int operand, int64_t index) {
    return tensor_int(op->in[operand]->type.value, index);
}

static tufa_status *transpose(planner *p, const ir_op *op, box in) {
    const int rank = in.shape.rank;
    int64_t strides[LIMIT_RANK];
    for (int i = 0; i < rank; i++) strides[i] = in.strides[(int_operand(op, 1, i) + rank) % rank];
    return plan_alias(p, op->out, in.ref, 0, strides);
}

static tufa_status *slice(planner *p, const ir_op *op, box in) {
    for (int axis = 0; axis < in.shape.rank; axis++)
        in = stepped(in, axis, int_operand(op, 1, axis), op->out->type.shape.dims[axis], 1);
    return alias(p, op->out, in);
}

static tufa_status *strided_slice(planner *p, const ir_op *op, box in) {
    slice_spec spec;
    const ir_type bounds[] = {op->in[1]->type, op->in[2]->type, op->in[3]->type};
    TRY(strided_slice_resolve(op->attrs, &in.shape, bounds, &spec));
    for (int axis = 0; axis < in.shape.rank; axis++)
        in = stepped(in, axis, spec.begin[axis], spec.length[axis], spec.step[axis]);
    return alias(p, op->out, in);
}

/* Split, SplitV and Unpack. */
static tufa_status *split(planner *p, const ir_op *op, box in) {
    const bool unpacks = op->def == &op_unpack;
    int axis;
    TRY(shape_axis(unpacks ? ((const unpack_attrs *)op->attrs)->axis
                           : int_operand(op, op->def == &op_split ? 0 : 2, 0),
                   in.shape.rank, &axis));
    for (int64_t i = 0, begin = 0, length; i < op->out_count; i++, begin += length) {
        length = unpacks ? 1 : op->out[i].type.shape.dims[axis];
        TRY(alias(p, &op->out[i], stepped(in, axis, begin, length, 1)));
    }
    return NULL;
}

static tufa_status *reverse(planner *p, const ir_op *op, box in) {
    unsigned axes;
    tufa_status *error = reduce_axes_mask(op->in[1]->type.value, in.shape.rank, &axes);
    if (error) { /* the kernel has its own words for this, and for scalars none */
        tufa_status_free(error);
        return lower_reference(p, op);
    }
    for (int axis = 0; axis < in.shape.rank; axis++)
        if (axes >> axis & 1)
            in = stepped(in, axis, in.shape.dims[axis] - 1, in.shape.dims[axis], -1);
    return alias(p, op->out, in);
}

/* BroadcastTo and Tile. An axis that is longer than one and repeated becomes two, for a copy. */
static tufa_status *repeat(planner *p, const ir_op *op, box in) {
    const tensor_shape *shape = &op->out->type.shape;
    box from = {.ref = in.ref}, to;
    bool is_view = true;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int own = axis - shape->rank + in.shape.rank;
        const int64_t length = own < 0 ? 1 : in.shape.dims[own], times = shape->dims[axis] / length;
        is_view &= times == 1 || length == 1;
        if (from.shape.rank + (times > 1) + (length > 1) > LIMIT_RANK)
            return lower_reference(p, op);
        if (times > 1) from.shape.dims[from.shape.rank++] = times;
        if (length == 1) continue;
        from.strides[from.shape.rank] = in.strides[own];
        from.shape.dims[from.shape.rank++] = length;
    }
    if (is_view) return alias(p, op->out, from);
    TRY(write_box(p, op->out, &to));
    shape_strides(&from.shape, to.strides);
    to.shape = from.shape;
    return copy(p, op, from, to);
}

/* What fills `length` positions of an axis next to `edge`, which is the outermost one given. */
static box border_source(const ir_op *op, box padded, box constant, int axis, int64_t edge,
                         int64_t before, int64_t length) {
    if (op->def != &op_mirror_pad) return constant;
    int64_t skip = ((const mirror_pad_attrs *)op->attrs)->mode == MIRROR_REFLECT;
    return stepped(padded, axis, before ? edge + before - 1 + skip : edge - skip, length, -1);
}

/* Copies the input into place and then grows it by one axis at a time, the last first. */
static tufa_status *pad(planner *p, const ir_op *op, box in) {
    static const int64_t zeros[2];
    const tensor zero = tensor_borrow(op->out->type.dtype, SHAPE_SCALAR, zeros);
    box constant = {0}, grown[LIMIT_RANK + 1];
    TRY(op->in_count > 2 ? plan_read(p, op->in[2], &constant.ref)
                         : plan_hold(p, &zero, &constant.ref));
    TRY(write_box(p, op->out, &grown[0]));
    for (int axis = 0; axis < in.shape.rank; axis++)
        grown[axis + 1] =
            stepped(grown[axis], axis, int_operand(op, 1, 2 * axis), in.shape.dims[axis], 1);
    TRY(copy(p, op, in, grown[in.shape.rank]));
    for (int axis = in.shape.rank - 1; axis >= 0; axis--) {
        const int64_t before = int_operand(op, 1, 2 * axis), end = before + in.shape.dims[axis];
        const int64_t after = int_operand(op, 1, 2 * axis + 1);
        TRY(copy(p, op, border_source(op, grown[axis], constant, axis, before, before, before),
                 stepped(grown[axis], axis, 0, before, 1)));
        TRY(copy(p, op, border_source(op, grown[axis], constant, axis, end - 1, 0, after),
                 stepped(grown[axis], axis, end, after, 1)));
    }
    return NULL;
}

/* Both sides are seen as [batch, height, row in block, width, column in block, shallow depth]. */
static tufa_status *depth_block(planner *p, const ir_op *op, box from) {
    const depth_block_attrs *attrs = op->attrs;
    if (attrs->data_format != DEPTH_LAST) return lower_reference(p, op);
    box to;
    TRY(write_box(p, op->out, &to));
    const bool to_space = op->def == &op_depth_to_space;
    box *deep = to_space ? &from : &to, *wide = to_space ? &to : &from;
    const int64_t block = attrs->block_size, depth = wide->shape.dims[3];
    const int64_t *dims = deep->shape.dims, *d = deep->strides, *w = wide->strides;
    const tensor_shape shape = SHAPE(dims[0], dims[1], block, dims[2], block, depth);
    *deep =
        (box){deep->ref, 0, shape, {d[0], d[1], block * depth * d[3], d[2], depth * d[3], d[3]}};
    *wide = (box){wide->ref, 0, shape, {w[0], block * w[1], w[1], block * w[2], w[2], w[3]}};
    return copy(p, op, from, to);
}

typedef struct {
    const op_def *def;
    tufa_status *(*lower)(planner *p, const ir_op *op, box in);
} move;

static const move *move_of(const ir_op *op) {
    static const move moves[] = {
        {&op_transpose, transpose},
        {&op_slice, slice},
        {&op_strided_slice, strided_slice},
        {&op_split, split},
        {&op_split_v, split},
        {&op_unpack, split},
        {&op_reverse, reverse},
        {&op_broadcast_to, repeat},
        {&op_tile, repeat},
        {&op_pad, pad},
        {&op_pad_v2, pad},
        {&op_mirror_pad, pad},
        {&op_depth_to_space, depth_block},
        {&op_space_to_depth, depth_block},
    };
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (moves[i].def == op->def) return &moves[i];
    return NULL;
}

bool takes_move(const ir_op *op) {
    if (!move_of(op)) return false;
    for (int i = 0; i < op->in_count; i++) {
        const ir_type *type = &op->in[i]->type;
        if (ir_operand_arg(op, i)->flags & ARG_T ? !shape_count(&type->shape) : !type->value)
            return false;
    }
    for (int i = 0; i < op->out_count; i++)
        if (!shape_count(&op->out[i].type.shape)) return false;
    return true;
}

tufa_status *lower_move(planner *p, const ir_op *op) {
    box in;
    TRY(read_box(p, op->in[op->def == &op_split], &in));
    return move_of(op)->lower(p, op, in);
}
