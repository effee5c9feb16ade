/* Fourier transforms. LiteRT has one: RFFT2D, for lengths that are powers of two. Each of the
 * others comes down to RFFT along one axis, which for another length is a product with a table. */
#include <math.h>

#include "export/lower/algebra.h"
#include "ops/signal/fft.h"

enum { LONGEST_TABLE = 4096 };

static bool is_power_of_two(int64_t n) { return n > 0 && !(n & (n - 1)); }
static bool is_feasible(int64_t n) { return is_power_of_two(n) || (n > 0 && n <= LONGEST_TABLE); }

static ir_value *first_of(ir_builder *b, ir_value *x, int axis, int64_t count) {
    int rank = lower_rank(x);
    if (rank > 0 && x->type.shape.dims[rank + axis] == count) return x;
    return lower_part(b, x, axis, INT(0), INT(count));
}

static ir_value *rfft_of(ir_builder *b, ir_value *x, int64_t n) {
    if (!x) return NULL;
    rfft_attrs attrs = {x->type.dtype == TUFA_F32 ? TUFA_C64 : TUFA_C128};
    return IR_BUILD(b, &op_rfft, &attrs, x, LOWER_INTS(b, n));
}

/* The real parts of the transform's matrix, or the imaginary ones. */
static ir_value *table(ir_builder *b, int64_t n, bool is_imaginary) {
    tensor t = {0};
    ir_value *result = NULL;
    int64_t bins = n / 2 + 1;
    if (ir_check(b, tensor_alloc_lasting(b->block->func->budget, TUFA_F32, &SHAPE(n, bins), &t))) {
        for (int64_t i = 0; i < t.count; i++) {
            int64_t turn = i / bins * (i % bins) % n;
            double angle = -2 * M_PI * (double)turn / (double)n;
            ((float *)t.data)[i] = (float)(!is_imaginary  ? cos(angle)
                                           : 2 * turn % n ? sin(angle)
                                                          : 0);
        }
        result = ir_constant(b, &t);
    }
    tensor_release(&t);
    return result;
}

static ir_value *rfft(ir_builder *b, const ir_op *op) {
    int64_t n;
    if (!match_ints(op->in[1], 1, &n) || !is_feasible(n)) return NULL;
    ir_value *x = F2(expand_dims, cast_build(b, first_of(b, op->in[0], -1, n), TUFA_F32), INT(-2)),
             *z;
    if (n > 1 && is_power_of_two(n))
        z = IR_BUILD(b, &op_rfft2d, &(rfft_attrs){TUFA_C64}, x, LOWER_INTS(b, 1, n));
    else
        z = COMPLEX(F2(batch_mat_mul, x, table(b, n, false)),
                    F2(batch_mat_mul, x, table(b, n, true)));
    z = IR_BUILD(b, &op_squeeze, &(squeeze_attrs){{OP_INTS(-2)}}, z);
    return cast_build(b, z, op->out->type.dtype);
}

static bool is_built_in(const ir_op *op) {
    int64_t n[2];
    return match_ints(op->in[1], 2, n) && is_power_of_two(n[0]) && is_power_of_two(n[1]) &&
           n[1] > 1;
}

/* All n values from the first n / 2 + 1 of one sequence, and the mirror image of another's. */
static ir_value *unfold(ir_builder *b, ir_value *front, ir_value *back, int64_t n) {
    if (n < 3) return front;
    back = F2(reverse, lower_part(b, back, -1, INT(1), INT((n + 1) / 2)), LOWER_INTS(b, -1));
    return OP(b, concat, front, back, INT(-1));
}

static ir_value *fft(ir_builder *b, const ir_op *op) {
    int64_t n = shape_last(&op->in[0]->type.shape);
    if (!is_feasible(n)) return NULL;
    ir_value *p = rfft_of(b, RE(op->in[0]), n), *q = rfft_of(b, IM(op->in[0]), n);
    return COMPLEX(unfold(b, SUB(RE(p), IM(q)), ADD(RE(p), IM(q)), n),
                   unfold(b, ADD(RE(q), IM(p)), SUB(RE(q), IM(p)), n));
}

static ir_value *over(ir_builder *b, ir_value *x, int64_t n) {
    return x ? MUL(x, ir_scalar(b, x->type.dtype, 1 / (double)n)) : NULL;
}

