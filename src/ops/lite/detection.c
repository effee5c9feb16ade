/* The last stage of an SSD model: decodes boxes against their anchors, and keeps the best of those
 * that overlap. Equal scores keep the order of their classes, then of their anchors. */
#include <math.h>
#include <stdlib.h>

#include "ops/ops.h"
#include "ops/pace.h"

/* These bear the names that TFLite_Detection_PostProcess gives its options. */
typedef struct {
    int64_t max_detections, max_classes_per_detection, detections_per_class, num_classes;
    bool use_regular_nms; /* class by class, instead of once on each anchor's best score */
    float nms_score_threshold, nms_iou_threshold;
    float y_scale, x_scale, h_scale, w_scale;
} detection_attrs;

typedef struct {
    float top, left, bottom, right;
} box;

typedef struct {
    float score;
    int64_t label, anchor;
} detection;

typedef struct {
    const op_call *call;
    const detection_attrs *attrs;
    int64_t anchors;
    box *boxes;
    detection *candidates; /* room for one for each anchor */
} detector;

static tufa_status *detection_shape(const op_types *t) {
    const detection_attrs *a = t->attrs;
    const int64_t *boxes = t->in[0].shape.dims, *scores = t->in[1].shape.dims;
    REQUIRE(a->max_detections >= 0 && a->num_classes > 0 &&
                (!a->use_regular_nms || a->detections_per_class > 0) &&
                a->max_classes_per_detection > 0,
            "the numbers of classes and of detections must be positive");
    REQUIRE(a->nms_iou_threshold > 0 && a->nms_iou_threshold <= 1,
            "nms_iou_threshold must be in (0, 1]");
    REQUIRE(boxes[0] == 1 && scores[0] == 1, "takes one image at a time");
    REQUIRE(boxes[2] >= 4 && scores[1] == boxes[1] &&
                shape_same(&t->in[2].shape, &SHAPE(boxes[1], 4)),
            "boxes %s, scores %s and anchors %s do not agree", SHAPE_TEXT(&t->in[0].shape),
            SHAPE_TEXT(&t->in[1].shape), SHAPE_TEXT(&t->in[2].shape));
    REQUIRE(scores[2] == a->num_classes || scores[2] - 1 == a->num_classes,
            "has %" PRId64 " scores for %" PRId64 " classes", scores[2], a->num_classes);
    int64_t rows = dim_mul(a->max_detections, a->max_classes_per_detection);
    t->out[0].shape = SHAPE(1, rows, 4);
    t->out[1].shape = t->out[2].shape = SHAPE(1, rows);
    t->out[3].shape = SHAPE(1);
    return NULL;
}

static tufa_status *decode_boxes(const detector *d) {
    const detection_attrs *a = d->attrs;
    const tensor *codes = &d->call->in[0];
    for (int64_t i = 0; i < d->anchors; i++) {
        const float *code = tensor_at(codes, i * codes->shape.dims[2]);
        const float *anchor = tensor_at(&d->call->in[2], i * 4);
        float y = (float)((double)code[0] / a->y_scale * anchor[2] + anchor[0]);
        float x = (float)((double)code[1] / a->x_scale * anchor[3] + anchor[1]);
        float half_height = (float)(0.5 * exp((double)code[2] / a->h_scale) * anchor[2]);
        float half_width = (float)(0.5 * exp((double)code[3] / a->w_scale) * anchor[3]);
        REQUIRE(!(half_height < 0 || half_width < 0), "anchor %" PRId64 " has a negative size", i);
        d->boxes[i] = (box){y - half_height, x - half_width, y + half_height, x + half_width};
    }
    return NULL;
}

/* The background's score, if there is one, comes before those of the classes. */
static detection detection_at(const detector *d, int64_t anchor, int64_t label) {
    const tensor *scores = &d->call->in[1];
    int64_t first = (anchor + 1) * scores->shape.dims[2] - d->attrs->num_classes;
    return (detection){((const float *)scores->data)[first + label], label, anchor};
}

static int best_first(const void *left, const void *right) {
    const detection *a = left, *b = right;
    if (isnan(a->score) != isnan(b->score)) return isnan(a->score) ? 1 : -1;
    if (islessgreater(a->score, b->score)) return a->score > b->score ? -1 : 1;
    if (a->label != b->label) return a->label < b->label ? -1 : 1;
    return (a->anchor > b->anchor) - (a->anchor < b->anchor);
}

static float area_of(box b) { return fmaxf(b.bottom - b.top, 0) * fmaxf(b.right - b.left, 0); }

static float overlap(box a, box b) {
    if (area_of(a) <= 0 || area_of(b) <= 0) return 0;
    float shared = area_of((box){fmaxf(a.top, b.top), fmaxf(a.left, b.left),
                                 fminf(a.bottom, b.bottom), fminf(a.right, b.right)});
    return shared / (area_of(a) + area_of(b) - shared);
}

