/* Ops that cut an image into blocks or windows. */
#include <float.h>

#include "export/lower/algebra.h"
#include "ops/nn/window.h"

/* ---- Between space and the batch ---- */

static int block_rank(const ir_op *op) {
    int64_t count = shape_count(&op->in[1]->type.shape);
    return dim_is_known(count) && 2 * count < LIMIT_RANK ? (int)count : -1;
}

static bool is_image_or_sequence(const ir_op *op) {
    return block_rank(op) > 0 && lower_rank(op->in[0]) == block_rank(op) + 2;
}

/* Both ops pass through [batch, blocks, within, blocks, within, ..., rest] and the same numbers as
 * [within..., batch, blocks..., rest]. This is the way from the first to the second, or back. */
static ir_value *exchange(ir_builder *b, ir_value *x, int count, bool to_batch) {
    permutation order = {2 * count + 2, {0}};
    for (int to = 0; to < order.rank; to++) {
        int from = to < count        ? 2 * to + 2
                   : to == count     ? 0
                   : to <= 2 * count ? 2 * (to - count) - 1
                                     : to;
        order.axes[to_batch ? to : from] = to_batch ? from : to;
    }
    return build_transpose(b, x, &order);
}

static ir_value *space_to_batch(ir_builder *b, const ir_op *op) {
    int count = block_rank(op), rank = lower_rank(op->in[0]);
    if (count < 0) return NULL;
    ir_value *block = lower_to_int32(b, op->in[1]), *split[LIMIT_RANK], *result[LIMIT_RANK];
    ir_value *around = ir_ints(b, TUFA_I32, SHAPE(2, 2), (int64_t[]){1, rank - count - 1, 0, 0});
    ir_value *x = F2(pad, op->in[0], F2(pad, lower_to_int32(b, op->in[2]), around));
    split[0] = result[0] = lower_dim(b, op->in[0], 0);
    for (int i = 0; i < count; i++) {
        ir_value *size = split[2 * i + 2] = lower_element(b, block, i);
        split[2 * i + 1] = result[i + 1] = F2(floor_div, lower_dim(b, x, i + 1), size);
        result[0] = MUL(result[0], size);
    }
    split[2 * count + 1] = lower_extent(b, op->in[0], count + 1, rank);
    x = exchange(b, F2(reshape, x, lower_pack(b, split, 2 * count + 2)), count, true);
    return F2(
        reshape, x,
        LOWER_JOIN(b, lower_pack(b, result, count + 1), lower_dims(b, op->in[0], count + 1, rank)));
}

static ir_value *batch_to_space(ir_builder *b, const ir_op *op) {
    int count = block_rank(op), rank = lower_rank(op->in[0]);
    if (count < 0) return NULL;
    ir_value *x = op->in[0], *block = lower_to_int32(b, op->in[1]), *whole[LIMIT_RANK];
    ir_value *crops = lower_flat(b, lower_to_int32(b, op->in[2]));
    whole[0] = F2(floor_div, lower_dim(b, x, 0), F2(prod, block, INT(0)));
    for (int i = 0; i < count; i++)
        whole[i + 1] = MUL(lower_dim(b, x, i + 1), lower_element(b, block, i));
    ir_value *split = LOWER_JOIN(b, block, F1(pack, whole[0]), lower_dims(b, x, 1, count + 1),
                                 F1(pack, lower_extent(b, x, count + 1, rank)));
    x = F2(reshape, exchange(b, F2(reshape, x, split), count, false),
           LOWER_JOIN(b, lower_pack(b, whole, count + 1), lower_dims(b, x, count + 1, rank)));
    for (int i = 0; i < count; i++)
        x = lower_part(b, x, i + 1, lower_element(b, crops, 2 * i),
                       SUB(whole[i + 1], lower_element(b, crops, 2 * i + 1)));
    return x;
}

/* ---- Between space and depth ---- */

static ir_value *depth_last(ir_builder *b, const ir_op *op) {
    depth_block_attrs attrs = *(const depth_block_attrs *)op->attrs;
    if (attrs.data_format == DEPTH_LAST) return NULL;
    attrs.data_format = DEPTH_LAST;
    ir_value *x = build_transpose(b, op->in[0], &(permutation){4, {0, 2, 3, 1}});
    return build_transpose(b, IR_BUILD(b, op->def, &attrs, x), &(permutation){4, {0, 3, 1, 2}});
}

