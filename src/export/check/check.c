/* The self-check: the file's answers against the source's. */
#include "export/check/chance.h"
#include "export/check/examples.h"
#include "export/check/noise.h"

/* An output may also be off by a few times what the source's own answer moves when its inputs move
 * by a few roundings. */
static const double NOISE_FACTOR = 8;

typedef struct {
    conversion *conversion;
    trial source, file;
    mem_arena arena;
    text faults;
} checker;

/* One signature's check. */
typedef struct {
    size_t index;
    const export_signature *signature;
    export_runs done;
    int guess; /* that is being tried, or 0 */
    difference *errors, *noise; /* by output */
} tally;

/* *rejection is set if the source does not take the inputs, and so there is nothing to compare. */
static tufa_status *compare_in(checker *k, tally *t, const tensor *in, mem_arena *scratch,
                               tufa_status **rejection) {
    tensor *expected, *actual;
    *rejection = EXAMPLE_TRIED(k->source.model, t->guess,
                               trial_run(&k->source, t->index, in, scratch, &expected));
    if (*rejection) return NULL;
    TRY(trial_run(&k->file, t->index, in, scratch, &actual),
        "the converted model fails where its source runs");
    for (int i = 0; i < t->signature->outputs.count; i++)
        difference_add(&t->errors[i], &actual[i], &expected[i]);
    return LIST_PUSH(&k->arena, &t->done, (export_run){.in = (tensor *)in});
}

static tufa_status *compare(checker *k, tally *t, const tensor *in, tufa_status **rejection) {
    mem_arena scratch = {0};
    tufa_status *error = compare_in(k, t, in, &scratch, rejection);
    arena_free(&scratch);
    return error;
}

static bool has_open_rows(import_ports inputs) {
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i].shape.rank > 0 && !dim_is_known(inputs.items[i].shape.dims[0]))
            return true;
    return false;
}

/* *rejection keeps the first reason that the source gave for not taking a guess. */
static tufa_status *compare_guess(checker *k, tally *t, int64_t rows, tufa_status **rejection) {
    tensor *in;
    tufa_status *latest = example_make(t->signature->inputs, t->guess, rows, &k->arena, &in);
    tufa_status *error = latest ? NULL : compare(k, t, in, &latest);
    if (status_is_halt(latest) || tufa_status_code(latest) == TUFA_RESOURCE_EXHAUSTED)
        return status_wrap(latest, "running the source on made-up inputs");
    if (!*rejection) *rejection = latest;
    else tufa_status_free(latest);
    return error;
}

/* Stops at the first guess that the source takes. Each is run at two batch sizes or, to show that
 * state carries over, twice at the same one. */
static tufa_status *compare_on_guesses(checker *k, tally *t, tufa_status **rejection) {
    bool runs_twice = has_open_rows(t->signature->inputs) || k->file.model->source->setup_count;
    for (; t->guess < EXAMPLE_GUESSES && !t->done.count; t->guess++)
        for (int rows = 1; rows <= 1 + runs_twice; rows++)
            TRY(compare_guess(k, t, rows, rejection));
    return NULL;
}

/* Only an output that seems wrong is worth the runs. A source with state would not repeat itself.
 */
static tufa_status *find_noise(checker *k, tally *t) {
    if (t->noise) return NULL;
    TRY_NEW(t->noise, &k->arena, t->signature->outputs.count);
    if (!k->file.model->source->setup_count)
        TRY(noise_from_inputs(&k->source, t->index, &t->done, t->noise));
    return noise_from_weights(k->conversion, t->index, &t->done, t->noise);
}

static bool is_noise(const difference *d, const difference *noise) {
    if (d->is_misshapen || noise->is_misshapen) return noise->is_misshapen;
    return d->worst <= NOISE_FACTOR * noise->worst &&
           d->squares <= NOISE_FACTOR * NOISE_FACTOR * noise->squares;
}

static tufa_status *judge_output(checker *k, tally *t, int index, bool is_chance) {
    const difference *d = &t->errors[index];
    const export_tensor *port = k->conversion->model->subgraphs.items[t->index]->out.items[index];
    text *report = k->conversion->report;
    text_say(report, "  %s: ", port->name);
    if (is_chance) text_add(report, "unchecked, since it depends on random ops");
    else difference_describe(d, report);
    if (!is_chance && !difference_is_within(d, difference_tolerance_of(port->dtype))) {
        TRY(find_noise(k, t));
        if (is_noise(d, &t->noise[index])) {
            text_add(report, " (the model is as sensitive to rounding)");
        } else {
            text_say(&k->faults, "\n  output \"%s\": ", port->name);
            difference_describe(d, &k->faults);
        }
    }
    text_add(report, "\n");
    return NULL;
}

static tufa_status *run_signature(checker *k, tally *t) {
    tufa_status *rejection = NULL;
    LIST_EACH(run, &t->signature->checks) {
        TRY(compare(k, t, run->in, &rejection));
        TRY(rejection, "running the source on the data to check on");
    }
    if (t->done.count) return NULL;
    tufa_status *error = compare_on_guesses(k, t, &rejection);
    if (!error && !t->done.count)
        text_say(k->conversion->report,
                 "Signature %s is unchecked; give --inputs. On made-up ones the source fails: %s\n",
                 t->signature->name, tufa_status_message(rejection));
    tufa_status_free(rejection);
    return error;
}

static tufa_status *check_signature(checker *k, size_t index) {
    conversion *c = k->conversion;
    tally t = {.index = index, .signature = &c->signatures.items[index]};
    bool *is_chance;
    TRY_NEW(t.errors, &k->arena, t.signature->outputs.count);
    TRY(run_signature(k, &t));
    if (!t.done.count) return NULL;
    TRY(chance_of_outputs(c->model, index, &k->arena, &is_chance));
    text_say(c->report, "Checked %s against the source, in %zu run%s on %s inputs\n",
             t.signature->name, t.done.count, t.done.count == 1 ? "" : "s",
             t.signature->checks.count ? "the given" : "made-up");
    for (int i = 0; i < t.signature->outputs.count; i++) TRY(judge_output(k, &t, i, is_chance[i]));
    return NULL;
}

static tufa_status *check(checker *k) {
    conversion *c = k->conversion;
    /* Lowering has succeeded, so these can only be ops that were passed on as they are. */
    tufa_status *unrunnable = trial_open_source(c, &k->source);
    if (unrunnable && tufa_status_code(unrunnable) == TUFA_UNIMPLEMENTED &&
        c->settings->flex_ops.count + c->settings->custom_ops.count) {
        text_printf(c->report, "Unchecked, since tufa cannot run the source: %s\n",
                    tufa_status_message(unrunnable));
        tufa_status_free(unrunnable);
        return NULL;
    }
    TRY(unrunnable);
    TRY(trial_open(c, c->model, &k->file), "reading the converted model back");
    for (size_t i = 0; i < c->signatures.count; i++) TRY(check_signature(k, i));
    TRY(text_status(&k->faults));
    if (!k->faults.size) return NULL;
    return status_append(
        status_internal("the converted model disagrees with its source, so it was not written "
                        "(--no-check writes it anyway):"),
        text_cstr(&k->faults));
}

tufa_status *export_check(conversion *c) {
    checker k = {.conversion = c};
    tufa_status *error = check(&k);
    trial_close(&k.file);
    trial_close(&k.source);
    text_free(&k.faults);
    arena_free(&k.arena);
    return error;
}
