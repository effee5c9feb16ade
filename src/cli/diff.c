#include <math.h>
#include <stdio.h>

#include "api/tooling.h"
#include "base/size.h"
#include "cli/command.h"
#include "cli/runs.h"
#include "cli/show.h"
#include "data/json.h"

/* Negative if it was not given. */
static tufa_status *tolerance(const cli_args *args, cli_flag flag, double *out) {
    const char *value = flag_value(args, flag);
    *out = -1;
    if (!value) return NULL;
    bool is_number =
        flag == FLAG_RTOL ? size_parse_share(value, out) : str_to_double(str_of(value), out);
    REQUIRE(is_number && *out >= 0 && isfinite(*out), "--%s \"%s\": expected a number from 0",
            flag_name(args, flag), value);
    return NULL;
}

static tufa_status *diff_check(cli_args *args) {
    TRY(tolerance(args, FLAG_ATOL, &(double){0}));
    TRY(tolerance(args, FLAG_RTOL, &(double){0}));
    LIST_EACH(pair, &args->values[FLAG_PAIR])
        REQUIRE(strchr(*pair, '='), "--pair \"%s\": expected KEY_OF_A=KEY_OF_B", *pair);
    return job_check(args);
}

/* ---- The report ---- */

static size_t count_differing(const tooling_diff *diff) {
    size_t count = 0;
    LIST_EACH(output, &diff->outputs) count += !output->is_close;
    return count;
}

static bool is_renamed(const tooling_difference *d) { return d->a && d->b && strcmp(d->a, d->b); }

static void show_keys(text *out, const char *verdict, const tooling_difference *d) {
    text_printf(out, "  %-9s", verdict);
    show_name(out, d->a ?: d->b);
    if (!is_renamed(d)) return;
    text_add(out, " = ");
    show_name(out, d->b);
}

static void as_text(const tooling_diff *diff, bool is_made_up, text *out) {
    text_printf(out, "B against A, in %" PRId64 " run%s on %s inputs\n", diff->runs,
                diff->runs == 1 ? "" : "s", is_made_up ? "made-up" : "the given");
    LIST_EACH(input, &diff->inputs) {
        if (input->b && !is_renamed(input)) continue;
        show_keys(out, "input", input);
        text_add(out, input->b ? "\n" : ": only in A\n");
    }
    LIST_EACH(output, &diff->outputs) {
        show_keys(out, output->is_close ? "ok" : "differs", output);
        text_printf(out, ": %s", output->words);
        if (!output->is_close && output->is_compared && output->allowed)
            text_printf(out, "; %.2g is allowed", output->allowed);
        text_add(out, "\n");
    }
}

static void json_keys(text *out, bool is_first, const tooling_difference *d) {
    const char *keys[] = {d->a, d->b};
    for (int i = 0; i < 2; i++) {
        text_add(out, i ? ", \"b\": " : is_first ? "{\"a\": " : ", {\"a\": ");
        if (keys[i]) json_string(out, str_of(keys[i]));
        else text_add(out, "null");
    }
}

static void json_figures(text *out, const tooling_difference *d) {
    const struct {
        const char *key;
        double value;
    } rows[] = {{"max_error", d->worst},        {"allowed", d->allowed},
                {"largest", d->largest},        {"relative_rms_error", d->rms_share},
                {"elements", (double)d->count}, {"unequal", (double)d->unequal}};
    text_printf(out, ", \"close\": %s, \"summary\": ", d->is_close ? "true" : "false");
    json_string(out, str_of(d->words));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        text_printf(out, ", \"%s\": ", rows[i].key);
        if (d->is_compared && isfinite(rows[i].value)) text_printf(out, "%.15g", rows[i].value);
        else text_add(out, "null");
    }
}

