#include "export/quantize/exam.h"

#include "export/check/chance.h"
#include "export/check/difference.h"
#include "export/check/examples.h"
#include "export/check/trial.h"
#include "export/quantize/accuracy.h"

/* Of calibration data with no labels, this many runs are enough to judge by. */
enum { MOST_CALIBRATION_RUNS = 16 };

/* A relative RMS error above this is more than rounding should cost. */
static const double ALARMING = 0.25;

/* ---- The expected answers ---- */

static tufa_status *expect_given(quantizer *q, trial *baseline, size_t index) {
    mem_arena *arena = &q->conversion->arena;
    const export_signature *s = &q->conversion->signatures.items[index];
    quant_exam *e = &q->exams[index];
    e->runs = s->checks.count ? s->checks : s->calibration;
    e->origin = s->checks.count ? "the given" : "calibration";
    if (!s->checks.count && !e->runs.items[0].labels.dtype)
        e->runs.count = (size_t)int_min((int64_t)e->runs.count, MOST_CALIBRATION_RUNS);
    TRY_NEW(e->expected, arena, e->runs.count);
    for (size_t i = 0; i < e->runs.count; i++)
        TRY(trial_run(baseline, index, e->runs.items[i].in, arena, &e->expected[i]),
            "running the float model on %s inputs", e->origin);
    return NULL;
}

static tufa_status *expect_made_up(quantizer *q, trial *baseline, size_t index) {
    mem_arena *arena = &q->conversion->arena;
    quant_exam *e = &q->exams[index];
    e->origin = "made-up";
    TRY_NEW(e->expected, arena, 1);
    for (int guess = 0; guess < EXAMPLE_GUESSES; guess++) {
        export_run run = {0};
        tufa_status *rejection =
            example_make(q->conversion->signatures.items[index].inputs, guess, 1, arena, &run.in)
                ?: EXAMPLE_TRIED(baseline->model, guess,
                                 trial_run(baseline, index, run.in, arena, e->expected));
        if (!rejection) return LIST_PUSH(arena, &e->runs, run);
        TRY(status_unless_harmless(rejection));
    }
    return NULL;
}

static tufa_status *expect(quantizer *q, trial *baseline) {
    conversion *c = q->conversion;
    TRY_NEW(q->exams, &c->arena, c->signatures.count);
    for (size_t i = 0; i < c->signatures.count; i++) {
        const export_signature *s = &c->signatures.items[i];
        TRY((s->checks.count || s->calibration.count ? expect_given : expect_made_up)(q, baseline,
                                                                                      i));
        TRY(chance_of_outputs(q->original, i, &c->arena, &q->exams[i].is_chance));
    }
    return NULL;
}

/* The float model stands in for the source, which it was checked against, since it is far quicker.
 * One with marks was not checked. */
tufa_status *exam_prepare(quantizer *q) {
    if (q->exams) return NULL;
    trial baseline;
    tufa_status *error = q->has_marks ? trial_open_source(q->conversion, &baseline)
                                      : trial_open(q->conversion, q->original, &baseline);
    if (!error) error = expect(q, &baseline);
    trial_close(&baseline);
    return error;
}

/* ---- A candidate's ---- */

typedef struct {
    difference error;
    accuracy before, after;
} mark;

static tufa_status *take_run(const quant_exam *e, trial *t, size_t signature, size_t run,
                             mark *marks, mem_arena *scratch) {
    const tensor *labels = &e->runs.items[run].labels;
    tensor *actual;
    TRY(trial_run(t, signature, e->runs.items[run].in, scratch, &actual),
        "the quantized model fails where the float one runs");
    for (int i = 0; i < t->conversion->signatures.items[signature].outputs.count; i++) {
        difference_add(&marks[i].error, &actual[i], &e->expected[run][i]);
        if (!labels->dtype) continue;
        accuracy_add(&marks[i].before, &e->expected[run][i], labels);
        accuracy_add(&marks[i].after, &actual[i], labels);
    }
    return NULL;
}

/* An output that is no float is a class or a count, which is right or wrong. */
static double error_of(const difference *d, tufa_dtype dtype) {
    if (dtype_in(dtype, DTYPES_INEXACT) || d->is_misshapen) return difference_worst_share(d);
    return (double)d->unequal / (double)int_max(d->count, 1);
}

static void describe(const import_port *port, const mark *m, bool is_chance, text *out) {
    const difference *d = &m->error;
    text_say(out, "  %s: ", port->key);
    if (is_chance) text_add(out, "unchecked, since it depends on random ops");
    else if (dtype_in(port->dtype, DTYPES_INEXACT) || !d->unequal) difference_describe(d, out);
    else text_printf(out, "%" PRId64 " of %" PRId64 " differ", d->unequal, d->count);
    if (!is_chance && difference_rms_share(d) > ALARMING)
        text_add(out, ". That is a lot: see --max-error");
    text_add(out, "\n");
    if (accuracy_is_known(&m->before))
        text_printf(out, "    accuracy on %" PRId64 " examples: %.2f%% before, %.2f%% after\n",
                    m->before.count, accuracy_percent(&m->before), accuracy_percent(&m->after));
}

static tufa_status *take_signature(quantizer *q, trial *t, size_t index, double *worst,
                                   text *report) {
    const export_signature *s = &q->conversion->signatures.items[index];
    const quant_exam *e = &q->exams[index];
    mark *marks;
    REQUIRE(e->runs.count || !q->settings->max_error,
            "--max-error needs --inputs, since signature %s fails on made-up ones", s->name);
    if (!e->runs.count && report)
        text_say(report, "Quantizing %s is unchecked; give --inputs\n", s->name);
    if (!e->runs.count) return NULL;
    TRY_NEW(marks, &t->arena, s->outputs.count);
    for (size_t run = 0; run < e->runs.count; run++) {
        mem_arena scratch = {0};
        tufa_status *error = take_run(e, t, index, run, marks, &scratch);
        arena_free(&scratch);
        TRY(error);
    }
    if (report)
        text_say(report, "Checked %s as quantized, in %zu run%s on %s inputs\n", s->name,
                 e->runs.count, e->runs.count == 1 ? "" : "s", e->origin);
    bool uses_labels = !e->runs.items[0].labels.dtype;
    for (int i = 0; i < s->outputs.count; i++) {
        if (!e->is_chance[i])
            *worst = fmax(*worst, error_of(&marks[i].error, s->outputs.items[i].dtype));
        if (report) describe(&s->outputs.items[i], &marks[i], e->is_chance[i], report);
        uses_labels |= accuracy_is_known(&marks[i].before);
    }
    REQUIRE(uses_labels, "labels: no output of %s has a row for each, with a score for its class",
            s->name);
    return NULL;
}

tufa_status *exam_take(quantizer *q, const export_model *m, double *worst, text *report) {
    TRY(exam_prepare(q));
    trial t;
    *worst = 0;
    tufa_status *error = trial_open(q->conversion, m, &t);
    for (size_t i = 0; !error && i < m->signature_count; i++)
        error = take_signature(q, &t, i, worst, report);
    trial_close(&t);
    return error;
}
