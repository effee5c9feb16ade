/* Drawing the outlines of boxes on images. */
#include <math.h>

#include "ops/image/pixels.h"
#include "ops/ops.h"

enum { IMAGES, BOXES, COLORS };
enum { TOP, LEFT, BOTTOM, RIGHT, SIDES };

static const float default_colors[][4] = {
    {1, 1, 0, 1},     {0, 0, 1, 1},   {1, 0, 0, 1},   {0, 1, 0, 1}, {.5f, 0, .5f, 1},
    {.5f, .5f, 0, 1}, {.5f, 0, 0, 1}, {0, 0, .5f, 1}, {0, 1, 1, 1}, {1, 0, 1, 1},
};

static tufa_status *draw_shape(const op_types *t) {
    const int64_t *dims = t->in[IMAGES].shape.dims, channels = dims[IMAGE_CHANNELS];
    REQUIRE(channels == 1 || channels == 3 || channels == 4, "images must have 1, 3 or 4 channels");
    REQUIRE(t->in_count <= COLORS || shape_last(&t->in[COLORS].shape) >= channels,
            "colors has fewer channels than images");
    TRY(op_expect_shape(t, BOXES, &SHAPE(dims[IMAGE_BATCH], DIM_UNKNOWN, SIDES)));
    return op_same_shape(t);
}

/* Boxes take the colors in turn. */
static void pick_color(const op_call *call, int64_t box, double *color) {
    int64_t channels = shape_last(&call->in[IMAGES].shape);
    if (call->in_count > COLORS && call->in[COLORS].count) {
        const int64_t *dims = call->in[COLORS].shape.dims;
        tensor_load_reals(&call->in[COLORS], box % dims[0] * dims[1], channels, color);
    } else {
        for (int64_t c = 0; c < channels; c++)
            color[c] = channels == 1 ? 1 : default_colors[box % COUNT_OF(default_colors)][c];
    }
}

/* Paints what the image holds of a rectangle, whose last row and column are included. */
static void paint(const tensor *images, int64_t image, const int64_t edges[SIDES],
                  const double *color) {
    const int64_t *dims = images->shape.dims, height = dims[IMAGE_HEIGHT],
                  width = dims[IMAGE_WIDTH], channels = dims[IMAGE_CHANNELS];
    for (int64_t y = int_max(edges[TOP], 0); y <= int_min(edges[BOTTOM], height - 1); y++)
        for (int64_t x = int_max(edges[LEFT], 0); x <= int_min(edges[RIGHT], width - 1); x++)
            tensor_store_reals(images, ((image * height + y) * width + x) * channels, channels,
                               color);
}

static void draw_box(const tensor *images, int64_t image, const float *box, const double *color) {
    const float far = 0x1p62f;
    int64_t edges[SIDES];
    for (int side = 0; side < SIDES; side++) {
        float last = (float)(images->shape.dims[IMAGE_HEIGHT + side % 2] - 1);
        edges[side] = (int64_t)fminf(fmaxf(box[side] * last, -far), far);
    }
    if (edges[TOP] > edges[BOTTOM] || edges[LEFT] > edges[RIGHT]) return;
    for (int side = 0; side < SIDES; side++) {
        int64_t line[SIDES];
        memcpy(line, edges, sizeof line);
        line[(side + 2) % SIDES] = edges[side];
        paint(images, image, line, color);
    }
}

static tufa_status *draw_eval(op_call *call) {
    const tensor *images = &call->out[0];
    const float *box = call->in[BOXES].data;
    memcpy(images->data, call->in[IMAGES].data, tensor_bytes(images));
    for (int64_t image = 0; image < images->shape.dims[IMAGE_BATCH]; image++)
        for (int64_t i = 0; i < call->in[BOXES].shape.dims[1]; i++, box += SIDES) {
            double color[4];
            pick_color(call, i, color);
            draw_box(images, image, box, color);
            TRY(caps_check_time());
        }
    return NULL;
}

#define DRAW(...)                                                                   \
    .inputs = OP_ARGS(ARG("images", DTYPE(F16) | DTYPE(F32), ARG_T | ARG_RANK(4)),  \
                      ARG("boxes", DTYPE(F32), ARG_RANK(3)), __VA_ARGS__),          \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(4))), .shape = draw_shape, \
    .eval = draw_eval

const op_def op_draw_bounding_boxes = {.name = "DrawBoundingBoxes", DRAW()};
const op_def op_draw_bounding_boxes_v2 = {.name = "DrawBoundingBoxesV2",
                                          DRAW(ARG("colors", DTYPE(F32), ARG_RANK(2)))};
