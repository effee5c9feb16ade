/* Makes one op of each activation that TensorFlow spells out in several.
 *
 * Most are (a + b * f(c)) for a function f and polynomials a, b and c of the input. Working these
 * out, and not matching trees, finds them however their sums and products are arranged. */
#include <math.h>

#include "passes/passes.h"
#include "passes/support/match.h"

enum {
    TERMS = 4, /* up to cubes */
    MOST_VISITS = 24, /* of ops, in working out one expression */
    MOST_DEPTH = 6,
    LARGEST_SLOPE = 4096, /* elements that fold-small-constants will multiply */
};

/* plain + factor * f(...), each a polynomial from the constant term up. */
typedef struct {
    double plain[TERMS], factor[TERMS];
} form;

typedef struct {
    const op_def *made, *core;
    form outside, inside;
} activation;

#define ROOT_2_OVER_PI (M_2_SQRTPI * M_SQRT1_2)

static const activation activations[] = {
    {&op_gelu, &op_erf, {{0, 0.5}, {0, 0.5}}, {.plain = {0, M_SQRT1_2}}},
    {&op_gelu, &op_erfc, {.factor = {0, 0.5}}, {.plain = {0, -M_SQRT1_2}}},
    {&op_gelu_tanh,
     &op_tanh,
     {{0, 0.5}, {0, 0.5}},
     {.plain = {0, ROOT_2_OVER_PI, 0, 0.044715 * ROOT_2_OVER_PI}}},
    {&op_hard_sigmoid, &op_relu6, {.factor = {1.0 / 6}}, {.plain = {3, 1}}},
    {&op_hard_swish, &op_relu6, {.factor = {0, 1.0 / 6}}, {.plain = {3, 1}}},
    {&op_hard_swish, &op_hard_sigmoid, {.factor = {0, 1}}, {.plain = {0, 1}}},
};

typedef struct {
    const ir_value *x, *core;
    int visits;
} expansion;

/* sum += a * b. False past the last term, or if terms cancel, which floats would do otherwise. */
static bool add_product(double *sum, const double *a, const double *b) {
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j < TERMS; j++) {
            double term = a[i] * b[j];
            if (term == 0) continue;
            if (i + j >= TERMS || term * sum[i + j] < 0) return false;
            sum[i + j] += term;
        }
    return true;
}

static bool has_core(const form *f) {
    for (int i = 0; i < TERMS; i++)
        if (f->factor[i] != 0) return true;
    return false;
}

static bool add_times(form *sum, const form *a, const form *b) {
    return !(has_core(a) && has_core(b)) && add_product(sum->plain, a->plain, b->plain) &&
           add_product(sum->factor, a->plain, b->factor) &&
           add_product(sum->factor, a->factor, b->plain);
}

static bool is_arithmetic(const ir_op *op) {
    return op && !op->faulty &&
           (op->def == &op_add || op->def == &op_sub || op->def == &op_mul || op->def == &op_neg ||
            op->def == &op_real_div || op->def == &op_square);
}

static bool expand(expansion *e, const ir_value *value, form *out) {
    static const form one = {.plain = {1}}, minus_one = {.plain = {-1}};
    *out = (form){.plain = {0, value == e->x}, .factor = {value == e->core}};
    if (value == e->x || value == e->core) return true;
    /* Far from one, a constant might overflow a step and not the whole. */
    if (match_scalar(value, out->plain)) return fabs(log2(fabs(*out->plain))) < 8;

    const ir_op *op = value->op;
    form a, b;
    if (!is_arithmetic(op) || ++e->visits > MOST_VISITS || !expand(e, op->in[0], &a)) return false;
    if (op->in_count == 1) return add_times(out, &a, op->def == &op_neg ? &minus_one : &a);
    if (!expand(e, op->in[1], &b)) return false;
    if (op->def == &op_mul) return add_times(out, &a, &b);
    double divisor;
    if (op->def == &op_real_div)
        return match_scalar(op->in[1], &divisor) && divisor != 0 && !isnan(divisor) &&
               add_times(out, &a, &(form){.plain = {1 / divisor}});
    return add_times(out, &a, &one) && add_times(out, &b, op->def == &op_sub ? &minus_one : &one);
}

/* Constants may differ by a few roundings. */
static bool has_form(const ir_value *value, const ir_value *x, const ir_value *core,
                     const form *wanted) {
    form found;
    if (!expand(&(expansion){x, core, 0}, value, &found)) return false;
    for (int i = 0; i < TERMS; i++)
        if (fabs(found.plain[i] - wanted->plain[i]) > 3e-7 * fabs(wanted->plain[i]) ||
            fabs(found.factor[i] - wanted->factor[i]) > 3e-7 * fabs(wanted->factor[i]))
            return false;
    return true;
}

