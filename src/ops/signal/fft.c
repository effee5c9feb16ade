/* Fourier transforms over the last one, two or three axes. The spectrum of a real signal is
 * symmetric, so only the first half of its last axis is kept. */
#include "ops/signal/fft.h"

#include "ops/grad.h"
#include "ops/math/cast.h"
#include "ops/math/complex_parts.h"
#include "ops/math/wide.h"
#include "ops/signal/fourier.h"
#include "tensor/walk.h"

typedef struct {
    int axes;
    bool inverse;
} fft_row;

static int64_t half_spectrum(int64_t length) { return length ? length / 2 + 1 : 0; }

/* Transforms each line along an axis. `from` is cropped to `to` along the other axes, and may be
 * the same tensor. */
static tufa_status *transform_axis(op_call *call, const tensor *from, const tensor *to, int axis,
                                   int64_t length) {
    bool inverse = ((const fft_row *)call->op->def->row)->inverse;
    int64_t given = dtype_in(to->dtype, DTYPES_FLOAT) ? half_spectrum(length) : length;
    int64_t from_strides[LIMIT_RANK], to_strides[LIMIT_RANK];
    fourier_plan plan;
    TRY(fourier_plan_new(call, length, &plan));
    shape_strides(&from->shape, from_strides);
    shape_strides(&to->shape, to_strides);
    tensor_walk w = walk_over(&to->shape);
    w.shape.dims[axis] = 1;
    walk_add(&w, from_strides);
    walk_add(&w, to_strides);
    WALK_EACH(&w)
        for (int64_t line = 0; line < w.length; line++) {
            int64_t source = w.at[0] + line * w.step[0], target = w.at[1] + line * w.step[1];
            for (int64_t i = 0; i < length; i++)
                plan.values[i] = i < given ? tensor_complex(from, source + i * from_strides[axis])
                                           : conj(plan.values[length - i]);
            fourier_transform(&plan, inverse);
            for (int64_t i = 0; i < to->shape.dims[axis]; i++)
                tensor_set_complex(to, target + i * to_strides[axis], plan.values[i]);
        }
    return NULL;
}

/* The last axis goes first from a real signal, and last to one. Between axes the values are wide.
 */
static tufa_status *fft_eval(op_call *call) {
    const fft_row *row = call->op->def->row;
    const tensor *from = &call->in[0], *out = &call->out[0];
    int last = out->shape.rank - 1;
    if (from->count == 0) {
        tensor_zero(out);
        return NULL;
    }
    tensor between = {0};
    tensor_shape spectrum = out->shape;
    if (dtype_in(out->dtype, DTYPES_FLOAT))
        spectrum.dims[last] = half_spectrum(spectrum.dims[last]);
    if (row->axes > 1) TRY(op_scratch_tensor(call, TUFA_C128, &spectrum, &between));
    for (int step = 0; step < row->axes; step++, from = &between) {
        int place = row->inverse ? row->axes - 1 - step : step; /* from the end */
        int64_t length = call->in_count > 1 ? tensor_int(&call->in[1], row->axes - 1 - place)
                                            : out->shape.dims[last - place];
        TRY(transform_axis(call, from, step == row->axes - 1 ? out : &between, last - place,
                           length));
    }
    return NULL;
}

static tufa_status *real_fft_shape(const op_types *t) {
    const fft_row *row = t->def->row;
    tensor_shape shape = t->in[0].shape;
    TRY(op_expect_shape(t, 1, &SHAPE(row->axes)));
    for (int i = 0; i < row->axes; i++) {
        int64_t length = tensor_int(t->in[1].value, i),
                *dim = &shape.dims[shape.rank - row->axes + i];
        REQUIRE(length >= 0, "fft_length is negative");
        int64_t bins = i == row->axes - 1 ? half_spectrum(length) : length;
        REQUIRE(!dim_is_known(*dim) || *dim == 0 || *dim >= (row->inverse ? bins : length),
                "input of shape %s is too short for an fft_length of %" PRId64,
                SHAPE_TEXT(&t->in[0].shape), length);
        *dim = row->inverse ? length : bins;
    }
    t->out[0].shape = shape;
    return NULL;
}

/* Zeros are put at the end of the last axis, which grows from one length to the other. */
static ir_value *lengthen(op_grad *g, ir_value *x, ir_value *from, ir_value *to) {
    ir_value *count = TIMES(MAKE(rank, x), INT32(2));
    ir_value *margins = MAKE(one_hot, MINUS(count, INT32(1)), count, MINUS(to, from), INT32(0));
    return MAKE(pad, x, MAKE(reshape, margins, MAKE(pack, INT32(-1), INT32(2))));
}

static void rfft_grad(op_grad *g) {
    tufa_dtype dtype = g->x[0]->type.dtype;
    ir_value *length = MAKE(squeeze, g->x[1]), *bins = grad_dim_of(g, g->op->out, INT32(-1));
    ir_value *signal = MAKE(ifft, lengthen(g, g->dy[0], bins, length));
    signal =
        TIMES(MAKE_WITH(real, &(complex_attrs){dtype}, signal), cast_build(g->b, length, dtype));
    g->dx[0] = lengthen(g, signal, length, grad_dim_of(g, g->x[0], INT32(-1)));
}

#define TRANSFORM(op_name, axes, inverse) \
    .name = op_name, .traits = OP_SYMBOLIC, .row = &(const fft_row){axes, inverse}, .eval = fft_eval

#define COMPLEX_FFT(op_name, axes, inverse)                                              \
    {                                                                                    \
        TRANSFORM(op_name, axes, inverse),                                               \
            .inputs = OP_ARGS(ARG("input", DTYPES_COMPLEX, ARG_T | ARG_MIN_RANK(axes))), \
            .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .shape = op_same_shape,         \
    }

#define REAL_FFT(op_name, axes, inverse, from, to, type, field, usual)                     \
    {                                                                                      \
        TRANSFORM(op_name, axes, inverse),                                                 \
            .grad = (axes) == 1 && !(inverse) ? rfft_grad : NULL,                          \
            .inputs = OP_ARGS(ARG("input", from, ARG_MIN_RANK(axes)),                      \
                              ARG("fft_length", DTYPE(I32), ARG_STATIC)),                  \
            .outputs = OP_ARGS(ARG("output", to, 0, ARG_DTYPE(type, field))),              \
            .attrs = OP_ATTRS(type, OP_ATTR(type, field, usual)), .shape = real_fft_shape, \
    }

#define DTYPES_SIGNAL (DTYPE(F32) | DTYPE(F64))
#define FOUR_TRANSFORMS(id, suffix, axes)                                                        \
    const op_def op_##id = COMPLEX_FFT("FFT" suffix, axes, false);                               \
    const op_def op_i##id = COMPLEX_FFT("IFFT" suffix, axes, true);                              \
    const op_def op_r##id = REAL_FFT("RFFT" suffix, axes, false, DTYPES_SIGNAL, DTYPES_COMPLEX,  \
                                     rfft_attrs, Tcomplex, TUFA_C64);                            \
    const op_def op_ir##id = REAL_FFT("IRFFT" suffix, axes, true, DTYPES_COMPLEX, DTYPES_SIGNAL, \
                                      irfft_attrs, Treal, TUFA_F32)

FOUR_TRANSFORMS(fft, "", 1);
FOUR_TRANSFORMS(fft2d, "2D", 2);
FOUR_TRANSFORMS(fft3d, "3D", 3);
