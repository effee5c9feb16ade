/* A dense, row-major array. The struct is passed by value and shares its elements: tensor_share
 * takes a reference and tensor_release drops one. Elements do not change once they are shared.
 * `tensor t = {0}` holds nothing and may be released. */
#pragma once

#include "base/mem.h"
#include "base/object.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

typedef struct {
    tufa_dtype dtype;
    tensor_shape shape;
    int64_t count;
    void *data; /* NULL only in a deferred tensor: see weight.h */
    object *owner; /* NULL if the elements are borrowed */
} tensor;

/* Plain elements start undefined, strings empty and objects NULL. The caller releases *out. */
tufa_status *tensor_alloc(mem_budget *budget, tufa_dtype dtype, const tensor_shape *shape,
                          tensor *out);

/* The same for long-lived data, which if large gets pages that go back to the system when freed. */
tufa_status *tensor_alloc_lasting(mem_budget *budget, tufa_dtype dtype, const tensor_shape *shape,
                                  tensor *out);

/* Ends the filling of a tensor. Until then its strings and objects are borrowed from anywhere, so
 * that every dtype moves by memcpy; sealing copies the strings' bytes and retains the objects.
 * It does nothing to a plain or already sealed tensor. */
tufa_status *tensor_seal(const tensor *t);

/* A view of memory that the caller keeps alive. */
static inline tensor tensor_borrow(tufa_dtype dtype, tensor_shape shape, const void *data) {
    return (tensor){dtype, shape, shape_count(&shape), (void *)data, NULL};
}

static inline tensor tensor_share(const tensor *t) {
    object_retain(t->owner);
    return *t;
}

/* Hands the reference over and leaves *t holding nothing. */
static inline tensor tensor_move(tensor *t) {
    tensor moved = *t;
    t->dtype = TUFA_NO_DTYPE, t->data = NULL, t->owner = NULL;
    return moved;
}

static inline void tensor_release(tensor *t) { object_release(tensor_move(t).owner); }

/* A sealed copy of the elements. */
tufa_status *tensor_copy(mem_budget *budget, const tensor *t, tensor *out);

/* A reference that may be stored: shared if the elements are owned, and copied if borrowed. */
tufa_status *tensor_keep(mem_budget *budget, const tensor *t, tensor *out);

/* True if nobody else can see these elements, so that they may be changed in place. */
bool tensor_is_unique(const tensor *t);

/* A resource or variant scalar that holds a new reference to a counted object. */
tufa_status *tensor_of_object(tufa_dtype dtype, void *counted, tensor *out);

/* The object in a tensor of one element, borrowed; fails unless it is of this class. */
tufa_status *tensor_object(const tensor *t, const object_class *kind, void **out);

static inline size_t tensor_bytes(const tensor *t) {
    return (size_t)t->count * dtype_size(t->dtype);
}

static inline void *tensor_at(const tensor *t, int64_t index) {
    return (char *)t->data + index * (int64_t)dtype_size(t->dtype);
}

/* Zeros, false or empty strings, in a tensor that is still being filled. */
static inline void tensor_zero(const tensor *t) { memset(t->data, 0, tensor_bytes(t)); }

/* Same dtype, shape and bits. Deferred tensors are equal only if they are one weight. */
bool tensor_identical(const tensor *a, const tensor *b);
