/* Bilinear resizing of quantized images: uint8 in float, and the signed types in fixed point. */
#include "ops/lite/resize.h"

#include <math.h>

#include "ops/ops.h"

enum { UNIT = 1 << 10 }; /* one pixel, in fixed point */

lite_blend lite_blend_at(const lite_resize_attrs *a, bool in_float, int64_t i, int64_t from,
                         int64_t to) {
    int64_t ends = a->align_corners && to > 1;
    double position;
    if (in_float) {
        float step = (float)(from - ends) / (float)(to - ends);
        position = a->half_pixel_centers ? ((float)i + 0.5f) * step - 0.5f : (float)i * step;
    } else {
        int64_t step = (UNIT * (from - ends) + (to - ends) / 2) / (to - ends);
        int64_t fixed = i * step + (a->half_pixel_centers ? step / 2 - UNIT / 2 : 0);
        position = (double)fixed / UNIT;
    }
    int64_t before = int_clamp((int64_t)floor(position), 0, from - 1);
    return (lite_blend){before, int_clamp((int64_t)ceil(position), 0, from - 1),
                        (float)(position - (double)before)};
}

/* The corners are upper left, lower left, upper right and lower right, `depth` numbers each. */
static void mix(bool in_float, float down, float right, int64_t depth, int64_t *corners) {
    for (int64_t c = 0; c < depth; c++) {
        float rough = 0;
        double exact = 0;
        for (int k = 0; k < 4; k++) {
            float value = (float)corners[k * depth + c];
            float row = k & 1 ? down : 1 - down, column = k & 2 ? right : 1 - right;
            rough += value * row * column;
            exact += (double)value * row * column;
        }
        corners[c] = in_float ? (int64_t)floorf(rough + 0.5f) : llround(exact);
    }
}

static tufa_status *resize_shape(const op_types *t) {
    const lite_resize_attrs *a = t->attrs;
    const int64_t *x = t->in[0].shape.dims;
    const tensor *size = t->in[1].value;
    REQUIRE(!a->align_corners || !a->half_pixel_centers,
            "align_corners and half_pixel_centers cannot both be set");
    REQUIRE(size->count == 2 && tensor_int(size, 0) > 0 && tensor_int(size, 1) > 0,
            "size must be two positive numbers");
    REQUIRE(x[1] != 0 && x[2] != 0, "the image has no pixels");
    t->out[0].shape = SHAPE(x[0], tensor_int(size, 0), tensor_int(size, 1), x[3]);
    return NULL;
}

static tufa_status *resize_eval(op_call *call) {
    const tensor *x = &call->in[0], *y = &call->out[0];
    const int64_t *from = x->shape.dims, *to = y->shape.dims;
    bool in_float = x->dtype == TUFA_U8;
    int64_t depth = from[3], *corners, written = 0;
    lite_blend *columns;
    TRY_NEW(corners, call->scratch, 4 * depth);
    TRY_NEW(columns, call->scratch, to[2]);
    for (int64_t j = 0; j < to[2]; j++)
        columns[j] = lite_blend_at(call->attrs, in_float, j, from[2], to[2]);
    for (int64_t n = 0; n < to[0]; n++)
        for (int64_t i = 0; i < to[1]; i++) {
            lite_blend row = lite_blend_at(call->attrs, in_float, i, from[1], to[1]);
            for (int64_t j = 0; j < to[2]; j++, written += depth) {
                for (int k = 0; k < 4; k++) {
                    int64_t line = n * from[1] + (k & 1 ? row.after : row.before);
                    int64_t pixel = line * from[2] + (k & 2 ? columns[j].after : columns[j].before);
                    tensor_load_ints(x, pixel * depth, depth, corners + k * depth);
                }
                mix(in_float, row.weight, columns[j].weight, depth, corners);
                tensor_store_ints(y, written, depth, corners);
            }
        }
    return NULL;
}

const op_def op_lite_resize_bilinear = {
    .name = "LiteResizeBilinear",
    .inputs = OP_ARGS(ARG("images", DTYPES_LITE, ARG_T | ARG_RANK(4)),
                      ARG("size", DTYPE(I32), ARG_STATIC)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(4))),
    .attrs = OP_ATTRS(lite_resize_attrs, OP_ATTR(lite_resize_attrs, align_corners, false),
                      OP_ATTR(lite_resize_attrs, half_pixel_centers, false)),
    .traits = OP_SYMBOLIC,
    .shape = resize_shape,
    .eval = resize_eval,
};
