/* Changes to a model that leave its file well-formed. */
#pragma once

#include "base/arena.h"
#include "fuzz/fuzz.h"
#include "tensor/tensor.h"

typedef struct {
    fuzz_input *input;
    mem_arena arena; /* holds whatever the functions here make */
} editor;

static inline size_t edit_below(editor *e, size_t bound) { return fuzz_below(e->input, bound); }
static inline bool edit_one_in(editor *e, size_t odds) { return !edit_below(e, odds); }
#define EDIT_PICK(e, array) ((array)[edit_below(e, COUNT_OF(array))])

/* Zeroed room, which starts with a copy of `kept` bytes. */
void *edit_room(editor *e, size_t size, const void *old, size_t kept);

/* Gives a list, as a pointer and a count, room of its own and one more item. */
#define EDIT_PUSH(e, items, count, item)                                \
    do {                                                                \
        __typeof__(*(items)) item_ = (item);                            \
        size_t size_ = (size_t)(count) * sizeof item_;                  \
        void *room_ = edit_room(e, size_ + sizeof item_, items, size_); \
        memcpy((char *)room_ + size_, &item_, sizeof item_);            \
        (items) = room_, (count)++;                                     \
    } while (0)

/* Each gives a value that is near the old one, small, or at the edge of some type. */
int64_t edit_int(editor *e, int64_t old);
double edit_real(editor *e, double old);
str edit_string(editor *e, str old);
tensor_shape edit_shape(editor *e, tensor_shape shape);

/* The same shape with a dimension, or the rank, left open. */
tensor_shape edit_open(editor *e, tensor_shape shape);

/* One of a set, where 0 stands for any that a constant may have. */
tufa_dtype edit_dtype(editor *e, dtype_set allowed);

/* An image for a window to slide over, and a stride, dilation or window for it, which may be vast.
 */
tensor_shape edit_image(editor *e);
int64_t edit_reach(editor *e);

/* A tensor that need not fit in memory, as its shape and a vector of its first elements. */
typedef struct {
    tensor_shape shape;
    tensor first;
} edit_sample;

edit_sample edit_new_sample(editor *e, tufa_dtype dtype, tensor_shape shape);
void edit_change_sample(editor *e, edit_sample *sample);

/* A vector that repeats the elements of `old`, as far as the dtype can hold them. */
tensor edit_refill(editor *e, const tensor *old, tufa_dtype dtype, int64_t count);

/* One size or one dtype for another, all through a model, so that its parts still agree. */
typedef struct {
    int64_t size, new_size;
    bool in_values; /* of integer constants too */
    tufa_dtype dtype, new_dtype;
} edit_swap;

edit_swap edit_choose_swap(editor *e, tufa_dtype dtype, const tensor_shape *shape);
void edit_swap_shape(const edit_swap *swap, tensor_shape *shape);
void edit_swap_sample(editor *e, const edit_swap *swap, edit_sample *sample);

/* These write a changed copy of a file, and fail if it cannot be read or written. */
tufa_status *edit_graph(editor *e, str file, text *out);
tufa_status *edit_lite(editor *e, str bytes, text *out);

/* A model of one op, whose operands are a guess. False past the last op. */
bool edit_new_graph(editor *e, size_t op, text *out);
bool edit_new_lite(editor *e, size_t op, text *out);