/* Moves at most `limit` of the candidates to the front, best first, and gives their number. */
static tufa_status *suppress(const detector *d, int64_t limit, int64_t *out) {
    detection *items = d->candidates;
    int64_t count = 0, kept = 0;
    for (int64_t i = 0; i < d->anchors; i++)
        if (items[i].score >= d->attrs->nms_score_threshold) items[count++] = items[i];
    qsort(items, (size_t)count, sizeof *items, best_first);
    for (int64_t i = 0; i < count && kept < limit; i++) {
        bool hidden = false;
        for (int64_t j = 0; j < kept && !hidden; j++)
            hidden = overlap(d->boxes[items[j].anchor], d->boxes[items[i].anchor]) >
                     d->attrs->nms_iou_threshold;
        if (!hidden) items[kept++] = items[i];
        TRY(op_pace(d->call, 20 * kept));
    }
    *out = kept;
    return NULL;
}

static void report(const detector *d, int64_t row, detection found) {
    const tensor *out = d->call->out;
    memcpy(tensor_at(&out[0], row * 4), &d->boxes[found.anchor], sizeof(box));
    tensor_set_int(&out[1], row, found.label);
    tensor_set_real(&out[2], row, found.score);
}

static tufa_status *detect_by_class(const detector *d, int64_t *count) {
    const detection_attrs *a = d->attrs;
    detection *best;
    TRY_NEW(best, d->call->scratch, a->max_detections + d->anchors);
    for (int64_t label = 0; label < a->num_classes; label++) {
        for (int64_t i = 0; i < d->anchors; i++) d->candidates[i] = detection_at(d, i, label);
        int64_t kept;
        TRY(suppress(d, int_min(a->detections_per_class, a->max_detections), &kept));
        mem_copy(best + *count, d->candidates, (size_t)kept * sizeof *best);
        qsort(best, (size_t)(*count + kept), sizeof *best, best_first);
        *count = int_min(*count + kept, a->max_detections);
        TRY(op_pace(d->call, 100 * (1 + d->anchors + *count)));
    }
    for (int64_t i = 0; i < *count; i++) report(d, i, best[i]);
    return NULL;
}

static tufa_status *detect_by_anchor(const detector *d, int64_t *count) {
    const detection_attrs *a = d->attrs;
    detection *labels;
    TRY_NEW(labels, d->call->scratch, a->num_classes);
    for (int64_t i = 0; i < d->anchors; i++) {
        d->candidates[i] = detection_at(d, i, 0);
        for (int64_t label = 1; label < a->num_classes; label++) {
            float score = detection_at(d, i, label).score;
            if (score > d->candidates[i].score) d->candidates[i].score = score;
        }
    }
    TRY(suppress(d, a->max_detections, count));
    for (int64_t i = 0; i < *count; i++) {
        for (int64_t label = 0; label < a->num_classes; label++)
            labels[label] = detection_at(d, d->candidates[i].anchor, label);
        qsort(labels, (size_t)a->num_classes, sizeof *labels, best_first);
        for (int64_t k = 0; k < int_min(a->max_classes_per_detection, a->num_classes); k++)
            report(d, i * a->max_classes_per_detection + k, labels[k]);
    }
    return NULL;
}

static tufa_status *detection_eval(op_call *call) {
    detector d = {call, call->attrs, .anchors = call->in[0].shape.dims[1]};
    int64_t count = 0;
    TRY_NEW(d.boxes, call->scratch, d.anchors);
    TRY_NEW(d.candidates, call->scratch, d.anchors);
    for (int i = 0; i < call->out_count; i++) tensor_zero(&call->out[i]);
    TRY(decode_boxes(&d));
    TRY(d.attrs->use_regular_nms ? detect_by_class(&d, &count) : detect_by_anchor(&d, &count));
    tensor_set_int(&call->out[3], 0, count);
    return NULL;
}

#define OPTION(...) OP_ATTR(detection_attrs, __VA_ARGS__)

const op_def op_lite_detection = {
    .name = "LiteDetection",
    .inputs = OP_ARGS(ARG("boxes", DTYPE(F32), ARG_RANK(3)), ARG("scores", DTYPE(F32), ARG_RANK(3)),
                      ARG("anchors", DTYPE(F32), ARG_RANK(2))),
    .outputs =
        OP_ARGS(ARG("boxes", DTYPE(F32), ARG_RANK(3)), ARG("classes", DTYPE(F32), ARG_RANK(2)),
                ARG("scores", DTYPE(F32), ARG_RANK(2)), ARG("count", DTYPE(F32), ARG_RANK(1))),
    .attrs = OP_ATTRS(detection_attrs, OPTION(max_detections), OPTION(max_classes_per_detection),
                      OPTION(detections_per_class, 100), OPTION(num_classes),
                      OPTION(use_regular_nms, false), OPTION(nms_score_threshold),
                      OPTION(nms_iou_threshold), OPTION(y_scale), OPTION(x_scale), OPTION(h_scale),
                      OPTION(w_scale)),
    .shape = detection_shape,
    .eval = detection_eval,
};
