/* The range that each value's format must cover. It is what calibration saw, less whatever makes no
 * difference to the readers: a gate is shut long before -50, and a mask need not reach -1e9. */
#include "export/quantize/quantizer.h"

/* A softmax's inputs this far below the peak of their row add less than a step to its sum. */
static quant_range live_for_softmax(const quantizer *q, const export_tensor *x) {
    enum { LONGEST_ROW = 1 << 16, SPARE = 4 };
    int64_t row = shape_last(&x->shape);
    double steps = q->dtype == TUFA_I16 ? 0x1p16 : 0x1p9;
    double depth = log(steps * (double)(row > 0 ? row : LONGEST_ROW)) + SPARE;
    if (!range_is_known(q->sightings[x->id].range)) return RANGE_ALL;
    return (quant_range){q->sightings[x->id].least_peak - depth, INFINITY};
}

/* What is live of a sum, less all that the other term could be. */
static quant_range live_for_term(const quantizer *q, const quant_site *s, const export_tensor *x) {
    const export_tensor *first = *s->sources.items[0], *second = *s->sources.items[1];
    quant_range sum = s->results.items[0]->live;
    quant_range other = q->sightings[(x == first ? second : first)->id].range;
    if (!range_is_known(other) || !range_is_known(sum) || s->node->options.activation)
        return RANGE_ALL;
    /* Terms of one size may stray past what was seen, so they are given as much again. */
    quant_range live = {sum.low - 2 * fmax(other.high, 0), sum.high - 2 * fmin(other.low, 0)};
    if (s->node->code == TFLITE_ADD) return live;
    if (x == first)
        return (quant_range){sum.low + 2 * fmin(other.low, 0), sum.high + 2 * fmax(other.high, 0)};
    return (quant_range){2 * fmin(other.low, 0) - sum.high, 2 * fmax(other.high, 0) - sum.low};
}

static quant_range live_for_moves(const quantizer *q, const quant_site *s) {
    quant_range live = RANGE_NONE;
    LIST_EACH(result, &s->results) live = range_join(live, (*result)->live);
    quant_range seen = q->sightings[s->results.items[0]->tensor->id].range;
    return s->rule->traits & QUANT_CLAMPS && range_is_known(seen) ? range_clamp(seen, live) : live;
}

static quant_range live_for(const quantizer *q, const quant_site *s, const export_tensor *x) {
    quant_range stated = q->dtype == TUFA_I16 ? s->rule->live16 : s->rule->live8;
    if (s->verdict || !site_is_op(s)) return RANGE_ALL;
    if (s->rule->kind == QUANT_MARKS) return format_range(format_of_mark(s->node));
    if (s->rule->kind == QUANT_MOVES) return live_for_moves(q, s);
    if (s->node->code == TFLITE_SOFTMAX) return live_for_softmax(q, x);
    if (s->node->code == TFLITE_ADD || s->node->code == TFLITE_SUB) return live_for_term(q, s, x);
    return stated.low < stated.high ? stated : RANGE_ALL;
}

/* The format that training gave a value, if all its readers lead to marks that agree. */
static bool find_trained_format(const quant_value *v, quant_format *out) {
    if (v->maker && (v->maker->results.count > 1 || v->maker->rule->kind == QUANT_AVERAGES ||
                     v->maker->rule->kind == QUANT_CARRIES))
        return false;
    LIST_EACH(item, &v->readers) {
        const quant_site *s = *item;
        bool passes = s->rule->kind == QUANT_MARKS || s->rule->kind == QUANT_MOVES;
        if (s->verdict || !passes || !s->results.items[0]->is_fixed ||
            (item > v->readers.items && !format_same(*out, s->results.items[0]->format)))
            return false;
        *out = s->results.items[0]->format;
    }
    return v->readers.count;
}

/* XNNPACK takes a BATCH_MATMUL only if its second operand has no zero point. */
static void prefer_symmetry(quant_value *v) {
    double size = range_magnitude(v->range);
    LIST_EACH(s, &v->readers)
        if ((*s)->node && (*s)->node->code == TFLITE_BATCH_MATMUL &&
            (*s)->node->in.items[1] == v->tensor && v->range.low < 0 && v->range.high > 0)
            v->range = (quant_range){-size * 128 / 127, size};
}

/* Its readers' results have been visited. */
static void look_back(const quantizer *q, quant_value *v) {
    quant_kind made_by = v->maker && !v->maker->verdict ? v->maker->rule->kind : QUANT_COMPUTES;
    v->live = RANGE_NONE, v->is_fixed = true;
    LIST_EACH(s, &v->readers) v->live = range_join(v->live, live_for(q, *s, v->tensor));
    v->range = range_clamp(q->sightings[v->tensor->id].range, v->live);
    prefer_symmetry(v);
    if (made_by == QUANT_MARKS) v->format = format_of_mark(v->maker->node);
    else if (made_by == QUANT_SQUASHES) v->format = quant_squashed_format(v->maker->rule, q->dtype);
    else v->is_fixed = find_trained_format(v, &v->format);
    if (v->is_fixed && (made_by != QUANT_SQUASHES || !range_is_known(v->range)))
        v->range = format_range(v->format);
}

/* What shares a format covers its sources. True if any range grew. */
static bool spread(const quantizer *q, const quant_draft *d, const quant_site *s) {
    if (!quant_shares_format(s->rule) || s->verdict == FLOAT_NO_RANGE) return false;
    bool grew = false;
    LIST_EACH(item, &s->results) {
        quant_value *result = *item;
        bool was_seen = range_is_known(q->sightings[result->tensor->id].range);
        if (result->is_fixed || (s->verdict && was_seen)) continue;
        LIST_EACH(source, &s->sources) {
            quant_range r = draft_value(d, **source)->range;
            if (export_is_constant(**source)) r = range_clamp(r, live_for(q, s, **source));
            if (!range_is_known(r) || range_covers(result->range, r)) continue;
            result->range = range_join(result->range, r), grew = true;
        }
    }
    return grew;
}

void quant_find_ranges(const quantizer *q, quant_draft *d) {
    for (size_t i = d->values.count; i--;)
        if (d->values.items[i].tensor->dtype == TUFA_F32) look_back(q, &d->values.items[i]);
    for (bool grew = true; grew;) {
        grew = false;
        LIST_EACH(s, &d->sites) grew |= spread(q, d, *s);
    }
}
