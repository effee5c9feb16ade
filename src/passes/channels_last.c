/* Makes every convolution and pool keep its channels last. Each gets a transpose on either side.
 * The one after it is then pushed down through the ops that follow, until it meets its inverse
 * before the next, and simplify-moves cancels the two. */
#include "ops/math/reduce.h"
#include "ops/nn/window.h"
#include "passes/passes.h"
#include "passes/support/match.h"

enum { MAX_IMAGE_RANK = WINDOW_MAX_RANK + 2 };

/* [0,2,3,1], and its inverse [0,3,1,2]. */
static permutation to_last(int rank) {
    permutation p = {rank, {0}};
    for (int i = 1; i < rank; i++) p.axes[i] = i + 1 < rank ? i + 1 : 1;
    return p;
}

static permutation to_first(int rank) {
    permutation p = {rank, {0}};
    for (int i = 1; i < rank; i++) p.axes[i] = i > 1 ? i - 1 : rank - 1;
    return p;
}

static ir_value *build_last(ir_builder *b, ir_value *x, int rank) {
    permutation p = to_last(rank);
    return build_transpose(b, x, &p);
}

static ir_value *build_first(ir_builder *b, ir_value *x, int rank) {
    permutation p = to_first(rank);
    return build_transpose(b, x, &p);
}

/* The image that this value is the channels-first form of, or NULL. */
static ir_value *channels_last_source(const ir_value *value) {
    permutation p;
    ir_value *x = match_transpose(value, &p);
    if (!x || p.rank < 4 || p.rank > MAX_IMAGE_RANK) return NULL;
    return memcmp(p.axes, to_first(p.rank).axes, (size_t)p.rank * sizeof *p.axes) ? NULL : x;
}

/* Reorders a list that has `width` items for each axis, or none at all. */
static bool reorder(attr_ints *list, int rank, int width, int64_t *room) {
    if (list->count != rank * width) return list->count == 0;
    permutation p = to_last(rank);
    for (int i = 0; i < list->count; i++)
        room[i] = list->items[p.axes[i / width] * width + i % width];
    list->items = room;
    return true;
}

static ir_value *convert_window(ir_builder *b, const ir_op *op) {
    window_attrs attrs = *(const window_attrs *)op->attrs;
    bool backward = op->def == &op_conv2d_backprop_input;
    int rank = op->in[backward ? 2 : 0]->type.shape.rank;
    int64_t room[5][2 * MAX_IMAGE_RANK], given[MAX_IMAGE_RANK];
    attr_ints sizes = {rank, given};
    if (!format_channels_first(attrs.data_format) || rank == RANK_UNKNOWN ||
        !reorder(&attrs.strides, rank, 1, room[0]) ||
        !reorder(&attrs.dilations, rank, 1, room[1]) || !reorder(&attrs.ksize, rank, 1, room[2]) ||
        !reorder(&attrs.explicit_paddings, rank, 2, room[3]))
        return NULL;
    attrs.data_format = FORMAT_NHWC;
    if (!backward)
        return build_first(b, build_like(b, op, &attrs, build_last(b, op->in[0], rank)), rank);
    if (!match_ints(op->in[0], rank, given) || !reorder(&sizes, rank, 1, room[4])) return NULL;
    ir_value *shape = ir_ints(b, TUFA_I32, SHAPE(rank), sizes.items);
    ir_value *dy = build_last(b, op->in[2], rank);
    return build_first(b, IR_BUILD(b, op->def, &attrs, shape, op->in[1], dy), rank);
}

/* True if putting the channels last costs nothing once the other passes have run. */
static bool is_free_to_reorder(const ir_value *value, int rank) {
    const tensor_shape *shape = &value->type.shape;
    if (shape->rank == RANK_UNKNOWN || shape->rank > rank) return false;
    if (match_constant(value) || shape->rank == 0) return true;
    return shape->rank == rank &&
           (channels_last_source(value) || shape_product(shape, 2, rank) == 1);
}

static ir_value *reordered(ir_builder *b, ir_value *value, int rank) {
    ir_value *source = channels_last_source(value);
    int given = value->type.shape.rank;
    if (source && given == rank) return source;
    if (given == 0) return value;
    for (; given < rank; given++)
        value = IR_BUILD(b, &op_expand_dims, NULL, value, ir_scalar(b, TUFA_I32, 0));
    return build_last(b, value, rank);
}

