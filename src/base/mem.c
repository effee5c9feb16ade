#include "base/mem.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/caps.h"
#include "base/object.h"
#include "base/sanitizer.h"

#define LARGEST_BLOCK (SIZE_MAX / 4)

enum { HUGE_PAGE = 2 << 20, SMALLEST_DISCARDED = 128 << 10 };

/* It goes before each block, since any thread may free that, under other caps or none. */
typedef struct {
    _Alignas(max_align_t) mem_budget *budget; /* a reference, or NULL */
    size_t charged;
} receipt;

/* An empty block has a byte, or its pointer would lie past its end and be taken for a leak. */
static size_t with_receipt(size_t size) { return sizeof(receipt) + size + !size; }

static bool charge(size_t size, receipt *out) {
    caps *c = caps_current();
    *out = (receipt){0};
    if (!c || !c->budget) return true;
    if (!mem_budget_try_take(c->budget, size + sizeof *out)) {
        c->has_refused_memory = true;
        return false;
    }
    *out = (receipt){object_retain(c->budget), size + sizeof *out};
    return true;
}

static void refund(receipt r) {
    if (!r.budget) return;
    mem_budget_give(r.budget, r.charged);
    object_release(r.budget);
}

/* `start` is from the system, which may have refused. */
static void *attach(receipt *start, receipt r) {
    if (!start) {
        refund(r);
        return NULL;
    }
    *start = r;
    ASAN_POISON_MEMORY_REGION(start, sizeof *start);
    return start + 1;
}

static receipt *receipt_of(void *block) {
    receipt *start = (receipt *)block - 1;
    ASAN_UNPOISON_MEMORY_REGION(start, sizeof *start);
    return start;
}

void *mem_alloc_prepaid(size_t size, size_t paid) {
    receipt r;
    if (size > LARGEST_BLOCK || !charge(size - paid, &r)) return NULL;
    return attach(malloc(with_receipt(size)), r);
}

void *mem_alloc(size_t size) { return mem_alloc_prepaid(size, 0); }

void *mem_zalloc(size_t size) {
    receipt r;
    if (size > LARGEST_BLOCK || !charge(size, &r)) return NULL;
    return attach(calloc(1, with_receipt(size)), r);
}

/* Both sizes must fit at once, since the block may be copied. */
void *mem_realloc(void *block, size_t size) {
    if (!block) return mem_alloc(size);
    receipt r;
    if (size > LARGEST_BLOCK || !charge(size, &r)) return NULL;
    receipt *moved = realloc(receipt_of(block), with_receipt(size));
    if (moved) refund(*moved);
    return attach(moved, r);
}

void mem_free(void *block) {
    if (!block) return;
    receipt *start = receipt_of(block);
    refund(*start);
    free(start);
}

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
