#include "data/csv.h"

#include "data/utf8.h"

static const char *past_spaces(const char *at, const char *end) {
    while (at < end && *at == ' ') at++;
    return at;
}

/* The quote that closes the one at `opening`, or NULL. */
static const char *closing_quote(const char *opening, const char *end) {
    for (const char *at = opening + 1; (at = memchr(at, '"', (size_t)(end - at))); at += 2)
        if (at + 1 == end || at[1] != '"') return at;
    return NULL;
}

static bool begins_cell(const csv_dialect *dialect, const char *record, const char *at) {
    while (at > record && at[-1] == ' ' && dialect->delimiter != ' ') at--;
    return at == record || at[-1] == dialect->delimiter;
}

size_t csv_record_size(const csv_dialect *dialect, str data, bool *is_open) {
    const char *at = data.data, *end = at + data.size, *stop = NULL;
    for (*is_open = false;; at++) {
        if (!stop || stop < at) stop = memchr(at, dialect->newline, (size_t)(end - at)) ?: end;
        if (!(at = memchr(at, '"', (size_t)(stop - at)))) return (size_t)(stop - data.data);
        if (begins_cell(dialect, data.data, at) && !(at = closing_quote(at, end))) break;
    }
    *is_open = true;
    return data.size;
}

static tufa_status *undouble_quotes(mem_arena *arena, str *cell) {
    if (!memchr(cell->data, '"', cell->size)) return NULL;
    char *plain;
    TRY_NEW(plain, arena, cell->size);
    size_t size = 0;
    for (size_t at = 0; at < cell->size; at += cell->data[at] == '"' ? 2 : 1)
        plain[size++] = cell->data[at];
    *cell = (str){plain, size};
    return NULL;
}

tufa_status *csv_next_cell(const csv_dialect *dialect, str *rest, mem_arena *arena, str *out) {
    const char *end = rest->data + rest->size, *first = past_spaces(rest->data, end), *at = first;
    char delimiter = dialect->delimiter;
    if (at < end && *at == '"') {
        REQUIRE(at = closing_quote(first, end), "a quote is never closed");
        *out = (str){first + 1, (size_t)(at++ - first - 1)};
        if (delimiter != ' ') at = past_spaces(at, end);
        REQUIRE(at == end || *at == delimiter,
                "text follows a closing quote; a quote inside quotes is written twice");
        TRY(undouble_quotes(arena, out));
    } else {
        while (at < end && *at != delimiter) at++;
        if (!dialect->skips_spaces) first = rest->data;
        *out = (str){first, (size_t)(at - first)};
    }
    *rest = at < end ? (str){at + 1, (size_t)(end - at - 1)} : (str){0};
    return NULL;
}

static bool is_formula(str s) {
    double number;
    const char *first = past_spaces(s.data, s.data + s.size), *last = s.data + s.size - 1;
    if (first > last || !*first || !strchr("=+-@\t\r", *first)) return false;
    return *last < '0' || *last > '9' || !str_to_double(s, &number);
}

static bool is_plain(str s) {
    for (size_t i = 0; i < s.size; i++)
        if (s.data[i] < ' ' || s.data[i] > '~' || s.data[i] == ',' || s.data[i] == ';' ||
            s.data[i] == '"')
            return false;
    return s.size;
}

/* Semicolons and tabs go in quotes too, since some spreadsheets would start a new cell there. */
void csv_put_text(text *out, str s) {
    bool is_quoted = !is_plain(s);
    if (is_quoted) text_add(out, "\"");
    if (s.size && is_formula(s)) text_add(out, "'");
    if (!is_quoted) text_append(out, s.data, s.size);
    for (size_t at = 0, start = 0; is_quoted && at < s.size; start = at) {
        uint32_t code = utf8_next(s, &at);
        bool ends_line = code == '\n' || (code == '\r' && at < s.size && s.data[at] == '\n');
        if (code == '"') text_add(out, "\"\"");
        else if (ends_line || code == '\t' || !utf8_is_unsafe(code))
            text_append(out, s.data + start, at - start);
        else
            for (; start < at; start++) text_printf(out, "\\x%02x", (uint8_t)s.data[start]);
    }
    if (is_quoted) text_add(out, "\"");
}
