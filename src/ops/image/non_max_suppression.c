/* Choosing the best boxes that do not overlap much. */
#include "ops/image/non_max_suppression.h"

#include <float.h>
#include <math.h>

#include "base/heap.h"
#include "ops/image/pixels.h"
#include "ops/ops.h"

typedef struct {
    float iou_threshold;
} nms_v1_attrs;

enum { BOXES, SCORES, MAX_SIZE, OVERLAP_THRESHOLD, SCORE_THRESHOLD, SIGMA };

/* One search. Box i is at boxes[i * box_step], and likewise its score. */
typedef struct {
    const float *boxes, *scores;
    int64_t count, box_step, score_step, limit;
    bool has_overlaps; /* `boxes` is instead the matrix of their overlaps */
    float overlap_threshold, score_threshold;
    float sigma; /* if positive, an overlap lowers a box's score instead of ruling it out */
    bool as_lite; /* an overlap that reaches the threshold rules a box out, whatever `sigma` is */

    heap candidates;
    int64_t *compared; /* for each box, how many chosen ones it has been held against */
    heap_item *chosen;
    int64_t chosen_count;
} nms;

static inline float lesser(float a, float b) { return b < a ? b : a; }
static inline float greater(float a, float b) { return a < b ? b : a; }

static float overlap(const nms *n, int64_t i, int64_t j) {
    const float *a = n->boxes + i * n->box_step, *b = n->boxes + j * n->box_step;
    if (n->has_overlaps) return a[j];
    float a_area = 1, b_area = 1, shared = 1;
    for (int k = 0; k < 2; k++) { /* the corners may come in either order */
        float a_low = lesser(a[k], a[k + 2]), a_high = greater(a[k], a[k + 2]);
        float b_low = lesser(b[k], b[k + 2]), b_high = greater(b[k], b[k + 2]);
        a_area *= a_high - a_low;
        b_area *= b_high - b_low;
        shared *= greater(lesser(a_high, b_high) - greater(a_low, b_low), 0);
    }
    return a_area <= 0 || b_area <= 0 ? 0 : shared / (a_area + b_area - shared);
}

/* The candidate's score given the boxes chosen since it was last looked at. */
static float rescore(nms *n, heap_item candidate) {
    float score = (float)candidate.key;
    for (int64_t j = n->chosen_count - 1;
         j >= n->compared[candidate.id] && score > n->score_threshold; j--) {
        float shared = overlap(n, candidate.id, n->chosen[j].id);
        bool suppressed = n->as_lite ? shared >= n->overlap_threshold
                                     : !(n->sigma > 0) && shared > n->overlap_threshold;
        if (suppressed) score = -INFINITY;
        else if (n->sigma > 0) score *= expf(-0.5f / n->sigma * shared * shared);
    }
    n->compared[candidate.id] = n->chosen_count;
    return score;
}

static tufa_status *nms_prepare(nms *n, mem_arena *arena) {

    TRY_NEW(n->candidates.items, arena, n->count);
    TRY_NEW(n->compared, arena, n->count);
    TRY_NEW(n->chosen, arena, n->count);
    REQUIRE(n->has_overlaps || (n->overlap_threshold >= 0 && n->overlap_threshold <= 1),
            "iou_threshold must be in [0, 1]");
    return NULL;
}

static tufa_status *nms_search(nms *n) {
    n->candidates.count = n->chosen_count = 0;
    for (int64_t i = 0; i < n->count; i++) {
        float score = n->scores[i * n->score_step];
        n->compared[i] = 0;
        if (score > n->score_threshold) heap_push(&n->candidates, (heap_item){score, i});
    }
    int64_t limit = int_min(n->limit, n->candidates.count);
    while (n->chosen_count < limit && n->candidates.count) {
        TRY(caps_check_time());
        heap_item best = heap_pop(&n->candidates);
        float score = rescore(n, best);
        if (score == best.key) n->chosen[n->chosen_count++] = best;
        /* LiteRT queues a chosen box again, which shows in the order of later ties. */
        if (score > n->score_threshold && (score != best.key || n->as_lite))
            heap_push(&n->candidates, (heap_item){score, best.id});
    }
    return NULL;
}

