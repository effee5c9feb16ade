#include "base/mem.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/object.h"
#include "base/rehearsal.h"

enum { HUGE_PAGE = 2 << 20, SMALLEST_DISCARDED = 128 << 10 };

void *mem_alloc(size_t size) { return malloc(size ? size : 1); }
void *mem_zalloc(size_t size) { return calloc(1, size ? size : 1); }
void *mem_realloc(void *block, size_t size) { return realloc(block, size ? size : 1); }
void mem_free(void *block) { free(block); }

void *mem_map(size_t size) {
    size = (size_t)int_round_up((int64_t)size, sysconf(_SC_PAGESIZE));
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *pages =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    if (!slack) return pages;
    size_t lead = -(uintptr_t)pages % HUGE_PAGE;
    if (lead) munmap(pages, lead);
    munmap(pages + lead + size, slack - lead);
    madvise(pages + lead, size, MADV_HUGEPAGE);
    return pages + lead;
}

void mem_unmap(void *pages, size_t size) {
    if (pages) munmap(pages, size);
}

void mem_discard(const void *data, size_t size) {
    if (size < SMALLEST_DISCARDED) return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)data % page;
    madvise((char *)data + lead, (size - lead) / page * page, MADV_DONTNEED);
}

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

tufa_status *mem_budget_take(mem_budget *budget, size_t size) {
    if (!budget) return NULL;
    size_t used = atomic_load(&budget->used);
    do {
        if (size > budget->limit - used)
            return status_new(TUFA_RESOURCE_EXHAUSTED,
                              "%zu more bytes, with %zu in use, would pass the memory limit of %zu",
                              size, used, budget->limit);
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    if (!budget->is_rehearsal) return NULL;
    size_t peak = atomic_load(&budget->peak);
    while (peak < used + size && !atomic_compare_exchange_weak(&budget->peak, &peak, used + size))
        continue;
    return NULL;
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
