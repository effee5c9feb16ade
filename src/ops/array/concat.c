/* Ops that join tensors along an axis, and those that take one apart. */
#include "ops/array/attrs.h"
#include "ops/array/box.h"
#include "ops/array/operands.h"
#include "ops/grad.h"
#include "ops/math/cast.h"

typedef enum { INTO_WHOLE, INTO_PARTS } copy_direction;

/* Seen as matrices whose rows are the axes before `axis`, the parts lie side by side. */
static tufa_status *copy_parts(copy_direction direction, const tensor *whole, int64_t axis,
                               const tensor *parts, int count) {
    if (!whole->count) return NULL;
    int64_t rows =
        shape_product(&whole->shape, 0, (int)(axis < 0 ? axis + whole->shape.rank : axis));
    tensor_box all = box_reshaped(whole, SHAPE(rows, whole->count / rows));
    for (int64_t i = 0, column = 0; i < count; i++) {
        int64_t width = parts[i].count / rows;
        tensor_box part = box_reshaped(&parts[i], SHAPE(rows, width));
        if (direction == INTO_WHOLE) box_copy(box_range(all, 1, column, width), part);
        else box_copy(part, box_range(all, 1, column, width));
        column += width;
    }
    return NULL;
}

static tufa_status *pack_shape(const op_types *t) {
    REQUIRE(t->in_count > 0, "there is nothing to pack");
    tensor_shape *shape = &t->out[0].shape;
    for (int i = 0; i < t->in_count; i++)
        TRY(shape_merge(shape, &t->in[i].shape, shape), "value %d", i);
    if (shape->rank == RANK_UNKNOWN) return NULL;
    int axis;
    TRY(shape_axis(((const pack_attrs *)t->attrs)->axis, shape->rank + 1, &axis));
    return shape_insert(shape, axis, t->in_count);
}

static tufa_status *pack_eval(op_call *call) {
    const pack_attrs *attrs = call->attrs;
    return copy_parts(INTO_WHOLE, &call->out[0], attrs->axis, call->in, call->in_count);
}

static void take_results(op_grad *g, ir_op *parts) {
    for (int i = 0; parts && i < parts->out_count; i++) g->dx[i] = &parts->out[i];
}

/* Joins the results' gradients, with an axis as the last operand if there is one. */
static ir_value *join_gradients(op_grad *g, const op_def *join, const void *attrs, ir_value *axis) {
    int count = g->op->out_count;
    ir_value **parts = ir_alloc(g->b, count + 1, sizeof(ir_value *));
    for (int i = 0; parts && i <= count; i++) parts[i] = i < count ? grad_incoming(g, i) : axis;
    return ir_result(ir_build(g->b, join, attrs, parts, count + !!axis), 0);
}

static void pack_grad(op_grad *g) {
    unpack_attrs attrs = {g->op->in_count, ((const pack_attrs *)g->op->attrs)->axis};
    take_results(g, ir_build(g->b, &op_unpack, &attrs, g->dy, 1));
}

