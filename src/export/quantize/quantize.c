#include "export/quantize/quantize.h"

#include "export/filter.h"
#include "export/quantize/exam.h"

enum { LOSSES_LISTED = 5 };

static tufa_status *check_port_type(const char *flag, tufa_dtype asked, tufa_dtype activations) {
    REQUIRE(!asked || dtype_size(asked) == dtype_size(activations), "--%s %s needs --quantize %s",
            flag, dtype_name(asked), asked == TUFA_I16 ? "int16" : "int8");
    return NULL;
}

tufa_status *quantize_check_request(const export_request *request) {
    const export_settings *s = request->settings;
    tufa_dtype dtype = quantize_activation_dtype(s);
    REQUIRE(s->quantization || (!s->keep_float.count && !s->max_error),
            "--keep-float and --max-error need --quantize");
    REQUIRE(dtype != TUFA_F32 || !s->integer_only, "--integer-only needs --quantize int8 or int16");
    TRY(check_port_type("input-type", s->input_type, dtype));
    TRY(check_port_type("output-type", s->output_type, dtype));
    for (size_t i = 0; i < request->batch_count; i++) {
        const tufa_batch *batch = &request->batches[i];
        REQUIRE(s->quantization || batch->use != TUFA_FOR_CALIBRATION,
                "calibration data needs --quantize int8 or int16");
        REQUIRE(s->quantization || !batch->labels, "labels need --quantize");
    }
    return NULL;
}

tufa_status *quant_with_draft(quantizer *q, export_model *m, quant_work *work) {
    quant_draft d = {.model = m};
    tufa_status *error = draft_copy(q->original, &d) ?: draft_find_sites(&d) ?: work(q, &d);
    arena_free(&d.arena);
    return error;
}

tufa_status *quant_with_scratch(quantizer *q, quant_work *work) {
    export_model m = {0};
    tufa_status *error = quant_with_draft(q, &m, work);
    arena_free(&m.arena);
    return error;
}

/* What holds for every candidate. */
static tufa_status *survey(quantizer *q, quant_draft *d) {
    export_filter *filter;
    TRY_NEW(q->kept, &q->conversion->arena, d->sites.count);
    TRY(export_filter_open("keep-float", &q->settings->keep_float, &d->arena, &filter));
    LIST_EACH(item, &d->sites) {
        const quant_site *s = *item;
        bool matches = false;
        if (s->node) TRY(export_filter_matches(filter, s->node->origin, &matches));
        if (matches) q->kept[s->index] = FLOAT_FILTERED;
        q->has_marks |= s->rule->kind == QUANT_MARKS;
    }
    TRY(export_filter_finish(filter));
    q->is_calibrated &= q->dtype != TUFA_F32;
    REQUIRE(q->dtype == TUFA_F32 || q->is_calibrated || q->has_marks,
            "--quantize %s needs --calibration: examples of the model's inputs, which show what "
            "ranges the integers must cover",
            dtype_name(q->dtype));
    return quant_calibrate(q, d);
}

static tufa_status *build_result(quantizer *q, quant_draft *d) {
    TRY(quant_plan(q, d));
    TRY(quant_explain_floats(q, d));
    return quant_rewrite(q, d);
}

tufa_status *export_quantize(conversion *c) {
    TRY_NEW(c->quantizer, &c->arena, 1);
    quantizer *q = c->quantizer;
    *q = (quantizer){c, c->settings, quantize_activation_dtype(c->settings), .original = c->model};
    LIST_EACH(g, &c->model->subgraphs) TRY(export_number(c->model, *g));
    TRY(quant_accept_data(q));
    TRY(quant_with_scratch(q, survey));
    if (c->settings->max_error) TRY(quant_meet_bound(q));
    c->model = &q->result;
    return quant_with_draft(q, &q->result, build_result);
}

/* Rounding would hide a fault of the lowering, so the float model has a check of its own. The
 * source is slow, and is given only one run of the user's data. */
static tufa_status *check_original(quantizer *q) {
    conversion *c = q->conversion, before = *c;
    text unused = {0};
    before.model = q->original, before.report = &unused;
    TRY_NEW(before.signatures.items, &c->arena, c->signatures.count);
    for (size_t i = 0; i < c->signatures.count; i++) {
        export_signature *s = &before.signatures.items[i];
        *s = c->signatures.items[i];
        if (!s->checks.count) s->checks = s->calibration;
        s->checks.count = s->checks.count > 0;
    }
    tufa_status *error = export_check(&before);
    text_free(&unused);
    return error;
}

static void list_losses(const quantizer *q, text *out) {
    for (size_t i = 0; i < q->losses.count && i < LOSSES_LISTED; i++) {
        const quant_loss *loss = &q->losses.items[i];
        if (!i) text_add(out, "Layers that lose most, as the relative RMS error that each adds\n");
        text_say(out, "  %-8.2g %s \"%s\"\n", loss->error, loss->op, loss->name);
    }
}

tufa_status *quantize_report(conversion *c) {
    quantizer *q = c->quantizer;
    if (q->notes.size) text_printf(c->report, "Still float%s\n", text_cstr(&q->notes));
    if (c->settings->skips_check) return NULL;
    if (!q->has_marks) TRY(check_original(q));
    TRY(exam_take(q, c->model, &(double){0}, c->report));
    TRY(quant_with_scratch(q, quant_find_losses));
    list_losses(q, c->report);
    return NULL;
}

void quantize_free(quantizer *q) {
    if (q) arena_free(&q->result.arena), text_free(&q->notes);
}
