#include "ops/nn/ctc_beam.h"

#include <math.h>

#include "base/heap.h"
#include "base/list.h"
#include "base/map.h"
#include "ops/math/totals.h"

/* Log probabilities of the alignments that end in a blank, that end in a label, and of both. */
typedef struct {
    double blank, label, total;
} chances;

static const chances impossible = {-INFINITY, -INFINITY, -INFINITY};

typedef struct prefix prefix;
typedef struct {
    prefix *parent; /* NULL for the empty prefix */
    int64_t label;
} prefix_key;

struct prefix {
    prefix_key key;
    int64_t id;
    chances before, now; /* `now` is impossible while it is out of the beam */
};

typedef struct {
    mem_arena arena;
    int64_t width;
    LIST(prefix *) all; /* that were ever in the beam */
    map by_key;
    heap beam; /* keys are negated, so that the worst is at hand */
    prefix **ranked;
} beam_search;

static str bytes_of(const prefix_key *key) { return (str){(const char *)key, sizeof *key}; }
static bool in_beam(const prefix *p) { return p && p->now.total != -INFINITY; }
static void push(beam_search *s, const prefix *p) {
    heap_push(&s->beam, (heap_item){-p->now.total, p->id});
}

static tufa_status *new_prefix(beam_search *s, prefix_key key, prefix **out) {
    TRY_NEW(*out, &s->arena, 1);
    **out = (prefix){key, (int64_t)s->all.count, impossible, impossible};
    TRY(LIST_PUSH(&s->arena, &s->all, *out));
    return map_put(&s->by_key, &s->arena, bytes_of(&(*out)->key), *out);
}

/* Empties the beam into `ranked`, the best first, and gives their number. */
static int64_t rank_beam(beam_search *s) {
    int64_t count = s->beam.count;
    for (int64_t i = count - 1; i >= 0; i--) s->ranked[i] = s->all.items[heap_pop(&s->beam).id];
    return count;
}

static bool qualifies(const beam_search *s, double total) {
    return total > -INFINITY && (s->beam.count < s->width || total > -s->beam.items[0].key);
}

/* The chance that `label` begins after this prefix: a repeat needs a blank in between. */
static double chance_to_begin(const prefix *p, int64_t label) {
    return label == p->key.label ? p->before.blank : p->before.total;
}

static tufa_status *extend(beam_search *s, prefix *parent, int64_t label, double log_chance) {
    prefix_key key = {parent, label};
    prefix *child = map_get(&s->by_key, bytes_of(&key));
    if (in_beam(child)) return NULL;
    double total = log_chance + chance_to_begin(parent, label);
    if (!qualifies(s, total)) {
        if (child) child->before = impossible;
        return NULL;
    }
    if (!child) TRY(new_prefix(s, key, &child));
    child->now = (chances){-INFINITY, total, total};
    if (s->beam.count == s->width) s->all.items[heap_pop(&s->beam).id]->now = impossible;
    push(s, child);
    return NULL;
}

static tufa_status *advance(beam_search *s, const double *logits, int64_t classes) {
    double normalizer = -INFINITY;
    for (int64_t c = 0; c < classes; c++) normalizer = log_add_exp(normalizer, logits[c]);
    int64_t count = rank_beam(s), blank = classes - 1;
    for (int64_t i = 0; i < count; i++) s->ranked[i]->before = s->ranked[i]->now;
    for (int64_t i = 0; i < count; i++) {
        prefix *p = s->ranked[i], *parent = p->key.parent;
        if (in_beam(parent))
            p->now.label = log_add_exp(p->now.label, chance_to_begin(parent, p->key.label));
        if (parent) p->now.label += logits[p->key.label] - normalizer;
        p->now.blank = p->before.total + logits[blank] - normalizer;
        p->now.total = log_add_exp(p->now.blank, p->now.label);
        push(s, p);
    }
    for (int64_t i = 0; i < count; i++) {
        TRY(caps_check_time());
        if (!qualifies(s, s->ranked[i]->before.total)) continue;
        for (int64_t label = 0; label < blank; label++)
            TRY(extend(s, s->ranked[i], label, logits[label] - normalizer));
    }
    return NULL;
}

static tufa_status *spell(op_call *call, const prefix *last, int64_t steps, ctc_path *out) {
    bool merge = ((const ctc_beam_attrs *)call->attrs)->merge_repeated;
    int64_t *room, length = 0;
    TRY_NEW(room, call->scratch, steps);
    for (const prefix *p = last; p->key.parent; p = p->key.parent)
        if (!merge || p->key.label != p->key.parent->key.label)
            room[steps - ++length] = p->key.label;
    *out = (ctc_path){room + steps - length, length, last->now.total};
    return NULL;
}

static tufa_status *search(beam_search *s, op_call *call, const ctc_logits *logits,
                           ctc_path *paths) {
    prefix *empty;
    TRY(op_check_room(call, (size_t)s->width * (sizeof(heap_item) + sizeof(prefix *))));
    TRY_NEW(s->beam.items, &s->arena, s->width);
    TRY_NEW(s->ranked, &s->arena, s->width);
    TRY(new_prefix(s, (prefix_key){NULL, -1}, &empty));
    empty->now = (chances){0, -INFINITY, 0};
    push(s, empty);
    for (int64_t t = 0; t < logits->steps; t++) {
        TRY(advance(s, logits->first + t * logits->stride, logits->classes));
    }
    int64_t found = rank_beam(s), wanted = ((const ctc_beam_attrs *)call->attrs)->top_paths;
    REQUIRE(found >= wanted, "top_paths is %" PRId64 ", but the beam has only %" PRId64, wanted,
            found);
    for (int64_t i = 0; i < wanted; i++) TRY(spell(call, s->ranked[i], logits->steps, &paths[i]));
    return NULL;
}

tufa_status *ctc_beam_search(op_call *call, const ctc_logits *logits, ctc_path *paths) {
    beam_search s = {.width = ((const ctc_beam_attrs *)call->attrs)->beam_width};
    tufa_status *error = search(&s, call, logits, paths);
    arena_free(&s.arena);
    return error;
}
