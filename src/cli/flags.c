#include "cli/flags.h"

enum { REPEATS = 1 << 0, IS_OPTION = 1 << 1 /* of tufa_options_set, under the same name */ };

static const struct {
    const char *name, *value, *help;
    unsigned traits;
} table[FLAG_COUNT] = {
    [FLAG_SIGNATURE] = {"signature", "KEY", "which signature (serving_default, or the only one)",
                        IS_OPTION},
    [FLAG_TAGS] = {"tags", "A,B", "which graph of a SavedModel (serve, or the only one)",
                   IS_OPTION},
    [FLAG_FETCH] = {"fetch", "TENSOR", "an output key or a tensor to give instead of the outputs",
                    REPEATS},
    [FLAG_INPUTS] = {"inputs", "FILE", "an .npz file with an array for each input", 0},
    [FLAG_INPUT] = {"input", "NAME=FILE", "a .npy file for one input; just FILE for the only input",
                    REPEATS},
    [FLAG_CONST] = {"const", "NAME=VALUE", "fix an input, so that its branches fold away",
                    REPEATS | IS_OPTION},
    [FLAG_OUTPUT] = {"output", "FILE", "write an .npz file, or a .npy file for one output", 0},
    [FLAG_THREADS] = {"threads", "N", "threads to use (every core that is allowed)", IS_OPTION},
    [FLAG_REFERENCE] = {"reference", NULL, "use plain kernels and no optimising pass", IS_OPTION},
    [FLAG_MAX_MEMORY] = {"max-memory", "SIZE", "cap tensors and weights, as in 512M or 4G",
                         IS_OPTION},
    [FLAG_TIMEOUT] = {"timeout", "SECONDS", "cap the time of a run", IS_OPTION},
    [FLAG_ALLOW_READ] = {"allow-read", "FOLDER",
                         "let the model read, and link to, all of a wider folder", IS_OPTION},
    [FLAG_PRINT_IR] = {"print-ir", "PASS", "show the IR after a pass, or after import or all", 0},
    [FLAG_RUNS] = {"runs", "N", "timed runs (as many as fit in two seconds)", 0},
    [FLAG_PROFILE] = {"profile", NULL, "give the time and the GFLOP/s of each step", 0},
    [FLAG_TRACE] = {"trace", "FILE", "write one run's timeline, for ui.perfetto.dev", 0},
    [FLAG_JSON] = {"json", NULL, "print one JSON object", 0},
    [FLAG_HELP] = {"help", NULL, "show this text", 0},
};

static bool has(flag_set flags, int flag) { return flags >> flag & 1; }

static tufa_status *refuse_flag(str word, flag_set allowed) {
    text message = {0};
    text_printf(&message, "there is no flag %.*s here; choose from:", STR_ARGS(word));
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (has(allowed, flag)) text_printf(&message, " --%s", table[flag].name);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

static tufa_status *record(int flag, const char *value, cli_args *args) {
    const char *name = table[flag].name;
    REQUIRE(table[flag].traits & REPEATS || !args->values[flag].count, "--%s is given twice", name);
    if (table[flag].traits & IS_OPTION) TRY(tufa_options_set(args->options, name, value));
    return LIST_PUSH(&args->arena, &args->values[flag], value);
}

/* Takes "--name", "--name=value" or "--name value", leaving *words at the last word used. */
static tufa_status *parse_flag(char ***words, flag_set allowed, cli_args *args) {
    str word = {**words, strcspn(**words, "=")};
    const char *value = word.data[word.size] ? word.data + word.size + 1 : NULL;
    for (int flag = 0; flag < FLAG_COUNT && str_starts_with(word, str_of("--")); flag++) {
        const char *name = table[flag].name, *expected = table[flag].value;
        if (!has(allowed, flag) || !str_is(str_slice(word, 2, word.size), name)) continue;
        if (!expected) {
            REQUIRE(!value, "--%s takes no value", name);
            return record(flag, "true", args);
        }
        if (!value) value = *++*words;
        REQUIRE(value, "--%s needs a value: --%s %s", name, name, expected);
        return record(flag, value, args);
    }
    return refuse_flag(word, allowed);
}

tufa_status *flags_parse(char **words, flag_set allowed, cli_args *args) {
    *args = (cli_args){0};
    TRY(tufa_options_new(&args->options));
    for (char **word = words; *word && strcmp(*word, "--"); word++)
        if (!strcmp(*word, "--help") || !strcmp(*word, "-h"))
            return record(FLAG_HELP, "true", args);
    for (bool flags_ended = false; *words; words++) {
        if (flags_ended || **words != '-') {
            REQUIRE(!args->model, "\"%s\" was not expected: the model is \"%s\"", *words,
                    args->model);
            args->model = *words;
        } else if (!strcmp(*words, "--")) flags_ended = true;
        else TRY(parse_flag(&words, allowed, args));
    }
    REQUIRE(args->model, "name a model: a SavedModel folder, or a .pb, .pbtxt or .tflite file");
    return NULL;
}

void flags_free(cli_args *args) {
    tufa_options_free(args->options);
    arena_free(&args->arena);
}

void flags_describe(flag_set flags, text *out) {
    enum { HELP_COLUMN = 26 };
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        if (!has(flags, flag)) continue;
        size_t start = out->size;
        text_printf(out, "  --%s %s%s", table[flag].name, table[flag].value ?: "",
                    table[flag].traits & REPEATS ? "..." : "");
        text_printf(out, "%*s%s\n", HELP_COLUMN - (int)(out->size - start), "", table[flag].help);
    }
}
