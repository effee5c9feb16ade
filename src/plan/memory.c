/* Lays out the arena by replaying the buffers' lives against a best-fit list of gaps. The arena
 * starts with the run's table of addresses. */
#include <stdlib.h>

#include "base/caps.h"
#include "plan/red_zones.h"

typedef struct {
    int64_t offset, size;
} gap;

enum { MOST_GAPS = 1024 }; /* since each buffer looks through them all */

/* To write a line that another core has touched takes several times as long as to read one. Buffers
 * of one size are mostly divided between the threads in one way, so those that caches can hold
 * share slots only with each other. */
enum { SMALLEST_SLOT = 32 << 10, LARGEST_SLOT = 2 << 20, ALL_SLOTS = 8 << 20 };

typedef struct {
    int64_t offset, size;
    int last_use;
} slot;

typedef struct {
    gap *gaps; /* in order of offset, none touching the next */
    size_t count;
    int64_t top;
    slot slots[ALL_SLOTS / SMALLEST_SLOT];
    int64_t slot_count, slot_room;
} layout;

static void remove_gap(layout *l, gap *g) {
    memmove(g, g + 1, (size_t)(l->gaps + --l->count - g) * sizeof *g);
}

static int64_t take(layout *l, int64_t size) {
    gap *best = NULL;
    for (gap *g = l->gaps; g < l->gaps + l->count && !(best && best->size == size); g++)
        if (g->size >= size && (!best || g->size < best->size)) best = g;
    if (!best) {
        gap *last = l->count ? &l->gaps[l->count - 1] : NULL;
        if (last && last->offset + last->size == l->top) l->top = l->gaps[--l->count].offset;
        int64_t offset = l->top;
        l->top = dim_add(l->top, size);
        return offset;
    }
    int64_t offset = best->offset;
    *best = (gap){offset + size, best->size - size};
    if (!best->size) remove_gap(l, best);
    return offset;
}

static void forget_smallest_gap(layout *l) {
    gap *smallest = l->gaps;
    for (gap *g = l->gaps; g < l->gaps + l->count; g++)
        if (g->size < smallest->size) smallest = g;
    remove_gap(l, smallest);
}

static void give(layout *l, gap freed) {
    if (l->count == MOST_GAPS) forget_smallest_gap(l);
    gap *at = l->gaps + l->count;
    while (at > l->gaps && at[-1].offset > freed.offset) at--;
    memmove(at + 1, at, (size_t)(l->gaps + l->count++ - at) * sizeof *at);
    *at = freed;
    if (at + 1 < l->gaps + l->count && at->offset + at->size == at[1].offset) {
        at->size += at[1].size;
        remove_gap(l, at + 1);
    }
    if (at > l->gaps && at[-1].offset + at[-1].size == at->offset) {
        at[-1].size += at->size;
        remove_gap(l, at);
    }
}

/* The free slot that was used last, or a new one; NULL if the buffer gets none. */
static slot *find_slot(layout *l, const plan_buffer *buffer, int64_t size) {
    slot *found = NULL;
    if (size < SMALLEST_SLOT || size > LARGEST_SLOT) return NULL;
    for (slot *s = l->slots; s < l->slots + l->slot_count; s++)
        if (s->size == size && s->last_use < buffer->first_use &&
            (!found || s->last_use > found->last_use))
            found = s;
    if (found || size > l->slot_room) return found;
    l->slot_room -= size;
    l->slots[l->slot_count] = (slot){l->top, .size = size};
    l->top += size;
    return &l->slots[l->slot_count++];
}

static int by_last_use(const void *left, const void *right) {
    const plan_buffer *a = *(const plan_buffer *const *)left;
    const plan_buffer *b = *(const plan_buffer *const *)right;
    return a->last_use != b->last_use ? a->last_use - b->last_use : (a > b) - (a < b);
}

static int64_t rounded(int64_t size) { return int_round_up(int_max(size, 1), MEM_ALIGNMENT); }
static int64_t room_for(const plan_buffer *buffer) { return rounded(buffer->size) + 2 * RED_ZONE; }

tufa_status *plan_lay_out(plan *p, mem_arena *scratch) {
    plan_buffer **dying;
    size_t count = 0, dead = 0;
    layout l = {.top = rounded((int64_t)(p->buffers.count * sizeof(void *))),
                .slot_room = p->target.threads > 1 ? ALL_SLOTS : 0};
    TRY_NEW(dying, scratch, p->buffers.count);
    TRY_NEW(l.gaps, scratch, int_min((int64_t)p->buffers.count, MOST_GAPS));

    /* Buffers were made in order of first use. */
    LIST_EACH(buffer, &p->buffers) {
        if (buffer->kind != BUFFER_ARENA) continue;
        slot *s = find_slot(&l, buffer, room_for(buffer));
        if (s) {
            s->last_use = buffer->last_use;
            buffer->offset = s->offset + RED_ZONE;
        } else dying[count++] = buffer;
    }
    qsort(dying, count, sizeof *dying, by_last_use);

    LIST_EACH(buffer, &p->buffers) {
        if (buffer->kind != BUFFER_ARENA || buffer->offset) continue;
        for (; dead < count && dying[dead]->last_use < buffer->first_use; dead++)
            give(&l, (gap){dying[dead]->offset - RED_ZONE, room_for(dying[dead])});
        buffer->offset = take(&l, room_for(buffer)) + RED_ZONE;
        TRY(caps_check_time());
        if (l.top > LIMIT_ELEMENTS)
            return status_wrap(status_no_memory(),
                               "a run would hold over %" PRId64 " bytes at once", LIMIT_ELEMENTS);
    }
    p->scratch_size = int_round_up(p->scratch_size, MEM_ALIGNMENT) + RED_ZONE;
    p->arena_size = l.top + p->target.threads * p->scratch_size;
    return NULL;
}
