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
    [FLAG_INPUTS] = {"inputs", "FILE",
                     "a table, picture, sound, folder, pattern or .npz; - is standard input",
                     REPEATS},
    [FLAG_INPUT] = {"input", "NAME=FILE",
                    "the same, or a .npy, for one input; just FILE for the only one", REPEATS},
    [FLAG_CONST] = {"const", "NAME=VALUE", "fix an input, so that its branches fold away",
                    REPEATS | IS_OPTION},
    [FLAG_AS] = {"as", "KIND", "read as csv, json, tfrecord, lines or files (as they look)", 0},
    [FLAG_MAP] = {"map", "NAME=COLUMN",
                  "feed an input or a feature from this column, or from A,B,C", REPEATS},
    [FLAG_KEEP] = {"keep", "COLUMN", "carry columns through to the results; '*' for all", REPEATS},
    [FLAG_FILL] = {"fill", "[NAME=]VALUE", "what an empty or NA cell stands for (it is an error)",
                   REPEATS},
    [FLAG_HEADER] = {"header", "yes|no", "whether a CSV file has a header (as it looks)", 0},
    [FLAG_DELIMITER] = {"delimiter", "CHAR",
                        "what separates its cells, such as ';' or tab (as it looks)", 0},
    [FLAG_DECIMAL] = {"decimal", "point|comma", "its decimal mark (as it looks)", 0},
    [FLAG_SIZE] = {"size", "WxH", "resize pictures; or for sound, cut or pad to N samples", 0},
    [FLAG_MEAN] = {"mean", "X", "subtract this from pixels or samples; or R,G,B", 0},
    [FLAG_SCALE] = {"scale", "X", "then multiply by this, such as 1/255; or R,G,B", 0},
    [FLAG_COLORS] = {"colors", "rgb|bgr|gray", "the channels of pictures (rgb, or gray for one)",
                     0},
    [FLAG_RATE] = {"rate", "HZ", "the sample rate that sound must have (the first file's)", 0},
    [FLAG_BATCH_SIZE] = {"batch-size", "N", "rows in each run, even if they may not be independent",
                         0},
    [FLAG_OF] = {"of", "OUTPUT", "the output or tensor to take the gradient of (the only one)", 0},
    [FLAG_ELEMENT] = {"element", "N", "one of its elements, counted from 0, instead of their sum",
                      0},
    [FLAG_WRT] = {"wrt", "INPUT", "an input, tensor or variable to vary (each input of floats)",
                  REPEATS},
    [FLAG_OUTPUT] = {"output", "FILE",
                     "write a .csv, .tsv, .jsonl or .npz file, or .npy for one output", 0},
    [FLAG_FORMAT] = {"format", "csv|tsv|jsonl", "of results (by the output's name, or csv)", 0},
    [FLAG_TOP] = {"top", "K", "give each row's K best classes and their scores", 0},
    [FLAG_LABELS] = {"labels", "FILE", "the names of the classes, one on each line", 0},
    [FLAG_ON_ERROR] = {"on-error", "stop|skip", "what to do with a bad row or file (stop)", 0},
    [FLAG_REJECTS] = {"rejects", "FILE", "where to list skipped rows (beside the output)", 0},
    [FLAG_SHARD] = {"shard", "I/N", "score only part I of N, counted from 0", 0},
    [FLAG_THREADS] = {"threads", "N", "threads to use (every core that is allowed)", IS_OPTION},
    [FLAG_DEVICES] = {"devices", "N", "divide the cores into N devices, which share a batch's rows",
                      IS_OPTION},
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
    [FLAG_SIGNATURES] = {"signature", "KEY",
                         "which to write, or '*' for all (serving_default, or the only one)",
                         REPEATS | IS_OPTION},
    [FLAG_FEED] = {"feed", "TENSOR", "an input key or a tensor to take instead of the inputs",
                   REPEATS | IS_OPTION},
    [FLAG_OUTPUTS] = {"fetch", "TENSOR", "an output key or a tensor to give instead of the outputs",
                      REPEATS | IS_OPTION},
    [FLAG_SHAPE] = {"shape", "NAME=1,224,224,3", "fix an input's shape; ? leaves a dimension open",
                    REPEATS | IS_OPTION},
    [FLAG_QUANTIZE] = {"quantize", "MODE",
                       "float16 or dynamic for weights; int8 or int16 for activations too",
                       IS_OPTION},
    [FLAG_CALIBRATION] = {"calibration", "PATH",
                          "an .npz, table or folder of examples, for int8 and int16", REPEATS},
    [FLAG_TRUTH] = {"labels", "NAME|FILE", "an array, column or file with each example's class", 0},
    [FLAG_INPUT_TYPE] = {"input-type", "TYPE", "float32, int8, uint8 or int16 (float32)",
                         IS_OPTION},
    [FLAG_OUTPUT_TYPE] = {"output-type", "TYPE", "the same for outputs", IS_OPTION},
    [FLAG_INTEGER_ONLY] = {"integer-only", NULL, "fail if an op would stay float", IS_OPTION},
    [FLAG_KEEP_FLOAT] = {"keep-float", "REGEX", "do not quantize nodes or functions of such names",
                         REPEATS | IS_OPTION},
    [FLAG_MAX_ERROR] = {"max-error", "SHARE",
                        "keep layers in float until outputs are this close, as in 2%", IS_OPTION},
    [FLAG_TFLITE] = {"output", "FILE", "the .tflite file to write", 0},
    [FLAG_SPARSE] = {"sparse", NULL, "store pruned weights without their zeros", IS_OPTION},
    [FLAG_NO_CHECK] = {"no-check", NULL, "do not compare the file with its source", IS_OPTION},
    [FLAG_PRESERVE] = {"preserve", "GLOB", "keep what matches, though the source lacks it",
                       REPEATS},
    [FLAG_PRESERVE_EXCLUDE] = {"preserve-exclude", "GLOB", "but not this; alone, it keeps all else",
                               REPEATS},
    [FLAG_DRY_RUN] = {"dry-run", NULL, "list the changes, and make none", 0},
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

