/* Makes _Normalize of a layer norm or an RMS norm over the last axes. Its gain and offset stay
 * ordinary ops after it, for its epilogue.
 *
 * Libraries arrange (x - mean) / deviation * gain + offset in many ways. Multiplying an expression
 * out finds them all: one term has x, one has the mean, and any other is the offset. */
#include "ops/control/fused.h"
#include "ops/nn/batch_norm.h"
#include "passes/passes.h"
#include "passes/support/moments.h"

enum { MOST_DEPTH = 6, MOST_TERMS = 3 };
enum { HAS_X = 1, HAS_MEAN = 2, OVER_DEVIATION = 4 };

typedef struct {
    unsigned parts;
    bool negative;
    ir_value *factor; /* any other value, or NULL */
} term;

typedef struct {
    term terms[MOST_TERMS];
    int count;
} term_sum;

typedef struct {
    row_moments moments;
    const ir_op *root; /* the Sqrt or Rsqrt of the variance */
} norm;

static term_sum single(unsigned parts, ir_value *factor) {
    return (term_sum){{{parts, false, factor}}, 1};
}

static bool any_parts(const term_sum *sum) {
    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i].parts) return true;
    return false;
}

static bool add_product(term_sum *sum, const term_sum *a, const term_sum *b, bool negative) {
    for (const term *s = a->terms; s < a->terms + a->count; s++)
        for (const term *t = b->terms; t < b->terms + b->count; t++) {
            if (sum->count == MOST_TERMS || s->parts & t->parts || (s->factor && t->factor))
                return false;
            sum->terms[sum->count++] =
                (term){s->parts | t->parts, negative ^ s->negative ^ t->negative,
                       s->factor ? s->factor : t->factor};
        }
    return true;
}

static bool is_arithmetic(const ir_op *op) {
    return op &&
           (op->def == &op_add || op->def == &op_sub || op->def == &op_mul ||
            op->def == &op_real_div || op->def == &op_neg || op->def == &op_reciprocal) &&
           fused_is_float(op);
}

static term_sum expand(const norm *n, ir_value *value, int depth);

static bool expand_op(const norm *n, const ir_op *op, int depth, term_sum *out) {
    const term_sum one = single(0, NULL);
    term_sum in[2] = {one, one};
    bool divides = op->def == &op_real_div || op->def == &op_reciprocal;
    for (int i = 0; i < op->in_count; i++) {
        if (!divides || i < op->in_count - 1) in[i] = expand(n, op->in[i], depth - 1);
        else if (n->root->def == &op_sqrt && moments_unviewed(op->in[i]) == n->root->out)
            in[i] = single(OVER_DEVIATION, NULL);
        else return false;
        if (any_parts(&in[i]) && !moments_line_up(&n->moments, op, op->in[i])) return false;
    }
    *out = (term_sum){0};
    if (op->def != &op_add && op->def != &op_sub)
        return add_product(out, &in[0], &in[1], op->def == &op_neg);
    for (int i = 0; i < 2; i++)
        if (!match_splat(op->in[i], 0) && !add_product(out, &in[i], &one, i && op->def == &op_sub))
            return false;
    return true;
}

/* Whatever cannot be taken apart is a factor. A reshape would change how one broadcasts. */
static term_sum expand(const norm *n, ir_value *value, int depth) {
    ir_value *source = moments_unviewed(value);
    if (source == n->moments.x) return single(HAS_X, NULL);
    if (source == n->root->out && n->root->def == &op_rsqrt) return single(OVER_DEVIATION, NULL);
    if (moments_is_mean(&n->moments, source)) return single(HAS_MEAN, NULL);
    term_sum sum;
    bool expanded = depth && is_arithmetic(source->op) && expand_op(n, source->op, depth, &sum) &&
                    any_parts(&sum);
    for (int i = 0; expanded && source != value && i < sum.count; i++)
        expanded = !sum.terms[i].factor;
    return expanded ? sum : single(0, value);
}

