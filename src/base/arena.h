/* An arena owns many allocations and frees them together. `mem_arena arena = {0}` is empty. */
#pragma once

#include "base/mem.h"

typedef struct {
    struct arena_block *blocks;
    char *next;
    size_t left, total;
    struct arena_hold *holds;
} mem_arena;

/* Zeroed room for `count` items, aligned for any C type; NULL only if memory ran out. */
void *arena_alloc(mem_arena *arena, size_t count, size_t item_size);

/* A copy with a NUL byte after it, so that copied text is a C string. */
void *arena_copy(mem_arena *arena, const void *data, size_t size);
char *arena_strdup(mem_arena *arena, const char *string);
PRINTF_LIKE(2) char *arena_printf(mem_arena *arena, const char *format, ...);

/* Keeps a reference to a counted object, if not NULL, until the arena is freed. */
tufa_status *arena_hold(mem_arena *arena, void *counted);

/* The same, but it takes over the caller's reference, which it drops on failure. */
tufa_status *arena_adopt(mem_arena *arena, void *counted);

/* Leaves the arena empty and ready for use. */
void arena_free(mem_arena *arena);

/* Points `pointer` at `count` zeroed items, or returns "out of memory". */
#define TRY_NEW(pointer, arena, count) \
    TRY_ALLOC((pointer) = arena_alloc(arena, (size_t)(count), sizeof(__typeof__(*(pointer)))))
