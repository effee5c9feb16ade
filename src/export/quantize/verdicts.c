/* Some floats are sizes, positions or a loop's counter. Rounding one would not blur the answer but
 * change it, so the arithmetic that leads to a jump stays float, as far back as the last layer. */
#include "export/quantize/quantizer.h"

static bool spread_weighing(const quant_draft *d, const quant_site *s) {
    bool is_weighed = site_weighs(s), changed = false;
    LIST_EACH(source, &s->sources) is_weighed |= draft_value(d, **source)->is_weighed;
    LIST_EACH(result, &s->results)
        if (is_weighed && !(*result)->is_weighed) changed = (*result)->is_weighed = true;
    return changed;
}

/* A bound that keeps an index in range must hold exactly, whatever it is put on. */
static bool may_be_exact(const quant_value *v) {
    const export_node *maker = v->maker ? v->maker->node : NULL;
    return !v->is_weighed ||
           (maker && (maker->code == TFLITE_MINIMUM || maker->code == TFLITE_MAXIMUM));
}

static bool spread_exactness(const quant_draft *d, quant_site *s) {
    bool is_exact = false, changed = false;
    LIST_EACH(result, &s->results) is_exact |= (*result)->is_exact;
    if (is_exact && s->node) site_demote(s, FLOAT_DECIDES);
    LIST_EACH(source, &s->sources) {
        quant_value *v = draft_value(d, **source);
        if ((is_exact || s->rule->traits & QUANT_JUMPS) && may_be_exact(v) && !v->is_exact)
            changed = v->is_exact = true;
    }
    return changed;
}

void quant_protect_verdicts(quant_draft *d) {
    for (bool changed = true; changed;) {
        changed = false;
        LIST_EACH(s, &d->sites) changed |= spread_weighing(d, *s);
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = d->sites.count; i--;) changed |= spread_exactness(d, d->sites.items[i]);
    }
}
