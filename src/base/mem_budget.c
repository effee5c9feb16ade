#include "base/object.h"
#include "base/rehearsal.h"

struct mem_budget {
    object base;
    size_t limit;
    atomic_size_t used;
    bool is_rehearsal, improvises;
    atomic_size_t peak, noted, improvisations; /* only of a rehearsal */
};

static void budget_destroy(object *self) { mem_free(self); }
static const object_class budget_class = {"memory budget", budget_destroy};

tufa_status *mem_budget_new(size_t limit, mem_budget **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    object_init(&(*out)->base, &budget_class);
    (*out)->limit = limit;
    return NULL;
}

bool mem_budget_try_take(mem_budget *budget, size_t size) {
    if (!budget) return true;
    size_t used = atomic_load(&budget->used);
    do {
        if (size > budget->limit - used) return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    if (!budget->is_rehearsal) return true;
    size_t peak = atomic_load(&budget->peak);
    while (peak < used + size && !atomic_compare_exchange_weak(&budget->peak, &peak, used + size))
        continue;
    return true;
}

tufa_status *mem_budget_take(mem_budget *budget, size_t size) {
    if (mem_budget_try_take(budget, size)) return NULL;
    return status_new(TUFA_RESOURCE_EXHAUSTED,
                      "%zu more bytes, with %zu in use, would pass the memory limit of %zu", size,
                      atomic_load(&budget->used), budget->limit);
}

void mem_budget_give(mem_budget *budget, size_t size) {
    if (budget) atomic_fetch_sub(&budget->used, size);
}

tufa_status *rehearsal_new(mem_budget **out) {
    TRY(mem_budget_new(SIZE_MAX / 4, out));
    (*out)->is_rehearsal = true;
    return NULL;
}

bool rehearsal_is_on(const mem_budget *budget) { return budget && budget->is_rehearsal; }

void rehearsal_note(mem_budget *budget, size_t size) {
    if (rehearsal_is_on(budget)) atomic_fetch_add(&budget->noted, size);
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
