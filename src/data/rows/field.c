#include "data/rows/field.h"

tufa_status *field_grow(field_values *values, size_t extra) {
    size_t capacity = 2 * values->size + extra + MEM_ALIGNMENT;
    char *data;
    TRY_ALLOC(data = extra < SIZE_MAX / 4 ? mem_realloc(values->data, capacity) : NULL);
    values->data = data, values->capacity = capacity;
    return NULL;
}

tufa_status *field_add_string(field_values *values, str string) {
    str *room;
    TRY_ALLOC(room = field_extend(values, sizeof *room));
    *room = string;
    return NULL;
}

static tensor_shape without_ones(tensor_shape shape) {
    for (int axis = shape.rank - 1; axis >= 0; axis--)
        if (shape.dims[axis] == 1) shape_remove(&shape, axis);
    return shape;
}

/* Gives the last open dimension what the others leave, and any other open one 1. */
static bool spread(int64_t count, tensor_shape *shape) {
    int open = -1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!dim_is_known(shape->dims[axis])) shape->dims[open = axis] = 1;
    int64_t known = shape_count(shape);
    if (open >= 0 && known) shape->dims[open] = count / known;
    return shape_count(shape) == count;
}

bool field_fits(const tensor_shape *wanted, const tensor_shape *given, tensor_shape *out) {
    *out = *given;
    if (shape_compatible(wanted, given)) return true;
    tensor_shape tight = without_ones(*given), frame = without_ones(*wanted);
    *out = *wanted;
    if (tight.rank <= 1) return spread(shape_count(given), out);
    if (!shape_compatible(&frame, &tight)) return false;
    for (int axis = 0, from = 0; axis < out->rank; axis++)
        if (out->dims[axis] != 1) out->dims[axis] = tight.dims[from++];
    return true;
}

void field_set_batched(field *f, bool has_batch_axis) {
    f->shape = f->declared;
    f->has_batch_axis = has_batch_axis && f->declared.rank != 0;
    if (f->has_batch_axis && f->shape.rank > 0) shape_remove(&f->shape, 0);
}
