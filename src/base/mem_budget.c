#include "base/object.h"
#include "base/rehearsal.h"

struct mem_budget {
    object base;
    size_t limit; /* the lower of the next two */
    size_t own_limit, restriction;
    atomic_size_t used;
    atomic_size_t most_refused; /* the highest that `used` was kept from reaching */

    /* Of a rehearsal. */
    bool is_rehearsal, improvises;
    mem_budget *cap; /* which pays too; or NULL */
    atomic_size_t peak, noted, improvisations;
};

static void budget_destroy(object *self) {
    object_release(((mem_budget *)self)->cap);
    mem_free(self);
}

static const object_class budget_class = {"memory budget", budget_destroy};

tufa_status *mem_budget_new(size_t limit, mem_budget **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    object_init(&(*out)->base, &budget_class);
    (*out)->limit = (*out)->own_limit = limit;
    return NULL;
}

static void raise_to_sum(atomic_size_t *mark, size_t used, size_t size) {
    const size_t sum = size < SIZE_MAX - used ? used + size : SIZE_MAX;
    size_t seen = atomic_load(mark);
    while (seen < sum && !atomic_compare_exchange_weak(mark, &seen, sum)) continue;
}

static bool take_within_limit(mem_budget *budget, size_t size) {
    size_t used = atomic_load(&budget->used);
    while (size <= budget->limit - used)
        if (atomic_compare_exchange_weak(&budget->used, &used, used + size)) return true;
    raise_to_sum(&budget->most_refused, used, size);
    return false;
}

bool mem_budget_try_take(mem_budget *budget, size_t size) {
    if (!budget) return true;
    if (!take_within_limit(budget->cap ?: budget, size)) return false;
    if (budget->cap) atomic_fetch_add(&budget->used, size);
    rehearsal_note_peak(budget, 0);
    return true;
}

tufa_status *mem_budget_take(mem_budget *budget, size_t size) {
    if (mem_budget_try_take(budget, size)) return NULL;
    budget = budget->cap ?: budget;
    return status_new(TUFA_RESOURCE_EXHAUSTED,
                      "%zu more bytes, with %zu in use, would pass the memory limit of %zu", size,
                      atomic_load(&budget->used), budget->limit);
}

void mem_budget_give(mem_budget *budget, size_t size) {
    for (; budget; budget = budget->cap) atomic_fetch_sub(&budget->used, size);
}

void mem_budget_restrict(mem_budget *budget, size_t room) {
    budget->restriction = atomic_load(&budget->used) + room;
    if (budget->restriction < budget->limit) budget->limit = budget->restriction;
    atomic_store(&budget->most_refused, 0);
}

bool mem_budget_relax(mem_budget *budget) {
    budget->limit = budget->own_limit;
    return atomic_load(&budget->most_refused) > budget->restriction;
}

tufa_status *rehearsal_new(size_t cap, mem_budget **out) {
    TRY(mem_budget_new(SIZE_MAX / 4, out));
    (*out)->is_rehearsal = true;
    return cap ? mem_budget_new(cap, &(*out)->cap) : NULL;
}

mem_budget *rehearsal_cap(const mem_budget *budget) { return budget->cap; }

size_t rehearsal_most_refused(const mem_budget *budget) {
    return budget->cap ? atomic_load(&budget->cap->most_refused) : 0;
}

bool rehearsal_is_on(const mem_budget *budget) { return budget && budget->is_rehearsal; }

void rehearsal_note(mem_budget *budget, size_t size) {
    if (rehearsal_is_on(budget)) atomic_fetch_add(&budget->noted, size);
}

void rehearsal_note_peak(mem_budget *budget, size_t size) {
    if (rehearsal_is_on(budget)) raise_to_sum(&budget->peak, atomic_load(&budget->used), size);
}

bool rehearsal_may_improvise(mem_budget *budget) {
    if (!budget || !budget->improvises) return false;
    atomic_fetch_add(&budget->improvisations, 1);
    return true;
}

void rehearsal_allow_improvising(mem_budget *budget) { budget->improvises = true; }

rehearsal_reading rehearsal_read(mem_budget *budget) {
    const size_t held = atomic_load(&budget->used);
    return (rehearsal_reading){(int64_t)held, (int64_t)atomic_load(&budget->noted),
                               (int64_t)atomic_load(&budget->improvisations),
                               (int64_t)atomic_exchange(&budget->peak, held)};
}
