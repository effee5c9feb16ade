/* Color spaces and adjustments. A color is its hue, in turns, with its lowest and highest channel.
 */
#include <math.h>

#include "ops/grad.h"
#include "ops/math/cast.h"

typedef struct {
    double hue, low, high;
} color;

static color color_of(const double *rgb) {
    double r = rgb[0], g = rgb[1], b = rgb[2];
    color c = {0, fmin(r, fmin(g, b)), fmax(r, fmax(g, b))};
    double range = c.high - c.low;
    if (range > 0)
        c.hue = (r == c.high   ? (g - b) / range
                 : g == c.high ? 2 + (b - r) / range
                               : 4 + (r - g) / range) /
                6;
    c.hue += c.hue < 0;
    return c;
}

static double unit_clamp(double x) { return fmin(fmax(x, 0), 1); }

static void color_store(color c, double *rgb) {
    double h = 6 * c.hue, shares[] = {fabs(h - 3) - 1, 2 - fabs(h - 2), 2 - fabs(h - 4)};
    for (int i = 0; i < 3; i++) rgb[i] = c.low + (c.high - c.low) * unit_clamp(shares[i]);
}

static double saturation_of(color c) { return c.high > 0 ? (c.high - c.low) / c.high : 0; }

/* Each changes one pixel in place, given the op's scalar operand if it has one. */
typedef struct {
    void (*change)(double *pixel, double amount);
} color_row;

static void to_hsv(double *pixel, double amount) {
    (void)amount;
    color c = color_of(pixel);
    pixel[0] = c.hue, pixel[1] = saturation_of(c), pixel[2] = c.high;
}

static void to_rgb(double *pixel, double amount) {
    (void)amount;
    color_store((color){pixel[0], (1 - pixel[1]) * pixel[2], pixel[2]}, pixel);
}

static void turn_hue(double *pixel, double delta) {
    color c = color_of(pixel);
    c.hue += delta - floor(c.hue + delta);
    color_store(c, pixel);
}

static void scale_saturation(double *pixel, double scale) {
    color c = color_of(pixel);
    c.low = c.high * (1 - unit_clamp(saturation_of(c) * scale));
    color_store(c, pixel);
}

static tufa_status *color_shape(const op_types *t) {
    REQUIRE(dim_compatible(shape_last(&t->in[0].shape), 3),
            "images have shape %s, but must have 3 channels", SHAPE_TEXT(&t->in[0].shape));
    return op_same_shape(t);
}

static tufa_status *color_eval(op_call *call) {
    enum { RUN = 3 * 128 };
    const color_row *row = call->op->def->row;
    double amount = call->in_count > 1 ? tensor_real(&call->in[1], 0) : 0, values[RUN];
    for (int64_t first = 0; first < call->in[0].count; first += RUN) {
        int64_t count = int_min(RUN, call->in[0].count - first);
        tensor_load_reals(&call->in[0], first, count, values);
        for (int64_t i = 0; i < count; i += 3) row->change(values + i, amount);
        tensor_store_reals(&call->out[0], first, count, values);
    }
    return NULL;
}

static tufa_status *contrast_eval(op_call *call) {
    const tensor *images = &call->in[0];
    int64_t channels = shape_last(&images->shape);
    int64_t size = shape_product(&images->shape, images->shape.rank - 3, images->shape.rank);
    double factor = tensor_real(&call->in[1], 0), *x;
    TRY_NEW(x, call->scratch, size);
    for (int64_t first = 0; first < images->count; first += size) {
        tensor_load_reals(images, first, size, x);
        for (int64_t c = 0; c < channels; c++) {
            double sum = 0;
            for (int64_t i = c; i < size; i += channels) sum += x[i];
            double mean = sum * (double)channels / (double)size;
            for (int64_t i = c; i < size; i += channels) x[i] = (x[i] - mean) * factor + mean;
        }
        tensor_store_reals(&call->out[0], first, size, x);
    }
    return NULL;
}

