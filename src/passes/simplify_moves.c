/* Drops and merges the ops that only move elements. A step is skipped only if it cannot fail. */
#include "ops/array/attrs.h"
#include "ops/linalg/mat_mul.h"
#include "passes/passes.h"
#include "passes/support/match.h"

static int64_t known_product(const tensor_shape *shape) {
    int64_t product = 1;
    for (int i = 0; i < shape->rank; i++)
        if (dim_is_known(shape->dims[i])) product *= shape->dims[i];
    return product;
}

static int occurrences(const tensor_shape *shape, int64_t dim) {
    int count = 0;
    for (int i = 0; i < shape->rank; i++) count += shape->dims[i] == dim;
    return count;
}

static bool symbols_occur_in(const tensor_shape *a, const tensor_shape *b) {
    for (int i = 0; i < a->rank; i++)
        if (!dim_is_known(a->dims[i]) &&
            (a->dims[i] == DIM_UNKNOWN || occurrences(a, a->dims[i]) != occurrences(b, a->dims[i])))
            return false;
    return a->rank != RANK_UNKNOWN;
}

static bool same_count(const tensor_shape *a, const tensor_shape *b) {
    return known_product(a) == known_product(b) && symbols_occur_in(a, b) && symbols_occur_in(b, a);
}

/* True for a change of shape that is sure to succeed. */
static bool is_safe_view(const ir_op *op) {
    if (!op || op->faulty ||
        (op->def != &op_reshape && op->def != &op_squeeze && op->def != &op_expand_dims))
        return false;
    const tensor_shape *from = &op->in[0]->type.shape, *to = &op->out->type.shape;
    if (same_count(from, to)) return true;
    if (from->rank == RANK_UNKNOWN || op->def == &op_squeeze || !op->in[1]->type.value)
        return false;
    if (op->def == &op_expand_dims) return true;
    int64_t given = known_product(to); /* all but the -1 */
    return !shape_is_static(to) && given > 0 && known_product(from) % given == 0;
}

/* A Reshape by a constant, which has room for one open dimension. */
static ir_value *reshape_to(ir_builder *b, ir_value *x, tensor_shape to) {
    int open = 0;
    int64_t given = known_product(&to);
    for (int i = 0; i < to.rank; i++)
        if (!dim_is_known(to.dims[i])) to.dims[i] = -1, open++;
    if (open > 1 || given > INT32_MAX || given == 0) return NULL;
    return IR_BUILD(b, &op_reshape, NULL, x, ir_ints(b, TUFA_I32, SHAPE(to.rank), to.dims));
}

static ir_value *merge_views(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0];
    bool is_reshape = op->def == &op_reshape;
    if (!is_safe_view(op))
        return is_reshape && is_safe_view(x->op) ? build_like(b, op, NULL, x->op->in[0]) : NULL;
    if (is_safe_view(x->op)) x = x->op->in[0];
    if (shape_same(&x->type.shape, &op->out->type.shape)) return x;
    bool computes_shape = is_reshape && !op->in[1]->type.value;
    return x != op->in[0] || computes_shape ? reshape_to(b, x, op->out->type.shape) : NULL;
}

static ir_value *drop_ensured_shape(ir_builder *b, const ir_op *op) {
    (void)b;
    const tensor_shape *wanted = &((const ensure_shape_attrs *)op->attrs)->shape;
    const tensor_shape *have = &op->in[0]->type.shape;
    if (wanted->rank != RANK_UNKNOWN && wanted->rank != have->rank) return NULL;
    for (int i = 0; i < wanted->rank; i++)
        if (dim_is_known(wanted->dims[i]) && wanted->dims[i] != have->dims[i]) return NULL;
    return op->in[0];
}

