/* Convolutions of NHWC images with quantized filters, which keep their .tflite layouts:
 * [out, height, width, in], or for a depthwise filter [1, height, width, out]. */
#include "ops/lite/product.h"
#include "ops/ops.h"
#include "ops/pace.h"

static tufa_status *geometry_of(const void *attrs, const tensor_shape *image,
                                const tensor_shape *filter, window_geometry *out) {
    return window_resolve(attrs, image, &filter->dims[1], out);
}

static bool divides(int64_t part, int64_t whole) {
    return !dim_is_known(part) || !dim_is_known(whole) ||
           (part > 0 && whole > 0 && whole % part == 0);
}

static tufa_status *require_fit(bool fits, const op_types *t) {
    REQUIRE(fits, "an input of shape %s does not suit a filter of shape %s",
            SHAPE_TEXT(&t->in[0].shape), SHAPE_TEXT(&t->in[1].shape));
    return NULL;
}

static tufa_status *forward_shape(const op_types *t, int64_t channels) {
    window_geometry g;
    TRY(geometry_of(t->attrs, &t->in[0].shape, &t->in[1].shape, &g));
    t->out[0].shape = window_output_shape(&g, channels);
    return lite_product_check(t, channels);
}

static tufa_status *conv_shape(const op_types *t) {
    const int64_t *filter = t->in[1].shape.dims;
    int64_t depth = t->in[0].shape.dims[3];
    TRY(require_fit(divides(filter[3], depth), t));
    if (dim_is_known(filter[3]) && dim_is_known(depth))
        TRY(require_fit(divides(depth / filter[3], filter[0]), t));
    return forward_shape(t, filter[0]);
}

static tufa_status *depthwise_shape(const op_types *t) {
    const int64_t *filter = t->in[1].shape.dims;
    REQUIRE(t->in[1].dtype != TUFA_I16, "the filter must have 8 bits");
    TRY(require_fit(dim_compatible(filter[0], 1) && divides(t->in[0].shape.dims[3], filter[3]), t));
    return forward_shape(t, filter[3]);
}

static tufa_status *transposed_shape(const op_types *t) {
    const tensor_shape *x = &t->in[0].shape, *filter = &t->in[1].shape;
    tensor_shape *y = &t->out[0].shape;
    window_geometry g;
    TRY(ir_type_as_shape(&t->in[2], y));
    TRY(shape_check(y));
    REQUIRE(y->rank == 4 && dim_compatible(y->dims[3], filter->dims[0]),
            "a filter of shape %s cannot give shape %s", SHAPE_TEXT(filter), SHAPE_TEXT(y));
    TRY(geometry_of(t->attrs, y, filter, &g));
    tensor_shape expected = window_output_shape(&g, filter->dims[3]);
    TRY(require_fit(shape_compatible(x, &expected), t), "for a result of shape %s", SHAPE_TEXT(y));
    return lite_product_check(t, filter->dims[0]);
}

typedef struct {
    lite_product product;
    window_geometry geometry;
    window_walk walk;
    int64_t depth, places; /* channels of the input, and positions in the filter's window */
    int64_t *sums;
} convolution;

/* `image` is the one that the window slides over. */
static tufa_status *start(const op_call *call, const tensor *image, convolution *c) {
    const tensor_shape *x = &call->in[0].shape, *filter = &call->in[1].shape;
    c->depth = x->dims[3], c->places = filter->dims[1] * filter->dims[2];
    TRY(lite_product_start(call, shape_product(x, 1, 4), &c->product));
    TRY(geometry_of(call->attrs, &image->shape, filter, &c->geometry));
    TRY_NEW(c->sums, call->scratch, c->product.channels);
    return window_walk_start(&c->geometry, call->scratch, &c->walk);
}

static tufa_status *finish_pixel(const convolution *c, int64_t pixel, int64_t *sums) {
    const op_call *call = c->product.call;
    const int64_t *y = call->out[0].shape.dims;
    lite_product_finish(&c->product, pixel / (y[1] * y[2]), pixel, sums);
    return op_pace(call, call->in[1].count);
}

static tufa_status *conv_eval(op_call *call) {
    convolution c;
    TRY(start(call, &call->in[0], &c));
    int64_t group_depth = call->in[1].shape.dims[3], groups = c.depth / group_depth;
    int64_t length = c.places * group_depth, rows = c.product.channels / groups;
    int16_t *patch;
    TRY_NEW(patch, call->scratch, length);
    while (window_next(&c.walk)) {
        if (c.walk.tap_count < c.places) memset(patch, 0, (size_t)length * sizeof *patch);
        for (int64_t group = 0; group < groups; group++) {
            WINDOW_EACH_TAP(tap, &c.walk)
                memcpy(patch + tap->place * group_depth,
                       c.product.input + tap->pixel * c.depth + group * group_depth,
                       (size_t)group_depth * sizeof *patch);
            lite_product_rows(&c.product, patch, length, group * rows, rows, c.sums + group * rows);
        }
        TRY(finish_pixel(&c, c.walk.pixel, c.sums));
    }
    return NULL;
}

