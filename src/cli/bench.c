#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/invent.h"
#include "cli/job.h"
#include "cli/profile.h"
#include "cli/runs.h"
#include "data/output.h"

enum { DEFAULT_MS = 2000, FEWEST_RUNS = 5, DEFAULT_MOST_RUNS = 20000 };
enum { MOST_PROFILED_RUNS = 100 };

typedef struct {
    array_list inputs;
    double load_ms, first_run_ms, peak_rss_mb;
    LIST(double) run_ms;
    tooling_profile profile;
} measurements;

/* 0 if it is left to the clock. */
static tufa_status *runs_wanted(const cli_args *args, int64_t *out) {
    const char *value = flag_value(args, FLAG_RUNS);
    *out = 0;
    REQUIRE(!value || (str_to_int(str_of(value), out) && *out >= 1 && *out <= LIMIT_BENCH_RUNS),
            "--runs \"%s\": expected a whole number from 1 to %d", value, LIMIT_BENCH_RUNS);
    return NULL;
}

static tufa_status *bench_check(cli_args *args) {
    int64_t runs;
    TRY(runs_wanted(args, &runs));
    const char *trace = flag_value(args, FLAG_TRACE);
    REQUIRE(!trace || *trace, "--trace needs the name of a file");
    REQUIRE(!flag_value(args, FLAG_DEVICES) || (!trace && !flag_value(args, FLAG_PROFILE)),
            "--profile and --trace follow a run on one device, so leave out --devices");
    return job_check(args);
}

static double ms_since(int64_t start) { return (double)(clock_now() - start) / 1e6; }

static tufa_status *time_run(tufa_entry *entry, const array_list *inputs, double *ms) {
    int64_t start = clock_now();
    tufa_result *result;
    TRY(tufa_run(entry, inputs->items, inputs->count, &result));
    tufa_result_free(result);
    *ms = ms_since(start);
    return NULL;
}

static bool is_enough(int64_t runs, int64_t wanted, int64_t start) {
    if (wanted) return runs == wanted;
    return runs == DEFAULT_MOST_RUNS || (runs >= FEWEST_RUNS && ms_since(start) >= DEFAULT_MS);
}

static tufa_status *time_runs(cli_args *args, tufa_entry *entry, measurements *m) {
    int64_t wanted;
    TRY(runs_wanted(args, &wanted));
    TRY(time_run(entry, &m->inputs, &m->first_run_ms));
    int64_t start = clock_now();
    do {
        double ms;
        TRY(time_run(entry, &m->inputs, &ms));
        TRY(LIST_PUSH(&args->arena, &m->run_ms, ms));
    } while (!is_enough((int64_t)m->run_ms.count, wanted, start));
    return NULL;
}

static tufa_status *time_random_runs(cli_args *args, tufa_entry *entry, measurements *m) {
    TRY(invent_inputs(entry, &args->arena, &m->inputs));
    tufa_status *error = time_runs(args, entry, m);
    if (tufa_status_code(error) != TUFA_INVALID_ARGUMENT || !m->inputs.count) return error;
    return status_wrap(error, "the model refuses random inputs, so give it --inputs");
}

/* Linux's ru_maxrss starts at the peak of the process that forked this one; VmHWM does not. */
static double peak_rss_mb(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    long kilobytes = usage.ru_maxrss;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (str_starts_with(str_of(line), str_of("VmHWM:")))
            kilobytes = strtol(strchr(line, ':') + 1, NULL, 10);
    if (status) fclose(status);
    return (double)kilobytes / 1024;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void report_figures(const measurements *m, bool as_json, text *out) {
    double *ms = m->run_ms.items;
    size_t runs = m->run_ms.count;
    qsort(ms, runs, sizeof *ms, ascending);
    const struct {
        const char *key, *label, *unit;
        double value;
    } rows[] = {
        {"median_ms", "median", "ms", (ms[(runs - 1) / 2] + ms[runs / 2]) / 2},
        {"min_ms", "fastest", "ms", ms[0]},
        {"p90_ms", "90% within", "ms", ms[(runs * 9 - 1) / 10]},
        {"load_ms", "load", "ms", m->load_ms},
        {"first_run_ms", "first run", "ms", m->first_run_ms},
        {"peak_rss_mb", "peak memory", "MiB", m->peak_rss_mb},
    };
    text_printf(out, as_json ? "{\"runs\": %zu" : "runs         %10zu\n", runs);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (as_json) text_printf(out, ", \"%s\": %.6f", rows[i].key, rows[i].value);
        else text_printf(out, "%-12s %10.3f %s\n", rows[i].label, rows[i].value, rows[i].unit);
}

static tufa_status *report(cli_args *args, const measurements *m, text *out) {
    bool as_json = flag_value(args, FLAG_JSON);
    report_figures(m, as_json, out);
    if (flag_value(args, FLAG_PROFILE))
        TRY((as_json ? profile_as_json : profile_as_text)(&m->profile, &args->arena, out));
    if (as_json) text_add(out, "}\n");
    const char *trace = flag_value(args, FLAG_TRACE);
    return trace ? profile_write_trace(&m->profile, trace) : NULL;
}

/* In runs of its own, so that the other figures are as they would be without it. */
static tufa_status *take_profile(cli_args *args, tufa_entry *entry, measurements *m) {
    bool wants_steps = flag_value(args, FLAG_PROFILE), wants_trace = flag_value(args, FLAG_TRACE);
    if (!wants_steps && !wants_trace) return NULL;
    int64_t runs = wants_steps ? int_min((int64_t)m->run_ms.count, MOST_PROFILED_RUNS) : 1;
    return tooling_profile_runs(
        &(tooling_profile_request){entry, m->inputs.items, m->inputs.count, runs, wants_trace},
        &args->arena, &m->profile);
}

static tufa_status *bench_execute(cli_args *args, text *out) {
    measurements m = {0};
    if (flag_value(args, FLAG_TRACE)) TRY(output_check(flag_value(args, FLAG_TRACE)));
    TRY(job_read_inputs(args, &m.inputs));
    int64_t start = clock_now();
    tufa_entry *entry;
    tufa_status *error = job_open(args, m.inputs.count ? &m.inputs : NULL, &entry);
    m.load_ms = ms_since(start);
    if (!error) error = runs_read_first(args, entry, &m.inputs);
    if (!error) error = (m.inputs.count ? time_runs : time_random_runs)(args, entry, &m);
    m.peak_rss_mb = peak_rss_mb();
    if (!error) error = take_profile(args, entry, &m);
    tufa_entry_free(entry);
    return error ? error : report(args, &m, out);
}

const cli_command command_bench = {
    .name = "bench",
    .summary = "Measure a model's speed and memory, on your inputs or on random ones.",
    .examples = "  tufa bench saved_model\n"
                "  tufa bench model.tflite --inputs batch.npz --threads 2 --runs 100 --json\n"
                "  tufa bench saved_model --profile --trace run.json\n",
    .flags = FLAGS_OF_JOB | FLAG(RUNS) | FLAG(PROFILE) | FLAG(TRACE) | FLAG(JSON) | FLAG(HELP),
    .check = bench_check,
    .execute = bench_execute,
};
