/* CombinedNonMaxSuppression: a search for each class of each image, and then the best of them. */
#include <float.h>
#include <math.h>

#include "export/lower/algebra.h"
#include "export/lower/repeat.h"
#include "ops/image/non_max_suppression.h"

enum { IN_BOXES, IN_SCORES, IN_PER_CLASS, IN_TOTAL, IN_OVERLAP, IN_LEAST_SCORE };
enum { OUT_BOXES, OUT_SCORES, OUT_CLASSES, OUT_COUNTS };

/* What the loop carries. SCORES, CHOSEN and COUNTS have a row for each search; SHARERS is how many
 * searches in turn use one row of BOXES. */
enum { BOXES, SCORES, SHARERS, OVERLAP, LEAST_SCORE, CHOSEN, COUNTS, CARRIED };

static void search(ir_builder *b, const ir_op *op, ir_value *index, ir_value **v) {
    (void)op;
    ir_value *in[] = {lower_row(b, v[BOXES], F2(floor_div, index, v[SHARERS])),
                      lower_row(b, v[SCORES], index), lower_dim(b, v[CHOSEN], 1), v[OVERLAP],
                      v[LEAST_SCORE]};
    ir_op *found = ir_build(b, &op_non_max_suppression_v4, &(nms_attrs){true}, in, COUNT_OF(in));
    v[CHOSEN] = lower_with_row(b, v[CHOSEN], index, ir_result(found, 0));
    v[COUNTS] = lower_with_row(b, v[COUNTS], index, ir_result(found, 1));
}

/* Kernels mishandle an image with no boxes, so each gets one more that is never chosen. */
static ir_value *with_one_more(ir_builder *b, ir_value *x, double value) {
    ir_value *shape =
        LOWER_JOIN(b, lower_dims(b, x, 0, 1), LOWER_INTS(b, 1), lower_dims(b, x, 2, lower_rank(x)));
    return OP(b, concat, x, F2(fill, shape, ir_scalar(b, TUFA_F32, value)), INT(1));
}

static void search_all(ir_builder *b, const ir_op *op, ir_value *boxes, ir_value *scores,
                       ir_value **v) {
    ir_value *size = lower_dim(b, scores, 1), *classes = lower_dim(b, scores, 2);
    ir_value *searches = MUL(lower_dim(b, scores, 0), classes);
    v[BOXES] = LOWER_RESHAPE(b, lower_swap_axes(b, boxes, 4, 1, 2), INT(-1), size, INT(4));
    v[SCORES] = LOWER_RESHAPE(b, lower_swap_axes(b, scores, 3, 1, 2), searches, size);
    v[SHARERS] = F2(floor_div, classes, lower_dim(b, boxes, 2));
    v[OVERLAP] = op->in[IN_OVERLAP], v[LEAST_SCORE] = op->in[IN_LEAST_SCORE];
    v[CHOSEN] = F2(fill, OP(b, pack, searches, F2(minimum, op->in[IN_PER_CLASS], size)), INT(0));
    v[COUNTS] = F2(fill, F1(pack, searches), INT(0));
    lower_repeat(b, op, searches, search, v, CARRIED);
}

static ir_value *from_each_row(ir_builder *b, ir_value *x, ir_value *places) {
    return IR_BUILD(b, &op_gather, &(gather_attrs){1}, x, places, INT(1));
}

/* True in the first `counts[i]` places of row i. */
static ir_value *leading(ir_builder *b, ir_value *counts, ir_value *width) {
    return F2(less, lower_count(b, width), F2(expand_dims, counts, INT(1)));
}

static bool combined(ir_builder *b, const ir_op *op, ir_value **results) {
    int64_t total = shape_last(&op->out[OUT_SCORES].type.shape);
    if (!dim_is_known(total) || match_splat(op->in[IN_OVERLAP], 1)) return false;
    ir_value *boxes = with_one_more(b, op->in[IN_BOXES], 0), *v[CARRIED];
    search_all(b, op, boxes, with_one_more(b, op->in[IN_SCORES], -INFINITY), v);
    ir_value *images = lower_dim(b, boxes, 0), *kinds = lower_dim(b, boxes, 2);
    ir_value *each = lower_dim(b, v[CHOSEN], 1), *zero = ir_scalar(b, TUFA_F32, 0);
    ir_value *scores = SELECT(leading(b, v[COUNTS], each), from_each_row(b, v[SCORES], v[CHOSEN]),
                              ir_scalar(b, TUFA_F32, -FLT_MAX));
    ir_value *pooled = MUL(each, lower_dim(b, op->in[IN_SCORES], 2));
    ir_value *kept = F2(minimum, pooled, INT(total));
    ir_op *best = ir_build(b, &op_top_k, NULL,
                           (ir_value *[]){LOWER_RESHAPE(b, scores, images, pooled), kept}, 2);
    ir_value *places = ir_result(best, 1), *classes = F2(floor_div, places, each);
    ir_value *ids = from_each_row(b, LOWER_RESHAPE(b, v[CHOSEN], images, pooled), places);
    boxes = from_each_row(b, LOWER_RESHAPE(b, boxes, images, INT(-1), INT(4)),
                          ADD(MUL(ids, kinds), F2(floor_mod, classes, kinds)));
    if (((const combined_nms_attrs *)op->attrs)->clip_boxes)
        boxes = F2(maximum, F2(minimum, boxes, ir_scalar(b, TUFA_F32, 1)), zero);

    results[OUT_COUNTS] =
        F2(minimum, F2(sum, LOWER_RESHAPE(b, v[COUNTS], images, INT(-1)), INT(1)), kept);
    ir_value *is_valid = leading(b, results[OUT_COUNTS], kept);
    results[OUT_BOXES] = SELECT(F2(expand_dims, is_valid, INT(2)), boxes, zero);
    results[OUT_SCORES] = SELECT(is_valid, ir_result(best, 0), zero);
    results[OUT_CLASSES] = cast_build(b, SELECT(is_valid, classes, INT(0)), TUFA_F32);
    for (int i = 0; i < OUT_COUNTS; i++)
        results[i] = lower_pad_axis(b, results[i], 1, INT(0), SUB(INT(total), kept));
    return true;
}

static const lower_rule rules[] = {
    {&op_combined_non_max_suppression, .needs_ranks = true, .rewrite_all = combined},
};

LOWER_FAMILY(detections, rules);