static bool takes_overlaps(const op_def *def) {
    return def == &op_non_max_suppression_with_overlaps;
}

static bool pads(const op_def *def, const void *attrs) {
    return def->outputs.count > 1 && ((const nms_attrs *)attrs)->pad_to_max_output_size;
}

static tufa_status *nms_shape(const op_types *t) {
    int64_t count = t->in[BOXES].shape.dims[0], limit = ir_type_element(&t->in[MAX_SIZE], 0);
    TRY(op_expect_shape(t, BOXES, &SHAPE(count, takes_overlaps(t->def) ? count : 4)));
    TRY(op_expect_shape(t, SCORES, &SHAPE(count)));
    REQUIRE(!dim_is_known(limit) || limit >= 0, "max_output_size is negative");
    if (pads(t->def, t->attrs))
        for (int i = 0; i < t->out_count - 1; i++) t->out[i].shape = SHAPE(limit);
    return NULL;
}

static float operand_or(const op_call *call, int index, float fallback) {
    return index < call->in_count ? (float)tensor_real(&call->in[index], 0) : fallback;
}

/* The indices; then, in later versions, the scores and how many are not padding. */
static tufa_status *store_chosen(op_call *call, const nms *n, int64_t size) {
    int vectors = (int)int_max(1, call->out_count - 1);
    for (int k = 0; k < vectors; k++) {
        TRY(op_allocate(call, k, &SHAPE(size)));
        tensor_zero(&call->out[k]);
        for (int64_t i = 0; i < n->chosen_count; i++)
            tensor_set_real(&call->out[k], i, k ? n->chosen[i].key : (double)n->chosen[i].id);
    }
    if (vectors == call->out_count) return NULL;
    TRY(op_allocate(call, vectors, &SHAPE_SCALAR));
    tensor_set_int(&call->out[vectors], 0, n->chosen_count);
    return NULL;
}

static tufa_status *nms_eval(op_call *call) {
    nms n = {.count = call->in[SCORES].count,
             .box_step = shape_last(&call->in[BOXES].shape),
             .score_step = 1,
             .limit = tensor_int(&call->in[MAX_SIZE], 0),
             .has_overlaps = takes_overlaps(call->op->def),
             .overlap_threshold = operand_or(call, OVERLAP_THRESHOLD, 0),
             .score_threshold = operand_or(call, SCORE_THRESHOLD, -FLT_MAX),
             .sigma = operand_or(call, SIGMA, 0),
             .as_lite = call->op->def == &op_lite_non_max_suppression};
    n.candidates.stable = !n.as_lite;
    if (call->op->def == &op_non_max_suppression)
        n.overlap_threshold = ((const nms_v1_attrs *)call->attrs)->iou_threshold;
    REQUIRE(n.sigma >= 0, "soft_nms_sigma is negative");
    TRY(pixels_load(call, BOXES, &n.boxes));
    TRY(pixels_load(call, SCORES, &n.scores));
    TRY(nms_prepare(&n, call->scratch));
    TRY(nms_search(&n));
    return store_chosen(call, &n, pads(call->op->def, call->attrs) ? n.limit : n.chosen_count);
}

enum { COMBINED_TOTAL = 3, COMBINED_OVERLAP, COMBINED_SCORE };
enum { OUT_BOXES, OUT_SCORES, OUT_CLASSES, OUT_VALID };

