/* Cutting boxes out of images. */
#include <math.h>

#include "ops/grad.h"
#include "ops/image/resize.h"
#include "tensor/walk.h"

enum { METHOD_BILINEAR, METHOD_NEAREST };

typedef struct {
    int method;
    float extrapolation_value;
    tufa_dtype T; /* of the gradient */
} crop_attrs;

static tufa_status *crop_shape(const op_types *t) {
    const tensor_shape *image = &t->in[0].shape;
    int64_t boxes = t->in[1].shape.dims[0];
    REQUIRE(shape_product(image, IMAGE_HEIGHT, IMAGE_CHANNELS) != 0,
            "an image of shape %s is empty", SHAPE_TEXT(image));
    TRY(op_expect_shape(t, 1, &SHAPE(boxes, 4)));
    TRY(op_expect_shape(t, 2, &SHAPE(boxes)));
    TRY(pixels_resized_shape(t, 3));
    t->out[0].shape.dims[IMAGE_BATCH] = boxes;
    return NULL;
}

/* Places `count` samples from `low` to `high`, which are fractions of `size`. Those outside the
 * image get a negative `lower`. */
static void place_samples(int method, float low, float high, int64_t size, int64_t count,
                          bilinear_pair *out) {
    float last = (float)(size - 1), step = count > 1 ? (high - low) * last / (float)(count - 1) : 0;
    for (int64_t i = 0; i < count; i++) {
        float source =
            count > 1 ? low * last + (float)i * step : (float)(0.5 * (low + high) * last);
        if (source >= 0 && source <= last)
            out[i] = bilinear_neighbours(method == METHOD_NEAREST ? roundf(source) : source, size);
        else out[i] = (bilinear_pair){.lower = -1};
    }
}

static void crop_row(const crop_attrs *attrs, const float *image, const int64_t *dims,
                     bilinear_pair y, const bilinear_pair *xs, int64_t width, float *out) {
    int64_t channels = dims[IMAGE_CHANNELS], row_size = dims[IMAGE_WIDTH] * channels;
    for (const bilinear_pair *x = xs; x < xs + width; x++, out += channels) {
        if (y.lower < 0 || x->lower < 0)
            for (int64_t c = 0; c < channels; c++) out[c] = attrs->extrapolation_value;
        else if (attrs->method == METHOD_NEAREST)
            memcpy(out, image + y.lower * row_size + x->lower * channels, channels * sizeof *out);
        else
            resize_blend(image + y.lower * row_size, image + y.upper * row_size, y.share, *x,
                         channels, out);
    }
}

/* Where the samples of one box lie. */
typedef struct {
    int64_t image; /* the flat index of its first element */
    bilinear_pair *ys, *xs;
} crop_samples;

/* `out` starts as zeros, and may then serve each box in turn. */
static tufa_status *place_box(const op_call *call, const tensor_shape *images, const int64_t *crops,
                              int64_t b, crop_samples *out) {
    int method = ((const crop_attrs *)call->attrs)->method;
    const int64_t *dims = images->dims, index = tensor_int(&call->in[2], b);
    const float *box = tensor_at(&call->in[1], 4 * b);
    REQUIRE(index >= 0 && index < dims[IMAGE_BATCH],
            "box_ind holds %" PRId64 ", which is not in [0, %" PRId64 ")", index,
            dims[IMAGE_BATCH]);
    for (int i = 0; i < 4; i++) REQUIRE(isfinite(box[i]), "box %" PRId64 " is not finite", b);
    if (!out->ys) TRY_NEW(out->ys, call->scratch, crops[IMAGE_HEIGHT]);
    if (!out->xs) TRY_NEW(out->xs, call->scratch, crops[IMAGE_WIDTH]);
    place_samples(method, box[0], box[2], dims[IMAGE_HEIGHT], crops[IMAGE_HEIGHT], out->ys);
    place_samples(method, box[1], box[3], dims[IMAGE_WIDTH], crops[IMAGE_WIDTH], out->xs);
    out->image = index * shape_product(images, IMAGE_HEIGHT, 4);
    return NULL;
}

static tufa_status *crop_eval(op_call *call) {
    const int64_t *dims = call->in[0].shape.dims, *crops = call->out[0].shape.dims;
    int64_t width = crops[IMAGE_WIDTH];
    const float *images;
    crop_samples s = {0};
    TRY(pixels_load(call, 0, &images));
    float *out = call->out[0].data;
    for (int64_t b = 0; b < crops[IMAGE_BATCH]; b++) {
        TRY(place_box(call, &call->in[0].shape, crops, b, &s));
        for (int64_t y = 0; y < crops[IMAGE_HEIGHT]; y++, out += width * dims[IMAGE_CHANNELS])
            crop_row(call->attrs, images + s.image, dims, s.ys[y], s.xs, width, out);
    }
    return NULL;
}