static const term *term_with(const term_sum *sum, unsigned parts) {
    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i].parts == parts) return &sum->terms[i];
    return NULL;
}

static ir_value *build_normalize(ir_builder *b, const row_moments *m, const tensor_shape *shape) {
    tensor_shape rows = shape_last(shape) == m->length ? *shape : SHAPE(m->rows, m->length);
    ir_value *y = IR_BUILD(b, &op_normalize, &m->attrs, build_reshape(b, m->x, &rows));
    return build_reshape(b, y, shape);
}

static ir_value *rewrite(ir_builder *b, const ir_op *op, const norm *n) {
    const term_sum sum = expand(n, op->out, MOST_DEPTH);
    const term *x = term_with(&sum, HAS_X | OVER_DEVIATION), *offset = term_with(&sum, 0);
    const term *mean = term_with(&sum, HAS_MEAN | OVER_DEVIATION);
    if (!x || x->negative || sum.count != 1 + !!mean + !!offset ||
        n->moments.attrs.centred != !!mean ||
        (mean && (!mean->negative || mean->factor != x->factor)))
        return NULL;
    ir_value *y = build_normalize(b, &n->moments, &op->out->type.shape);
    if (x->factor) y = IR_BUILD(b, &op_mul, NULL, y, x->factor);
    return offset ? IR_BUILD(b, offset->negative ? &op_sub : &op_add, NULL, y, offset->factor) : y;
}

/* Tries each root of a variance that `op` is made from, by way of `value`. */
static ir_value *search(ir_builder *b, const ir_op *op, ir_value *value, int depth) {
    norm n = {.root = moments_unviewed(value)->op};
    if (!n.root) return NULL;
    if (n.root->def == &op_rsqrt || n.root->def == &op_sqrt)
        return moments_match(n.root->in[0], &n.moments) ? rewrite(b, op, &n) : NULL;
    ir_value *found = NULL;
    if (depth && is_arithmetic(n.root))
        for (int i = 0; i < n.root->in_count && !found; i++)
            found = search(b, op, n.root->in[i], depth - 1);
    return found;
}

static ir_value *spelled_out(ir_builder *b, const ir_op *op) {
    return search(b, op, op->out, MOST_DEPTH - 1);
}

static bool is_filled_with(const ir_value *value, double number) {
    const ir_op *fill = ir_defined_by(value, &op_fill);
    return match_splat(fill ? fill->in[1] : value, number);
}

/* tf-keras passes rows off as the channels of one image, and has a batch norm train on it. */
static bool as_batch_norm(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (op->def != &op_fused_batch_norm && op->def != &op_fused_batch_norm_v3) return false;
    const batch_norm_attrs *attrs = op->attrs;
    ir_value *x = op->in[BATCH_NORM_X];
    const tensor_shape *shape = &x->type.shape;
    for (int i = 1; i < op->out_count; i++)
        if (op->out[i].uses) return false;
    if (!attrs->is_training || !format_channels_first(attrs->data_format) ||
        x->type.dtype != TUFA_F32 || !shape_is_static(shape) || !shape_count(shape) ||
        shape->dims[0] != 1 || !is_filled_with(op->in[BATCH_NORM_SCALE], 1) ||
        !is_filled_with(op->in[BATCH_NORM_OFFSET], 0))
        return false;
    row_moments m = {
        x, shape->dims[1], shape_product(shape, 2, shape->rank), {attrs->epsilon, true}};
    ir_value *y = build_normalize(b, &m, shape);
    if (y) ir_replace(op->out, y);
    return y != NULL;
}

static const pass_rule rules[] = {{&op_add, spelled_out},
                                  {&op_sub, spelled_out},
                                  {&op_mul, spelled_out},
                                  {&op_real_div, spelled_out}};

const pass_def pass_recognise_norms = {.name = "recognise-norms",
                                       .rules = rules,
                                       .rule_count = COUNT_OF(rules),
                                       .visit = as_batch_norm};
