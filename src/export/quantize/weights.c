/* The modes that shrink weights and leave activations float. */
#include "export/quantize/constants.h"
#include "export/quantize/quantizer.h"
#include "tensor/half.h"

/* ---- float16 ---- */

/* Of a constant's largest element. Below the least, the others would have few bits left. */
static const double HALF_LEAST = 0x1p-10, HALF_LAST_WHOLE = 2048, HALF_LARGEST = 65504;

/* Below this, a DEQUANTIZE takes more room than it saves. */
enum { FEWEST_HALVES = 64 };

static bool fits_half(const quantizer *q, const export_tensor *t, double least, double most) {
    double largest = range_magnitude(q->sightings[t->id].range);
    return t->value.dtype == TUFA_F32 && largest >= least && largest <= most;
}

/* A sum of products can lose its smallest terms. Other constants may be divisors, or numbers that
 * name things. XNNPACK misreads a float32 bias beside a float16 filter, so those go together. */
static bool suits_half(const quantizer *q, const quant_site *s, const export_tensor *t) {
    if (s->rule->kind == QUANT_WEIGHS) {
        const export_tensor *bias = export_operand(s->node, (size_t)s->rule->bias);
        return fits_half(q, s->node->in.items[QUANT_FILTER], HALF_LEAST, HALF_LARGEST) &&
               (!bias || fits_half(q, bias, 0, HALF_LARGEST));
    }
    return t->value.count >= FEWEST_HALVES && !(s->rule->traits & QUANT_HAS_POLE) &&
           fits_half(q, t, HALF_LEAST, HALF_LAST_WHOLE);
}

static tufa_status *make_halves(quant_draft *d, const export_tensor *t, export_tensor **out) {
    TRY(constant_add_form(d, t, TUFA_F16, out));
    const float *x = t->value.data;
    uint16_t *halves = (*out)->value.data;
    for (int64_t i = 0; i < t->value.count; i++) halves[i] = half_from_float(x[i]);
    return NULL;
}

/* ---- Dynamic range ---- */

static bool suits_int8(const quantizer *q, const quant_site *s, const export_tensor *t) {
    int code = s->node->code;
    bool multiplies = s->rule->kind == QUANT_WEIGHS || code == TFLITE_BATCH_MATMUL ||
                      code == TFLITE_CONV_3D || code == TFLITE_CONV_3D_TRANSPOSE;
    return t->value.dtype == TUFA_F32 && t->value.count >= QUANT_FEWEST_WEIGHTS &&
           range_is_finite(q->sightings[t->id].range) &&
           (multiplies ? t == s->node->in.items[QUANT_FILTER] : code == TFLITE_GATHER);
}

/* LiteRT's own BATCH_MATMUL gives wrong answers for int8 weights over several batch axes. */
static bool has_hybrid_kernel(const quant_site *s) {
    int rank = s->node->out.items[0]->shape.rank;
    return s->rule->kind == QUANT_WEIGHS ||
           (s->node->code == TFLITE_BATCH_MATMUL && rank >= 0 && rank <= 3);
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

/* The constant is stored small, and a DEQUANTIZE widens it. */
static tufa_status *store_small(const quantizer *q, quant_draft *d, export_tensor **place) {
    quant_value *v = draft_value(d, *place);
    export_tensor *small;
    LIST_EACH(form, &v->forms)
        if ((*place = *form)->dtype == TUFA_F32) return NULL;
    TRY(q->settings->quantization == EXPORT_FLOAT16
            ? make_halves(d, v->tensor, &small)
            : constant_as(d, v->tensor, format_for(q->sightings[v->tensor->id].range, TUFA_I8),
                          &small));
    TRY(draft_new_form(d, small, FORMAT_FLOAT, place));
    TRY(LIST_PUSH(&d->arena, &v->forms, *place));
    return draft_follow(d, v, TFLITE_DEQUANTIZE, small, *place, &(export_node *){0});
}

tufa_status *quant_shrink_weights(const quantizer *q, quant_draft *d, const quant_site *s) {
    bool is_dynamic = q->settings->quantization == EXPORT_DYNAMIC;
    if (is_dynamic && s->node->code == TFLITE_GATHER) return shrink_table(q, d, s->node);
    if (is_dynamic && has_hybrid_kernel(s)) return make_hybrid(d, s);
    LIST_EACH(source, &s->sources) {
        bool goes =
            s->rule->kind == QUANT_WEIGHS ? export_is_constant(**source) : suits(q, s, **source);
        if (goes) TRY(store_small(q, d, *source));
    }
    return NULL;
}
