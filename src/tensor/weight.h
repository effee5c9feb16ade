/* Large constants, resident once.
 *
 * A deferred tensor has a dtype and a shape but no `data`: its owner is a weight, which holds the
 * value in whichever form is cheapest. That is a source not yet read (a range of a checkpoint), the
 * plain elements, or a kernel's packed layout, from which the exact plain elements can be had back.
 * It is shared, reshaped and released like any tensor. Everything here is safe between threads. */
#pragma once

#include "tensor/tensor.h"

static inline bool tensor_is_deferred(const tensor *t) { return !t->data && t->owner; }

/* A counted object that can produce a value. */
typedef struct weight_source {
    object base;
    /* Fills `into`, which is allocated with the weight's dtype and shape, and seals it. */
    tufa_status *(*read)(const struct weight_source *self, const tensor *into);
} weight_source;

/* A deferred tensor that holds a new reference to `source`, and reads it on first use. */
tufa_status *weight_defer(mem_budget *budget, weight_source *source, tufa_dtype dtype,
                          const tensor_shape *shape, tensor *out);

/* A new reference to `t` in the form that constants take: deferred if it is a large matrix or
 * filter that a kernel may pack, and otherwise plain. */
tufa_status *weight_settle(mem_budget *budget, const tensor *t, tensor *out);

/* A new reference to the plain elements of any tensor. */
tufa_status *weight_read(const tensor *t, tensor *out);

/* Replaces a deferred *t with its plain elements. */
tufa_status *weight_force(tensor *t);

/* Reads the source now, if there still is one, so that its file no longer matters. */
tufa_status *weight_detach(const tensor *t);

/* An arrangement of a weight for a kernel. Layouts that are equal share one packed copy. */
typedef struct weight_layout {
    void (*pack)(const struct weight_layout *self, const void *plain, void *packed);
    /* The exact inverse, which lets the plain elements go; NULL if there is none. */
    void (*unpack)(const struct weight_layout *self, const void *packed, void *plain);
    int64_t size; /* packed, in bytes */
    int64_t params[8];
} weight_layout;

/* The packed bytes of any constant, as a tensor that the caller releases. */
tufa_status *weight_pack(mem_budget *budget, const tensor *t, const weight_layout *layout,
                         tensor *out);
