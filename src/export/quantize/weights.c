/* The modes that shrink weights and leave activations float. */
#include "export/quantize/constants.h"
#include "export/quantize/quantizer.h"
#include "tensor/half.h"

/* ---- float16 ---- */

static const float HALF_LARGEST = 65504, HALF_LEAST_NORMAL = 0x1p-14f, HALF_LAST_WHOLE = 2048;

/* Below this, a DEQUANTIZE takes more room than it saves. */
enum { FEWEST_HALVES = 64 };

static bool is_filter(const quant_site *s, const export_tensor *t) {
    bool multiplies = s->rule->kind == QUANT_WEIGHS || s->node->code == TFLITE_BATCH_MATMUL;
    return multiplies && t == s->node->in.items[QUANT_FILTER];
}

/* A sum of products can lose its smallest terms. Other constants may be divisors, or numbers that
 * name things. */
static bool suits_half(const quantizer *q, const quant_site *s, const export_tensor *t) {
    double largest = range_magnitude(q->sightings[t->id].range);
    if (t->value.dtype != TUFA_F32 || largest > HALF_LARGEST || largest < 16 * HALF_LEAST_NORMAL)
        return false;
    if (is_filter(s, t)) return true;
    if (s->rule->traits & QUANT_HAS_POLE || largest > HALF_LAST_WHOLE) return false;
    return t->value.count >= FEWEST_HALVES;
}

static tufa_status *halve(quant_draft *d, export_tensor **place) {
    quant_value *v = draft_value(d, *place);
    if (!v->forms.count) {
        export_tensor *half, *widened;
        TRY(constant_add_form(d, *place, TUFA_F16, &half));
        const float *x = (*place)->value.data;
        for (int64_t i = 0; i < half->value.count; i++)
            ((uint16_t *)half->value.data)[i] = half_from_float(x[i]);
        TRY(draft_new_form(d, half, FORMAT_FLOAT, &widened));
        TRY(draft_follow(d, v, TFLITE_DEQUANTIZE, half, widened, &(export_node *){0}));
        TRY(LIST_PUSH(&d->arena, &v->forms, widened));
    }
    *place = v->forms.items[1];
    return NULL;
}

/* ---- Dynamic range ---- */

static bool suits_int8(const quantizer *q, const quant_site *s, const export_tensor *t) {
    return t->value.dtype == TUFA_F32 && t->value.count >= QUANT_FEWEST_WEIGHTS &&
           range_is_finite(q->sightings[t->id].range) &&
           (is_filter(s, t) || s->node->code == TFLITE_GATHER);
}

/* Only the rows that are looked up are made float again. */
static tufa_status *shrink_table(const quantizer *q, quant_draft *d, export_node *node) {
    export_tensor **table = node->in.items, *rows = node->out.items[0];
    quant_value *y = draft_value(d, rows);
    quant_format format = format_for(q->sightings[(*table)->id].range, TUFA_I8);
    TRY(constant_as(d, *table, format, table));
    TRY(draft_new_form(d, rows, format, node->out.items));
    return draft_follow(d, y, TFLITE_DEQUANTIZE, node->out.items[0], rows, &(export_node *){0});
}

/* The kernel quantizes its input as it runs. */
static tufa_status *make_hybrid(quant_draft *d, const quant_site *s) {
    export_tensor **filter = &s->node->in.items[QUANT_FILTER];
    int axis = s->rule->kind == QUANT_WEIGHS ? s->rule->axis : QUANT_WHOLE;
    attr_floats scales;
    s->node->options.asymmetric_inputs = true;
    TRY(constant_filter_scales(d, *filter, axis, &scales));
    return constant_by_channel(d, *filter, axis, scales, TUFA_I8, filter);
}

/* ---- Either ---- */

static bool suits(const quantizer *q, const quant_site *s, const export_tensor *t) {
    return q->settings->quantization == EXPORT_FLOAT16 ? suits_half(q, s, t) : suits_int8(q, s, t);
}

bool quant_has_weights(const quantizer *q, const quant_site *s) {
    LIST_EACH(source, &s->sources)
        if (site_is_op(s) && suits(q, s, **source)) return true;
    return false;
}

tufa_status *quant_shrink_weights(const quantizer *q, quant_draft *d, const quant_site *s) {
    if (q->settings->quantization == EXPORT_DYNAMIC)
        return s->node->code == TFLITE_GATHER ? shrink_table(q, d, s->node) : make_hybrid(d, s);
    LIST_EACH(source, &s->sources)
        if (suits(q, s, **source)) TRY(halve(d, *source));
    return NULL;
}
