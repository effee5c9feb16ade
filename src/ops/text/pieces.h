/* A SentencePiece model, as a counted object that never changes. Text is normalized and then
 * segmented into pieces; joining leads back to text. */
#pragma once

#include "ops/text/tokens.h"
#include "wire/message.h"
#include "wire/sentencepiece.pb-c.h"

#define PIECES_SPACE "\u2581"

enum { PIECES_UNIGRAM = 1, PIECES_BPE };
enum { PIECE_NORMAL = 1, PIECE_UNKNOWN, PIECE_CONTROL, PIECE_OF_USER, PIECE_UNUSED, PIECE_BYTE };

typedef struct {
    str text;
    float score;
    int kind;
    uint8_t byte; /* that a PIECE_BYTE stands for */
} piece;

/* In order of their texts, so that those with one prefix are neighbours. */
typedef LIST(const piece *) piece_index;

/* A double-array trie, whose values lead to C strings. */
typedef struct {
    str trie, replacements;
} piece_rules;

typedef struct {
    object base;
    mem_arena arena;
    const Sp__Trainer *trainer;
    const Sp__Normalizer *normalizer;
    bool has_denormalizer;
    str unknown_text; /* what the unknown piece is joined as */
    piece_rules rules;
    piece *pieces; /* by id */
    int64_t count;
    const piece *unknown, *bytes[256];
    piece_index ordinary, of_user, reserved; /* the second is a part of the first */
    float least_score, most_score; /* of normal pieces */
} piece_model;

extern const object_class pieces_class;

tufa_status *pieces_load(str encoded, piece_model **out);

/* Pieces and rules may be of any length, so one step may go through all the `bytes` that it has
 * before it. This looks at the clock once those have added up. */
static inline tufa_status *pieces_pace(size_t *unwatched, size_t bytes) {
    enum { BYTES_BETWEEN_LOOKS = 1 << 22, BYTES_OF_A_STEP = 64 };
    if ((*unwatched += BYTES_OF_A_STEP + bytes) < BYTES_BETWEEN_LOOKS) return NULL;
    *unwatched = 0;
    return caps_check_time();
}

/* A search for the pieces that a text starts with. */
typedef struct {
    const piece *const *first, *const *end;
    size_t depth;
} piece_search;

piece_search pieces_search(const piece_index *index);

/* The next longer piece, or NULL if there is none. */
const piece *pieces_next(piece_search *search, str subject);

/* Both give NULL if there is none. */
const piece *pieces_longest(const piece_index *index, str subject);
const piece *pieces_exactly(const piece_index *index, str subject);

/* Of any kind; or the unknown piece. */
const piece *pieces_named(const piece_model *m, str name);

tufa_status *pieces_normalize(const piece_model *m, str in, text *out);

/* Appends tokens, which point into the model or the normalized text. */
tufa_status *pieces_segment(const piece_model *m, str normalized, mem_arena *arena,
                            token_list *out);

tufa_status *pieces_join(const piece_model *m, const str *names, int64_t count, text *out);
