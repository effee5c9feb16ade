#include "passes/support/affine.h"

#include <float.h>
#include <math.h>

#include "ops/nn/batch_norm.h"
#include "ops/ops.h"

enum { LARGEST_CONSTANT = 1 << 16 }; /* elements */

/* Beyond this, a product might overflow between two steps and not across both. */
static const double largest_factor = 0x1p24;

static bool is_within(const ir_value *value, double least, double most) {
    const tensor *t = value->type.value;
    if (!t || t->dtype != TUFA_F32 || !t->count || t->count > LARGEST_CONSTANT) return false;
    for (int64_t i = 0; i < t->count; i++) {
        double size = fabs((double)((const float *)t->data)[i]);
        if (!(size >= least && size <= most)) return false;
    }
    return true;
}

static bool is_batch_norm(const ir_op *op) {
    return op->def == &op_fused_batch_norm || op->def == &op_fused_batch_norm_v3;
}

static double norm_factor(const ir_op *op, int64_t channel) {
    double variance = tensor_real(op->in[BATCH_NORM_VARIANCE]->type.value, channel);
    return tensor_real(op->in[BATCH_NORM_SCALE]->type.value, channel) /
           sqrt(variance + ((const batch_norm_attrs *)op->attrs)->epsilon);
}

static bool is_fixed_norm(const ir_op *op) {
    const batch_norm_attrs *attrs = op->attrs;
    const tensor_shape *x = &op->in[BATCH_NORM_X]->type.shape;
    if (attrs->is_training || x->rank == RANK_UNKNOWN) return false;
    int64_t channels = format_channels(attrs->data_format, x);
    for (int i = 1; i < op->out_count; i++)
        if (op->out[i].uses) return false;
    for (int i = BATCH_NORM_SCALE; i < op->in_count; i++)
        if (!is_within(op->in[i], 0, FLT_MAX) || op->in[i]->type.value->count != channels)
            return false;
    for (int64_t c = 0; c < channels; c++)
        if (!(fabs(norm_factor(op, c)) <= FLT_MAX)) return false;
    return true;
}

ir_value *affine_operand(const ir_op *op) {
    if (!op || op->faulty || !op->out_count || op->out->type.dtype != TUFA_F32) return NULL;
    if (is_batch_norm(op)) return is_fixed_norm(op) ? op->in[BATCH_NORM_X] : NULL;
    if (op->def == &op_real_div)
        return is_within(op->in[1], 1 / largest_factor, largest_factor) ? op->in[0] : NULL;
    if (op->def != &op_add && op->def != &op_sub && op->def != &op_mul) return NULL;
    if (is_within(op->in[1], 0, FLT_MAX)) return op->in[0];
    return is_within(op->in[0], 0, FLT_MAX) ? op->in[1] : NULL;
}

/* Its `data` is NULL if memory ran out. */
static tensor new_term(affine_chain *chain, const tensor_shape *shape) {
    size_t count = (size_t)shape_count(shape);
    return tensor_borrow(TUFA_F64, *shape, arena_alloc(&chain->arena, count, sizeof(double)));
}

static double term_at(const tensor *term, int64_t index) {
    return ((const double *)term->data)[term->count == 1 ? 0 : index];
}

typedef enum { SUM, PRODUCT, SHIFT_TIMES_FACTOR } merge_kind;

/* The sum or product of two terms, or NAN if using it in their place would lose accuracy. */
static double merge_element(merge_kind kind, double a, double b, double limit) {
    if (kind == SUM) return a * b < 0 && fmin(fabs(a), fabs(b)) > limit ? NAN : a + b;
    if (kind == PRODUCT) return fmax(fabs(a), fabs(b)) > largest_factor ? NAN : a * b;
    /* (x + a) * b is exact where x is near -a, but x * b + a * b is not. */
    return fabs(a * b) > limit || fabs(a) > limit * limit ? NAN : a * b;
}

/* Leaves *out holding nothing if the terms should stay apart. */
static tufa_status *merge_terms(affine_chain *chain, merge_kind kind, const tensor *a,
                                const tensor *b, tensor *out) {
    tensor_shape shape;
    *out = (tensor){0};
    tufa_status *mismatch = shape_broadcast(&a->shape, &b->shape, &shape);
    if (mismatch) return status_unless_harmless(mismatch);
    int64_t count = shape_count(&shape);
    if ((a->count != 1 && a->count != count) || (b->count != 1 && b->count != count)) return NULL;
    tensor merged = new_term(chain, &shape);
    TRY_ALLOC(merged.data);
    for (int64_t i = 0; i < count; i++) {
        double value = merge_element(kind, term_at(a, i), term_at(b, i), chain->cancellation_limit);
        if (!(fabs(value) <= FLT_MAX)) return NULL;
        ((double *)merged.data)[i] = value;
    }
    *out = merged;
    return NULL;
}

