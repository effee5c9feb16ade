/* Changes to numbers, shapes and tensors, for either format. */
#include <float.h>
#include <math.h>

#include "fuzz/model_edit.h"
#include "tensor/element.h"

enum { FEWEST_KEPT = 64 }; /* elements of a sample that grows */

void *edit_room(editor *e, size_t size, const void *old, size_t kept) {
    void *room = arena_alloc(&e->arena, size + 1, 1);
    FUZZ_ASSERT(room);
    mem_copy(room, old, kept);
    return room;
}

int64_t edit_int(editor *e, int64_t old) {
    static const int powers[] = {5, 7, 8, 15, 16, 30, 31, 31, 32, 40, 62, 63, 63, 63};
    const uint64_t step = edit_below(e, 3) - 1, edge = (UINT64_C(1) << EDIT_PICK(e, powers)) + step;
    switch (edit_below(e, 8)) {
    case 0: return (int64_t)((uint64_t)old + (step ?: 2));
    case 1: return -(int64_t)edit_below(e, 5);
    case 2: return (int64_t)-edge;
    case 3:
    case 4: return (int64_t)edge;
    default: return (int64_t)edit_below(e, edit_one_in(e, 4) ? 13 : 4);
    }
}

double edit_real(editor *e, double old) {
    static const double edges[] = {0,     1,      0.5,    1e-45,   1e-30,   1e-9,     1e-4,
                                   65536, 0x1p31, 0x1p63, FLT_MAX, DBL_MAX, INFINITY, NAN};
    if (edit_one_in(e, 4)) return ldexp(old ?: 1, (int)edit_below(e, 65) - 32);
    const double value = edit_one_in(e, 4) ? (double)edit_below(e, 32) / 8 : EDIT_PICK(e, edges);
    return edit_one_in(e, 4) ? -value : value;
}

str edit_string(editor *e, str old) {
    const size_t capacity = old.size + 16;
    fuzz_input bytes = {edit_room(e, capacity, old.data, old.size), old.size, capacity,
                        edit_below(e, INT32_MAX)};
    if (edit_one_in(e, 8)) bytes.size = 0;
    else (old.size > 8 && edit_one_in(e, 2) ? fuzz_mutate_message : fuzz_mutate_bytes)(&bytes);
    return (str){bytes.data, bytes.size};
}

/* Sizes around the kernels' tiles, or else too large to allocate. Those between only cost time. */
static int64_t new_size(editor *e) {
    static const int64_t huge[] = {1 << 20, INT32_MAX, INT64_C(1) << 32, INT64_C(1) << 38};
    switch (edit_below(e, 8)) {
    case 0: return 0;
    case 1: return EDIT_PICK(e, huge);
    case 2: return (INT64_C(8) << edit_below(e, 6)) + (int64_t)edit_below(e, 3) - 1;
    default: return 1 + (int64_t)edit_below(e, edit_one_in(e, 2) ? 3 : 12);
    }
}

tensor_shape edit_shape(editor *e, tensor_shape shape) {
    if (shape.rank == RANK_UNKNOWN) return SHAPE_SCALAR;
    const int axis = (int)edit_below(e, (size_t)shape.rank);
    const size_t choice = shape.rank ? edit_below(e, 8) : 0;
    if (choice == 0) {
        for (int n = edit_one_in(e, 4) ? LIMIT_RANK : 1; n && shape.rank < LIMIT_RANK; n--)
            fuzz_must(shape_insert(&shape, axis, n > 1 || edit_one_in(e, 2) ? 1 : new_size(e)));
    } else if (choice == 1) {
        shape_remove(&shape, axis);
    } else {
        if (choice == 2) shape.dims[edit_below(e, (size_t)shape.rank)] = 0;
        shape.dims[axis] = choice == 2 ? INT32_MAX : new_size(e);
    }
    return shape;
}

tensor_shape edit_image(editor *e) {
    static const int64_t sizes[] = {1, 1, 2, 3, 7, 8, 9, 17, 33};
    return SHAPE(1 + edit_one_in(e, 4), EDIT_PICK(e, sizes), EDIT_PICK(e, sizes),
                 EDIT_PICK(e, sizes));
}

int64_t edit_reach(editor *e) {
    static const int64_t far[] = {4, 7, 40, 300, 4000, 1 << 16, 1 << 30, INT32_MAX};
    return edit_one_in(e, 3) ? EDIT_PICK(e, far)
                             : 1 + (int64_t)edit_below(e, edit_one_in(e, 2) ? 1 : 3);
}

tensor_shape edit_open(editor *e, tensor_shape shape) {
    if (shape.rank <= 0 || edit_one_in(e, 4)) return SHAPE_UNKNOWN;
    do shape.dims[edit_below(e, (size_t)shape.rank)] = DIM_UNKNOWN;
    while (edit_one_in(e, 2));
    return shape;
}

