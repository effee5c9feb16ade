#include "base/mem.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/object.h"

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
    return NULL;
}

void mem_budget_give(mem_budget *budget, size_t size) {
    if (budget) atomic_fetch_sub(&budget->used, size);
}
