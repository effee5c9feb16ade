/* Cutting a window of a fixed size out of each image. */
#include <math.h>

#include "ops/image/pixels.h"
#include "ops/ops.h"
#include "tensor/walk.h"

typedef struct {
    bool centered, normalized, uniform_noise;
    str noise;
} glimpse_attrs;

static tufa_status *glimpse_shape(const op_types *t) {
    const glimpse_attrs *attrs = t->attrs;
    REQUIRE(!attrs->uniform_noise || !attrs->noise.size || str_is(attrs->noise, "uniform"),
            "uniform_noise is set, but noise is \"%.*s\"", STR_ARGS(attrs->noise));
    TRY(op_expect_shape(t, 2, &SHAPE(t->in[0].shape.dims[IMAGE_BATCH], 2)));
    return pixels_resized_shape(t, 1);
}

/* Where a glimpse begins. V2 takes the offset as its corner, unless both flags are set. */
static int64_t glimpse_start(const op_call *call, int64_t image, int axis) {
    const glimpse_attrs *attrs = call->attrs;
    float size = (float)call->in[0].shape.dims[axis], extent = (float)call->out[0].shape.dims[axis];
    float x = (float)tensor_real(&call->in[2], 2 * image + axis - IMAGE_HEIGHT);
    bool is_center = call->op->def == &op_extract_glimpse || (attrs->normalized && attrs->centered);
    if (attrs->normalized) x *= size;
    if (attrs->centered) x = (is_center ? x / 2 : x) + size / 2;
    return (int64_t)fminf(fmaxf(is_center ? x - extent / 2 : x, -extent), size);
}

static tufa_status *glimpse_eval(op_call *call) {
    const tensor *x = &call->in[0], *y = &call->out[0];
    int64_t x_strides[4], y_strides[4];
    shape_strides(&x->shape, x_strides);
    shape_strides(&y->shape, y_strides);
    tensor_zero(y);
    for (int64_t b = 0; b < x->shape.dims[IMAGE_BATCH]; b++) {
        tensor_shape box = y->shape;
        int64_t from = b * x_strides[0], to = b * y_strides[0];
        for (int axis = IMAGE_HEIGHT; axis <= IMAGE_WIDTH; axis++) {
            int64_t start = glimpse_start(call, b, axis), first = int_max(start, 0);
            box.dims[axis] =
                int_max(0, int_min(start + box.dims[axis], x->shape.dims[axis]) - first);
            from += first * x_strides[axis];
            to += (first - start) * y_strides[axis];
        }
        if (!shape_same(&box, &y->shape) &&
            !str_is(((const glimpse_attrs *)call->attrs)->noise, "zero"))
            return status_unimplemented(
                "glimpse %" PRId64 " leaves the image, and only noise=\"zero\" can fill it", b);
        box.dims[IMAGE_BATCH] = 1;
        if (shape_count(&box))
            walk_copy(&box, sizeof(float), tensor_at(y, to), y_strides, tensor_at(x, from),
                      x_strides);
    }
    return NULL;
}

#define GLIMPSE                                                                   \
    .inputs = OP_ARGS(ARG("input", DTYPE(F32), ARG_RANK(4)), PIXELS_SIZE("size"), \
                      ARG("offsets", DTYPE(F32), ARG_RANK(2))),                   \
    .outputs = OP_ARGS(ARG("glimpse", DTYPE(F32), ARG_RANK(4))),                  \
    .attrs = OP_ATTRS(glimpse_attrs, OP_ATTR(glimpse_attrs, centered, true),      \
                      OP_ATTR(glimpse_attrs, normalized, true),                   \
                      OP_ATTR(glimpse_attrs, uniform_noise, true),                \
                      OP_ATTR(glimpse_attrs, noise, OP_STRING("uniform"))),       \
    .traits = OP_SYMBOLIC, .shape = glimpse_shape, .eval = glimpse_eval

const op_def op_extract_glimpse = {.name = "ExtractGlimpse", GLIMPSE};
const op_def op_extract_glimpse_v2 = {.name = "ExtractGlimpseV2", GLIMPSE};