static tufa_status *combined_shape(const op_types *t) {
    const int64_t *scores = t->in[SCORES].shape.dims, kinds = t->in[BOXES].shape.dims[2];
    TRY(op_expect_shape(t, BOXES, &SHAPE(scores[0], scores[1], kinds == 1 ? 1 : scores[2], 4)));
    int64_t per_class = tensor_int(t->in[MAX_SIZE].value, 0),
            size = tensor_int(t->in[COMBINED_TOTAL].value, 0);
    REQUIRE(per_class > 0 && size > 0,
            "max_output_size_per_class and max_total_size must be positive");
    if (((const combined_nms_attrs *)t->attrs)->pad_per_class)
        size = dim_is_known(scores[2]) ? int_min(size, dim_mul(per_class, scores[2])) : DIM_UNKNOWN;
    t->out[OUT_BOXES].shape = SHAPE(scores[0], size, 4);
    t->out[OUT_SCORES].shape = t->out[OUT_CLASSES].shape = SHAPE(scores[0], size);
    t->out[OUT_VALID].shape = SHAPE(scores[0]);
    return NULL;
}

static void aim_at_class(const op_call *call, int64_t image, int64_t label, nms *n) {
    n->boxes = tensor_at(&call->in[BOXES],
                         image * n->count * n->box_step + (n->box_step > 4 ? 4 * label : 0));
    n->scores = tensor_at(&call->in[SCORES], image * n->count * n->score_step + label);
}

typedef struct {
    const float *box;
    int64_t label;
} detection;

/* Searches each class, and then takes the best of all that they chose. */
static tufa_status *combine_classes(op_call *call, int64_t image, nms *n, heap *all,
                                    detection *found) {
    all->count = 0;
    for (int64_t label = 0; label < n->score_step && n->count; label++) {
        aim_at_class(call, image, label, n);
        TRY(nms_search(n));
        for (int64_t i = 0; i < n->chosen_count; i++) {
            found[all->count] = (detection){n->boxes + n->chosen[i].id * n->box_step, label};
            heap_push(all, (heap_item){n->chosen[i].key, all->count});
        }
    }
    bool clip = ((const combined_nms_attrs *)call->attrs)->clip_boxes;
    int64_t size = shape_last(&call->out[OUT_SCORES].shape), valid = int_min(size, all->count);
    for (int64_t at = image * size; at < image * size + valid; at++) {
        heap_item best = heap_pop(all);
        const float *box = found[best.id].box;
        for (int k = 0; k < 4; k++)
            tensor_set_real(&call->out[OUT_BOXES], 4 * at + k,
                            clip ? greater(lesser(box[k], 1), 0) : box[k]);
        tensor_set_real(&call->out[OUT_SCORES], at, best.key);
        tensor_set_int(&call->out[OUT_CLASSES], at, found[best.id].label);
    }
    tensor_set_int(&call->out[OUT_VALID], image, valid);
    return NULL;
}

static tufa_status *combined_eval(op_call *call) {
    const int64_t *scores = call->in[SCORES].shape.dims;
    nms n = {.count = scores[1],
             .box_step = 4 * call->in[BOXES].shape.dims[2],
             .score_step = scores[2],
             .limit = tensor_int(&call->in[MAX_SIZE], 0),
             .overlap_threshold = operand_or(call, COMBINED_OVERLAP, 0),
             .score_threshold = operand_or(call, COMBINED_SCORE, 0)};
    heap all = {.stable = true};
    detection *found;
    TRY(nms_prepare(&n, call->scratch));
    int64_t most = int_min(n.limit, n.count) * scores[2];
    TRY_NEW(all.items, call->scratch, most);
    TRY_NEW(found, call->scratch, most);
    for (int i = 0; i < call->out_count; i++) tensor_zero(&call->out[i]);
    for (int64_t image = 0; image < scores[0]; image++)
        TRY(combine_classes(call, image, &n, &all, found));
    return NULL;
}

