/* Turns Einsum into Sum, Transpose, Reshape and a matrix product, which have tuned kernels.
 *
 * The right operand keeps its order of axes wherever a product can read it so. A constant goes on
 * the right, and so reaches the product as the same weight under another shape. An Einsum that
 * takes a diagonal stays, and so does one whose reshapes are not yet known. */
#include "passes/lower_einsum.h"

#include "ops/linalg/einsum.h"
#include "ops/linalg/mat_mul.h"
#include "ops/math/reduce.h"
#include "passes/passes.h"
#include "passes/support/match.h"

/* A tensor seen as matrices: its axes in order, of which the last ones merge into two. */
typedef struct {
    einsum_term axes;
    tensor_shape shape;
    bool needs_reshape;
    int leading, first; /* how many axes stay apart, and how many make the rows */
} layout;

/* Groups of axes, each in the order that both sides of the product use. */
typedef struct {
    einsum_term batch, rows, depth, columns;
    einsum_term outer; /* rows that stay apart, and which the right operand is broadcast over */
} grouping;

static einsum_term ordered(const einsum_term *order, einsum_labels labels) {
    einsum_term term = {0};
    einsum_append(&term, order, labels);
    return term;
}

static int axis_of(const einsum_term *term, int label) {
    int axis = 0;
    while (term->labels[axis] != label) axis++;
    return axis;
}

static bool ends_in(const einsum_term *term, const einsum_term *group) {
    return term->rank && einsum_has(einsum_labels_of(group), term->labels[term->rank - 1]);
}

static ir_value *sum_over(ir_builder *b, ir_value *x, einsum_term *term, einsum_labels labels) {
    int64_t axes[LIMIT_RANK], count = 0;
    for (int axis = 0; axis < term->rank; axis++)
        if (einsum_has(labels, term->labels[axis])) axes[count++] = axis;
    *term = ordered(term, ~labels);
    return count ? IR_BUILD(b, &op_sum, NULL, x, ir_ints(b, TUFA_I32, SHAPE(count), axes)) : x;
}

static ir_value *reorder(ir_builder *b, ir_value *x, const einsum_term *from,
                         const einsum_term *to) {
    permutation perm = {.rank = to->rank};
    bool moves = false;
    for (int axis = 0; axis < to->rank; axis++) {
        perm.axes[axis] = axis_of(from, to->labels[axis]);
        moves |= perm.axes[axis] != axis;
    }
    return moves && x ? build_transpose(b, x, &perm) : x;
}

/* A Reshape can work out one dimension, unless another is zero. */
static bool can_spell(const tensor_shape *shape) {
    int unknown = 0;
    for (int axis = 0; axis < shape->rank; axis++) unknown += !dim_is_known(shape->dims[axis]);
    return unknown == 0 || (unknown == 1 && shape_count(shape) != 0);
}

static ir_value *reshape(ir_builder *b, ir_value *x, tensor_shape shape) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (!dim_is_known(shape.dims[axis])) shape.dims[axis] = -1;
    return IR_BUILD(b, &op_reshape, NULL, x, ir_ints(b, TUFA_I64, SHAPE(shape.rank), shape.dims));
}

/* Some of the dimensions of `x`, as they turn out at run time. */
static ir_value *measure(ir_builder *b, ir_value *x, int begin, int end) {
    int64_t axes[LIMIT_RANK];
    for (int axis = begin; axis < end; axis++) axes[axis - begin] = axis;
    return IR_BUILD(b, &op_gather, NULL, IR_BUILD(b, &op_shape, NULL, x),
                    ir_ints(b, TUFA_I32, SHAPE(end - begin), axes), ir_scalar(b, TUFA_I32, 0));
}

static ir_value *reshape_to_parts(ir_builder *b, ir_value *x, ir_value *leading, ir_value *first,
                                  ir_value *second) {
    return IR_BUILD(
        b, &op_reshape, NULL, x,
        IR_BUILD(b, &op_concat, NULL, leading, first, second, ir_scalar(b, TUFA_I32, 0)));
}

/* The leading axes have room for two more. */
static layout lay_out(const einsum_spec *spec, const einsum_term *leading, const einsum_term *first,
                      const einsum_term *second) {
    layout l = {*leading, einsum_shape(spec, leading), first->rank != 1 || second->rank != 1,
                leading->rank, first->rank};
    einsum_append(&l.axes, first, einsum_labels_of(first));
    einsum_append(&l.axes, second, einsum_labels_of(second));
    l.shape.dims[l.shape.rank++] = einsum_extent(spec, einsum_labels_of(first));
    l.shape.dims[l.shape.rank++] = einsum_extent(spec, einsum_labels_of(second));
    return l;
}

/* A product would broadcast what Einsum refuses, and a Reshape could not undo a broadcast. */
static bool shared_axes_match(const einsum_spec *spec, const ir_op *op) {
    for (int label = 0; label < EINSUM_LABELS; label++)
        if (einsum_has(spec->batch | spec->contracted, label) &&
            !dim_same(op->in[0]->type.shape.dims[axis_of(&spec->in[0], label)],
                      op->in[1]->type.shape.dims[axis_of(&spec->in[1], label)]))
            return false;
    return true;
}

/* With no constant, the order that spares the result a Transpose is preferred. */
static int right_operand(const einsum_spec *spec, const ir_op *op) {
    if (match_constant(op->in[1])) return 1;
    if (match_constant(op->in[0])) return 0;
    einsum_term left_free = ordered(&spec->out, spec->free[0]);
    return spec->free[1] && ends_in(&spec->out, &left_free) ? 0 : 1;
}

