#include "ops/quantize/ranges.h"

tufa_status *ranges_check_axis(const op_types *t, int64_t axis) {
    const tensor_shape *x = &t->in[0].shape;
    REQUIRE(axis >= RANGES_WHOLE && axis < x->rank, "shape %s has no axis %" PRId64, SHAPE_TEXT(x),
            axis);
    return NULL;
}

tufa_status *ranges_check(const op_types *t, int min, int64_t axis) {
    TRY(ranges_check_axis(t, axis));
    for (int i = min; i <= min + 1; i++) {
        tensor_shape one = {.rank = t->in[i].shape.rank == 1, .dims = {1}};
        TRY(op_expect_shape(t, i, axis == RANGES_WHOLE ? &one : &SHAPE(t->in[0].shape.dims[axis])));
    }
    return NULL;
}

range_layout ranges_layout(const tensor *t, int64_t axis) {
    return (range_layout){t->count, axis == RANGES_WHOLE ? 1 : t->shape.dims[axis],
                          shape_product(&t->shape, (int)axis + 1, t->shape.rank)};
}
