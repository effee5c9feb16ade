#include "ops/image/pixels.h"

tufa_status *pixels_new(op_call *call, const tensor_shape *shape, float **out) {
    tensor floats;
    TRY(op_scratch_tensor(call, TUFA_F32, shape, &floats));
    tensor_zero(&floats);
    *out = floats.data;
    return NULL;
}

tufa_status *pixels_load(op_call *call, int index, const float **out) {
    const tensor *t = &call->in[index];
    float *floats = t->data;
    if (t->dtype != TUFA_F32) {
        TRY(pixels_new(call, &t->shape, &floats));
        tensor wide = tensor_borrow(TUFA_F32, t->shape, floats);
        tensor_cast(t, &wide);
    }
    *out = floats;
    return NULL;
}

tufa_status *pixels_resized_shape(const op_types *t, int index) {
    TRY(op_expect_shape(t, index, &SHAPE(2)));
    tensor_shape *shape = &t->out[0].shape;
    *shape = t->in[0].shape;
    for (int i = 0; i < 2; i++) {
        int64_t size = shape->dims[IMAGE_HEIGHT + i] = ir_type_element(&t->in[index], i);
        REQUIRE(!dim_is_known(size) || size > 0, "a size of %" PRId64 " is not positive", size);
    }
    return NULL;
}
