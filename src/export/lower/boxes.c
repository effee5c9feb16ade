/* Non-maximum suppression. */
#include <float.h>
#include <math.h>

#include "export/lower/algebra.h"
#include "ops/image/non_max_suppression.h"

enum { BOXES, SCORES, LIMIT, MOST_OVERLAP, LEAST_SCORE, SIGMA };

static ir_op *suppress(ir_builder *b, int code, ir_value *const *in, int in_count) {
    int64_t limit = ir_type_element(&in[LIMIT]->type, 0);
    ir_type list = {.dtype = TUFA_I32, .shape = SHAPE(limit)}, count = {.dtype = TUFA_I32};
    ir_type types[] = {
        list, in_count > SIGMA ? (ir_type){.dtype = TUFA_F32, .shape = list.shape} : count, count};
    builtin_attrs attrs = builtin_of(code);
    return builtin_build(b, &attrs, in, in_count, types, in_count > SIGMA ? 3 : 2);
}

static ir_value *corners(ir_builder *b, float *four) {
    tensor t = tensor_borrow(TUFA_F32, SHAPE(4), four);
    return ir_constant(b, &t);
}

/* LiteRT chooses a box again unless it overlaps itself. So one with no area gives way to one that
 * lies far off, by itself. */
static ir_value *with_areas(ir_builder *b, const ir_op *op, ir_value *boxes) {
    ir_value *sides =
        SUB(lower_part(b, boxes, 1, INT(2), INT(4)), lower_part(b, boxes, 1, INT(0), INT(2)));
    ir_value *is_flat = F2(expand_dims, F2(equal, F2(prod, sides, INT(1)), NUM(0)), INT(1));
    ir_value *rows =
        F2(expand_dims, cast_build(b, lower_count(b, lower_dim(b, boxes, 0)), TUFA_F32), INT(1));
    ir_value *far = MUL(rows, corners(b, (float[]){1, 0, 1, 0}));
    return SELECT(is_flat, ADD(far, corners(b, (float[]){0, 1e18f, 1, 2e18f})), boxes);
}

/* LiteRT takes equal scores in no set order, so each box is scored by its place in TensorFlow's. */
static ir_op *suppress_outright(ir_builder *b, const ir_op *op, ir_value **in) {
    ir_value *count = lower_dim(b, in[SCORES], 0);
    ir_op *sorted = ir_build(b, &op_top_k, NULL, (ir_value *[]){in[SCORES], count}, 2);
    ir_value *places = cast_build(b, F1(invert_permutation, ir_result(sorted, 1)), TUFA_F32);
    in[SCORES] = SELECT(F2(greater, in[SCORES], in[LEAST_SCORE]),
                        SUB(cast_build(b, count, TUFA_F32), places), NUM(-1));
    in[LEAST_SCORE] = NUM(0);
    /* It also rules out a box whose overlap only reaches the threshold. */
    in[MOST_OVERLAP] =
        F2(minimum, ADD(MUL(in[MOST_OVERLAP], NUM(1 + FLT_EPSILON)), NUM(FLT_MIN)), NUM(1));
    return b->error ? NULL : suppress(b, TFLITE_NON_MAX_SUPPRESSION_V4, in, SIGMA);
}

static bool non_max_suppression(ir_builder *b, const ir_op *op, ir_value **results) {
    double sigma = 0;
    if (op->in_count > SIGMA && !match_scalar(op->in[SIGMA], &sigma)) return false;
    if (!sigma && op->in_count > MOST_OVERLAP && match_splat(op->in[MOST_OVERLAP], 1)) return false;
    bool pads = op->out_count > 1 && ((const nms_attrs *)op->attrs)->pad_to_max_output_size;
    ir_value *in[SIGMA + 1] = {NULL};
    for (int i = 0; i < op->in_count; i++)
        in[i] = i == LIMIT ? op->in[i] : cast_build(b, op->in[i], TUFA_F32);
    if (op->in_count <= MOST_OVERLAP) in[MOST_OVERLAP] = NUM(ATTR_OF(op, float, "iou_threshold"));
    if (op->in_count <= LEAST_SCORE) in[LEAST_SCORE] = NUM(-INFINITY);
    if (!pads) in[LIMIT] = F2(minimum, in[LIMIT], lower_dim(b, in[SCORES], 0));
    if (sigma > 0) in[MOST_OVERLAP] = NUM(1); /* TensorFlow then only lowers scores */
    in[BOXES] = with_areas(b, op, in[BOXES]);
    if (b->error) return false;
    ir_op *chosen = sigma > 0 ? suppress(b, TFLITE_NON_MAX_SUPPRESSION_V5, in, SIGMA + 1)
                              : suppress_outright(b, op, in);
    if (!chosen) return false;
    ir_value *count = &chosen->out[chosen->out_count - 1], *lists[2];
    lists[0] = lower_part(b, chosen->out, 0, INT(0), count);
    lists[1] = sigma > 0 ? lower_part(b, &chosen->out[1], 0, INT(0), count)
                         : OP(b, gather, op->in[SCORES], lists[0], INT(0));
    for (int i = 0; i < 1 + (op->out_count > 2); i++)
        results[i] = pads ? F2(pad, lists[i], F1(pack, OP(b, pack, INT(0), SUB(in[LIMIT], count))))
                          : lists[i];
    if (op->out_count > 1) results[op->out_count - 1] = count;
    return true;
}

#define SUPPRESSION(name) \
    { &op_##name, DTYPE(F32), .rewrite_all = non_max_suppression }

static const lower_rule rules[] = {
    SUPPRESSION(non_max_suppression),    SUPPRESSION(non_max_suppression_v2),
    SUPPRESSION(non_max_suppression_v3), SUPPRESSION(non_max_suppression_v4),
    SUPPRESSION(non_max_suppression_v5),
};

LOWER_FAMILY(boxes, rules);
