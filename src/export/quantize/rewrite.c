/* Carries out a plan. A value is made in one format, and each reader gets it in the one it needs,
 * straight from that; so no DEQUANTIZE is ever followed by a QUANTIZE. */
#include "export/quantize/constants.h"
#include "export/quantize/drift.h"

/* Replaces *x, a float form of the value, with its MINIMUM or MAXIMUM with a number. */
static tufa_status *bound(quant_draft *d, quant_value *v, int code, float limit,
                          export_tensor **x) {
    export_tensor *operand = *x, *number;
    export_node *node;
    tensor value = tensor_borrow(TUFA_F32, SHAPE_SCALAR, &limit);
    TRY(export_new_constant(d->model, "limit", &value, &number));
    number->id = operand->id;
    TRY(draft_new_form(d, operand, FORMAT_FLOAT, x));
    TRY(draft_follow(d, v, code, operand, *x, &node));
    return LIST_PUSH(&d->model->arena, &node->in, number);
}

/* QUANTIZE rounds to an int32 before it clamps, so a mask of 1e9 would overflow and change sign. */
static tufa_status *avert_overflow(const quantizer *q, quant_draft *d, quant_value *v,
                                   quant_format wanted, export_tensor **x) {
    quant_range seen = q->sightings[v->tensor->id].range, held = format_range(wanted);
    double most = 0x1p30 * wanted.scale;
    if (seen.low < -most) TRY(bound(d, v, TFLITE_MAXIMUM, (float)held.low, x));
    return seen.high > most ? bound(d, v, TFLITE_MINIMUM, (float)held.high, x) : NULL;
}

static tufa_status *convert(const quantizer *q, quant_draft *d, export_tensor **place,
                            quant_format wanted) {
    quant_value *v = draft_value(d, *place);
    export_tensor *made = v->tensor;
    if (format_same(format_of(*place = made), wanted)) return NULL;
    if (export_is_constant(made)) return constant_as(d, made, wanted, place);
    LIST_EACH(form, &v->forms)
        if (format_same(format_of(*place = *form), wanted)) return NULL;
    TRY(draft_new_form(d, made, wanted, place));
    TRY(LIST_PUSH(&d->arena, &v->forms, *place));
    if (made->dtype == TUFA_F32) TRY(avert_overflow(q, d, v, wanted, &made));
    int code = wanted.dtype == TUFA_F32 ? TFLITE_DEQUANTIZE : TFLITE_QUANTIZE;
    return draft_follow(d, v, code, made, *place, &(export_node *){0});
}

/* A bias is in units of the input's scale times the filter's. A channel's scale is raised if its
 * bias would not fit, or if it would add nothing that the result can show. */
static tufa_status *quantize_product(const quantizer *q, quant_draft *d, const quant_site *s) {
    const quant_rule *rule = s->rule;
    export_node *node = s->node;
    export_tensor **x = &node->in.items[rule->input], **filter = &node->in.items[QUANT_FILTER];
    export_tensor *bias = export_operand(node, (size_t)rule->bias), *exact = *filter;
    const quant_sighting *seen = &q->sightings[(*x)->id];
    quant_format in = draft_value(d, *x)->format, out = format_of(node->out.items[0]);
    double most_code = in.dtype == TUFA_I16 ? 0x1p45 : 0x1p30;
    attr_floats natural;
    float *scales, *units;
    TRY(constant_filter_scales(d, *filter, rule->axis, &natural));
    TRY_NEW(scales, &d->arena, natural.count);
    TRY_NEW(units, &d->arena, natural.count);
    for (int64_t i = 0; i < natural.count; i++) {
        double shift = bias ? fabsf(((const float *)bias->value.data)[i]) : 0;
        double least_unit = fmax(shift / most_code, out.scale * 0x1p-30);
        scales[i] = fmaxf(natural.items[i], (float)(least_unit / in.scale));
        units[i] = in.scale * scales[i];
    }
    TRY(convert(q, d, x, in));
    TRY(constant_by_channel(d, *filter, rule->axis, (attr_floats){natural.count, scales}, TUFA_I8,
                            filter));
    if (!bias) return NULL;
    if (drift_applies(s)) TRY(drift_correct(seen, s, exact, d, &bias));
    return constant_by_channel(d, bias, 0, (attr_floats){natural.count, units},
                               in.dtype == TUFA_I16 ? TUFA_I64 : TUFA_I32,
                               &node->in.items[rule->bias]);
}

static quant_format wanted_by(const quantizer *q, const quant_site *s, const quant_value *v) {
    if (s->verdict) return FORMAT_FLOAT;
    if (s->rule->kind == QUANT_PORT) return format_as(v->format, q->settings->output_type);
    return quant_shares_format(s->rule) ? s->results.items[0]->format : v->format;
}