/* ---- Windows ---- */

/* Replaces an axis of the op's image with two: the window's position, and the place within it. */
static ir_value *windows_along(ir_builder *b, const ir_op *op, ir_value *x, int rank, int axis,
                               ir_value *size, double outside) {
    const window_attrs *attrs = op->attrs;
    ir_value *rate = INT(attrs->dilations.count ? attrs->dilations.items[axis] : 1);
    ir_value *stride = INT(attrs->strides.items[axis]), *length = lower_dim(b, op->in[0], axis);
    ir_value *reach = MUL(SUB(size, INT(1)), rate);
    ir_value *starts =
        attrs->padding == PADDING_SAME ? length : F2(maximum, SUB(length, reach), INT(0));
    starts = OP(b, range, INT(0), starts, stride);
    if (attrs->padding == PADDING_SAME) {
        ir_value *last = SUB(INT(-1), F2(floor_mod, SUB(length, INT(1)), stride));
        ir_value *total = F2(maximum, ADD(ADD(reach, last), INT(1)), INT(0)), *rows[LIMIT_RANK];
        ir_value *before = F2(floor_div, total, INT(2));
        for (int i = 0; i < rank; i++)
            rows[i] = i == axis ? OP(b, pack, before, SUB(total, before)) : LOWER_INTS(b, 0, 0);
        x = OP(b, pad_v2, x, lower_pack(b, rows, rank), NUM(outside));
    }
    return OP(b, gather, x, ADD(F2(expand_dims, starts, INT(1)), MUL(lower_count(b, size), rate)),
              INT(axis));
}

static ir_value *patches(ir_builder *b, const ir_op *op) {
    const attr_ints *sizes = &((const window_attrs *)op->attrs)->ksize;
    int count = (int)sizes->count - 2;
    permutation order = {2 * count + 2, {0}};
    ir_value *x = op->in[0];
    for (int axis = count; axis > 0; axis--) {
        x = windows_along(b, op, x, 2 * count + 2 - axis, axis, INT(sizes->items[axis]), 0);
        order.axes[axis] = 2 * axis - 1, order.axes[count + axis] = 2 * axis;
    }
    order.axes[order.rank - 1] = order.rank - 1;
    x = build_transpose(b, x, &order);
    return F2(reshape, x,
              LOWER_JOIN(b, lower_dims(b, x, 0, count + 1),
                         F1(pack, lower_extent(b, x, count + 1, order.rank))));
}

static ir_value *dilation(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *filter = op->in[1];
    for (int axis = 2; axis > 0; axis--)
        x = windows_along(b, op, x, 6 - axis, axis, lower_dim(b, filter, axis - 1), -FLT_MAX);
    return F2(max, ADD(x, F2(expand_dims, filter, INT(1))), LOWER_INTS(b, 2, 4));
}

static const lower_rule rules[] = {
    {&op_space_to_batch_nd, MOVABLE, 4, .when = is_image_or_sequence,
     .code = TFLITE_SPACE_TO_BATCH_ND, .as_int32 = 6},
    {&op_batch_to_space_nd, MOVABLE, 4, .when = is_image_or_sequence,
     .code = TFLITE_BATCH_TO_SPACE_ND, .as_int32 = 6},
    RANKED(space_to_batch_nd, MOVABLE, space_to_batch),
    RANKED(batch_to_space_nd, MOVABLE, batch_to_space),
    {&op_space_to_depth, MOVABLE, .rewrite = depth_last},
    {&op_space_to_depth, MOVABLE, .code = TFLITE_SPACE_TO_DEPTH},
    {&op_depth_to_space, MOVABLE, .rewrite = depth_last},
    {&op_depth_to_space, MOVABLE, .code = TFLITE_DEPTH_TO_SPACE},
    {&op_extract_image_patches, MOVABLE, .rewrite = patches},
    {&op_extract_volume_patches, MOVABLE, .rewrite = patches},
    {&op_dilation2d, DTYPE(F32), .rewrite = dilation},
};

LOWER_FAMILY(blocks, rules);
