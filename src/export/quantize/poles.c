/* The logarithm of a spectrum, or one over a variance, is lost if a step before it rounds small
 * values to zero. Those steps stay float. */
#include "export/quantize/quantizer.h"

/* An op with a pole is accurate on operands that stay this many steps from zero. */
static const double STEPS_FROM_POLE = 8;

static bool nears_zero(const quantizer *q, const export_tensor *t) {
    quant_range r = q->sightings[t->id].range;
    return range_is_known(r) && !export_is_constant(t) &&
           fmax(r.low, -r.high) < STEPS_FROM_POLE * format_step(r, q->dtype);
}

/* As a bank of filters does, over a spectrum. */
static bool keeps_small(const quantizer *q, const quant_site *s) {
    bool keeps = s->rule->traits & QUANT_KEEPS_SMALL || s->rule->kind == QUANT_WEIGHS;
    LIST_EACH(source, &s->sources) keeps &= q->sightings[(**source)->id].range.low >= 0;
    return keeps && !s->node->options.activation;
}

static void protect_small_values(const quantizer *q, quant_draft *d) {
    for (size_t i = d->sites.count; i--;) {
        quant_site *s = d->sites.items[i];
        if (!site_is_op(s) || s->rule->kind == QUANT_MARKS || !s->sources.count) continue;
        export_tensor *last = *s->sources.items[s->sources.count - 1];
        bool is_delicate = false;
        LIST_EACH(result, &s->results) is_delicate |= (*result)->is_delicate;
        LIST_EACH(source, &s->sources)
            if (is_delicate && keeps_small(q, s))
                draft_value(d, **source)->is_delicate |= nears_zero(q, **source);
        if (s->rule->traits & QUANT_HAS_POLE && nears_zero(q, last))
            is_delicate = draft_value(d, last)->is_delicate = true;
        if (is_delicate) site_demote(s, FLOAT_DELICATE);
    }
}

/* A layer has a bias or an activation, and a bank of filters has neither. */
static bool is_part_of_network(const quantizer *q, const quant_site *s) {
    const quant_rule *rule = s->rule;
    const export_tensor *bias =
        rule->kind == QUANT_WEIGHS ? export_operand(s->node, (size_t)rule->bias) : NULL;
    return rule->kind == QUANT_SQUASHES || rule->kind == QUANT_MARKS ||
           rule->kind == QUANT_CARRIES || rule->live8.low < rule->live8.high ||
           (s->node && s->node->options.activation) ||
           (bias && range_magnitude(q->sightings[bias->id].range) != 0);
}

/* A front end may spell its Fourier transform as products, whose quiet bins matter just as much. */
static void protect_front_ends(const quantizer *q, quant_draft *d) {
    LIST_EACH(s, &d->sites) {
        bool is_signal = !is_part_of_network(q, *s);
        LIST_EACH(source, &(*s)->sources) {
            const quant_value *v = draft_value(d, **source);
            is_signal &= !v->maker || v->is_signal;
        }
        LIST_EACH(result, &(*s)->results) (*result)->is_signal = is_signal;
    }
    for (size_t i = d->sites.count; i--;) {
        quant_site *s = d->sites.items[i];
        if (!site_is_op(s) || !s->results.count || !s->results.items[0]->is_signal) continue;
        bool feeds_log = s->node->code == TFLITE_LOG && s->verdict == FLOAT_DELICATE;
        LIST_EACH(result, &s->results) feeds_log |= (*result)->feeds_log;
        LIST_EACH(source, &s->sources) draft_value(d, **source)->feeds_log |= feeds_log;
        if (feeds_log) site_demote(s, FLOAT_DELICATE);
    }
}

void quant_protect_poles(const quantizer *q, quant_draft *d) {
    protect_small_values(q, d);
    protect_front_ends(q, d);
}
