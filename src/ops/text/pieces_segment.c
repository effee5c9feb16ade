/* Cutting normalized text into a SentencePiece model's pieces. */
#include "base/heap.h"
#include "ops/text/pieces.h"

enum { UNKNOWN_PENALTY = 10 };

/* One for each byte of the text and for its end. Segmenting links those where a piece begins. */
typedef struct {
    const piece *piece;
    size_t previous, next;
    float score; /* of the best way here, or of merging with the next piece */
    bool may_merge;
} place;

typedef struct {
    const piece_model *model;
    str text;
    place *places;
    heap merges;
    size_t unwatched;
} segmenter;

static str text_from(const segmenter *s, size_t at) { return str_slice(s->text, at, s->text.size); }

/* By its first byte alone. */
static size_t character_size(str rest) {
    uint8_t lead = (uint8_t)*rest.data;
    size_t size = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    return size < rest.size ? size : rest.size;
}

/* ---- Unigram: the pieces whose scores have the highest sum ---- */

static void offer(segmenter *s, size_t from, size_t size, const piece *p, double total) {
    place *to = &s->places[from + size];
    if (!to->piece || total > to->score) *to = (place){p, from, .score = (float)total};
}

static tufa_status *segment_by_scores(segmenter *s) {
    const piece_model *m = s->model;
    for (size_t at = 0, single; at < s->text.size; at += single) {
        TRY(pieces_pace(&s->unwatched, s->text.size));
        const float so_far = s->places[at].score;
        piece_search search = pieces_search(&m->ordinary);
        bool is_known = false;
        single = character_size(text_from(s, at));
        for (const piece *p; (p = pieces_next(&search, text_from(s, at)));) {
            if (p->kind == PIECE_UNUSED) continue;
            double score =
                p->kind == PIECE_OF_USER ? (float)p->text.size * m->most_score - 0.1 : p->score;
            offer(s, at, p->text.size, p, score + so_far);
            is_known |= p->text.size == single;
        }
        if (!is_known) offer(s, at, single, m->unknown, m->least_score - UNKNOWN_PENALTY + so_far);
    }
    /* Each place has the piece that ends there, and is to have the one that begins there. */
    place end = s->places[s->text.size];
    for (size_t at = s->text.size; at;) {
        place *begin = &s->places[end.previous], earlier = *begin;
        begin->piece = end.piece, begin->next = at;
        at = end.previous, end = earlier;
    }
    return NULL;
}

/* ---- BPE: neighbours merge, those that make the piece with the highest score first ---- */

static void consider_merge(segmenter *s, size_t at) {
    place *left = &s->places[at];
    const place *right = &s->places[left->next];
    const piece *merged = NULL;
    if (left->next < s->text.size && !left->piece && !right->piece)
        merged = pieces_exactly(&s->model->ordinary, str_slice(s->text, at, right->next));
    if (!(left->may_merge = merged)) return;
    left->score = merged->score;
    heap_push(&s->merges, (heap_item){merged->score, (int64_t)at});
}

/* Until the merging is over, only the user's pieces are set, and those stay as they are. */
static tufa_status *segment_by_merges(segmenter *s, mem_arena *arena) {
    const size_t size = s->text.size;
    TRY_NEW(s->merges.items, arena, 3 * size); /* each merge offers two more */
    for (size_t at = 0; at < size; at = s->places[at].next) {
        TRY(pieces_pace(&s->unwatched, s->text.size));
        place *here = &s->places[at];
        here->piece = pieces_longest(&s->model->of_user, text_from(s, at));
        here->next = at + (here->piece ? here->piece->text.size : character_size(text_from(s, at)));
        s->places[here->next].previous = at;
        if (at) consider_merge(s, here->previous);
    }
    while (s->merges.count) {
        TRY(pieces_pace(&s->unwatched, s->text.size));
        const heap_item best = heap_pop(&s->merges);
        const size_t at = (size_t)best.id;
        place *left = &s->places[at], *right = &s->places[left->next];
        if (!left->may_merge || left->score != best.key) continue;
        right->may_merge = false;
        left->next = right->next;
        s->places[left->next].previous = at;
        if (at) consider_merge(s, left->previous);
        consider_merge(s, at);
    }
    for (size_t at = 0; at < size; at = s->places[at].next)
        s->places[at].piece = pieces_named(s->model, str_slice(s->text, at, s->places[at].next));
    return NULL;
}

/* What is unknown becomes bytes if the model has them, and otherwise one token for each run. */
static tufa_status *list_tokens(const segmenter *s, mem_arena *arena, token_list *out) {
    const piece_model *m = s->model;
    bool follows_unknown = false;
    for (size_t at = 0; at < s->text.size; at = s->places[at].next) {
        const piece *p = s->places[at].piece;
        const str part = str_slice(s->text, at, s->places[at].next);
        if (p == m->unknown && m->trainer->byte_fallback) {
            for (size_t i = 0; i < part.size; i++) {
                const piece *byte = m->bytes[(uint8_t)part.data[i]];
                TRY(LIST_PUSH(arena, out, (token){byte->text, .id = byte - m->pieces}));
            }
        } else if (p == m->unknown && follows_unknown) {
            out->items[out->count - 1].text.size += part.size;
        } else {
            TRY(LIST_PUSH(arena, out, (token){part, .id = p - m->pieces}));
        }
        follows_unknown = p == m->unknown;
    }
    return NULL;
}

static tufa_status *segment(segmenter *s, mem_arena *scratch) {
    TRY_NEW(s->places, scratch, s->text.size + 1);
    return s->model->trainer->algorithm == PIECES_BPE ? segment_by_merges(s, scratch)
                                                      : segment_by_scores(s);
}

tufa_status *pieces_segment(const piece_model *m, str normalized, mem_arena *arena,
                            token_list *out) {
    segmenter s = {m, normalized, .merges.stable = true};
    mem_arena scratch = {0};
    tufa_status *error = segment(&s, &scratch) ?: list_tokens(&s, arena, out);
    arena_free(&scratch);
    return error;
}
