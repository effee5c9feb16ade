#include "ops/array/box.h"

#include "tensor/walk.h"

tensor_box box_reshaped(const tensor *t, tensor_shape shape) {
    tensor_box box = {t->data, (int64_t)dtype_size(t->dtype), shape, {0}};
    shape_strides(&shape, box.strides);
    return box;
}

tensor_box box_of(const tensor *t) { return box_reshaped(t, t->shape); }

tufa_status *box_broadcast(const tensor *t, const tensor_shape *shape, tensor_box *out) {
    tensor_shape both;
    TRY(shape_broadcast(&t->shape, shape, &both));
    REQUIRE(shape_same(&both, shape), "cannot broadcast %s to %s", SHAPE_TEXT(&t->shape),
            SHAPE_TEXT(shape));
    *out = box_reshaped(t, *shape);
    shape_broadcast_strides(&t->shape, shape->rank, out->strides);
    return NULL;
}

tensor_box box_stepped(tensor_box box, int axis, int64_t begin, int64_t length, int64_t step) {
    box.shape.dims[axis] = length;
    /* An empty box may begin anywhere, and a step that is never taken may be of any size. */
    if (shape_count(&box.shape)) box.data += begin * box.strides[axis] * box.element_size;
    if (length > 1) box.strides[axis] *= step;
    return box;
}

void box_copy(tensor_box to, tensor_box from) {
    walk_copy(&to.shape, (size_t)to.element_size, to.data, to.strides, from.data, from.strides);
}

void box_fill(tensor_box to, const void *element) {
    static const int64_t zeros[LIMIT_RANK]; /* as strides, and as an element of any dtype */
    walk_copy(&to.shape, (size_t)to.element_size, to.data, to.strides, element ? element : zeros,
              zeros);
}
