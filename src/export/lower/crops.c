/* CropAndResize, as gathers of pixels. */
#include "export/lower/algebra.h"
#include "ops/image/crop.h"

enum { IMAGE, BOXES, BOX_IMAGES };

/* Where each box's samples lie along one side. All are [boxes, rows, 1] or [boxes, 1, columns]. */
typedef struct {
    ir_value *near[2], *share, *is_inside;
} samples;

#define REAL(value) ir_scalar(b, TUFA_F32, value)

/* Each step is TensorFlow's, since rounding decides whether a sample at the edge is inside. */
static ir_value *positions(ir_builder *b, const ir_op *op, int side, ir_value *last) {
    int64_t count = op->out->type.shape.dims[1 + side];
    ir_value *low = lower_part(b, op->in[BOXES], 1, INT(side), INT(side + 1));
    ir_value *high = lower_part(b, op->in[BOXES], 1, INT(side + 2), INT(side + 3));
    if (count == 1) return MUL(MUL(ADD(low, high), REAL(0.5)), last);
    ir_value *step = DIV(MUL(SUB(high, low), last), REAL((double)count - 1));
    return ADD(MUL(low, last), MUL(step, cast_build(b, lower_count(b, INT(count)), TUFA_F32)));
}

static samples place(ir_builder *b, const ir_op *op, int side) {
    ir_value *last = cast_build(b, SUB(lower_dim(b, op->in[IMAGE], 1 + side), INT(1)), TUFA_F32);
    ir_value *wanted = F2(expand_dims, positions(b, op, side, last), INT(2 - side));
    ir_value *at = F2(minimum, F2(maximum, wanted, REAL(0)), last), *below = F1(floor, at);
    return (samples){{lower_to_int32(b, below), lower_to_int32(b, F1(ceil, at))},
                     SUB(at, below),
                     F2(equal, at, wanted)};
}

static ir_value *pixels_at(ir_builder *b, const ir_op *op, ir_value *pixels, ir_value *y,
                           ir_value *x) {
    ir_value *image = F2(reshape, op->in[BOX_IMAGES], LOWER_INTS(b, -1, 1, 1));
    ir_value *row = ADD(MUL(image, lower_dim(b, op->in[IMAGE], 1)), y);
    return OP(b, gather, pixels, ADD(MUL(row, lower_dim(b, op->in[IMAGE], 2)), x), INT(0));
}

static ir_value *nearest(ir_builder *b, const samples *s) {
    return SELECT(F2(less, s->share, REAL(0.5)), s->near[0], s->near[1]);
}

static ir_value *blend(ir_builder *b, ir_value *const *pair, const samples *s) {
    return ADD(pair[0], MUL(SUB(pair[1], pair[0]), F2(expand_dims, s->share, INT(3))));
}

static ir_value *bilinear(ir_builder *b, const ir_op *op, ir_value *pixels, const samples *y,
                          const samples *x) {
    ir_value *rows[2], *pair[2];
    for (int i = 0; i < 2; i++) {
        for (int k = 0; k < 2; k++) pair[k] = pixels_at(b, op, pixels, y->near[i], x->near[k]);
        rows[i] = blend(b, pair, x);
    }
    return blend(b, rows, y);
}

static ir_value *crop_and_resize(ir_builder *b, const ir_op *op) {
    const crop_attrs *attrs = op->attrs;
    if (!op->in[3]->type.value) return NULL;
    samples y = place(b, op, 0), x = place(b, op, 1);
    ir_value *pixels = LOWER_RESHAPE(b, cast_build(b, op->in[IMAGE], TUFA_F32), INT(-1),
                                     lower_dim(b, op->in[IMAGE], 3));
    ir_value *crops = attrs->method == CROP_NEAREST
                          ? pixels_at(b, op, pixels, nearest(b, &y), nearest(b, &x))
                          : bilinear(b, op, pixels, &y, &x);
    return SELECT(F2(expand_dims, F2(logical_and, y.is_inside, x.is_inside), INT(3)), crops,
                  REAL(attrs->extrapolation_value));
}

static const lower_rule rules[] = {RANKED(crop_and_resize, 0, crop_and_resize)};

LOWER_FAMILY(crops, rules);
