/* Loading a SentencePiece model, and finding its pieces. */
#include "ops/text/pieces.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static void model_destroy(object *self) {
    arena_free(&((piece_model *)self)->arena);
    mem_free(self);
}

const object_class pieces_class = {"SentencePiece model", model_destroy};

static int hex_digit(char c) {
    return str_find_word("0 1 2 3 4 5 6 7 8 9 A B C D E F", (str){&c, 1});
}

/* Its name is like "<0x0A>". */
static tufa_status *add_byte(piece_model *m, piece *p) {
    const char *name = p->text.data;
    REQUIRE(p->text.size == 6 && str_starts_with(p->text, str_of("<0x")) && name[5] == '>' &&
                hex_digit(name[3]) >= 0 && hex_digit(name[4]) >= 0,
            "it names no byte");
    p->byte = (uint8_t)(16 * hex_digit(name[3]) + hex_digit(name[4]));
    m->bytes[p->byte] = p;
    return NULL;
}

static tufa_status *add_piece(piece_model *m, const Sp__Piece *from, piece *p) {
    *p = (piece){wire_str(from->text), from->score, .kind = from->kind};
    REQUIRE(p->text.size, "it is empty");
    REQUIRE(p->kind >= PIECE_NORMAL && p->kind <= PIECE_BYTE, "it is of no known type");
    if (p->kind == PIECE_UNUSED && m->trainer->algorithm == PIECES_BPE)
        return status_unimplemented("a BPE model with unused pieces is not supported");
    if (p->kind == PIECE_NORMAL) {
        m->least_score = fminf(m->least_score, p->score);
        m->most_score = fmaxf(m->most_score, p->score);
    }
    if (p->kind == PIECE_UNKNOWN) {
        REQUIRE(!m->unknown, "it is a second unknown piece");
        m->unknown = p;
    }
    if (p->kind == PIECE_BYTE) TRY(add_byte(m, p));
    if (p->kind == PIECE_OF_USER) TRY(LIST_PUSH(&m->arena, &m->of_user, p));
    bool is_reserved =
        p->kind == PIECE_UNKNOWN || p->kind == PIECE_CONTROL || p->kind == PIECE_BYTE;
    return LIST_PUSH(&m->arena, is_reserved ? &m->reserved : &m->ordinary, p);
}

static int compare_texts(const void *a, const void *b) {
    return str_compare((*(const piece *const *)a)->text, (*(const piece *const *)b)->text);
}

static tufa_status *sort_index(piece_index *index) {
    if (index->count) qsort(index->items, index->count, sizeof *index->items, compare_texts);
    for (size_t i = 1; i < index->count; i++)
        REQUIRE(compare_texts(&index->items[i - 1], &index->items[i]), "two pieces are the same");
    return NULL;
}

/* The size of the trie, the trie, and the replacements. */
static tufa_status *read_rules(str encoded, piece_rules *out) {
    bytes_reader reader = bytes_over(encoded);
    uint64_t size;
    if (!encoded.size) return NULL;
    TRY(bytes_fixed(&reader, 4, &size));
    TRY(bytes_take(&reader, size, &out->trie));
    out->replacements = bytes_rest(&reader);
    return NULL;
}

static tufa_status *read_model(piece_model *m, str encoded) {
    static const Sp__Trainer usual_trainer = SP__TRAINER__INIT;
    static const Sp__Normalizer usual_normalizer = SP__NORMALIZER__INIT;
    Sp__Model *proto;
    TRY(wire_decode(wire_over(&sp__model__descriptor, encoded), &m->arena, &proto));
    m->trainer = proto->trainer ?: &usual_trainer;
    m->normalizer = proto->normalizer ?: &usual_normalizer;
    m->unknown_text = str_of(m->trainer->unknown_text);
    m->has_denormalizer = proto->denormalizer && proto->denormalizer->rules.len;
    if (m->trainer->algorithm != PIECES_UNIGRAM && m->trainer->algorithm != PIECES_BPE)
        return status_unimplemented("only unigram and BPE models are supported");
    TRY(read_rules(wire_str(m->normalizer->rules), &m->rules), "its rules of normalization");
    m->count = (int64_t)proto->n_pieces;
    m->least_score = FLT_MAX, m->most_score = FLT_MIN;
    TRY_NEW(m->pieces, &m->arena, m->count);
    for (int64_t id = 0; id < m->count; id++)
        TRY(add_piece(m, proto->pieces[id], &m->pieces[id]), "piece %" PRId64, id);
    REQUIRE(m->unknown, "it has no unknown piece");
    for (size_t i = 0; i < COUNT_OF(m->bytes); i++)
        REQUIRE(!m->bytes[i] == !m->trainer->byte_fallback,
                "it must have a piece for every byte if it falls back on them, and else for none");
    TRY(sort_index(&m->ordinary));
    TRY(sort_index(&m->of_user));
    return sort_index(&m->reserved);
}

tufa_status *pieces_load(str encoded, piece_model **out) {
    piece_model *m;
    TRY_ALLOC(m = mem_zalloc(sizeof *m));
    object_init(&m->base, &pieces_class);
    tufa_status *error = read_model(m, encoded);
    if (error) object_release(m);
    else *out = m;
    return error;
}

/* ---- Finding ---- */

piece_search pieces_search(const piece_index *index) {
    return index->count ? (piece_search){index->items, index->items + index->count, 0}
                        : (piece_search){0};
}

/* The first piece whose next byte is at least this. */
static const piece *const *bound(piece_search s, int byte) {
    while (s.first != s.end) {
        const piece *const *middle = s.first + (s.end - s.first) / 2;
        str name = (*middle)->text;
        if (name.size <= s.depth || (uint8_t)name.data[s.depth] < byte) s.first = middle + 1;
        else s.end = middle;
    }
    return s.first;
}

const piece *pieces_next(piece_search *s, str subject) {
    while (s->first != s->end && s->depth < subject.size) {
        int byte = (uint8_t)subject.data[s->depth];
        s->first = bound(*s, byte);
        s->end = bound(*s, byte + 1);
        s->depth++;
        if (s->first != s->end && (*s->first)->text.size == s->depth) return *s->first;
    }
    return NULL;
}

const piece *pieces_longest(const piece_index *index, str subject) {
    piece_search search = pieces_search(index);
    const piece *longest = NULL;
    for (const piece *p; (p = pieces_next(&search, subject));) longest = p;
    return longest;
}

const piece *pieces_exactly(const piece_index *index, str subject) {
    const piece *p = pieces_longest(index, subject);
    return p && p->text.size == subject.size ? p : NULL;
}

const piece *pieces_named(const piece_model *m, str name) {
    return pieces_exactly(&m->reserved, name) ?: pieces_exactly(&m->ordinary, name) ?: m->unknown;
}