#define NARROW (DTYPE(F16) | DTYPE(F32))
#define FLOATS(name, rank) ARG(name, DTYPE(F32), ARG_RANK(rank))
#define SCALAR(name) ARG(name, NARROW, ARG_RANK(0))
#define SIZE(name, flag) ARG(name, DTYPE(I32), flag | ARG_RANK(0))
#define INPUTS(boxes, ...)                                                                       \
    OP_ARGS(ARG(boxes, NARROW, ARG_T | ARG_RANK(2)), ARG("scores", NARROW, ARG_T | ARG_RANK(1)), \
            SIZE("max_output_size", 0), __VA_ARGS__)
#define INDICES ARG("selected_indices", DTYPE(I32), ARG_RANK(1))
#define VALID ARG("valid_outputs", DTYPE(I32), ARG_RANK(0))
#define PADDING_ATTRS OP_ATTRS(nms_attrs, OP_ATTR(nms_attrs, pad_to_max_output_size, false))
#define NMS .traits = OP_DYNAMIC | OP_SYMBOLIC, .shape = nms_shape, .eval = nms_eval

const op_def op_non_max_suppression = {
    .name = "NonMaxSuppression",
    .inputs = INPUTS("boxes"),
    .outputs = OP_ARGS(INDICES),
    .attrs = OP_ATTRS(nms_v1_attrs, OP_ATTR(nms_v1_attrs, iou_threshold, 0.5f)),
    NMS,
};

const op_def op_non_max_suppression_v2 = {
    .name = "NonMaxSuppressionV2",
    .inputs = INPUTS("boxes", SCALAR("iou_threshold")),
    .outputs = OP_ARGS(INDICES),
    NMS,
};

const op_def op_non_max_suppression_v3 = {
    .name = "NonMaxSuppressionV3",
    .inputs = INPUTS("boxes", SCALAR("iou_threshold"), SCALAR("score_threshold")),
    .outputs = OP_ARGS(INDICES),
    NMS,
};

const op_def op_non_max_suppression_v4 = {
    .name = "NonMaxSuppressionV4",
    .inputs = INPUTS("boxes", SCALAR("iou_threshold"), SCALAR("score_threshold")),
    .outputs = OP_ARGS(INDICES, VALID),
    .attrs = PADDING_ATTRS,
    NMS,
};

#define SOFT_NMS                                                                        \
    .inputs = INPUTS("boxes", SCALAR("iou_threshold"), SCALAR("score_threshold"),       \
                     SCALAR("soft_nms_sigma")),                                         \
    .outputs = OP_ARGS(INDICES, ARG("selected_scores", 0, ARG_T | ARG_RANK(1)), VALID), \
    .attrs = PADDING_ATTRS, NMS

const op_def op_non_max_suppression_v5 = {.name = "NonMaxSuppressionV5", SOFT_NMS};
const op_def op_lite_non_max_suppression = {.name = "LiteNonMaxSuppression", SOFT_NMS};

const op_def op_non_max_suppression_with_overlaps = {
    .name = "NonMaxSuppressionWithOverlaps",
    .inputs = INPUTS("overlaps", SCALAR("overlap_threshold"), SCALAR("score_threshold")),
    .outputs = OP_ARGS(INDICES),
    NMS,
};

const op_def op_combined_non_max_suppression = {
    .name = "CombinedNonMaxSuppression",
    .inputs =
        OP_ARGS(FLOATS("boxes", 4), FLOATS("scores", 3),
                SIZE("max_output_size_per_class", ARG_STATIC), SIZE("max_total_size", ARG_STATIC),
                FLOATS("iou_threshold", 0), FLOATS("score_threshold", 0)),
    .outputs =
        OP_ARGS(FLOATS("nmsed_boxes", 3), FLOATS("nmsed_scores", 2), FLOATS("nmsed_classes", 2),
                ARG("valid_detections", DTYPE(I32), ARG_RANK(1))),
    .attrs = OP_ATTRS(combined_nms_attrs, OP_ATTR(combined_nms_attrs, pad_per_class, false),
                      OP_ATTR(combined_nms_attrs, clip_boxes, true)),
    .traits = OP_SYMBOLIC,
    .shape = combined_shape,
    .eval = combined_eval,
};
