#include "ops/string/re2_syntax.h"

#include "base/limits.h"

typedef struct {
    str rest;
    text *out;
} translator;

/* -1 at the end. */
static int peek(const translator *t, size_t ahead) {
    return ahead < t->rest.size ? (uint8_t)t->rest.data[ahead] : -1;
}

static bool is_one_of(int c, const char *set) { return c > 0 && strchr(set, c); }
static bool is_between(int c, char first, char last) { return c >= first && c <= last; }
static bool sees(const translator *t, const char *s) { return str_starts_with(t->rest, str_of(s)); }

static void skip(translator *t, size_t size) {
    t->rest =
        str_slice(t->rest, (size_t)int_min((int64_t)size, (int64_t)t->rest.size), t->rest.size);
}

static void copy(translator *t, size_t size) {
    text_append(t->out, t->rest.data, size < t->rest.size ? size : t->rest.size);
    skip(t, size);
}

/* How far it is to the end of the next `closer`, from `ahead` on; 0 if there is none. */
static size_t distance_past(const translator *t, size_t ahead, const char *closer) {
    if (ahead >= t->rest.size) return 0;
    const char *found = memmem(t->rest.data + ahead, t->rest.size - ahead, closer, strlen(closer));
    return found ? (size_t)(found - t->rest.data) + strlen(closer) : 0;
}

static void write_literal(translator *t, int c) { text_printf(t->out, "\\x{%x}", (unsigned)c); }

/* One byte, stripped of any special meaning. */
static void copy_literal(translator *t) {
    if (peek(t, 0) >= 0x80) text_append(t->out, t->rest.data, 1);
    else write_literal(t, peek(t, 0));
    skip(t, 1);
}

static tufa_status *octal(translator *t) {
    REQUIRE(peek(t, 0) == '0' || is_between(peek(t, 1), '0', '7'), "RE2 has no backreferences");
    int value = 0;
    for (int i = 0; i < 3 && is_between(peek(t, 0), '0', '7'); i++, skip(t, 1))
        value = 8 * value + peek(t, 0) - '0';
    write_literal(t, value);
    return NULL;
}

/* By a script's name PCRE2 would also take the characters that scripts share. */
static tufa_status *property(translator *t) {
    text_add(t->out, "\\");
    copy(t, 1);
    if (!sees(t, "{")) return NULL;
    copy(t, sees(t, "{^") ? 2 : 1);
    size_t size = distance_past(t, 0, "}");
    REQUIRE(size, "a } is missing");
    if (size > sizeof "Lu" && !sees(t, "Any}")) text_add(t->out, "sc:");
    copy(t, size);
    return NULL;
}

/* RE2's \s leaves out the vertical tab, and its \v is nothing else. */
static tufa_status *escape(translator *t, bool in_class) {
    skip(t, 1);
    int c = peek(t, 0);
    if (is_between(c, '0', '7')) return octal(t);
    if (c == 'p' || c == 'P') return property(t);
    if (c == 's' || c == 'S') {
        text_printf(t->out, in_class ? "%s" : "[%s]",
                    c == 's' ? "\\t\\n\\f\\r " : "\\x00-\\x08\\x0b\\x0e-\\x1f!-\\x{10ffff}");
        skip(t, 1);
    } else if (!in_class && (c == 'D' || c == 'W')) {
        /* Outside a class, PCRE2 10.42's compiled code takes these for ASCII only. */
        text_printf(t->out, "[\\%c]", c);
        skip(t, 1);
    } else if (c == 'v') {
        write_literal(t, '\v');
        skip(t, 1);
    } else {
        bool is_word = is_between(c, '0', '9') || is_between(c | ' ', 'a', 'z');
        REQUIRE(c >= 0 && c < 0x80 && (!is_word || is_one_of(c, "dDwWaftnrxC")),
                "it has an escape that RE2 lacks");
        text_add(t->out, "\\");
        copy(t, sees(t, "x{") ? (size_t)int_max((int64_t)distance_past(t, 0, "}"), 1) : 1);
    }
    return NULL;
}

/* Starts after the bracket. A dash that follows a set such as \w is a plain one in RE2. */
static tufa_status *character_class(translator *t) {
    if (sees(t, "^")) copy(t, 1);
    bool after_set = false;
    for (bool first = true; first || !sees(t, "]"); first = false) {
        REQUIRE(t->rest.size, "a ] is missing");
        size_t named = sees(t, "[:") ? distance_past(t, 2, ":]") : 0;
        bool is_set = named || (sees(t, "\\") && is_one_of(peek(t, 1), "dDsSwWpP"));
        if (named) copy(t, named);
        else if (sees(t, "\\")) TRY(escape(t, true));
        else if (is_one_of(peek(t, 0), after_set ? "[]:.=-" : "[]:.=")) copy_literal(t);
        else copy(t, 1);
        after_set = is_set;
    }
    copy(t, 1);
    return NULL;
}

static void quoted(translator *t) {
    for (skip(t, 2); t->rest.size && !sees(t, "\\E");) copy_literal(t);
    skip(t, 2);
}

/* Starts after the parenthesis. */
static tufa_status *group(translator *t) {
    REQUIRE(!sees(t, "*"), "a * has nothing to repeat");
    if (!sees(t, "?")) return NULL;
    size_t size = 1;
    while (is_one_of(peek(t, size), "imsU-")) size++;
    bool is_named = sees(t, "?P<") || (sees(t, "?<") && !is_one_of(peek(t, 2), "=!*"));
    REQUIRE(is_named || is_one_of(peek(t, size), ":)"), "it has a kind of group that RE2 lacks");
    copy(t, size);
    return NULL;
}

/* The size of the *, +, ? or {n,m} that comes next, with its ?, or 0. */
static size_t repetition_size(const translator *t) {
    size_t size = 1;
    if (sees(t, "{") && is_between(peek(t, 1), '0', '9')) {
        while (is_one_of(peek(t, size), "0123456789,")) size++;
        if (peek(t, size++) != '}') return 0;
    } else if (!is_one_of(peek(t, 0), "*+?")) return 0;
    return size + (peek(t, size) == '?');
}

static tufa_status *atom(translator *t, int64_t *depth) {
    int c = peek(t, 0);
    if (sees(t, "\\Q")) {
        quoted(t);
        return NULL;
    }
    if (is_one_of(c, "^$") || (c == '\\' && is_one_of(peek(t, 1), "AzbB"))) {
        text_add(t->out, "(?:"); /* RE2 lets these be repeated */
        copy(t, c == '\\' ? 2 : 1);
        text_add(t->out, ")");
        return NULL;
    }
    if (c == '\\') return escape(t, false);
    if (c == '{') copy_literal(t);
    else copy(t, 1);
    *depth += (c == '(') - (c == ')');
    REQUIRE(*depth >= 0, "a ) closes nothing");
    return c == '(' ? group(t) : c == '[' ? character_class(t) : NULL;
}

tufa_status *re2_translate(str pattern, text *out) {
    REQUIRE(pattern.size <= LIMIT_REGEX_BYTES, "it is longer than %d bytes", LIMIT_REGEX_BYTES);
    translator t = {pattern, out};
    int64_t depth = 0;
    for (size_t last = 0, size; t.rest.size; last = size) {
        size = repetition_size(&t);
        REQUIRE(!size || !last, "a repetition is itself repeated");
        if (size) copy(&t, size);
        else TRY(atom(&t, &depth));
    }
    return NULL;
}
