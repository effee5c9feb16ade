/* Fourier transforms over the last one, two or three axes. The spectrum of a real signal is
 * symmetric, so only the first half of its last axis is kept. */
#include "ops/signal/fft.h"

#include "ops/array/attrs.h"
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

/* A real line is along the last axis, so its step is 1. */
static void load_line(const tensor *t, int64_t first, int64_t step, int64_t count,
                      double complex *out) {
    if (step == 1) wide_load(wide_kind_of(t->dtype), t, first, count, out);
    else
        for (int64_t i = 0; i < count; i++) out[i] = tensor_complex(t, first + i * step);
}

static void store_line(const tensor *t, int64_t first, int64_t step, int64_t count,
                       const double complex *values) {
    if (step == 1) wide_store(wide_kind_of(t->dtype), t, first, count, values);
    else
        for (int64_t i = 0; i < count; i++) tensor_set_complex(t, first + i * step, values[i]);
}

/* Transforms each line along an axis. `from` is cropped to `to` along the other axes, and may be
 * the same tensor. */
static tufa_status *transform_axis(op_call *call, const tensor *from, const tensor *to, int axis,
                                   int64_t length) {
    bool inverse = ((const fft_row *)call->op->def->row)->inverse;
    const bool to_real = dtype_in(to->dtype, DTYPES_FLOAT);
    const int64_t given = to_real ? half_spectrum(length) : length;
    int64_t from_strides[LIMIT_RANK], to_strides[LIMIT_RANK];
    fourier_plan plan;
    TRY(fourier_plan_new(call, length, to_real || dtype_in(from->dtype, DTYPES_FLOAT), &plan));
    shape_strides(&from->shape, from_strides);
    shape_strides(&to->shape, to_strides);
    tensor_walk w = walk_over(&to->shape);
    w.shape.dims[axis] = 1;
    walk_add(&w, from_strides);
    walk_add(&w, to_strides);
    WALK_EACH(&w)
        for (int64_t line = 0; line < w.length; line++) {
            int64_t source = w.at[0] + line * w.step[0], target = w.at[1] + line * w.step[1];
            load_line(from, source, from_strides[axis], given, plan.values);
            TRY(fourier_transform(&plan, inverse));
            store_line(to, target, to_strides[axis], to->shape.dims[axis], plan.values);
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

/* The matrix of a complex transform is symmetric. */
static void fft_grad(op_grad *g) {
    g->dx[0] = CONJ(IR_BUILD(g->b, g->op->def, NULL, CONJ(g->dy[0])));
}

/* Puts so many zeros at the end of each axis. */
static ir_value *lengthen(op_grad *g, ir_value *x, ir_value *more) {
    return MAKE(pad, x, MAKE_WITH(pack, &(pack_attrs){1}, MAKE(zeros_like, more), more));
}

/* What fft_length cut off has no gradient. */
static ir_value *uncropped(op_grad *g, ir_value *d) {
    return lengthen(g, d, MINUS(grad_shape_of(g, g->x[0]), MAKE(shape, d)));
}

static void rfft_grad(op_grad *g) {
    const int axes = ((const fft_row *)g->op->def->row)->axes;
    const op_def *forward = (const op_def *[]){&op_fft, &op_fft2d, &op_fft3d}[axes - 1];
    ir_value *length = MAKE(gather, g->x[1], INT32(axes - 1), INT32(0)),
             *rank = MAKE(rank, g->x[0]);
    ir_value *missing = MINUS(length, grad_dim_of(g, g->op->out, INT32(-1)));
    ir_value *spectrum =
        lengthen(g, CONJ(g->dy[0]), MAKE(one_hot, MINUS(rank, INT32(1)), rank, missing, INT32(0)));
    ir_value *signal = IR_BUILD(g->b, forward, NULL, spectrum);
    g->dx[0] = uncropped(g, MAKE_WITH(real, &(complex_attrs){g->x[0]->type.dtype}, signal));
}

/* A bin counts twice unless it is its own mirror image. */
static void irfft_grad(op_grad *g) {
    const int axes = ((const fft_row *)g->op->def->row)->axes;
    const op_def *forward = (const op_def *[]){&op_rfft, &op_rfft2d, &op_rfft3d}[axes - 1];
    const tufa_dtype dtype = g->x[0]->type.dtype;
    ir_value *length = MAKE(gather, g->x[1], INT32(axes - 1), INT32(0));
    ir_value *doubled = MAKE(range, INT32(0), PLUS(length, INT32(1)), INT32(2));
    ir_value *is_own_image = MAKE(equal, MAKE(floor_mod, doubled, length), INT32(0));
    ir_value *size = cast_build(g->b, MAKE(prod, g->x[1], INT32(0)), g->op->out->type.dtype);
    ir_value *weights = OVER(MAKE(select_v2, is_own_image, NUMBER(1), NUMBER(2)), size);
    ir_value *spectrum = IR_BUILD(g->b, forward, &(rfft_attrs){dtype}, g->dy[0], g->x[1]);
    g->dx[0] = uncropped(g, TIMES(spectrum, cast_build(g->b, weights, dtype)));
}

#define TRANSFORM(op_name, axes, inverse) \
    .name = op_name, .traits = OP_SYMBOLIC, .row = &(const fft_row){axes, inverse}, .eval = fft_eval

#define COMPLEX_FFT(op_name, axes, inverse)                                                        \
    {                                                                                              \
        TRANSFORM(op_name, axes, inverse),                                                         \
            .inputs = OP_ARGS(ARG("input", DTYPES_COMPLEX, ARG_T | ARG_MIN_RANK(axes))),           \
            .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .shape = op_same_shape, .grad = fft_grad, \
    }

#define REAL_FFT(op_name, axes, inverse, from, to, type, field, usual)                     \
    {                                                                                      \
        TRANSFORM(op_name, axes, inverse),                                                 \
            .grad = (inverse) ? irfft_grad : rfft_grad,                                    \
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
