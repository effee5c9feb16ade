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

/* How many elements of a float32 constant are not zeros. It gives them all unless the constant is
 * deferred and a sample shows a good part to be zeros. A weight is looked at only once. */
tufa_status *weight_count_nonzeros(const tensor *t, int64_t *out);

/* An arrangement of a weight for a kernel. Layouts that are equal share one packed copy. */
typedef struct weight_layout {
    void (*pack)(const struct weight_layout *self, const void *plain, void *packed);
    /* The exact inverse, which lets the plain elements go; NULL if there is none. */
    void (*unpack)(const struct weight_layout *self, const void *packed, void *plain);
    int64_t size; /* packed, in bytes */
    int64_t params[8];
} weight_layout;

/* With a layout, a job gives the packed bytes of any constant. With none it only reads the source,
 * if there still is one, so that its file no longer matters. */
typedef struct {
    tensor constant; /* borrowed */
    const weight_layout *layout;
    tensor packed; /* which the caller releases, even if another job fails */
} weight_job;

struct thread_pool;

/* Shares the jobs with the pool, which may be NULL or busy. What they make lies side by side in
 * their order, on huge pages if there is enough. The error is that of the first job to have one. */
tufa_status *weight_prepare(mem_budget *budget, struct thread_pool *pool, weight_job *jobs,
                            size_t count);