static void add_products(const int16_t *x, const int16_t *weights, int64_t count, int32_t *sums) {
    enum { LANES = 8 }; /* a loop of fixed length is vectorised at -O2 */
    for (; count >= LANES; count -= LANES, x += LANES, weights += LANES, sums += LANES)
        for (int i = 0; i < LANES; i++) sums[i] += x[i] * weights[i];
    for (int i = 0; i < count; i++) sums[i] += x[i] * weights[i];
}

/* Each input channel as many times as it has output channels. */
static const int16_t *spread(const convolution *c, int64_t pixel, int16_t *room) {
    const int16_t *x = c->product.input + pixel * c->depth;
    if (c->product.channels == c->depth) return x;
    int64_t copies = c->product.channels / c->depth;
    for (int64_t i = 0; i < c->depth; i++)
        for (int64_t k = 0; k < copies; k++) room[i * copies + k] = x[i];
    return room;
}

static tufa_status *depthwise_eval(op_call *call) {
    const lite_product_attrs *a = call->attrs;
    convolution c;
    TRY(start(call, &call->in[0], &c));
    int64_t channels = c.product.channels;
    int16_t *weights, *room;
    int32_t *partial;
    TRY(lite_centre(&call->in[1], a->filter_zero_point, call->scratch, &weights));
    TRY_NEW(room, call->scratch, channels);
    TRY_NEW(partial, call->scratch, channels);
    while (window_next(&c.walk)) {
        memset(c.sums, 0, (size_t)channels * sizeof *c.sums);
        for (int64_t t = 0; t < c.walk.tap_count; t++) {
            window_tap tap = c.walk.taps[t];
            add_products(spread(&c, tap.pixel, room), weights + tap.place * channels, channels,
                         partial);
            if ((t + 1) % LITE_SAFE_TERMS && t + 1 < c.walk.tap_count) continue;
            for (int64_t i = 0; i < channels; i++) c.sums[i] += partial[i], partial[i] = 0;
        }
        TRY(finish_pixel(&c, c.walk.pixel, c.sums));
    }
    return NULL;
}

/* The window slides over the result, and each pixel of the input adds to what it covers. */
static tufa_status *transposed_eval(op_call *call) {
    const tensor *y = &call->out[0];
    convolution c;
    TRY(start(call, y, &c));
    int64_t channels = c.product.channels, *products, *totals;
    TRY_NEW(products, call->scratch, channels * c.places);
    TRY_NEW(totals, call->scratch, y->count);
    while (window_next(&c.walk)) {
        lite_product_rows(&c.product, c.product.input + c.walk.pixel * c.depth, c.depth, 0,
                          channels * c.places, products);
        WINDOW_EACH_TAP(tap, &c.walk)
            for (int64_t i = 0; i < channels; i++)
                totals[tap->pixel * channels + i] += products[i * c.places + tap->place];
        TRY(caps_check_time());
    }
    for (int64_t pixel = 0; pixel < y->count / channels; pixel++)
        TRY(finish_pixel(&c, pixel, totals + pixel * channels));
    return NULL;
}

#define CONVOLUTION(...)                                                               \
    .inputs = LITE_PRODUCT_INPUTS(ARG_RANK(4), __VA_ARGS__),                           \
    .outputs = LITE_PRODUCT_OUTPUT(ARG_RANK(4)),                                       \
    .attrs = LITE_PRODUCT_ATTRS(WINDOW_EXPLICIT, OP_ATTR(window_attrs, dilations, 0)), \
    .traits = OP_SYMBOLIC

const op_def op_lite_conv2d = {
    .name = "LiteConv2D", CONVOLUTION(), .shape = conv_shape, .eval = conv_eval};

const op_def op_lite_depthwise_conv2d = {
    .name = "LiteDepthwiseConv2D", CONVOLUTION(), .shape = depthwise_shape, .eval = depthwise_eval};

const op_def op_lite_transposed_conv2d = {
    .name = "LiteTransposedConv2D",
    CONVOLUTION(ARG("output_shape", DTYPE(I32), ARG_STATIC | ARG_RANK(1))),
    .shape = transposed_shape,
    .eval = transposed_eval,
};
