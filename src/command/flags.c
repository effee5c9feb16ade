#include "command/flags.h"

#include "base/suggest.h"

static tufa_status *refuse_flag(const cli_args *args, str word, flag_set allowed) {
    suggestion near = suggest_for(word);
    for (int flag = 0; flag < FLAG_LIMIT; flag++)
        if (flag_is_in(allowed, flag)) suggest_offer(&near, "--%s", args->table[flag].name);
    return status_invalid("there is no flag %.*s here%s", STR_ARGS(word), near.hint);
}

/* The library's message starts with the option's name, which the user typed with dashes. */
static tufa_status *set_option(tufa_options *options, const char *name, const char *value) {
    tufa_status *error = tufa_options_set(options, name, value);
    if (tufa_status_code(error) != TUFA_INVALID_ARGUMENT) return error;
    tufa_status *as_flag = status_invalid("--%s", tufa_status_message(error));
    tufa_status_free(error);
    return as_flag;
}

static tufa_status *record(int flag, const char *value, cli_args *args) {
    const char *name = args->table[flag].name;
    REQUIRE(args->table[flag].traits & REPEATS || !args->values[flag].count, "--%s is given twice",
            name);
    if (args->table[flag].traits & IS_OPTION) TRY(set_option(args->options, name, value));
    return LIST_PUSH(&args->arena, &args->values[flag], value);
}

/* The flag that "--name" or "--name=value" gives; or FLAG_LIMIT. */
static cli_flag find_flag(const cli_args *args, flag_set allowed, const char *word) {
    if (!word || strncmp(word, "--", 2)) return FLAG_LIMIT;
    const str name = {word + 2, strcspn(word + 2, "=")};
    cli_flag flag = 0;
    while (flag < FLAG_LIMIT &&
           !(flag_is_in(allowed, flag) && str_is(name, args->table[flag].name)))
        flag++;
    return flag;
}

/* Takes "--name", "--name=value" or "--name value", leaving *words at the last word used. */
static tufa_status *parse_flag(char ***words, flag_set allowed, cli_args *args) {
    str word = {**words, strcspn(**words, "=")};
    const char *value = word.data[word.size] ? word.data + word.size + 1 : NULL;
    const cli_flag flag = find_flag(args, allowed, **words);
    if (flag == FLAG_LIMIT) return refuse_flag(args, word, allowed);
    const char *name = args->table[flag].name, *expected = args->table[flag].value;
    if (!expected) {
        REQUIRE(!value, "--%s takes no value", name);
        return record(flag, "true", args);
    }
    if (!value && find_flag(args, allowed, (*words)[1]) == FLAG_LIMIT) value = *++*words;
    REQUIRE(value, "--%s needs a value: --%s=%s", name, name, expected);
    return record(flag, value, args);
}

static tufa_status *take_bare_word(char **word, flag_set allowed, bool takes_model,
                                   cli_args *args) {
    if (!takes_model) return LIST_PUSH(&args->arena, &args->operands, *word);
    args->model = args->model ?: *word;
    if (args->model == *word) return NULL;
    for (int flag = 0; flag < FLAG_LIMIT; flag++) {
        if (!flag_is_in(allowed, flag) || !(args->table[flag].traits & GATHERS)) continue;
        word_list *given = &args->values[flag];
        REQUIRE(given->count && given->items[given->count - 1] == word[-1],
                "\"%s\" was not expected: the model is \"%s\", and any other file needs a flag, "
                "such as --%s%s",
                *word, args->model, args->table[flag].name,
                find_flag(args, allowed, "--output") != FLAG_LIMIT ? " or --output" : "");
        return LIST_PUSH(&args->arena, given, *word);
    }
    return status_invalid("\"%s\" was not expected: the model is \"%s\"", *word, args->model);
}

tufa_status *flags_parse(char **words, const flag_def *table, flag_set allowed, bool takes_model,
                         cli_args *args) {
    *args = (cli_args){.table = table};
    TRY(tufa_options_new(&args->options));
    for (char **word = words; *word && strcmp(*word, "--"); word++)
        if (!strcmp(*word, "--help") || !strcmp(*word, "-h"))
            return record(FLAG_HELP, "true", args);
    for (bool flags_ended = false; *words; words++) {
        if (flags_ended || **words != '-') TRY(take_bare_word(words, allowed, takes_model, args));
        else if (!strcmp(*words, "--")) flags_ended = true;
        else TRY(parse_flag(&words, allowed, args));
    }
    for (int flag = 0; flag < FLAG_LIMIT; flag++)
        REQUIRE(!flag_is_in(allowed, flag) || !(table[flag].traits & IS_NEEDED) ||
                    flag_value(args, flag),
                "--%s %s is needed: %s", table[flag].name, table[flag].value, table[flag].help);
    return NULL;
}

void flags_free(cli_args *args) {
    tufa_options_free(args->options);
    arena_free(&args->arena);
}

const char *flag_name(const cli_args *args, cli_flag flag) { return args->table[flag].name; }

tufa_status *flag_choice(const cli_args *args, cli_flag flag, const char *choices, int *out) {
    const char *value = flag_value(args, flag);
    int position = -1;
    if (value)
        TRY(suggest_choose(choices, value, &position), "--%s \"%s\"", flag_name(args, flag), value);
    *out = position + 1;
    return NULL;
}

tufa_status *flag_count(const cli_args *args, cli_flag flag, int64_t *out) {
    const char *value = flag_value(args, flag);
    *out = 0;
    REQUIRE(!value || (str_to_int(str_of(value), out) && *out >= 1 && *out <= INT32_MAX),
            "--%s \"%s\": expected a whole number from 1", args->table[flag].name, value);
    return NULL;
}

static void describe_each(const flag_def *table, flag_set flags, text *out) {
    enum { HELP_COLUMN = 27 };
    for (int flag = 0; flag < FLAG_LIMIT; flag++) {
        if (!flag_is_in(flags, flag)) continue;
        size_t start = out->size;
        text_printf(out, "  --%s %s%s", table[flag].name, table[flag].value ?: "",
                    table[flag].traits & REPEATS ? "..." : "");
        int gap = (int)int_max(HELP_COLUMN - (int64_t)(out->size - start), 2);
        text_printf(out, "%*s%s\n", gap, "", table[flag].help);
    }
}

void flags_describe(const flag_def *table, const flag_group *groups, flag_set flags, text *out) {
    flag_set ungrouped = flags;
    for (const flag_group *group = groups; group->heading; group++) ungrouped &= ~group->flags;
    describe_each(table, ungrouped, out);
    for (const flag_group *group = groups; group->heading; group++) {
        if (flags & group->flags) text_printf(out, "\n%s:\n", group->heading);
        describe_each(table, flags & group->flags, out);
    }
}
