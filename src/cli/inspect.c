#include "cli/command.h"
#include "cli/drawing/drawing.h"
#include "cli/job.h"
#include "cli/summary.h"
#include "data/output.h"

#define FLAGS_OF_SUMMARY (FLAG(TAGS) | FLAG(MAX_MEMORY) | FLAG(TIMEOUT) | FLAG(ALLOW_READ))
#define FLAGS_OF_DRAWING                                                                  \
    ((FLAGS_OF_JOB & ~(FLAGS_OF_SUMMARY | FLAG(DEVICES) | FLAG(PRINT_IR) | FLAG(KEEP))) | \
     FLAG(DRAWING) | FLAG(PROFILE) | FLAG(DRAWN_RUNS))

static bool is_drawing(const cli_args *args) {
    return flag_value(args, FLAG_HTML) || flag_value(args, FLAG_DOT);
}

static tufa_status *inspect_check(cli_args *args) {
    size_t forms = args->values[FLAG_HTML].count + args->values[FLAG_DOT].count +
                   args->values[FLAG_JSON].count;
    REQUIRE(forms <= 1, "choose one of --html, --dot and --json");
    for (cli_flag flag = 0; !is_drawing(args) && flag < FLAG_LIMIT; flag++)
        REQUIRE(!flag_is_in(FLAGS_OF_DRAWING, flag) || !flag_value(args, flag),
                "--%s is for --html and --dot", flag_name(args, flag));
    REQUIRE(!flag_value(args, FLAG_DRAWN_RUNS) || flag_value(args, FLAG_PROFILE),
            "--runs is for --profile");
    const char *suffix = strrchr(flag_value(args, FLAG_DRAWING) ?: "", '.');
    REQUIRE(!suffix || str_find_word(".svg .png .pdf", str_of(suffix)) < 0,
            "a drawing is HTML or DOT; for a %s file, use --dot | dot -T%s", suffix, suffix + 1);
    TRY(flag_count(args, FLAG_DRAWN_RUNS, &(int64_t){0}));
    return job_check(args);
}

static tufa_status *write_text(FILE *stream, const void *context) {
    fputs(text_cstr(context), stream);
    return NULL;
}

static tufa_status *draw(cli_args *args, text *out) {
    const char *path = flag_value(args, FLAG_DRAWING);
    drawing d;
    if (path) TRY(output_check(path));
    TRY(drawing_make(args, &d));
    TRY((flag_value(args, FLAG_HTML) ? drawing_as_html : drawing_as_dot)(&d, out));
    if (!path) return NULL;
    TRY(output_replace(path, write_text, out));
    text_free(out);
    return NULL;
}

static tufa_status *inspect_execute(cli_args *args, text *out) {
    if (is_drawing(args)) return draw(args, out);
    tooling_summary summary;
    tufa_status *error = tooling_inspect(args->model, args->options, &summary);
    if (!error) (flag_value(args, FLAG_JSON) ? summary_as_json : summary_as_text)(&summary, out);
    tooling_summary_free(&summary);
    return error;
}

const cli_command command_inspect = {
    .name = "inspect",
    .summary = "Show a model's signatures, size and ops, or draw its graph.",
    .examples = "  tufa inspect saved_model\n"
                "  tufa inspect model.tflite --json\n"
                "  tufa inspect saved_model --html --profile --output graph.html\n"
                "  tufa inspect frozen.pb --dot | dot -Tsvg > graph.svg\n",
    .flags = FLAGS_OF_SUMMARY | FLAG(JSON) | FLAG(HTML) | FLAG(DOT) | FLAGS_OF_DRAWING | FLAG(HELP),
    .check = inspect_check,
    .execute = inspect_execute,
};