static void as_json(const tooling_diff *diff, bool is_made_up, text *out) {
    text_printf(out, "{\"close\": %s, \"runs\": %" PRId64 ", \"made_up\": %s, \"inputs\": [",
                count_differing(diff) ? "false" : "true", diff->runs,
                is_made_up ? "true" : "false");
    LIST_EACH(input, &diff->inputs) {
        json_keys(out, input == diff->inputs.items, input);
        text_add(out, "}");
    }
    text_add(out, "], \"outputs\": [");
    LIST_EACH(output, &diff->outputs) {
        json_keys(out, output == diff->outputs.items, output);
        json_figures(out, output);
        text_add(out, "}");
    }
    text_add(out, "]}\n");
}

/* A difference is a failure, but one whose report is wanted. */
static tufa_status *report(cli_args *args, const tooling_diff *diff, bool is_made_up, text *out) {
    (flag_value(args, FLAG_JSON) ? as_json : as_text)(diff, is_made_up, out);
    size_t differing = count_differing(diff);
    if (!differing) return NULL;
    TRY(text_status(out));
    fputs(text_cstr(out), stdout), fflush(stdout);
    return status_invalid("the models differ, in %zu of %zu output%s", differing,
                          diff->outputs.count, diff->outputs.count == 1 ? "" : "s");
}

/* ---- Running ---- */

static tufa_status *read_batches(cli_args *args, const array_list *arrays,
                                 tooling_diff_request *r) {
    run_list runs = {0};
    job_sources sources;
    tufa_batch *batches;
    TRY(job_find_sources(args, &sources));
    if (sources.count) TRY(runs_read_all(args, r->a, arrays, &runs));
    else if (arrays->count) TRY(LIST_PUSH(&args->arena, &runs, (run_inputs){.arrays = *arrays}));
    REQUIRE(runs.count || !(flag_value(args, FLAG_INPUTS) || flag_value(args, FLAG_INPUT)),
            "the inputs have no rows or arrays");
    TRY_NEW(batches, &args->arena, runs.count);
    r->batches = batches, r->batch_count = runs.count;
    LIST_EACH(run, &runs)
        *batches++ = (tufa_batch){TUFA_FOR_CHECKING, run->arrays.items, run->arrays.count, NULL};
    return NULL;
}

static tufa_status *compare(cli_args *args, tufa_entry *a, const array_list *arrays, text *out) {
    const word_list *pairs = &args->values[FLAG_PAIR];
    tooling_diff_request request = {.a = a,
                                    .a_path = args->model,
                                    .b_path = args->operands.items[1],
                                    .options = args->options,
                                    .has_fetches = flag_value(args, FLAG_FETCH),
                                    .pairs = {pairs->items, pairs->count, pairs->count}};
    tooling_diff diff;
    TRY(tolerance(args, FLAG_ATOL, &request.atol));
    TRY(tolerance(args, FLAG_RTOL, &request.rtol));
    TRY(read_batches(args, arrays, &request));
    TRY(tooling_diff_models(&request, &args->arena, &diff));
    return report(args, &diff, !request.batch_count, out);
}

static tufa_status *diff_execute(cli_args *args, text *out) {
    array_list arrays;
    tufa_entry *a;
    args->model = args->operands.items[0];
    TRY(job_read_inputs(args, &arrays));
    tufa_status *error = job_open(args, arrays.count ? &arrays : NULL, &a);
    if (!error) error = compare(args, a, &arrays, out);
    tufa_entry_free(a);
    return error;
}

const cli_command command_diff = {
    .name = "diff",
    .summary = "Run two models on the same inputs, and report the error of each output.",
    .examples = "  tufa diff saved_model model.tflite\n"
                "  tufa diff saved_model int8.tflite --inputs examples.npz --rtol 5%\n"
                "  tufa diff old.pb new_model --pair logits:0=scores --json\n",
    .flags = (FLAGS_OF_JOB & ~(FLAG(DEVICES) | FLAG(KEEP))) | FLAG(PAIR) | FLAG(ATOL) | FLAG(RTOL) |
             FLAG(JSON) | FLAG(HELP),
    .operands = "A B",
    .check = diff_check,
    .execute = diff_execute,
};
