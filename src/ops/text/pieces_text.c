/* From text to the form that a SentencePiece model segments, and from pieces back to text. */
#include "data/utf8.h"
#include "ops/text/pieces.h"

/* ---- Normalizing ---- */

/* A unit of the trie has a label in its low byte, these flags, and the offset of its children. */
enum { HAS_VALUE = 1 << 8, IS_FAR = 1 << 9 };
#define IS_VALUE (UINT32_C(1) << 31)

/* What lies outside the trie matches no label. */
static uint32_t unit_at(str trie, uint32_t position) {
    uint32_t unit = UINT32_MAX;
    if (position < trie.size / sizeof unit)
        memcpy(&unit, trie.data + position * sizeof unit, sizeof unit);
    return unit;
}

static uint32_t offset_of(uint32_t unit) { return unit >> 10 << (unit & IS_FAR ? 8 : 0); }

/* The size of the longest prefix that a rule replaces, or 0. */
static size_t apply_rule(const piece_rules *rules, str in, str *replacement) {
    size_t longest = 0, value = 0;
    uint32_t position = offset_of(unit_at(rules->trie, 0));
    for (size_t i = 0; i < in.size; i++) {
        uint32_t byte = (uint8_t)in.data[i], unit = unit_at(rules->trie, position ^= byte);
        if ((unit & (IS_VALUE | 0xff)) != byte) break;
        position ^= offset_of(unit);
        if (unit & HAS_VALUE) longest = i + 1, value = unit_at(rules->trie, position) & ~IS_VALUE;
    }
    if (!longest || value >= rules->replacements.size) return 0;
    const char *start = rules->replacements.data + value;
    *replacement = (str){start, strnlen(start, rules->replacements.size - value)};
    return longest;
}

/* Takes a prefix off the text, and gives what that becomes. */
static str take_normal(const piece_model *m, str *rest) {
    const piece *own = pieces_longest(&m->of_user, *rest);
    str normal = own ? own->text : str_of("");
    size_t size = own ? normal.size : apply_rule(&m->rules, *rest, &normal);
    if (!size) {
        bool is_invalid = utf8_next(*rest, &size) == UTF8_INVALID;
        normal = is_invalid ? str_of("\ufffd") : str_slice(*rest, 0, size);
    }
    *rest = str_slice(*rest, size, rest->size);
    return normal;
}

tufa_status *pieces_normalize(const piece_model *m, str in, text *out) {
    const bool trims = m->normalizer->trims_spaces, adds = m->normalizer->adds_space;
    const char *space = m->normalizer->escapes_spaces ? PIECES_SPACE : " ";
    bool has_begun = false, drops_spaces = trims;
    for (size_t unwatched = 0; in.size && !out->failed;) {
        str part = take_normal(m, &in);
        TRY(pieces_pace(&unwatched, in.size + part.size));
        if (!has_begun && trims && str_is(part, " ")) continue;
        if (!has_begun && adds && !m->trainer->space_is_suffix) text_add(out, space);
        has_begun = true;
        while (drops_spaces && part.size && *part.data == ' ') part = str_slice(part, 1, part.size);
        for (size_t i = 0; i < part.size; i++)
            if (part.data[i] == ' ') text_add(out, space);
            else text_append(out, part.data + i, 1);
        if (part.size) drops_spaces = trims && part.data[part.size - 1] == ' ';
    }
    while (trims && str_ends_with(text_str(out), str_of(space))) out->size -= strlen(space);
    if (has_begun && adds && m->trainer->space_is_suffix) text_add(out, space);
    return text_status(out);
}

/* ---- Joining ---- */

static void write_piece(const piece_model *m, const piece *p, str name, text *out) {
    const str space = str_of(PIECES_SPACE);
    if (p->kind == PIECE_CONTROL) return;
    if (p->kind == PIECE_UNKNOWN) {
        if (str_equal(name, p->text)) name = m->unknown_text;
        text_append(out, name.data, name.size);
        return;
    }
    bool drops_space = !out->size && (m->normalizer->adds_space || m->normalizer->trims_spaces);
    for (; name.size; drops_space = false) {
        bool is_space = str_starts_with(name, space);
        if (!is_space || !drops_space) text_append(out, is_space ? " " : name.data, 1);
        name = str_slice(name, is_space ? space.size : 1, name.size);
    }
}

static tufa_status *join_through(text *bytes, const piece_model *m, const str *names, int64_t count,
                                 text *out) {
    size_t unwatched = 0;
    for (int64_t i = 0; i < count && !out->failed; i++) {
        TRY(pieces_pace(&unwatched, names[i].size + m->unknown_text.size));
        const piece *p = pieces_named(m, names[i]);
        if (p->kind == PIECE_BYTE) {
            text_append(bytes, &p->byte, 1);
            continue;
        }
        utf8_append(out, text_str(bytes));
        bytes->size = 0;
        write_piece(m, p, names[i], out);
    }
    utf8_append(out, text_str(bytes));
    return text_status(bytes);
}

tufa_status *pieces_join(const piece_model *m, const str *names, int64_t count, text *out) {
    if (m->has_denormalizer)
        return status_unimplemented("rules of denormalization are not supported");
    text bytes = {0};
    tufa_status *error = join_through(&bytes, m, names, count, out);
    text_free(&bytes);
    return error;
}
