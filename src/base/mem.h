/* Every allocation goes through here, and every one may fail. A block is charged to the budget of
 * the thread's caps, if it has one, until it is freed. */
#pragma once

#include <string.h>

#include "base/status.h"

enum { MEM_ALIGNMENT = 64 }; /* a cache line, and the widest vector */

void *mem_alloc(size_t size);
void *mem_zalloc(size_t size);
void *mem_realloc(void *block, size_t size);
void mem_free(void *block);

/* As mem_alloc, where the caller has already taken `paid` of the bytes from a budget. */
void *mem_alloc_prepaid(size_t size, size_t paid);

/* Zeroed pages straight from the system, huge where it offers them, and returned to it at once.
 * They are charged to no budget. */
void *mem_map(size_t size);
void mem_unmap(void *pages, size_t size);

/* Gives the system back the whole pages within a large range, whose bytes are no longer needed. */
void mem_discard(const void *data, size_t size);

/* memcpy that allows NULL with a size of zero. */
static inline void mem_copy(void *to, const void *from, size_t size) {
    if (size) memcpy(to, from, size);
}

/* A cap on the bytes held at once. It is a counted object; NULL means no cap. */
typedef struct mem_budget mem_budget;

tufa_status *mem_budget_new(size_t limit, mem_budget **out);
tufa_status *mem_budget_take(mem_budget *budget, size_t size);
bool mem_budget_try_take(mem_budget *budget, size_t size);
void mem_budget_give(mem_budget *budget, size_t size);

/* For work that has a budget to itself: it may take only `room` more bytes, until mem_budget_relax.
 * That tells whether it asked for more. */
void mem_budget_restrict(mem_budget *budget, size_t room);
bool mem_budget_relax(mem_budget *budget);