/* For an op that cannot reorder elements, and so does nothing if it keeps the shape. */
static ir_value *drop_if_shape_stays(ir_builder *b, const ir_op *op) {
    (void)b;
    for (int i = 1; i < op->in_count && op->def != &op_broadcast_to; i++)
        if (!op->in[i]->type.value) return NULL;
    return shape_same(&op->in[0]->type.shape, &op->out->type.shape) ? op->in[0] : NULL;
}

static ir_value *drop_whole_strided_slice(ir_builder *b, const ir_op *op) {
    return match_splat(op->in[3], 1) ? drop_if_shape_stays(b, op) : NULL;
}

/* transpose(transpose(x, p), q) = transpose(x, r), where r[i] = p[q[i]]. */
static ir_value *merge_transposes(ir_builder *b, const ir_op *op) {
    permutation p, q;
    ir_value *x = match_transpose(op->out, &q) ? match_transpose(op->in[0], &p) : NULL;
    if (!x) return NULL;
    for (int i = 0; i < q.rank; i++) q.axes[i] = p.axes[q.axes[i]];
    return build_transpose(b, x, &q);
}

/* A transpose that moves only axes of length one leaves the elements where they are. */
static ir_value *drop_idle_transpose(ir_builder *b, const ir_op *op) {
    permutation p;
    ir_value *x = match_transpose(op->out, &p);
    if (!x) return NULL;
    bool moves = false;
    for (int64_t i = 0, last = -1; i < p.rank; i++) {
        moves |= p.axes[i] != i;
        if (x->type.shape.dims[p.axes[i]] == 1) continue;
        if (p.axes[i] < last) return NULL;
        last = p.axes[i];
    }
    return moves ? reshape_to(b, x, op->out->type.shape) : x;
}

/* Looks through a transpose of the last two axes, and flips the flag that stands for it. */
static ir_value *untransposed(ir_value *value, bool *flag) {
    permutation p;
    ir_value *x = match_transpose(value, &p);
    if (!x || p.rank < 2 || p.axes[p.rank - 1] != p.rank - 2) return value;
    for (int i = 0; i < p.rank - 2; i++)
        if (p.axes[i] != i) return value;
    *flag = !*flag;
    return x;
}

static ir_value *product_of(ir_builder *b, const ir_op *op, const void *attrs, bool *x_flag,
                            bool *y_flag) {
    ir_value *x = untransposed(op->in[0], x_flag), *y = untransposed(op->in[1], y_flag);
    return x == op->in[0] && y == op->in[1] ? NULL : IR_BUILD(b, op->def, attrs, x, y);
}

static ir_value *transposes_into_mat_mul(ir_builder *b, const ir_op *op) {
    mat_mul_attrs attrs = *(const mat_mul_attrs *)op->attrs;
    return product_of(b, op, &attrs, &attrs.transpose_a, &attrs.transpose_b);
}

/* Its flags also conjugate. */
static ir_value *transposes_into_batch_mat_mul(ir_builder *b, const ir_op *op) {
    batch_mat_mul_attrs attrs = *(const batch_mat_mul_attrs *)op->attrs;
    if (!dtype_in(op->out->type.dtype, DTYPES_REAL)) return NULL;
    return product_of(b, op, &attrs, &attrs.adj_x, &attrs.adj_y);
}

static const pass_rule rules[] = {
    {&op_reshape, merge_views},
    {&op_squeeze, merge_views},
    {&op_expand_dims, merge_views},
    {&op_ensure_shape, drop_ensured_shape},
    {&op_broadcast_to, drop_if_shape_stays},
    {&op_tile, drop_if_shape_stays},
    {&op_pad, drop_if_shape_stays},
    {&op_slice, drop_if_shape_stays},
    {&op_strided_slice, drop_whole_strided_slice},
    {&op_transpose, merge_transposes},
    {&op_transpose, drop_idle_transpose},
    {&op_mat_mul, transposes_into_mat_mul},
    {&op_batch_mat_mul, transposes_into_batch_mat_mul},
};

const pass_def pass_simplify_moves = PASS_OF_RULES("simplify-moves", rules);
