/* The two resizes that models use most, each in one pass over its output. */
#include "ops/image/resize.h"

#include <math.h>

#include "ops/grad.h"

resize_axis resize_axis_of(const resize_attrs *attrs, int64_t input, int64_t output) {
    int64_t trim = attrs->align_corners && input > 1 && output > 1;
    return (resize_axis){*attrs, input, output, (float)(input - trim) / (float)(output - trim)};
}

int64_t resize_nearest(const resize_axis *a, int64_t position) {
    float source = ((float)position + (a->attrs.half_pixel_centers ? 0.5f : 0)) * a->scale;
    return int_min((int64_t)(a->attrs.align_corners ? roundf(source) : source), a->input - 1);
}

tufa_status *resize_check(const resize_attrs *attrs, const tensor_shape *images) {
    REQUIRE(!attrs->align_corners || !attrs->half_pixel_centers,
            "align_corners and half_pixel_centers cannot both be set");
    REQUIRE(shape_product(images, IMAGE_HEIGHT, images->rank) != 0, "images of shape %s are empty",
            SHAPE_TEXT(images));
    return NULL;
}

tufa_status *resize_shape(const op_types *t) {
    TRY(resize_check(t->attrs, &t->in[0].shape));
    return pixels_resized_shape(t, 1);
}

static resize_axis axis_of(const op_call *call, int axis) {
    return resize_axis_of(call->attrs, call->in[0].shape.dims[axis], call->out[0].shape.dims[axis]);
}

static tufa_status *bilinear_eval(op_call *call) {
    const tensor_shape *shape = &call->in[0].shape;
    if (shape_same(shape, &call->out[0].shape)) {
        tensor_cast(&call->in[0], &call->out[0]);
        return NULL;
    }
    resize_axis rows = axis_of(call, IMAGE_HEIGHT), columns = axis_of(call, IMAGE_WIDTH);
    int64_t channels = shape->dims[IMAGE_CHANNELS], row_size = columns.input * channels;
    const float *image;
    bilinear_pair *xs;
    TRY(pixels_load(call, 0, &image));
    TRY_NEW(xs, call->scratch, columns.output);
    for (int64_t x = 0; x < columns.output; x++)
        xs[x] = bilinear_neighbours(resize_source(&columns, x), columns.input);
    float *out = call->out[0].data;
    for (int64_t b = 0; b < shape->dims[IMAGE_BATCH]; b++, image += rows.input * row_size)
        for (int64_t y = 0; y < rows.output; y++) {
            bilinear_pair ys = bilinear_neighbours(resize_source(&rows, y), rows.input);
            const float *top = image + ys.lower * row_size, *bottom = image + ys.upper * row_size;
            for (int64_t x = 0; x < columns.output; x++, out += channels)
                resize_blend(top, bottom, ys.share, xs[x], channels, out);
        }
    return NULL;
}

static tufa_status *nearest_eval(op_call *call) {
    const tensor *images = &call->in[0];
    resize_axis rows = axis_of(call, IMAGE_HEIGHT), columns = axis_of(call, IMAGE_WIDTH);
    size_t pixel_size = (size_t)images->shape.dims[IMAGE_CHANNELS] * dtype_size(images->dtype);
    size_t *offsets, out_row_size = (size_t)columns.output * pixel_size;
    TRY_NEW(offsets, call->scratch, columns.output);
    for (int64_t x = 0; x < columns.output; x++)
        offsets[x] = resize_nearest(&columns, x) * pixel_size;
    int64_t previous = -1;
    char *out = call->out[0].data;
    for (int64_t b = 0; b < images->shape.dims[IMAGE_BATCH]; b++)
        for (int64_t y = 0; y < rows.output; y++, out += out_row_size) {
            int64_t first = (b * rows.input + resize_nearest(&rows, y)) * columns.input;
            const char *row = (const char *)images->data + first * pixel_size;
            if (first == previous) memcpy(out, out - out_row_size, out_row_size);
            else
                for (int64_t x = 0; x < columns.output; x++)
                    memcpy(out + x * pixel_size, row + offsets[x], pixel_size);
            previous = first;
        }
    return NULL;
}

static void bilinear_rule(op_grad *g) {
    g->dx[0] = MAKE_WITH(resize_bilinear_grad, g->op->attrs, g->dy[0], g->x[0]);
}

static void nearest_rule(op_grad *g) {
    ir_value *axes = ir_ints(g->b, TUFA_I32, SHAPE(2), (int64_t[]){IMAGE_HEIGHT, IMAGE_WIDTH});
    ir_value *size = MAKE(gather, grad_shape_of(g, g->x[0]), axes, INT32(0));
    if (g->x[0]->type.dtype == TUFA_F64) grad_by_moves(g); /* the other op has no float64 */
    else g->dx[0] = MAKE_WITH(resize_nearest_neighbor_grad, g->op->attrs, g->dy[0], size);
}

const op_def op_resize_bilinear = {
    .name = "ResizeBilinear",
    .inputs = OP_ARGS(PIXELS_IMAGES("images"), PIXELS_SIZE("size")),
    .outputs = OP_ARGS(ARG("resized_images", DTYPE(F32), ARG_RANK(4))),
    .attrs = RESIZE_ATTRS,
    .traits = OP_SYMBOLIC,
    .shape = resize_shape,
    .eval = bilinear_eval,
    .grad = bilinear_rule,
};

const op_def op_resize_nearest_neighbor = {
    .name = "ResizeNearestNeighbor",
    .inputs = OP_ARGS(PIXELS_IMAGES("images"), PIXELS_SIZE("size")),
    .outputs = OP_ARGS(PIXELS_IMAGES("resized_images")),
    .attrs = RESIZE_ATTRS,
    .traits = OP_SYMBOLIC,
    .shape = resize_shape,
    .eval = nearest_eval,
    .grad = nearest_rule,
};