tufa_dtype edit_dtype(editor *e, dtype_set allowed) {
    static const tufa_dtype usual[] = {TUFA_F32, TUFA_F32, TUFA_I32, TUFA_I64, TUFA_I8};
    for (;;) {
        tufa_dtype dtype = edit_one_in(e, 2) ? EDIT_PICK(e, usual) : edit_below(e, DTYPE_COUNT);
        if (dtype_in(dtype, allowed ?: DTYPES_PLAIN | DTYPE(STRING))) return dtype;
    }
}

tensor edit_refill(editor *e, const tensor *old, tufa_dtype dtype, int64_t count) {
    tensor t = tensor_borrow(dtype, SHAPE(count), NULL);
    t.data = edit_room(e, tensor_bytes(&t), NULL, 0);
    const bool converts = dtype_in(dtype, DTYPES_PLAIN) && dtype_in(old->dtype, DTYPES_PLAIN);
    for (int64_t i = 0; i < count && old->count; i++) {
        const int64_t from = i % old->count;
        if (dtype == old->dtype) memcpy(tensor_at(&t, i), tensor_at(old, from), dtype_size(dtype));
        else if (converts) tensor_set_real(&t, i, tensor_real(old, from));
    }
    return t;
}

/* Gives the sample elements of its own, as many as suit its shape. */
static void refit(editor *e, edit_sample *sample, tufa_dtype dtype) {
    const int64_t most = int_max(sample->first.count, FEWEST_KEPT);
    sample->first =
        edit_refill(e, &sample->first, dtype, int_clamp(shape_count(&sample->shape), 0, most));
}

edit_sample edit_new_sample(editor *e, tufa_dtype dtype, tensor_shape shape) {
    edit_sample sample = {.shape = shape};
    refit(e, &sample, dtype);
    const tensor *t = &sample.first;
    const int64_t style = (int64_t)edit_below(e, 6);
    for (int64_t i = 0; i < t->count; i++) {
        /* Axes and indices, strides, and permutations. */
        const int64_t values[] = {0, 1, 1, i, t->count - 1 - i, (int64_t)edit_below(e, 3)};
        if (dtype == TUFA_STRING) ((str *)t->data)[i] = str_of(&"1 a,b"[values[style] % 5]);
        else if (dtype_in(dtype, DTYPES_PLAIN)) tensor_set_int(t, i, values[style]);
    }
    return sample;
}

static void change_elements(editor *e, const tensor *t) {
    if (!t->count) return;
    const int64_t at = (int64_t)edit_below(e, (size_t)t->count);
    if (t->dtype == TUFA_STRING) ((str *)t->data)[at] = edit_string(e, ((str *)t->data)[at]);
    else if (dtype_in(t->dtype, DTYPES_INEXACT))
        tensor_set_real(t, at, edit_real(e, tensor_real(t, at)));
    else tensor_set_int(t, at, edit_int(e, tensor_int(t, at)));
    if (!edit_one_in(e, 4)) return;
    for (int64_t i = 0; i < t->count; i++)
        memmove(tensor_at(t, i), tensor_at(t, at), dtype_size(t->dtype));
}

void edit_change_sample(editor *e, edit_sample *sample) {
    const size_t choice = edit_below(e, 12);
    if (choice < 3) sample->shape = edit_shape(e, sample->shape);
    const dtype_set kin = dtype_in(sample->first.dtype, DTYPES_INDEX) ? DTYPES_INDEX : 0;
    refit(e, sample, choice == 3 ? edit_dtype(e, kin) : sample->first.dtype);
    if (choice >= 3) change_elements(e, &sample->first);
}

edit_swap edit_choose_swap(editor *e, tufa_dtype dtype, const tensor_shape *shape) {
    if (shape->rank > 0 && !edit_one_in(e, 3))
        return (edit_swap){.size = shape->dims[edit_below(e, (size_t)shape->rank)],
                           .new_size = new_size(e),
                           .in_values = edit_one_in(e, 2)};
    const bool widens = dtype == TUFA_I32 && edit_one_in(e, 2);
    return (edit_swap){.dtype = dtype, .new_dtype = widens ? TUFA_I64 : edit_dtype(e, 0)};
}

void edit_swap_shape(const edit_swap *swap, tensor_shape *shape) {
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] == swap->size) shape->dims[i] = swap->new_size;
}

void edit_swap_sample(editor *e, const edit_swap *swap, edit_sample *sample) {
    const tensor *t = &sample->first;
    edit_swap_shape(swap, &sample->shape);
    refit(e, sample, t->dtype == swap->dtype ? swap->new_dtype : t->dtype);
    for (int64_t i = 0; swap->in_values && dtype_in(t->dtype, DTYPES_INDEX) && i < t->count; i++)
        if (tensor_int(t, i) == swap->size) tensor_set_int(t, i, swap->new_size);
}
