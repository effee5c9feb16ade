/* Shared ownership. A counted struct starts with an `object`. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct object object;

typedef struct {
    const char *name; /* for messages: "variable", "tensor list" */
    void (*destroy)(object *self);
} object_class;

struct object {
    const object_class *kind;
    atomic_size_t references;
};

static inline void object_init(object *self, const object_class *kind) {
    self->kind = kind;
    atomic_init(&self->references, 1);
}

/* These two take any counted struct, or NULL. */
static inline void *object_retain(void *counted) {
    object *self = counted;
    if (self) atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return counted;
}
void object_release(void *counted);

/* True if the caller holds the only reference, and so may change the object in place. */
static inline bool object_is_unique(const object *self) {
    return atomic_load_explicit(&self->references, memory_order_acquire) == 1;
}
