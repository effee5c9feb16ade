/* Reads a command line against a program's table of flags. */
#pragma once

#include "base/list.h"
#include "base/text.h"

/* A row of that table. */
typedef int cli_flag;
enum { FLAG_FIRST, FLAG_HELP = 127, FLAG_LIMIT };

enum {
    REPEATS = 1 << 0,
    GATHERS = 1 << 1, /* the words after it, as the shell makes of `--inputs *.jpg` */
    IS_NEEDED = 1 << 2,
    IS_OPTION = 1 << 3, /* of tufa_options_set, under the same name */
};

typedef struct {
    const char *name, *value, *help;
    unsigned traits;
} flag_def;

#define FLAG_HELP_ROW [FLAG_HELP] = {"help", NULL, "show this text", 0}

typedef unsigned __int128 flag_set;
#define FLAG(name) ((flag_set)1 << FLAG_##name)
#define FLAGS_FROM(first, last) (2 * FLAG(last) - FLAG(first))

static inline bool flag_is_in(flag_set flags, cli_flag flag) { return flags >> flag & 1; }

/* Flags that help lists together, after those that are in no group. */
typedef struct {
    const char *heading;
    flag_set flags;
} flag_group;

typedef LIST(const char *) word_list;

typedef struct {
    mem_arena arena; /* lasts as long as the command */
    const flag_def *table;
    const char *model;
    word_list operands; /* of a command that takes no model */
    word_list values[FLAG_LIMIT]; /* "true" for a flag that takes no value */
    tufa_options *options; /* with the flags that are the library's options already set */
} cli_args;

/* `words` ends with NULL. With --help among them, the others are not looked at. The caller frees
 * *args even on failure. */
tufa_status *flags_parse(char **words, const flag_def *table, flag_set allowed, bool takes_model,
                         cli_args *args);
void flags_free(cli_args *args);

/* NULL if the flag was not given. */
static inline const char *flag_value(const cli_args *args, cli_flag flag) {
    return args->values[flag].count ? args->values[flag].items[0] : NULL;
}

/* Without its dashes. */
const char *flag_name(const cli_args *args, cli_flag flag);

/* The position of the flag's value among `choices`, which spaces separate, counted from 1; or 0 if
 * it was not given. */
tufa_status *flag_choice(const cli_args *args, cli_flag flag, const char *choices, int *out);

/* A positive whole number; or 0 if it was not given. */
tufa_status *flag_count(const cli_args *args, cli_flag flag, int64_t *out);

/* A line of help for each. `groups` ends with an empty one. */
void flags_describe(const flag_def *table, const flag_group *groups, flag_set flags, text *out);