static tufa_status *convert_sources(const quantizer *q, quant_draft *d, const quant_site *s) {
    if (q->dtype == TUFA_F32) return s->verdict ? NULL : quant_shrink_weights(q, d, s);
    if (s->rule->kind == QUANT_MARKS) return NULL;
    if (s->rule->kind == QUANT_WEIGHS && !s->verdict) return quantize_product(q, d, s);
    LIST_EACH(source, &s->sources)
        TRY(convert(q, d, *source, wanted_by(q, s, draft_value(d, **source))));
    return NULL;
}

static tufa_status *retype_results(const quantizer *q, quant_draft *d, const quant_site *s) {
    LIST_EACH(result, &s->results) {
        quant_format f = (*result)->format;
        if (s->rule->kind == QUANT_PORT) f = format_as(f, q->settings->input_type);
        TRY(format_apply(d->model, f, (*result)->tensor));
    }
    return NULL;
}

/* A mark becomes a QUANTIZE, or nothing if its source was made in its format. But what leaves a
 * subgraph needs a tensor of its own. */
static void resolve_mark(quant_draft *d, const quant_site *s) {
    export_node *node = s->node;
    quant_value *x = draft_value(d, node->in.items[0]), *y = s->results.items[0];
    bool is_sole = x->readers.count == 1 && x->maker && site_is_op(x->maker) &&
                   x->maker->rule->kind != QUANT_MARKS;
    bool leaves = false;
    LIST_EACH(reader, &y->readers) leaves |= !site_is_op(*reader);
    node->in.items[0] = x->tensor;
    node->code = TFLITE_QUANTIZE, node->options = tflite_options_for(TFLITE_QUANTIZE);
    if (!format_same(format_of(x->tensor), y->format) || (leaves && !is_sole)) return;
    if (is_sole) x->tensor->name = y->tensor->name;
    node->code = DRAFT_DROPPED, y->tensor = x->tensor;
}

/* Ops that read only shapes are no sites, but may have named a mark's result. */
static void follow_marks(quant_draft *d) {
    LIST_EACH(g, &d->model->subgraphs)
        LIST_EACH(node, &(*g)->nodes)
            if ((*node)->code == TFLITE_SHAPE || (*node)->code == TFLITE_RANK)
                (*node)->in.items[0] = draft_value(d, (*node)->in.items[0])->tensor;
}

tufa_status *quant_rewrite(quantizer *q, quant_draft *d) {
    LIST_EACH(s, &d->sites)
        if (!(*s)->verdict && q->dtype != TUFA_F32) TRY(retype_results(q, d, *s));
    LIST_EACH(s, &d->sites)
        if (!(*s)->verdict && (*s)->rule->kind == QUANT_MARKS) resolve_mark(d, *s);
    follow_marks(d);
    LIST_EACH(s, &d->sites) TRY(convert_sources(q, d, *s));
    return draft_finish(d);
}

/* ---- Shadows ---- */

static tufa_status *own_list(export_model *m, export_tensors *list) {
    list->capacity = list->count;
    TRY_ALLOC(list->items =
                  arena_copy(&m->arena, list->items, list->count * sizeof(export_tensor *)));
    return NULL;
}

static tufa_status *copy_site(const quantizer *q, quant_draft *d, const quant_site *s,
                              quant_site *out) {
    export_model *m = d->model;
    *out = (quant_site){s->rule, .results = s->results};
    TRY_ALLOC(out->node = arena_copy(&m->arena, s->node, sizeof *s->node));
    export_node *node = out->node;
    TRY(own_list(m, &node->in));
    TRY(own_list(m, &node->out));
    LIST_EACH(source, &s->sources)
        TRY(LIST_PUSH(&d->arena, &out->sources, node->in.items + (*source - s->node->in.items)));
    for (size_t i = 0; i < node->out.count; i++) {
        export_tensor **result = &node->out.items[i];
        TRY_ALLOC(*result = arena_copy(&m->arena, *result, sizeof **result));
        if (q->dtype != TUFA_F32 && (*result)->dtype == TUFA_F32)
            TRY(format_apply(m, draft_value(d, *result)->format, *result));
    }
    return NULL;
}

tufa_status *quant_shadow(quantizer *q, quant_draft *d, const quant_site *s, export_tensor **out) {
    quant_value *y = s->results.items[0];
    quant_site twin;
    TRY(copy_site(q, d, s, &twin));
    TRY(LIST_PUSH(&d->arena, &y->followers, twin.node));
    TRY(convert_sources(q, d, &twin));
    export_tensor *codes = *out = twin.node->out.items[0];
    if (codes->dtype == TUFA_F32) return NULL;
    TRY(draft_new_form(d, codes, FORMAT_FLOAT, out));
    return draft_follow(d, y, TFLITE_DEQUANTIZE, codes, *out, &(export_node *){0});
}
