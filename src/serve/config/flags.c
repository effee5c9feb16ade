#include "serve/config/flags.h"

#include <strings.h>

#include "base/size.h"
#include "base/suggest.h"
#include "serve/log.h"

typedef enum {
    KIND_TEXT,
    KIND_FILE,
    KIND_FOLDER,
    KIND_BOOL,
    KIND_INTEGER,
    KIND_COUNT,
    KIND_PORT,
    KIND_SIZE,
    KIND_SECONDS
} flag_kind;

typedef struct {
    const char *name; /* NULL for a heading */
    const char *help, *usual;
    size_t offset;
    flag_kind kind;
    bool is_ignored;
} flag_row;

static const flag_row rows[] = {
#define HEADING(title) {.help = title},
#define FLAG(kind, name, usual, help) \
    {#name, help, #usual, offsetof(serve_flags, name), KIND_##kind, false},
#define IGNORED(kind, name, why) {#name, why, NULL, 0, KIND_##kind, true},
#include "serve/config/flags.def"
};

static const serve_flags defaults = {
#define HEADING(title)
#define FLAG(kind, name, usual, help) .name = usual,
#define IGNORED(kind, name, why)
#include "serve/config/flags.def"
};

static tufa_status *parse_number(const char *value, int64_t least, int64_t most, int64_t *out) {
    REQUIRE(str_to_int(str_of(value), out) && *out >= least && *out <= most,
            "expected a whole number from %" PRId64 " to %" PRId64, least, most);
    return NULL;
}

static tufa_status *parse_seconds(const char *value, double *out) {
    REQUIRE(str_to_double(str_of(value), out) && *out <= INT32_MAX, "expected a number of seconds");
    if (*out < 0) *out = 0;
    return NULL;
}

static tufa_status *parse_truth(const char *value, bool *out) {
    *out = !strcasecmp(value, "true") || !strcmp(value, "1");
    REQUIRE(*out || !strcasecmp(value, "false") || !strcmp(value, "0"), "expected true or false");
    return NULL;
}

static tufa_status *parse_value(flag_kind kind, const char *value, void *out) {
    const int64_t most = INT64_MAX / 4000; /* so that microseconds can be added as nanoseconds */
    switch (kind) {
    case KIND_BOOL: return parse_truth(value, out);
    case KIND_INTEGER: return parse_number(value, -most, most, out);
    case KIND_COUNT: return parse_number(value, 0, INT32_MAX, out);
    case KIND_PORT: return parse_number(value, 0, UINT16_MAX, out);
    case KIND_SIZE: return size_parse(value, out);
    case KIND_SECONDS: return parse_seconds(value, out);
    case KIND_FILE:
    case KIND_FOLDER:
    case KIND_TEXT: *(const char **)out = *value ? value : NULL;
    }
    return NULL;
}

static const flag_row *find_row(str word) {
    if (str_is(word, "-h")) word = str_of("--help");
    if (!str_starts_with(word, str_of("--"))) return NULL;
    for (const flag_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->name && str_is(str_slice(word, 2, word.size), row->name)) return row;
    return NULL;
}

static void warn_of_unknown(str word, const char *whole) {
    suggestion near = suggest_for(word);
    for (const flag_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->name) suggest_offer(&near, "--%s", row->name);
    log_line(LOG_WARNING, "unknown argument: %s%s; see --help", whole, near.hint);
}

/* Takes "--name", "--name=value" or "--name value", leaving *words at the last word used. */
static tufa_status *parse_flag(char ***words, serve_flags *flags) {
    const str word = {**words, strcspn(**words, "=")};
    const char *value = word.data[word.size] ? word.data + word.size + 1 : NULL;
    const flag_row *row = find_row(word);
    if (!row) {
        warn_of_unknown(word, **words);
        return NULL;
    }
    if (!value) value = row->kind == KIND_BOOL ? "true" : *++*words;
    REQUIRE(value, "--%s needs a value", row->name);
    if (row->is_ignored) log_line(LOG_WARNING, "--%s is ignored: %s", row->name, row->help);
    else
        TRY(parse_value(row->kind, value, (char *)flags + row->offset), "--%s \"%s\"", row->name,
            value);
    return NULL;
}

tufa_status *serve_flags_parse(char **words, serve_flags *out) {
    for (*out = defaults; *words; words++) TRY(parse_flag(&words, out));
    return NULL;
}

static void describe(const flag_row *row, text *out) {
    enum { HELP_COLUMN = 32 };
    static const char *const values[] = {"=TEXT", "=FILE", "=FOLDER", "",  "=N",
                                         "=N",    "=PORT", "=SIZE",   "=S"};
    const size_t start = out->size;
    text_printf(out, "  --%s%s", row->name, values[row->kind]);
    const int width = (int)(out->size - start);
    if (width >= HELP_COLUMN) text_add(out, "\n");
    text_printf(out, "%*s%s", HELP_COLUMN - (width < HELP_COLUMN ? width : 0), "", row->help);
    if (str_find_word("NULL 0 false", str_of(row->usual)) < 0)
        text_printf(out, " (%s)", row->usual);
    text_add(out, "\n");
}

void serve_flags_describe(text *out) {
    for (const flag_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (!row->name) text_printf(out, "\n%s:\n", row->help);
        else if (!row->is_ignored) describe(row, out);
    text_add(out, "\nTensorFlow Serving's other flags are accepted with a warning.\n");
}
