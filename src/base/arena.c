#include "base/arena.h"

#include <stdalign.h>

#include "base/object.h"
#include "base/sanitizer.h"
#include "base/text.h"

/* Under AddressSanitizer every allocation is a block of its own, so that overruns show. */
#if HAS_ASAN
enum { FIRST_BLOCK = 0, LARGEST_BLOCK = 0, GRAIN = 1 };
#else
enum { FIRST_BLOCK = 1000, LARGEST_BLOCK = 256 << 10, GRAIN = alignof(max_align_t) };
#endif

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

struct arena_hold {
    struct arena_hold *next;
    void *counted;
};

static char *add_block(mem_arena *arena, size_t size) {
    struct arena_block *block = mem_zalloc(sizeof *block + size);
    if (!block) return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->total += size;
    return (char *)block->data;
}

void *arena_alloc(mem_arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4) return NULL;
    size = (size_t)int_round_up(int_max((int64_t)size, 1), GRAIN);
    if (size > arena->left) {
        size_t block_size = (size_t)int_clamp((int64_t)arena->total, FIRST_BLOCK, LARGEST_BLOCK);
        if (size > block_size / 2) return add_block(arena, size);
        char *fresh = add_block(arena, block_size);
        if (!fresh) return NULL;
        arena->next = fresh;
        arena->left = block_size;
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

void *arena_copy(mem_arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size + 1, 1);
    if (copy) mem_copy(copy, data, size);
    return copy;
}

char *arena_strdup(mem_arena *arena, const char *string) {
    return arena_copy(arena, string, strlen(string));
}

char *arena_printf(mem_arena *arena, const char *format, ...) {
    text built = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&built, format, args);
    va_end(args);
    char *copy = built.failed ? NULL : arena_copy(arena, built.data, built.size);
    text_free(&built);
    return copy;
}

tufa_status *arena_hold(mem_arena *arena, void *counted) {
    if (!counted) return NULL;
    struct arena_hold *hold;
    TRY_NEW(hold, arena, 1);
    *hold = (struct arena_hold){arena->holds, object_retain(counted)};
    arena->holds = hold;
    return NULL;
}

tufa_status *arena_adopt(mem_arena *arena, void *counted) {
    tufa_status *error = arena_hold(arena, counted);
    object_release(counted);
    return error;
}

void arena_free(mem_arena *arena) {
    mem_arena dying = *arena; /* the arena may live in one of its own blocks */
    *arena = (mem_arena){0};
    for (struct arena_hold *hold = dying.holds; hold; hold = hold->next)
        object_release(hold->counted);
    while (dying.blocks) {
        struct arena_block *next = dying.blocks->next;
        mem_free(dying.blocks);
        dying.blocks = next;
    }
}