/* The shell turns `--inputs *.jpg` into many words. */
static tufa_status *take_bare_word(char **word, bool takes_model, cli_args *args) {
    if (!takes_model) return LIST_PUSH(&args->arena, &args->operands, *word);
    word_list *inputs = &args->values[FLAG_INPUTS];
    if (!args->model) args->model = *word;
    else if (inputs->count && inputs->items[inputs->count - 1] == word[-1])
        return LIST_PUSH(&args->arena, inputs, *word);
    REQUIRE(args->model == *word,
            "\"%s\" was not expected: the model is \"%s\". Give data with --inputs FILE...", *word,
            args->model);
    return NULL;
}

tufa_status *flags_parse(char **words, flag_set allowed, bool takes_model, cli_args *args) {
    *args = (cli_args){0};
    TRY(tufa_options_new(&args->options));
    for (char **word = words; *word && strcmp(*word, "--"); word++)
        if (!strcmp(*word, "--help") || !strcmp(*word, "-h"))
            return record(FLAG_HELP, "true", args);
    for (bool flags_ended = false; *words; words++) {
        if (flags_ended || **words != '-') TRY(take_bare_word(words, takes_model, args));
        else if (!strcmp(*words, "--")) flags_ended = true;
        else TRY(parse_flag(&words, allowed, args));
    }
    return NULL;
}

void flags_free(cli_args *args) {
    tufa_options_free(args->options);
    arena_free(&args->arena);
}

const char *flag_name(cli_flag flag) { return table[flag].name; }

tufa_status *flag_choice(const cli_args *args, cli_flag flag, const char *choices, int *out) {
    const char *value = flag_value(args, flag);
    *out = value ? str_find_word(choices, str_of(value)) + 1 : 0;
    REQUIRE(*out || !value, "--%s \"%s\": choose from: %s", table[flag].name, value, choices);
    return NULL;
}

tufa_status *flag_count(const cli_args *args, cli_flag flag, int64_t *out) {
    const char *value = flag_value(args, flag);
    *out = 0;
    REQUIRE(!value || (str_to_int(str_of(value), out) && *out >= 1 && *out <= INT32_MAX),
            "--%s \"%s\": expected a whole number from 1", table[flag].name, value);
    return NULL;
}

void flags_describe(flag_set flags, text *out) {
    enum { HELP_COLUMN = 27 };
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        if (!has(flags, flag)) continue;
        size_t start = out->size;
        text_printf(out, "  --%s %s%s", table[flag].name, table[flag].value ?: "",
                    table[flag].traits & REPEATS ? "..." : "");
        int gap = (int)int_max(HELP_COLUMN - (int64_t)(out->size - start), 2);
        text_printf(out, "%*s%s\n", gap, "", table[flag].help);
    }
}
