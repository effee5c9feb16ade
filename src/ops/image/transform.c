/* Warping images by a projective map from output to input coordinates. */
#include <math.h>

#include "ops/grad.h"
#include "ops/image/pixels.h"

enum { INTERPOLATE_NEAREST, INTERPOLATE_BILINEAR };
enum { FILL_CONSTANT, FILL_REFLECT, FILL_WRAP, FILL_NEAREST };
enum { COEFFICIENTS = 8, FILL_VALUE = 3 };

typedef struct {
    int interpolation, fill_mode;
} transform_attrs;

static tufa_status *transform_shape(const op_types *t) {
    int64_t count = t->in[1].shape.dims[0], batch = t->in[0].shape.dims[IMAGE_BATCH];
    TRY(op_expect_shape(t, 1, &SHAPE(count == 1 ? 1 : batch, COEFFICIENTS)));
    return pixels_resized_shape(t, 2);
}

/* Brings a coordinate into an axis of `size`, in the manner of the fill mode. */
static float fold(int mode, float x, float size) {
    float last = size - 1, period = 2 * size;
    if (mode == FILL_CONSTANT || (x >= 0 && x <= last)) return x;
    if (size <= 1) return 0;
    if (mode == FILL_WRAP) x -= size * (truncf(x / last) - (float)(x < 0));
    if (mode == FILL_REFLECT) {
        bool below = x < 0;
        x -= period * truncf(x / period);
        if (below) x = x < -size ? x + period : -x - 1;
        else if (x >= size) x = period - x - 1;
    }
    return fminf(fmaxf(x, 0), last);
}

typedef struct {
    const tensor *images, *out;
    const float *floats;
    tensor fill; /* a scalar of the images' dtype */
    float fill_value;
    int64_t image;
} warp;

/* The index of a pixel's first channel, or -1 outside the image. */
static int64_t locate(const warp *w, float y, float x) {
    const int64_t *dims = w->images->shape.dims;
    if (!(y >= 0 && y < (double)dims[IMAGE_HEIGHT] && x >= 0 && x < (double)dims[IMAGE_WIDTH]))
        return -1;
    int64_t row = w->image * dims[IMAGE_HEIGHT] + (int64_t)y;
    return (row * dims[IMAGE_WIDTH] + (int64_t)x) * dims[IMAGE_CHANNELS];
}

static void copy_pixel(const warp *w, int64_t from, int64_t to) {
    for (int64_t c = 0; c < w->out->shape.dims[IMAGE_CHANNELS]; c++)
        memcpy(tensor_at(w->out, to + c), from < 0 ? w->fill.data : tensor_at(w->images, from + c),
               dtype_size(w->out->dtype));
}

static void blend_pixel(const warp *w, float y, float x, int64_t to) {
    float top = floorf(y), left = floorf(x), bottom = top + 1, right = left + 1;
    int64_t at[] = {locate(w, top, left), locate(w, top, right), locate(w, bottom, left),
                    locate(w, bottom, right)};
    for (int64_t c = 0; c < w->out->shape.dims[IMAGE_CHANNELS]; c++) {
        float v[4];
        for (int i = 0; i < 4; i++) v[i] = at[i] < 0 ? w->fill_value : w->floats[at[i] + c];
        float upper = (right - x) * v[0] + (x - left) * v[1],
              lower = (right - x) * v[2] + (x - left) * v[3];
        tensor_set_real(w->out, to + c, (bottom - y) * upper + (y - top) * lower);
    }
}

static void warp_pixel(const transform_attrs *attrs, const warp *w, const float *m, float row,
                       float column, int64_t to) {
    const int64_t *dims = w->images->shape.dims;
    float depth = m[6] * column + m[7] * row + 1;
    float x = fold(attrs->fill_mode, (m[0] * column + m[1] * row + m[2]) / depth,
                   (float)dims[IMAGE_WIDTH]);
    float y = fold(attrs->fill_mode, (m[3] * column + m[4] * row + m[5]) / depth,
                   (float)dims[IMAGE_HEIGHT]);
    if (depth == 0) copy_pixel(w, -1, to);
    else if (attrs->interpolation == INTERPOLATE_NEAREST)
        copy_pixel(w, locate(w, roundf(y), roundf(x)), to);
    else blend_pixel(w, y, x, to);
}