/* Swapping the parts, before and after, inverts the transform. */
static ir_value *ifft(ir_builder *b, const ir_op *op) {
    int64_t n = shape_last(&op->in[0]->type.shape);
    if (!is_feasible(n)) return NULL;
    ir_value *z = F1(fft, COMPLEX(IM(op->in[0]), RE(op->in[0])));
    return COMPLEX(over(b, IM(z), n), over(b, RE(z), n));
}

/* Hartley's transform of the sequence whose spectrum this is. */
static ir_value *hartley(ir_builder *b, ir_value *re, ir_value *im, int64_t n) {
    return unfold(b, SUB(re, im), ADD(re, im), n);
}

/* Hartley's transform is real, and its own inverse. */
static ir_value *irfft(ir_builder *b, const ir_op *op) {
    int64_t n;
    if (!match_ints(op->in[1], 1, &n) || !is_feasible(n)) return NULL;
    ir_value *z = first_of(b, op->in[0], -1, n / 2 + 1), *bins = lower_count(b, INT(n / 2 + 1));
    /* The bins that are their own mirror images count as real. */
    ir_value *has_phase = F2(not_equal, F2(floor_mod, ADD(bins, bins), INT(n)), INT(0));
    tufa_dtype dtype = op->out->type.dtype;
    z = rfft_of(b, hartley(b, RE(z), MUL(IM(z), cast_build(b, has_phase, dtype)), n), n);
    return over(b, hartley(b, RE(z), IM(z), n), n);
}

static const struct {
    const op_def *op;
    int axes;
    const op_def *last, *others;
} separable[] = {
    {&op_fft2d, 2, &op_fft, &op_fft},      {&op_fft3d, 3, &op_fft, &op_fft},
    {&op_ifft2d, 2, &op_ifft, &op_ifft},   {&op_ifft3d, 3, &op_ifft, &op_ifft},
    {&op_rfft2d, 2, &op_rfft, &op_fft},    {&op_rfft3d, 3, &op_rfft, &op_fft},
    {&op_irfft2d, 2, &op_irfft, &op_ifft}, {&op_irfft3d, 3, &op_irfft, &op_ifft},
};

static ir_value *axis_by_axis(ir_builder *b, const ir_op *op) {
    size_t kind = 0;
    while (separable[kind].op != op->def) kind++;
    int count = separable[kind].axes, rank = lower_rank(op->in[0]);
    const op_def *last = separable[kind].last;
    int64_t n[3] = {0};
    ir_value *x = op->in[0];
    if (op->in_count > 1 && !match_ints(op->in[1], count, n)) return NULL;
    for (int i = 0; i < count; i++) {
        if (op->in_count == 1) n[i] = x->type.shape.dims[rank - count + i];
        if (!is_feasible(n[i])) return NULL;
    }
    for (int i = 0; i < count - 1; i++) x = first_of(b, x, i - count, n[i]);
    if (last == &op_rfft) x = rfft_of(b, x, n[count - 1]);
    for (int axis = rank - count; axis < rank - (op->in_count > 1); axis++) {
        x = IR_BUILD(b, separable[kind].others, NULL, lower_swap_axes(b, x, rank, axis, rank - 1));
        x = lower_swap_axes(b, x, rank, axis, rank - 1);
    }
    return last == &op_irfft ? IR_BUILD(b, last, op->attrs, x, LOWER_INTS(b, n[count - 1])) : x;
}

#define SEPARABLE(name) \
    { &op_##name, .needs_ranks = true, .rewrite = axis_by_axis }

static const lower_rule rules[] = {
    {&op_rfft2d, DTYPE(F32), .when = is_built_in, .code = TFLITE_RFFT2D},
    {&op_rfft, .rewrite = rfft},
    {&op_fft, .rewrite = fft},
    {&op_ifft, .rewrite = ifft},
    {&op_irfft, .rewrite = irfft},
    SEPARABLE(fft2d),
    SEPARABLE(ifft2d),
    SEPARABLE(rfft2d),
    SEPARABLE(irfft2d),
    SEPARABLE(fft3d),
    SEPARABLE(ifft3d),
    SEPARABLE(rfft3d),
    SEPARABLE(irfft3d),
};

LOWER_FAMILY(fourier, rules);
