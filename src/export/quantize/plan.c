/* Decides which sites are quantized. All start so, and each check moves some to float, until none
 * has more to move. */
#include "export/quantize/quantizer.h"
#include "export/quantize/sets.h"

/* Kernels abort, overflow or refuse past gains not much above this. A result that needs more spans
 * only two steps of its operands. */
static const double MOST_GAIN = 100;

static bool has_constant_weights(const quant_site *s) {
    const export_tensor *bias = export_operand(s->node, (size_t)s->rule->bias);
    return export_is_constant(s->node->in.items[QUANT_FILTER]) &&
           (!bias || export_is_constant(bias));
}

/* An int8 LOG_SOFTMAX stops at -16. */
static bool would_clip(const quantizer *q, const quant_site *s) {
    return s->rule->kind == QUANT_SQUASHES &&
           q->sightings[s->results.items[0]->tensor->id].range.low < s->rule->result.low - 1;
}

static quant_verdict first_verdict(const quantizer *q, const quant_site *s) {
    const export_settings *asked = q->settings;
    if (q->dtype == TUFA_F32)
        return quant_has_weights(q, s) ? q->kept[s->index] : FLOAT_UNCONCERNED;
    if (s->rule->kind == QUANT_PORT)
        return (s->results.count ? asked->input_type : asked->output_type) ? QUANTIZED
                                                                           : FLOAT_UNCONCERNED;
    if (s->rule->kind == QUANT_MARKS) return QUANTIZED;
    if (q->kept[s->index]) return q->kept[s->index];
    if (!quant_rule_takes(s->rule, q->dtype)) return FLOAT_NO_FORM;
    if (s->rule->kind == QUANT_WEIGHS && !has_constant_weights(s)) return FLOAT_VARYING_WEIGHTS;
    if (asked->integer_only) return QUANTIZED;
    return s->rule->traits & QUANT_COMPARES ? FLOAT_DECIDES
           : would_clip(q, s)               ? FLOAT_ILL_SCALED
                                            : QUANTIZED;
}

/* ---- Sites that would only add conversions ---- */

static bool is_float_made(const quant_value *v) {
    return v->maker && v->maker->verdict && v->maker->rule->kind != QUANT_PORT;
}

/* Numbers are quantized as late as they can be, and never on each trip of a loop for nothing. */
static bool follows_float(const quant_draft *d, const quant_site *s) {
    size_t exact = 0, rounded = 0;
    LIST_EACH(source, &s->sources) {
        const quant_value *v = draft_value(d, **source);
        exact += is_float_made(v), rounded += v->maker && !v->maker->verdict;
    }
    return quant_shares_format(s->rule) && exact && (!rounded || s->rule->kind == QUANT_CARRIES);
}

enum { WEIGHS = 1 << 0, COMPUTES = 1 << 1, MEETS_FLOAT = 1 << 2 };

static unsigned worth_of(const quant_draft *d, const quant_site *s) {
    unsigned worth = quant_shares_format(s->rule) ? 0 : COMPUTES;
    if (site_weighs(s) || s->rule->kind == QUANT_PORT) worth |= WEIGHS;
    LIST_EACH(source, &s->sources) {
        if ((**source)->value.count >= QUANT_FEWEST_WEIGHTS) worth |= WEIGHS;
        if (is_float_made(draft_value(d, **source))) worth |= MEETS_FLOAT;
    }
    LIST_EACH(result, &s->results)
        LIST_EACH(reader, &(*result)->readers)
            if ((*reader)->verdict && (*reader)->node) worth |= MEETS_FLOAT;
    return worth;
}

/* An island of integer sites with no weights, among float ones, saves neither time nor room. */
static tufa_status *drop_islands(quant_draft *d, bool *changed) {
    size_t *links;
    unsigned *worth;
    TRY_NEW(links, &d->arena, d->sites.count);
    TRY_NEW(worth, &d->arena, d->sites.count);
    LIST_EACH(s, &d->sites)
        *changed |= site_demote(*s, follows_float(d, *s) ? FLOAT_NO_GAIN : QUANTIZED);
    LIST_EACH(v, &d->values)
        LIST_EACH(reader, &v->readers)
            if (v->maker && !v->maker->verdict && !(*reader)->verdict)
                sets_unite(links, v->maker->index, (*reader)->index);
    LIST_EACH(s, &d->sites)
        if (!(*s)->verdict) worth[sets_find(links, (*s)->index)] |= worth_of(d, *s);
    LIST_EACH(s, &d->sites) {
        unsigned island = worth[sets_find(links, (*s)->index)];
        if (!(island & WEIGHS) && island != COMPUTES) *changed |= site_demote(*s, FLOAT_NO_GAIN);
    }
    return NULL;
}

/* ---- Ranges and scales that will not do ---- */

/* A number this large stands for infinity, and would leave no steps for the others. */
static bool holds_sentinel(const quantizer *q, const quant_value *v) {
    return !q->settings->integer_only && range_magnitude(v->range) >= 1e8;
}