static tufa_status *transform_eval(op_call *call) {
    int64_t fill = 0, to = 0;
    warp w = {.images = &call->in[0],
              .out = &call->out[0],
              .fill = tensor_borrow(call->in[0].dtype, SHAPE_SCALAR, &fill)};
    if (call->in_count > FILL_VALUE) tensor_cast(&call->in[FILL_VALUE], &w.fill);
    w.fill_value = (float)tensor_real(&w.fill, 0);
    TRY(pixels_load(call, 0, &w.floats));
    const int64_t *dims = w.out->shape.dims;
    for (; w.image < dims[IMAGE_BATCH]; w.image++) {
        const float *m = tensor_at(&call->in[1], w.image * COEFFICIENTS % call->in[1].count);
        for (int64_t y = 0; y < dims[IMAGE_HEIGHT]; y++)
            for (int64_t x = 0; x < dims[IMAGE_WIDTH]; x++, to += dims[IMAGE_CHANNELS])
                warp_pixel(call->attrs, &w, m, (float)y, (float)x, to);
    }
    return NULL;
}

/* As in TensorFlow, the gradient is warped by the inverse map. That is exact only for a shift. */
static void transform_grad(op_grad *g) {
    ir_value *maps =
        MAKE(pad_v2, g->x[1], INT32S(SHAPE(2, 2), 0, 0, 0, 1), ir_scalar(g->b, TUFA_F32, 1));
    maps = MAKE(matrix_inverse, MAKE(reshape, maps, INT32S(SHAPE(3), -1, 3, 3)));
    maps = MAKE(reshape, maps, INT32S(SHAPE(2), -1, COEFFICIENTS + 1));
    maps = OVER(maps, MAKE(gather, maps, INT32S(SHAPE(1), COEFFICIENTS), INT32(1)));
    maps = MAKE(slice, maps, INT32S(SHAPE(2), 0, 0), INT32S(SHAPE(2), -1, COEFFICIENTS));
    ir_value *size = MAKE(gather, grad_shape_of(g, g->x[0]),
                          INT32S(SHAPE(2), IMAGE_HEIGHT, IMAGE_WIDTH), INT32(0));
    g->dx[0] = MAKE_WITH(image_projective_transform_v3, g->op->attrs, g->dy[0], maps, size,
                         ir_scalar(g->b, TUFA_F32, 0));
}

#define TRANSFORM(...)                                                                        \
    .inputs = OP_ARGS(PIXELS_IMAGES("images"), ARG("transforms", DTYPE(F32), ARG_RANK(2)),    \
                      PIXELS_SIZE("output_shape"), __VA_ARGS__),                              \
    .outputs = OP_ARGS(PIXELS_IMAGES("transformed_images")),                                  \
    .attrs = OP_ATTRS(                                                                        \
        transform_attrs, OP_ENUM(transform_attrs, interpolation, "NEAREST BILINEAR"),         \
        OP_ENUM(transform_attrs, fill_mode, "CONSTANT REFLECT WRAP NEAREST", FILL_CONSTANT)), \
    .traits = OP_SYMBOLIC, .shape = transform_shape, .eval = transform_eval,                  \
    .grad = transform_grad

const op_def op_image_projective_transform_v2 = {.name = "ImageProjectiveTransformV2", TRANSFORM()};

const op_def op_image_projective_transform_v3 = {
    .name = "ImageProjectiveTransformV3",
    TRANSFORM(ARG("fill_value", DTYPE(F32), ARG_RANK(0))),
};
