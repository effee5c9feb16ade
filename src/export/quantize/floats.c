/* Telling what stays float, and why. */
#include "export/quantize/quantizer.h"

enum { MOST_NAMED = 8 };

static const char *const reasons[FLOAT_UNCONCERNED] = {
    [FLOAT_FILTERED] = "kept by --keep-float",
    [FLOAT_FOR_BOUND] = "kept by --max-error",
    [FLOAT_NO_FORM] = "no integer form",
    [FLOAT_VARYING_WEIGHTS] = "weights that are not constant",
    [FLOAT_NO_RANGE] = "no range from training or calibration",
    [FLOAT_NOT_FINITE] = "values that are not finite",
    [FLOAT_ILL_SCALED] = "a result that integers could not hold well",
    [FLOAT_DELICATE] = "small values that a logarithm or a division needs",
    [FLOAT_DECIDES] = "comparisons, and arithmetic that decides something",
    [FLOAT_NO_GAIN] = "among other float ops",
};

/* A loop that carries floats is no float op. */
static bool is_told(const quantizer *q, const quant_site *s, quant_verdict verdict) {
    return s->verdict == verdict && s->node && (site_is_op(s) || q->settings->integer_only);
}

static void explain(const quantizer *q, const quant_draft *d, quant_verdict verdict, text *out) {
    size_t count = 0, most = q->settings->integer_only ? SIZE_MAX : MOST_NAMED;
    LIST_EACH(item, &d->sites) {
        const quant_site *s = *item;
        if (!is_told(q, s, verdict) || count++ >= most) continue;
        if (count == 1) text_printf(out, "\n  %s: ", reasons[verdict]);
        text_say(out, "%s%s \"%s\"", count > 1 ? ", " : "", export_op_name(s->node),
                 s->node->origin.node ?: "");
    }
    if (count > most) text_printf(out, " and %zu more", count - most);
}

tufa_status *quant_explain_floats(quantizer *q, quant_draft *d) {
    bool integer_only = q->settings->integer_only;
    for (quant_verdict verdict = integer_only ? FLOAT_NO_FORM : FLOAT_FILTERED;
         verdict < FLOAT_UNCONCERNED; verdict++)
        explain(q, d, verdict, &q->notes);
    TRY(text_status(&q->notes));
    if (integer_only && q->notes.size)
        return status_append(
            status_unimplemented("--integer-only, but these ops would stay float:"),
            text_cstr(&q->notes));
    return NULL;
}