static quant_verdict judge_range(const quantizer *q, const quant_value *v) {
    return !range_is_known(v->range)    ? FLOAT_NO_RANGE
           : !range_is_finite(v->range) ? FLOAT_NOT_FINITE
           : holds_sentinel(q, v)       ? FLOAT_ILL_SCALED
                                        : QUANTIZED;
}

static quant_verdict judge_ranges(const quantizer *q, const quant_draft *d, const quant_site *s) {
    quant_verdict verdict = QUANTIZED;
    if (s->rule->kind == QUANT_MARKS) return verdict;
    LIST_EACH(result, &s->results) verdict = verdict ?: judge_range(q, *result);
    if (quant_shares_format(s->rule) && s->results.items[0]->is_fixed) return verdict;
    LIST_EACH(source, &s->sources) {
        const quant_value *x = draft_value(d, **source);
        bool gives_nan = s->rule->traits & QUANT_HAS_POLE && x->range.low < 0;
        verdict = verdict ?: gives_nan ? FLOAT_NOT_FINITE : judge_range(q, x);
    }
    return verdict;
}

/* The smallest scale that the site's result may have. */
static double least_step(const quantizer *q, const quant_draft *d, const quant_site *s) {
    double largest = 0, product = 1;
    if (s->rule->kind == QUANT_WEIGHS) {
        const quant_value *x = draft_value(d, s->node->in.items[s->rule->input]);
        const quant_value *filter = draft_value(d, s->node->in.items[QUANT_FILTER]);
        return x->format.scale * range_magnitude(filter->range) / INT8_MAX / MOST_GAIN;
    }
    LIST_EACH(source, &s->sources) {
        double scale = draft_value(d, **source)->format.scale;
        largest = fmax(largest, scale), product *= scale;
    }
    /* Comparing multiplies by the scales alone, and two int16 leave no room in an int32. */
    if (s->rule->traits & QUANT_COMPARES) return largest < 1 ? 0 : INFINITY;
    if (s->rule->gain == GAIN_PRODUCT)
        return q->dtype == TUFA_I16 ? 2 * product : product / MOST_GAIN;
    return (s->rule->gain == GAIN_SQUARE ? largest * largest : largest) / MOST_GAIN;
}

/* The int16 SOFTMAX scales differences by 6553.5 times its operand's step, within an int32. */
static bool overflows_softmax(const quantizer *q, const quant_draft *d, const quant_site *s) {
    return q->dtype == TUFA_I16 && s->node && s->node->code == TFLITE_SOFTMAX &&
           draft_value(d, *s->sources.items[0])->format.scale > 4;
}

/* Where float is not allowed, or the result was only ever zero, its format is made coarser. */
static bool check_gain(const quantizer *q, const quant_draft *d, quant_site *s) {
    if (!s->verdict && overflows_softmax(q, d, s)) return site_demote(s, FLOAT_ILL_SCALED);
    if (s->verdict || !s->rule->gain) return false;
    double least = least_step(q, d, s);
    if (!s->results.count) return least > 1 && site_demote(s, FLOAT_ILL_SCALED);
    quant_value *y = s->results.items[0];
    if (y->format.scale >= least) return false;
    bool may_widen = q->settings->integer_only || range_magnitude(y->range) == 0;
    if (!may_widen || y->is_fixed || least > 1e30) return site_demote(s, FLOAT_ILL_SCALED);
    y->least_step = 2 * least;
    return true;
}

static tufa_status *revise(quantizer *q, quant_draft *d, bool *changed) {
    if (!q->settings->integer_only) TRY(drop_islands(d, changed));
    if (*changed) return NULL;
    quant_find_ranges(q, d);
    LIST_EACH(s, &d->sites)
        if (!(*s)->verdict) *changed |= site_demote(*s, judge_ranges(q, d, *s));
    if (*changed) return NULL;
    TRY(quant_find_formats(q, d));
    LIST_EACH(s, &d->sites) *changed |= check_gain(q, d, *s);
    return NULL;
}

tufa_status *quant_plan(quantizer *q, quant_draft *d) {
    LIST_EACH(s, &d->sites)
        if (!(*s)->verdict) site_demote(*s, first_verdict(q, *s));
    if (q->dtype == TUFA_F32) return NULL;
    if (!q->settings->integer_only) quant_protect_poles(q, d), quant_protect_verdicts(d);
    for (bool changed = true; changed;) {
        changed = false;
        TRY(revise(q, d, &changed));
    }
    LIST_EACH(item, &d->sites) {
        const quant_site *s = *item;
        if (s->node || !s->verdict || s->verdict == FLOAT_UNCONCERNED) continue;
        const export_tensor *port =
            s->results.count ? s->results.items[0]->tensor : *s->sources.items[0];
        return status_invalid("\"%s\" cannot be an integer, since %s", port->name,
                              s->verdict == FLOAT_NO_RANGE
                                  ? "its range is not known; give --calibration"
                                  : "its values are not finite");
    }
    return NULL;
}
