#include "base/suggest.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_EDITS = 3, LETTERS_PER_EDIT = 3, SHORTEST_PREFIX = 3, FAR = MOST_EDITS + 2 };

/* Case, and '-' for '_', cost nothing. */
static int fold(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c == '_' ? '-' : c; }

/* Insertions, deletions, replacements and swaps of neighbours; or FAR, for more than `most`. */
static int count_edits(str a, str b, int most) {
    if (a.size > b.size + (size_t)most || b.size > a.size + (size_t)most) return FAR;
    int rows[3][SUGGEST_LONGEST + 1];
    for (size_t j = 0; j <= b.size; j++) rows[0][j] = (int)j;
    for (size_t i = 1; i <= a.size; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];
        int64_t least = row[0] = (int)i;
        for (size_t j = 1; j <= b.size; j++) {
            const int x = fold(a.data[i - 1]), y = fold(b.data[j - 1]);
            int64_t edits = int_min(above[j - 1] + (x != y), int_min(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && x == fold(b.data[j - 2]) && y == fold(a.data[i - 2]))
                edits = int_min(edits, older[j - 2] + 1);
            row[j] = (int)edits;
            least = int_min(least, edits);
        }
        if (least > most) return FAR;
    }
    return rows[a.size % 3][b.size] > most ? FAR : rows[a.size % 3][b.size];
}

/* The start of a name is near it too, but less so than any slip of the fingers. */
static int distance_to(str typed, str name) {
    const size_t letters = typed.size - (str_starts_with(typed, str_of("--")) ? 2 : 0);
    const int most = (int)int_min((int64_t)letters / LETTERS_PER_EDIT, MOST_EDITS);
    const int edits = count_edits(typed, name, most);
    const bool is_prefix = letters >= SHORTEST_PREFIX && str_starts_with(name, typed);
    return edits == FAR && is_prefix ? FAR - 1 : edits;
}

suggestion suggest_for(str typed) { return (suggestion){.typed = typed, .distance = FAR}; }

void suggest_offer(suggestion *s, const char *format, ...) {
    char name[SUGGEST_LONGEST + 1];
    va_list args;
    va_start(args, format);
    const int size =
        vsnprintf(name, sizeof name, format, args); // NOLINT(*-valist.*): started above
    va_end(args);
    if (size <= 0 || size > SUGGEST_LONGEST || str_is(s->typed, name)) return;
    const int distance = distance_to(s->typed, str_of(name));
    if (distance >= s->distance) return;
    s->distance = distance;
    snprintf(s->hint, sizeof s->hint, " (did you mean \"%s\"?)", name);
}

suggestion suggest_among(const char *words, const char *typed) {
    suggestion s = suggest_for(str_of(typed));
    for (str rest = str_of(words), word; str_next(&rest, ' ', &word);)
        suggest_offer(&s, "%.*s", STR_ARGS(word));
    return s;
}

tufa_status *suggest_choose(const char *words, const char *typed, int *out) {
    if ((*out = str_find_word(words, str_of(typed))) >= 0) return NULL;
    const suggestion near = suggest_among(words, typed);
    return status_invalid("choose from: %s%s", words, near.hint);
}