const op_def op_pack = {
    .name = "Pack",
    .inputs = OP_ARGS(ARG("values", 0, ARG_T | ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(pack_attrs, OP_ATTR(pack_attrs, axis, 0)),
    .traits = OP_MOVES | OP_ANY_RANK,
    .shape = pack_shape,
    .eval = pack_eval,
    .grad = pack_grad,
};

static tufa_status *unpack_shape(const op_types *t) {
    tensor_shape shape = t->in[0].shape;
    int axis;
    TRY(shape_axis(((const unpack_attrs *)t->attrs)->axis, shape.rank, &axis));
    REQUIRE(dim_compatible(shape.dims[axis], t->out_count),
            "cannot unpack axis %d of shape %s into %d tensors", axis, SHAPE_TEXT(&shape),
            t->out_count);
    shape_remove(&shape, axis);
    for (int i = 0; i < t->out_count; i++) t->out[i].shape = shape;
    return NULL;
}

static tufa_status *unpack_eval(op_call *call) {
    const unpack_attrs *attrs = call->attrs;
    return copy_parts(INTO_PARTS, &call->in[0], attrs->axis, call->out, call->out_count);
}

static void unpack_grad(op_grad *g) {
    pack_attrs attrs = {((const unpack_attrs *)g->op->attrs)->axis};
    g->dx[0] = join_gradients(g, &op_pack, &attrs, NULL);
}

const op_def op_unpack = {
    .name = "Unpack",
    .inputs = OP_ARGS(ARG("value", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_LIST, ARG_LENGTH(unpack_attrs, num))),
    .attrs = OP_ATTRS(unpack_attrs, OP_ATTR(unpack_attrs, num), OP_ATTR(unpack_attrs, axis, 0)),
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = unpack_shape,
    .eval = unpack_eval,
    .grad = unpack_grad,
};

static tufa_status *concat_shape(const op_types *t) {
    int count = t->in_count - 1, rank = RANK_UNKNOWN, axis;
    REQUIRE(count > 0, "there is nothing to concatenate");
    for (int i = 0; i < count && rank == RANK_UNKNOWN; i++) rank = t->in[i].shape.rank;
    if (rank == RANK_UNKNOWN) return NULL;
    TRY(operand_axis(t->in[count].value, rank, &axis));
    tensor_shape *joined = &t->out[0].shape;
    TRY(shape_of_rank(rank, joined));
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        tensor_shape part = t->in[i].shape;
        REQUIRE(shape_compatible(&part, joined), "value %d has shape %s, which does not match %s",
                i, SHAPE_TEXT(&part), SHAPE_TEXT(joined));
        length = dim_add(length, part.rank == rank ? part.dims[axis] : DIM_UNKNOWN);
        part.dims[axis] = DIM_UNKNOWN;
        TRY(shape_merge(joined, &part, joined));
    }
    joined->dims[axis] = length;
    return NULL;
}

static tufa_status *concat_eval(op_call *call) {
    int count = call->in_count - 1;
    return copy_parts(INTO_WHOLE, &call->out[0], tensor_int(&call->in[count], 0), call->in, count);
}

static void concat_grad(op_grad *g) {
    int count = g->op->in_count - 1;
    ir_value **sizes = ir_alloc(g->b, count, sizeof(ir_value *));
    ir_value *axis = MAKE(squeeze, cast_build(g->b, g->x[count], TUFA_I32));
    for (int i = 0; sizes && i < count; i++) sizes[i] = grad_dim_of(g, g->x[i], axis);
    ir_value *in[] = {g->dy[0], ir_result(ir_build(g->b, &op_pack, NULL, sizes, count), 0), axis};
    take_results(g, ir_build(g->b, &op_split_v, &(split_attrs){count}, in, 3));
}

const op_def op_concat = {
    .name = "ConcatV2",
    .inputs = OP_ARGS(ARG("values", 0, ARG_T | ARG_LIST), ARG("axis", DTYPES_INDEX, ARG_STATIC)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_MOVES | OP_ANY_RANK,
    .shape = concat_shape,
    .eval = concat_eval,
    .grad = concat_grad,
};

static void concat_v1_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value **axis_last = ir_alloc(b, op->in_count, sizeof *axis_last);
    if (!axis_last) return;
    for (int i = 0; i < op->in_count; i++) axis_last[i] = op->in[(i + 1) % op->in_count];
    results[0] = ir_result(ir_build(b, &op_concat, NULL, axis_last, op->in_count), 0);
}

const op_def op_concat_v1 = {
    .name = "Concat",
    .inputs = OP_ARGS(ARG("concat_dim", DTYPE(I32)), ARG("values", 0, ARG_T | ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .expand = concat_v1_expand,
};

static void split_grad(op_grad *g) {
    bool axis_first = g->op->def == &op_split;
    ir_value *axis = g->x[axis_first ? 0 : 2];
    g->dx[axis_first] =
        g->op->out_count == 1 ? g->dy[0] : join_gradients(g, &op_concat, NULL, axis);
}

#define SPLITS                                                                                  \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_LIST, ARG_LENGTH(split_attrs, num_split))), \
    .attrs = OP_ATTRS(split_attrs, OP_ATTR(split_attrs, num_split)),                            \
    .traits = OP_MOVES | OP_SYMBOLIC, .grad = split_grad

static tufa_status *split_shape(const op_types *t) {
    tensor_shape shape = t->in[1].shape;
    int axis, parts = t->out_count;
    TRY(operand_axis(t->in[0].value, shape.rank, &axis));
    int64_t length = shape.dims[axis];
    REQUIRE(parts > 0 && (!dim_is_known(length) || length % parts == 0),
            "cannot split axis %d of shape %s into %d equal parts", axis, SHAPE_TEXT(&shape),
            parts);
    if (parts > 1) shape.dims[axis] = dim_is_known(length) ? length / parts : DIM_UNKNOWN;
    for (int i = 0; i < parts; i++) t->out[i].shape = shape;
    return NULL;
}

static tufa_status *split_eval(op_call *call) {
    int64_t axis = tensor_int(&call->in[0], 0);
    return copy_parts(INTO_PARTS, &call->in[1], axis, call->out, call->out_count);
}

const op_def op_split = {
    .name = "Split",
    .inputs =
        OP_ARGS(ARG("split_dim", DTYPE(I32), ARG_STATIC | ARG_RANK(0)), ARG("value", 0, ARG_T)),
    .shape = split_shape,
    .eval = split_eval,
    SPLITS,
};

static tufa_status *split_v_shape(const op_types *t) {
    const tensor_shape *value = &t->in[0].shape;
    int axis, open = -1;
    TRY(operand_axis(t->in[2].value, value->rank, &axis));
    TRY(op_expect_shape(t, 1, &SHAPE(t->out_count)));
    int64_t total = 0, length = value->dims[axis];
    for (int i = 0; i < t->out_count; i++) {
        int64_t size = ir_type_element(&t->in[1], i);
        t->out[i].shape = *value;
        t->out[i].shape.dims[axis] = size;
        REQUIRE(size != -1 || open < 0, "size_splits has more than one -1");
        if (size == -1) open = i;
        else total = dim_add(total, size);
    }
    bool known = dim_is_known(total) && dim_is_known(length);
    REQUIRE(!known || total == length || (open >= 0 && total < length),
            "size_splits adds up to %" PRId64 ", which does not suit axis %d of shape %s", total,
            axis, SHAPE_TEXT(value));
    if (open >= 0) t->out[open].shape.dims[axis] = known ? dim_add(length, -total) : DIM_UNKNOWN;
    return NULL;
}

static tufa_status *split_v_eval(op_call *call) {
    int64_t axis = tensor_int(&call->in[2], 0);
    return copy_parts(INTO_PARTS, &call->in[0], axis, call->out, call->out_count);
}

const op_def op_split_v = {
    .name = "SplitV",
    .inputs =
        OP_ARGS(ARG("value", 0, ARG_T), ARG("size_splits", DTYPES_INDEX | DTYPE(I8), ARG_PARTIAL),
                ARG("split_dim", DTYPE(I32), ARG_STATIC)),
    .shape = split_v_shape,
    .eval = split_v_eval,
    SPLITS,
};

static void parallel_concat_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value **operands = ir_alloc(b, op->in_count + 1, sizeof *operands);
    if (!operands) return;
    mem_copy(operands, op->in, (size_t)op->in_count * sizeof *operands);
    operands[op->in_count] = ir_scalar(b, TUFA_I32, 0);
    results[0] = ir_result(ir_build(b, &op_concat, NULL, operands, op->in_count + 1), 0);
}

const op_def op_parallel_concat = {
    .name = "ParallelConcat",
    .inputs = OP_ARGS(ARG("values", 0, ARG_T | ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .expand = parallel_concat_expand,
};
