/* Cutting boxes out of images. */
#include "ops/image/crop.h"

#include <math.h>

#include "ops/grad.h"
#include "ops/image/resize.h"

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
            out[i] = bilinear_neighbours(method == CROP_NEAREST ? roundf(source) : source, size);
        else out[i] = (bilinear_pair){.lower = -1};
    }
}

static void crop_row(const crop_attrs *attrs, const float *image, const int64_t *dims,
                     bilinear_pair y, const bilinear_pair *xs, int64_t width, float *out) {
    int64_t channels = dims[IMAGE_CHANNELS], row_size = dims[IMAGE_WIDTH] * channels;
    for (const bilinear_pair *x = xs; x < xs + width; x++, out += channels) {
        if (y.lower < 0 || x->lower < 0)
            for (int64_t c = 0; c < channels; c++) out[c] = attrs->extrapolation_value;
        else if (attrs->method == CROP_NEAREST)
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

/* `boxes` is the position of that operand. `out` starts as zeros, and may then serve each box in
 * turn. */
static tufa_status *place_box(const op_call *call, int boxes, const tensor_shape *images,
                              const int64_t *crops, int64_t b, crop_samples *out) {
    int method = ((const crop_attrs *)call->attrs)->method;
    const int64_t *dims = images->dims, index = tensor_int(&call->in[boxes + 1], b);
    const float *box = tensor_at(&call->in[boxes], 4 * b);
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
        TRY(place_box(call, 1, &call->in[0].shape, crops, b, &s));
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
    g->dx[1] = MAKE(crop_and_resize_grad_boxes, g->dy[0], g->x[0], g->x[1], g->x[2]);
}

#define BOXES ARG("boxes", DTYPE(F32), ARG_RANK(2)), ARG("box_ind", DTYPE(I32), ARG_RANK(1))
#define METHOD OP_ENUM(crop_attrs, method, "bilinear nearest", CROP_BILINEAR)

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
        TRY(place_box(call, 1, &out->shape, crops, b, &s));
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

static tufa_status *boxes_grad_shape(const op_types *t) {
    const int64_t *crops = t->in[0].shape.dims;
    const tensor_shape *images = &t->in[1].shape;
    REQUIRE(shape_product(images, IMAGE_HEIGHT, IMAGE_CHANNELS) != 0 &&
                dim_compatible(images->dims[IMAGE_CHANNELS], crops[IMAGE_CHANNELS]),
            "an image of shape %s is empty, or lacks the channels of grads", SHAPE_TEXT(images));
    t->out[0].shape = SHAPE(crops[IMAGE_BATCH], 4);
    TRY(op_expect_shape(t, 2, &t->out[0].shape));
    return op_expect_shape(t, 3, &SHAPE(crops[IMAGE_BATCH]));
}

/* Adds how the gradient's product with one sample changes as that moves down, and to the right. */
static void sample_slopes(const float *gradient, bilinear_pair y, bilinear_pair x,
                          const int64_t *dims, const float *image, double slopes[2]) {
    const int64_t channels = dims[IMAGE_CHANNELS], row_size = dims[IMAGE_WIDTH] * channels;
    const int64_t left = x.lower * channels, right = x.upper * channels;
    for (int64_t c = 0; c < channels && y.lower >= 0 && x.lower >= 0; c++) {
        const float *top = image + y.lower * row_size + c, *bottom = image + y.upper * row_size + c;
        slopes[0] += gradient[c] * ((1 - x.share) * (bottom[left] - top[left]) +
                                    x.share * (bottom[right] - top[right]));
        slopes[1] += gradient[c] * ((1 - y.share) * (top[right] - top[left]) +
                                    y.share * (bottom[right] - bottom[left]));
    }
}

/* A sample moves with the two edges of its box along an axis, and more with the nearer. */
static void share_between_edges(double slope, int64_t place, int64_t count, double *edges) {
    const double far = count > 1 ? (double)place / (double)(count - 1) : 0.5;
    edges[0] += slope * (1 - far), edges[2] += slope * far;
}

static tufa_status *boxes_grad_eval(op_call *call) {
    const int64_t *crops = call->in[0].shape.dims, *dims = call->in[1].shape.dims;
    const float *gradient = call->in[0].data, *images;
    crop_samples s = {0};
    TRY(pixels_load(call, 1, &images));
    for (int64_t b = 0; b < crops[IMAGE_BATCH]; b++) {
        double edges[4] = {0};
        TRY(place_box(call, 2, &call->in[1].shape, crops, b, &s));
        for (int64_t y = 0; y < crops[IMAGE_HEIGHT]; y++)
            for (int64_t x = 0; x < crops[IMAGE_WIDTH]; x++, gradient += crops[IMAGE_CHANNELS]) {
                double slopes[2] = {0};
                sample_slopes(gradient, s.ys[y], s.xs[x], dims, images + s.image, slopes);
                share_between_edges(slopes[0], y, crops[IMAGE_HEIGHT], edges);
                share_between_edges(slopes[1], x, crops[IMAGE_WIDTH], edges + 1);
            }
        for (int i = 0; i < 4; i++)
            tensor_set_real(&call->out[0], 4 * b + i,
                            edges[i] * (double)(dims[IMAGE_HEIGHT + i % 2] - 1));
    }
    return NULL;
}

const op_def op_crop_and_resize_grad_boxes = {
    .name = "CropAndResizeGradBoxes",
    .inputs = OP_ARGS(ARG("grads", DTYPE(F32), ARG_RANK(4)), PIXELS_IMAGES("image"), BOXES),
    .outputs = OP_ARGS(ARG("output", DTYPE(F32), ARG_RANK(2))),
    .attrs = OP_ATTRS(crop_attrs, OP_ENUM(crop_attrs, method, "bilinear", CROP_BILINEAR)),
    .traits = OP_SYMBOLIC,
    .shape = boxes_grad_shape,
    .eval = boxes_grad_eval,
};