static grouping group_axes(const einsum_spec *spec, int right) {
    grouping g = {.batch = ordered(&spec->out, spec->batch),
                  .rows = ordered(&spec->in[!right], spec->free[!right]),
                  .depth = ordered(&spec->in[right], spec->contracted),
                  .columns = ordered(&spec->in[right], spec->free[right])};
    g.outer = g.batch;
    if (!spec->batch && g.rows.rank > 1) {
        g.outer = g.rows;
        g.rows = (einsum_term){1, {g.outer.labels[--g.outer.rank]}};
    }
    return g;
}

static ir_value *arrange(ir_builder *b, const einsum_spec *spec, const ir_op *op, int operand,
                         const layout *l) {
    einsum_term term = spec->in[operand];
    ir_value *x = sum_over(b, op->in[operand], &term, spec->summed[operand]);
    return reorder(b, x, &term, &l->axes);
}

/* The dimensions that make the rows, or else the columns, of an arranged operand. */
static ir_value *measure_group(ir_builder *b, ir_value *x, const layout *l, bool is_second) {
    int middle = l->leading + l->first;
    return is_second ? measure(b, x, middle, l->axes.rank) : measure(b, x, l->leading, middle);
}

static ir_value *as_matrices(ir_builder *b, ir_value *x, const layout *l, bool measures) {
    if (!l->needs_reshape) return x;
    if (!measures) return reshape(b, x, l->shape);
    ir_value *sizes[2];
    for (int i = 0; i < 2; i++)
        sizes[i] = IR_BUILD(b, &op_prod, &(reduce_attrs){.keep_dims = true},
                            measure_group(b, x, l, i), ir_scalar(b, TUFA_I32, 0));
    return reshape_to_parts(b, x, measure(b, x, 0, l->leading), sizes[0], sizes[1]);
}

static ir_value *lower_product(ir_builder *b, const einsum_spec *spec, const ir_op *op,
                               bool measures) {
    int right = right_operand(spec, op);
    grouping g = group_axes(spec, right);
    if (!(measures || shared_axes_match(spec, op)) || g.outer.rank > LIMIT_RANK - 2) return NULL;
    /* Each operand keeps its last axis last. Rows that stay apart cannot be transposed. */
    bool flip_x = g.outer.rank == g.batch.rank && ends_in(&spec->in[!right], &g.rows);
    bool flip_y = ends_in(&spec->in[right], &g.depth);
    layout x = lay_out(spec, &g.outer, flip_x ? &g.depth : &g.rows, flip_x ? &g.rows : &g.depth);
    layout y =
        lay_out(spec, &g.batch, flip_y ? &g.columns : &g.depth, flip_y ? &g.depth : &g.columns);
    layout product = lay_out(spec, &g.outer, &g.rows, &g.columns);
    tensor_shape unmerged = einsum_shape(spec, &product.axes);
    if (!measures &&
        ((x.needs_reshape && !can_spell(&x.shape)) || (y.needs_reshape && !can_spell(&y.shape)) ||
         (product.needs_reshape && !can_spell(&unmerged))))
        return NULL;

    ir_value *xs = arrange(b, spec, op, !right, &x), *left = as_matrices(b, xs, &x, measures);
    ir_value *ys = arrange(b, spec, op, right, &y), *other = as_matrices(b, ys, &y, measures);
    ir_value *result =
        g.outer.rank
            ? IR_BUILD(b, &op_batch_mat_mul, &((batch_mat_mul_attrs){flip_x, flip_y}), left, other)
            : IR_BUILD(b, &op_mat_mul, &((mat_mul_attrs){flip_x, flip_y}), left, other);
    if (product.needs_reshape && measures)
        result =
            reshape_to_parts(b, result, measure(b, result, 0, g.outer.rank),
                             measure_group(b, xs, &x, flip_x), measure_group(b, ys, &y, !flip_y));
    else if (product.needs_reshape) result = reshape(b, result, unmerged);
    return reorder(b, result, &product.axes, &spec->out);
}

static bool repeats_a_label(const einsum_term *term) {
    return __builtin_popcount(einsum_labels_of(term)) != term->rank;
}

static ir_value *lower(ir_builder *b, const ir_op *op, bool measures) {
    /* A known result means that the equation resolves. An adjoint would conjugate. */
    if (op->out->type.shape.rank == RANK_UNKNOWN || dtype_in(op->out->type.dtype, DTYPES_COMPLEX))
        return NULL;
    ir_type operands[2] = {op->in[0]->type, op->in[op->in_count - 1]->type};
    einsum_spec spec;
    if (!ir_check(b, einsum_resolve(op->attrs, operands, op->in_count, &spec))) return NULL;
    if (repeats_a_label(&spec.in[0]) || repeats_a_label(&spec.in[1]) || repeats_a_label(&spec.out))
        return NULL;
    if (op->in_count == 2) return lower_product(b, &spec, op, measures);
    ir_value *sum = sum_over(b, op->in[0], &spec.in[0], spec.summed[0]);
    return reorder(b, sum, &spec.in[0], &spec.out);
}

ir_value *einsum_as_product(ir_builder *b, const ir_op *op) { return lower(b, op, true); }

static ir_value *lower_einsum(ir_builder *b, const ir_op *op) { return lower(b, op, false); }

static const pass_rule rules[] = {{&op_einsum, lower_einsum}};
const pass_def pass_lower_einsum = PASS_OF_RULES("lower-einsum", rules);