static tufa_status *append_shift(affine_chain *chain, tensor shift) {
    if (chain->steps.count) {
        affine_step *last = &chain->steps.items[chain->steps.count - 1];
        tensor merged = shift;
        if (last->shift.dtype) TRY(merge_terms(chain, SUM, &last->shift, &shift, &merged));
        if (merged.dtype) {
            last->shift = merged;
            return NULL;
        }
    }
    return LIST_PUSH(&chain->arena, &chain->steps, (affine_step){.shift = shift});
}

static tufa_status *append_scale(affine_chain *chain, tensor scale) {
    affine_step merged = {.scale = scale};
    if (chain->steps.count) {
        affine_step *last = &chain->steps.items[chain->steps.count - 1];
        if (last->scale.dtype)
            TRY(merge_terms(chain, PRODUCT, &last->scale, &scale, &merged.scale));
        if (last->shift.dtype)
            TRY(merge_terms(chain, SHIFT_TIMES_FACTOR, &last->shift, &scale, &merged.shift));
        if (merged.scale.dtype && merged.shift.dtype == last->shift.dtype) {
            *last = merged;
            return NULL;
        }
    }
    return LIST_PUSH(&chain->arena, &chain->steps, (affine_step){.scale = scale});
}

static tufa_status *widen(affine_chain *chain, const ir_value *constant, const tensor_shape *shape,
                          double sign, tensor *out) {
    *out = new_term(chain, shape);
    TRY_ALLOC(out->data);
    for (int64_t i = 0; i < out->count; i++)
        ((double *)out->data)[i] = sign * ((const float *)constant->type.value->data)[i];
    return NULL;
}

static tufa_status *append_norm(affine_chain *chain, const ir_op *op) {
    int format = ((const batch_norm_attrs *)op->attrs)->data_format,
        rank = op->out->type.shape.rank;
    tensor_shape shape = op->in[BATCH_NORM_SCALE]->type.shape;
    while (shape.rank < rank - format_channel_axis(format, rank)) TRY(shape_append(&shape, 1));
    tensor centre, offset, scale = new_term(chain, &shape);
    TRY_ALLOC(scale.data);
    TRY(widen(chain, op->in[BATCH_NORM_MEAN], &shape, -1, &centre));
    TRY(widen(chain, op->in[BATCH_NORM_OFFSET], &shape, 1, &offset));
    for (int64_t c = 0; c < scale.count; c++) ((double *)scale.data)[c] = norm_factor(op, c);
    TRY(append_shift(chain, centre));
    TRY(append_scale(chain, scale));
    return append_shift(chain, offset);
}

tufa_status *affine_append(affine_chain *chain, const ir_op *op) {
    static const double minus_one = -1;
    if (is_batch_norm(op)) return append_norm(chain, op);
    bool on_left = affine_operand(op) != op->in[0], subtracts = op->def == &op_sub;
    const ir_value *constant = op->in[!on_left];
    tensor term;
    TRY(widen(chain, constant, &constant->type.shape, subtracts && !on_left ? -1 : 1, &term));
    for (int64_t i = 0; op->def == &op_real_div && i < term.count; i++)
        ((double *)term.data)[i] = 1 / term_at(&term, i);
    if (subtracts && on_left)
        TRY(append_scale(chain, tensor_borrow(TUFA_F64, SHAPE_SCALAR, &minus_one)));
    return op->def == &op_add || subtracts ? append_shift(chain, term) : append_scale(chain, term);
}

int64_t affine_op_count(const affine_chain *chain) {
    int64_t count = 0;
    LIST_EACH(step, &chain->steps) count += !!step->scale.dtype + !!step->shift.dtype;
    return count;
}

static ir_value *apply(ir_builder *b, const op_def *def, ir_value *x, const tensor *term) {
    tensor narrow = {0};
    if (!term->dtype || !ir_check(b, tensor_alloc(NULL, TUFA_F32, &term->shape, &narrow))) {
        tensor_release(&narrow);
        return x;
    }
    tensor_cast(term, &narrow);
    x = IR_BUILD(b, def, NULL, x, ir_constant(b, &narrow));
    tensor_release(&narrow);
    return x;
}

ir_value *affine_build(ir_builder *b, const affine_chain *chain, ir_value *x) {
    LIST_EACH(step, &chain->steps)
        x = apply(b, &op_add, apply(b, &op_mul, x, &step->scale), &step->shift);
    return b->error ? NULL : x;
}