/* Tries each value that the core's operand is made from. */
static ir_value *input_of(const activation *a, const ir_value *root, const ir_op *core) {
    ir_value *x = core->in[0];
    for (int i = 0; i < MOST_DEPTH; i++, x = x->op->in[0]) {
        if (has_form(core->in[0], x, NULL, &a->inside) && has_form(root, x, core->out, &a->outside))
            return x;
        if (!is_arithmetic(x->op)) break;
    }
    return NULL;
}

/* Tries each op of the activation's core kind that only `value` is made from. */
static ir_value *find_input(const activation *a, const ir_value *root, const ir_value *value,
                            int depth) {
    if (ir_defined_by(value, a->core)) return input_of(a, root, value->op);
    if (!depth || !is_arithmetic(value->op)) return NULL;
    ir_value *x = NULL;
    for (int i = 0; i < value->op->in_count && !x; i++)
        if (ir_sole_user(value->op->in[i])) x = find_input(a, root, value->op->in[i], depth - 1);
    return x;
}

static ir_value *from_polynomials(ir_builder *b, const ir_op *op) {
    if (op->out->type.dtype != TUFA_F32 || !is_arithmetic(op)) return NULL;
    for (const activation *a = activations; a < activations + COUNT_OF(activations); a++) {
        ir_value *x = find_input(a, op->out, op->out, MOST_DEPTH);
        if (x && shape_same(&x->type.shape, &op->out->type.shape))
            return IR_BUILD(b, a->made, NULL, x);
    }
    return NULL;
}

/* Any gate will do, as in a gated linear unit, unless it is smaller and so cheaper on its own. */
static ir_value *swish(ir_builder *b, const ir_op *op) {
    for (int i = 0; i < 2 && op->out->type.dtype == TUFA_F32; i++) {
        const ir_op *gate = ir_defined_by(op->in[i], &op_sigmoid);
        if (gate && ir_sole_user(gate->out) &&
            shape_same(&gate->out->type.shape, &op->out->type.shape))
            return IR_BUILD(b, &op_swish, NULL, op->in[!i], gate->in[0]);
    }
    return NULL;
}

/* 1 if the value is min(x, 0), -1 if it is minus that, else 0. */
static int negative_part_sign(const ir_value *value, const ir_value *x) {
    const ir_op *op = value->op;
    double bound;
    if (ir_defined_by(value, &op_neg) && ir_defined_by(op->in[0], &op_relu))
        return -negative_part_sign(op->in[0], x);
    if (ir_defined_by(value, &op_minimum))
        return op->in[0] == x && match_scalar(op->in[1], &bound) && bound == 0 &&
               !op->in[1]->type.shape.rank;
    const ir_op *negated =
        ir_defined_by(value, &op_relu) ? ir_defined_by(op->in[0], &op_neg) : NULL;
    return negated && negated->in[0] == x ? -1 : 0;
}

/* A slope that is not finite would spoil the positive side too. */
static bool is_slope(const tensor *t) {
    if (!t || t->count > LARGEST_SLOPE) return false;
    for (int64_t i = 0; i < t->count; i++)
        if (!isfinite(tensor_real(t, i))) return false;
    return true;
}

/* relu(x) + min(x, 0) * slope */
static ir_value *prelu(ir_builder *b, const ir_op *op) {
    for (int i = 0; i < 2 && op->out->type.dtype == TUFA_F32; i++) {
        const ir_op *above = ir_defined_by(op->in[i], &op_relu);
        const ir_op *below = ir_defined_by(op->in[!i], &op_mul);
        int sign = above && below ? negative_part_sign(below->in[0], above->in[0]) : 0;
        if (!sign || !is_slope(below->in[1]->type.value)) continue;
        ir_value *slope = below->in[1];
        if ((sign < 0) != (op->def == &op_sub)) slope = IR_BUILD(b, &op_neg, NULL, slope);
        return IR_BUILD(b, &op_prelu, NULL, above->in[0], slope);
    }
    return NULL;
}

static ir_value *prelu_by_subtraction(ir_builder *b, const ir_op *op) {
    return ir_defined_by(op->in[0], &op_relu) ? prelu(b, op) : NULL;
}

static const pass_rule rules[] = {
    {NULL, from_polynomials},
    {&op_mul, swish},
    {&op_add, prelu},
    {&op_sub, prelu_by_subtraction},
};

const pass_def pass_recognise_activations = PASS_OF_RULES("recognise-activations", rules);
