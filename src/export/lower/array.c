/* Ops that move elements. */
#include "export/lower/build.h"

#define MOVABLE (DTYPE(F32) | DTYPES_INDEX | DTYPE(I8) | DTYPE(U8))
#define OR_BOOL (MOVABLE | DTYPE(BOOL))

/* An op whose last operand is the built-in op's option `axis`. */
static bool axis_as_option(ir_builder *b, const ir_op *op, ir_value **results) {
    builtin_attrs attrs =
        lower_attrs_like(op, op->def == &op_concat ? TFLITE_CONCATENATION : TFLITE_GATHER);
    return match_ints(op->in[op->in_count - 1], 1, &attrs.options.axis) &&
           lower_as(b, op, &attrs, op->in, op->in_count - 1, results);
}

static ir_value *mirror_pad(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = builtin_of(TFLITE_MIRROR_PAD);
    attrs.options.is_symmetric = ((const mirror_pad_attrs *)op->attrs)->mode == MIRROR_SYMMETRIC;
    return BUILTIN_OP(b, &attrs, &op->out->type, op->in[0], op->in[1]);
}

static bool is_of_vector(const ir_op *op) { return lower_rank(op->in[0]) == 1; }

static const lower_rule rules[] = {
    {&op_transpose, OR_BOOL, 6, .code = TFLITE_TRANSPOSE, .as_int32 = 2},
    {&op_pad, MOVABLE, 5, .code = TFLITE_PAD, .as_int32 = 2},
    {&op_pad_v2, MOVABLE, 5, .code = TFLITE_PADV2, .as_int32 = 2},
    {&op_mirror_pad, MOVABLE, .rewrite = mirror_pad},
    {&op_concat, OR_BOOL, .rewrite_all = axis_as_option},
    {&op_gather, OR_BOOL, .rewrite_all = axis_as_option},
    {&op_gather, DTYPE(STRING), .when = is_of_vector, .rewrite_all = axis_as_option},
    {&op_gather_nd, OR_BOOL, .code = TFLITE_GATHER_ND},
    {&op_pack, MOVABLE, .code = TFLITE_PACK},
    {&op_unpack, OR_BOOL & ~DTYPE(I64), .code = TFLITE_UNPACK},
    {&op_split, MOVABLE, .code = TFLITE_SPLIT},
    {&op_split_v, MOVABLE, .code = TFLITE_SPLIT_V},
    {&op_xla_dynamic_update_slice, OR_BOOL, .code = TFLITE_DYNAMIC_UPDATE_SLICE, .as_int32 = 4},
    {&op_reverse, OR_BOOL, .code = TFLITE_REVERSE_V2, .as_int32 = 2},
    {&op_fill, OR_BOOL, .code = TFLITE_FILL},
    {&op_zeros_like, DTYPE(F32) | DTYPES_INDEX, .code = TFLITE_ZEROS_LIKE},
    {&op_tile, OR_BOOL, .code = TFLITE_TILE},
    {&op_broadcast_to, OR_BOOL, .code = TFLITE_BROADCAST_TO},
    {&op_broadcast_args, .code = TFLITE_BROADCAST_ARGS},
    {&op_one_hot, OR_BOOL, .code = TFLITE_ONE_HOT},
    {&op_where, OR_BOOL, .code = TFLITE_WHERE},
    {&op_scatter_nd, MOVABLE, .code = TFLITE_SCATTER_ND, .as_int32 = 5},
    {&op_space_to_batch_nd, MOVABLE, 4, .code = TFLITE_SPACE_TO_BATCH_ND, .as_int32 = 6},
    {&op_batch_to_space_nd, MOVABLE, 4, .code = TFLITE_BATCH_TO_SPACE_ND, .as_int32 = 6},
    {&op_space_to_depth, MOVABLE, .code = TFLITE_SPACE_TO_DEPTH},
    {&op_depth_to_space, MOVABLE, .code = TFLITE_DEPTH_TO_SPACE},
    {&op_resize_bilinear, DTYPE(F32), .code = TFLITE_RESIZE_BILINEAR},
    {&op_resize_nearest_neighbor, DTYPE(F32), .code = TFLITE_RESIZE_NEAREST_NEIGHBOR},
};

LOWER_FAMILY(array, rules);
