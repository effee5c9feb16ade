/* The command line: one table of flags, of which each command takes some. */
#pragma once

#include "base/list.h"
#include "base/text.h"

typedef enum {
    FLAG_SIGNATURE,
    FLAG_TAGS,
    FLAG_FETCH,
    FLAG_INPUTS,
    FLAG_INPUT,
    FLAG_CONST,
    FLAG_AS,
    FLAG_MAP,
    FLAG_KEEP,
    FLAG_FILL,
    FLAG_HEADER,
    FLAG_DELIMITER,
    FLAG_DECIMAL,
    FLAG_SIZE,
    FLAG_MEAN,
    FLAG_SCALE,
    FLAG_COLORS,
    FLAG_RATE,
    FLAG_BATCH_SIZE,
    FLAG_OF,
    FLAG_ELEMENT,
    FLAG_WRT,
    FLAG_OUTPUT,
    FLAG_FORMAT,
    FLAG_TOP,
    FLAG_LABELS,
    FLAG_ON_ERROR,
    FLAG_REJECTS,
    FLAG_SHARD,
    FLAG_THREADS,
    FLAG_DEVICES,
    FLAG_REFERENCE,
    FLAG_MAX_MEMORY,
    FLAG_TIMEOUT,
    FLAG_ALLOW_READ,
    FLAG_PRINT_IR,
    FLAG_RUNS,
    FLAG_PROFILE,
    FLAG_TRACE,
    FLAG_JSON,
    FLAG_SIGNATURES,
    FLAG_FEED,
    FLAG_OUTPUTS,
    FLAG_SHAPE,

    FLAG_QUANTIZE,
    FLAG_CALIBRATION,
    FLAG_TRUTH,
    FLAG_INPUT_TYPE,
    FLAG_OUTPUT_TYPE,
    FLAG_INTEGER_ONLY,
    FLAG_KEEP_FLOAT,
    FLAG_MAX_ERROR,
    FLAG_TFLITE,
    FLAG_SPARSE,
    FLAG_NO_CHECK,
    FLAG_PRESERVE,
    FLAG_PRESERVE_EXCLUDE,
    FLAG_DRY_RUN,
    FLAG_HELP,
    FLAG_COUNT,
} cli_flag;

typedef uint64_t flag_set;
#define FLAG(name) ((flag_set)1 << FLAG_##name)

typedef LIST(const char *) word_list;

typedef struct {
    mem_arena arena; /* lasts as long as the command */
    const char *model;
    word_list operands; /* of a command that takes no model */
    word_list values[FLAG_COUNT]; /* "true" for a flag that takes no value */
    tufa_options *options; /* with the flags that are the library's options already set */
} cli_args;

/* `words` ends with NULL. With --help among them, the others are not looked at. The caller frees
 * *args even on failure. */
tufa_status *flags_parse(char **words, flag_set allowed, bool takes_model, cli_args *args);
void flags_free(cli_args *args);

/* NULL if the flag was not given. */
static inline const char *flag_value(const cli_args *args, cli_flag flag) {
    return args->values[flag].count ? args->values[flag].items[0] : NULL;
}

/* Without its dashes. */
const char *flag_name(cli_flag flag);

/* The position of the flag's value among `choices`, which spaces separate, counted from 1; or 0 if
 * it was not given. */
tufa_status *flag_choice(const cli_args *args, cli_flag flag, const char *choices, int *out);

/* A positive whole number; or 0 if it was not given. */
tufa_status *flag_count(const cli_args *args, cli_flag flag, int64_t *out);

/* A line of help for each. */
void flags_describe(flag_set flags, text *out);