#define CHANNEL(x, index) MAKE(gather, x, INT32S(SHAPE(1), index), last)
#define MARKED(choice) MAKE(one_hot, MAKE(choice, rgb, last), INT32(3), NUMBER(1), NUMBER(0))

/* The hue is a difference of the two channels after the highest, over six times the range. */
static void to_hsv_grad(op_grad *g) {
    ir_value *rgb = g->x[0], *d = g->dy[0], *last = INT32(-1);
    ir_value *highest = MARKED(arg_max), *range_slope = MINUS(highest, MARKED(arg_min));
    ir_value *turn_slope =
        MINUS(MAKE(roll, highest, INT32(1), last), MAKE(roll, highest, INT32(2), last));
    ir_value *saturation = CHANNEL(g->op->out, 1), *value = CHANNEL(g->op->out, 2);
    ir_value *range = TIMES(saturation, value);
    ir_value *turn =
        MAKE(div_no_nan, MAKE(expand_dims, MAKE(sum, TIMES(turn_slope, rgb), last), last), range);
    ir_value *of_hue = TIMES(MAKE(div_no_nan, CHANNEL(d, 0), TIMES(range, NUMBER(6))),
                             MINUS(turn_slope, TIMES(turn, range_slope)));
    ir_value *of_saturation = TIMES(MAKE(div_no_nan, CHANNEL(d, 1), value),
                                    MINUS(range_slope, TIMES(saturation, highest)));
    g->dx[0] = PLUS(PLUS(of_hue, of_saturation), TIMES(CHANNEL(d, 2), highest));
}

#define IMAGES(least_rank) ARG("images", DTYPES_FLOAT, ARG_T | ARG_MIN_RANK(least_rank))
#define AMOUNT(name) ARG(name, DTYPE(F32), ARG_RANK(0))
#define COLOR(id, tf_name, change, rule, ...)        \
    const op_def op_##id = {                         \
        .name = tf_name,                             \
        .inputs = OP_ARGS(__VA_ARGS__),              \
        .outputs = OP_ARGS(ARG("output", 0, ARG_T)), \
        .traits = OP_SYMBOLIC,                       \
        .row = &(const color_row){change},           \
        .shape = color_shape,                        \
        .eval = color_eval,                          \
        .grad = (rule),                              \
    }

COLOR(rgb_to_hsv, "RGBToHSV", to_hsv, to_hsv_grad, IMAGES(1));
COLOR(hsv_to_rgb, "HSVToRGB", to_rgb, NULL, IMAGES(1));
COLOR(adjust_hue, "AdjustHue", turn_hue, NULL, IMAGES(3), AMOUNT("delta"));
COLOR(adjust_saturation, "AdjustSaturation", scale_saturation, NULL, IMAGES(3), AMOUNT("scale"));

const op_def op_adjust_contrast = {
    .name = "AdjustContrastv2",
    .inputs = OP_ARGS(IMAGES(3), AMOUNT("contrast_factor")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_SYMBOLIC,
    .shape = op_same_shape,
    .eval = contrast_eval,
};

static void contrast_v1_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *images = cast_build(b, op->in[0], TUFA_F32);
    images = IR_BUILD(b, &op_adjust_contrast, NULL, images, op->in[1]);
    images = IR_BUILD(b, &op_minimum, NULL, images, op->in[3]);
    results[0] = IR_BUILD(b, &op_maximum, NULL, images, op->in[2]);
}

const op_def op_adjust_contrast_v1 = {
    .name = "AdjustContrast",
    .inputs = OP_ARGS(ARG("images", DTYPES_REAL, ARG_MIN_RANK(3)), AMOUNT("contrast_factor"),
                      AMOUNT("min_value"), AMOUNT("max_value")),
    .outputs = OP_ARGS(ARG("output", DTYPE(F32))),
    .expand = contrast_v1_expand,
};