static void crop_rule(op_grad *g) {
    crop_attrs attrs = *(const crop_attrs *)g->op->attrs;
    attrs.T = g->x[0]->type.dtype;
    if (g->wanted[0])
        g->dx[0] = MAKE_WITH(crop_and_resize_grad_image, &attrs, g->dy[0], g->x[1], g->x[2],
                             grad_shape_of(g, g->x[0]));
}

#define BOXES ARG("boxes", DTYPE(F32), ARG_RANK(2)), ARG("box_ind", DTYPE(I32), ARG_RANK(1))
#define METHOD OP_ENUM(crop_attrs, method, "bilinear nearest", METHOD_BILINEAR)

const op_def op_crop_and_resize = {
    .name = "CropAndResize",
    .inputs = OP_ARGS(PIXELS_IMAGES("image"), BOXES, PIXELS_SIZE("crop_size")),
    .outputs = OP_ARGS(ARG("crops", DTYPE(F32), ARG_RANK(4))),
    .attrs = OP_ATTRS(crop_attrs, METHOD, OP_ATTR(crop_attrs, extrapolation_value, 0)),
    .traits = OP_SYMBOLIC,
    .shape = crop_shape,
    .eval = crop_eval,
    .grad = crop_rule,
};

static tufa_status *crop_grad_shape(const op_types *t) {
    const int64_t *crops = t->in[0].shape.dims;
    tensor_shape *images = &t->out[0].shape;
    TRY(op_expect_shape(t, 1, &SHAPE(crops[IMAGE_BATCH], 4)));
    TRY(op_expect_shape(t, 2, &SHAPE(crops[IMAGE_BATCH])));
    TRY(op_expect_shape(t, 3, &SHAPE(4)));
    TRY(ir_type_as_shape(&t->in[3], images));
    TRY(shape_check(images));
    REQUIRE(shape_product(images, IMAGE_HEIGHT, IMAGE_CHANNELS) != 0 &&
                images->dims[IMAGE_CHANNELS] == crops[IMAGE_CHANNELS],
            "image_size %s is empty, or lacks the channels of grads", SHAPE_TEXT(images));
    return NULL;
}

/* Shares one sample's gradient among the four pixels around it. */
static void spread_sample(const float *gradient, bilinear_pair y, bilinear_pair x,
                          const int64_t *dims, float *image) {
    for (int corner = 0; corner < 4 && y.lower >= 0 && x.lower >= 0; corner++) {
        bool down = corner / 2, right = corner % 2;
        float share = (down ? y.share : 1 - y.share) * (right ? x.share : 1 - x.share);
        int64_t pixel =
            (down ? y.upper : y.lower) * dims[IMAGE_WIDTH] + (right ? x.upper : x.lower);
        for (int64_t c = 0; c < dims[IMAGE_CHANNELS]; c++)
            image[pixel * dims[IMAGE_CHANNELS] + c] += share * gradient[c];
    }
}

static tufa_status *crop_grad_eval(op_call *call) {
    const tensor *out = &call->out[0];
    const int64_t *crops = call->in[0].shape.dims;
    const float *gradient = call->in[0].data;
    float *images;
    crop_samples s = {0};
    TRY(pixels_new(call, &out->shape, &images));
    for (int64_t b = 0; b < crops[IMAGE_BATCH]; b++) {
        TRY(place_box(call, &out->shape, crops, b, &s));
        for (int64_t y = 0; y < crops[IMAGE_HEIGHT]; y++)
            for (int64_t x = 0; x < crops[IMAGE_WIDTH]; x++, gradient += crops[IMAGE_CHANNELS])
                spread_sample(gradient, s.ys[y], s.xs[x], out->shape.dims, images + s.image);
    }
    tensor sums = tensor_borrow(TUFA_F32, out->shape, images);
    tensor_cast(&sums, out);
    return NULL;
}

const op_def op_crop_and_resize_grad_image = {
    .name = "CropAndResizeGradImage",
    .inputs = OP_ARGS(ARG("grads", DTYPE(F32), ARG_RANK(4)), BOXES,
                      ARG("image_size", DTYPE(I32), ARG_STATIC | ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("output", DTYPES_FLOAT, ARG_RANK(4), ARG_DTYPE(crop_attrs, T))),
    .attrs = OP_ATTRS(crop_attrs, METHOD, OP_ATTR(crop_attrs, T)),
    .shape = crop_grad_shape,
    .eval = crop_grad_eval,
};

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