/* The op's operands, with the first `count` made channels-last; or NULL if that gains nothing. */
static ir_value **reordered_operands(ir_builder *b, const ir_op *op, int count) {
    int rank = op->out->type.shape.rank;
    bool any = false;
    for (int i = 0; i < count; i++) {
        if (!is_free_to_reorder(op->in[i], rank)) return NULL;
        any |= channels_last_source(op->in[i]) != NULL;
    }
    ir_value **in = any ? ir_alloc(b, op->in_count, sizeof(ir_value *)) : NULL;
    for (int i = 0; in && i < op->in_count; i++)
        in[i] = i < count ? reordered(b, op->in[i], rank) : op->in[i];
    return in;
}

static ir_value *rebuild_first(ir_builder *b, const ir_op *op, ir_value **in) {
    ir_value *result = ir_result(ir_build(b, op->def, op->attrs, in, op->in_count), 0);
    return build_first(b, result, op->out->type.shape.rank);
}

static ir_value *through_elementwise(ir_builder *b, const ir_op *op) {
    /* A shape rule of its own may forbid the broadcasting that a raised rank relies on. */
    if (!(op->def->traits & OP_ELEMENTWISE) || (op->def->shape && op->in_count > 1)) return NULL;
    ir_value **in = reordered_operands(b, op, op->in_count);
    return in ? rebuild_first(b, op, in) : NULL;
}

static ir_value *through_concat(ir_builder *b, const ir_op *op) {
    int last = op->in_count - 1, rank = op->out->type.shape.rank;
    int64_t axis;
    ir_value **in = match_ints(op->in[last], 1, &axis) ? reordered_operands(b, op, last) : NULL;
    if (!in) return NULL;
    in[last] = ir_scalar(b, TUFA_I32, (double)to_first(rank).axes[(axis + rank) % rank]);
    return rebuild_first(b, op, in);
}

static ir_value *through_pad(ir_builder *b, const ir_op *op) {
    int rank = op->out->type.shape.rank;
    int64_t given[2 * LIMIT_RANK], room[2 * LIMIT_RANK];
    attr_ints pads = {2 * rank, given};
    ir_value **in = match_ints(op->in[1], pads.count, given) ? reordered_operands(b, op, 1) : NULL;
    if (!in) return NULL;
    reorder(&pads, rank, 2, room);
    in[1] = ir_ints(b, op->in[1]->type.dtype, SHAPE(rank, 2), room);
    return rebuild_first(b, op, in);
}

/* A global pool, which leaves the batch and the channels in the same order either way. */
static ir_value *through_reduction(ir_builder *b, const ir_op *op) {
    ir_value *x = channels_last_source(op->in[0]);
    const tensor *axes = op->in[1]->type.value;
    if (!x || !axes) return NULL;
    int rank = x->type.shape.rank;
    unsigned mask;
    if (!ir_check(b, reduce_axes_mask(axes, rank, &mask)) || mask != (1U << rank) - 4) return NULL;
    ir_value *spatial = ir_ints(b, TUFA_I32, SHAPE(rank - 2), (int64_t[]){1, 2, 3});
    ir_value *result = IR_BUILD(b, op->def, op->attrs, x, spatial);
    return ((const reduce_attrs *)op->attrs)->keep_dims ? build_first(b, result, rank) : result;
}

static const pass_rule rules[] = {
    {&op_conv2d, convert_window},
    {&op_depthwise_conv2d, convert_window},
    {&op_conv2d_backprop_input, convert_window},
    {&op_conv3d, convert_window},
    {&op_max_pool, convert_window},
    {&op_max_pool3d, convert_window},
    {&op_avg_pool, convert_window},
    {&op_avg_pool3d, convert_window},
    {NULL, through_elementwise},
    {&op_concat, through_concat},
    {&op_pad, through_pad},
    {&op_mean, through_reduction},
    {&op_max, through_reduction},
    {&op_sum, through_reduction},
};

const pass_def pass_channels_last = PASS_OF_RULES("channels-last", rules);
