/* A growing array in an arena: `LIST(int) numbers = {0}; TRY(LIST_PUSH(arena, &numbers, 7));` */
#pragma once

#include "base/arena.h"

#define LIST(type)              \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* `items` is the address of the list's pointer. */
tufa_status *list_grow(mem_arena *arena, void *items, size_t *capacity, size_t item_size);

/* Gives a status. Growing moves the items. */
#define LIST_PUSH(arena, list, ...)                                                   \
    ({                                                                                \
        __typeof__(list) list_ = (list);                                              \
        tufa_status *grown_ = list_->count < list_->capacity                          \
                                  ? NULL                                              \
                                  : list_grow(arena, &list_->items, &list_->capacity, \
                                              sizeof(__typeof__(*list_->items)));     \
        if (!grown_) list_->items[list_->count++] = (__VA_ARGS__);                    \
        grown_;                                                                       \
    })

/* `item` points at each item in turn. The list must not grow meanwhile. */
#define LIST_EACH(item, list)                              \
    for (__typeof__(*(list)->items) *item = (list)->items; \
         item && item < (list)->items + (list)->count; item++)
