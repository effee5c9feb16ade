#include "ops/grad.h"

#include "ops/array/attrs.h"
#include "ops/math/reduce.h"

ir_value *grad_refuse(op_grad *g, const char *reason) {
    ir_check(g->b, ir_blame(g->op, status_unimplemented("%s", reason)));
    return NULL;
}

ir_value *grad_conj(op_grad *g, ir_value *x) {
    return x && dtype_in(x->type.dtype, DTYPES_COMPLEX) ? MAKE(conj, x) : x;
}

bool grad_of_first_only(op_grad *g) {
    for (int i = 1; i < g->op->out_count; i++)
        if (g->dy[i]) return grad_refuse(g, "only its first result has a gradient");
    return true;
}

ir_value *grad_incoming(op_grad *g, int result) {
    return g->dy[result] ?: grad_zeros_like(g, &g->op->out[result]);
}

ir_value *grad_take_sum(op_grad *g, int operand) {
    ir_value *sum = g->list_sums[operand];
    g->list_sums[operand] = NULL;
    return sum;
}

/* ---- Shapes ---- */

ir_value *grad_shape_of(op_grad *g, ir_value *x) {
    const tensor_shape *shape = &x->type.shape;
    bool fits = shape_is_static(shape);
    for (int i = 0; i < shape->rank; i++) fits &= shape->dims[i] <= INT32_MAX;
    return fits ? ir_ints(g->b, TUFA_I32, SHAPE(shape->rank), shape->dims) : MAKE(shape, x);
}

ir_value *grad_dim_of(op_grad *g, ir_value *x, ir_value *axis) {
    return MAKE(gather, grad_shape_of(g, x), MAKE(floor_mod, axis, MAKE(rank, x)), INT32(0));
}

ir_value *grad_zeros_like(op_grad *g, ir_value *x) {
    if (!dtype_in(x->type.dtype, DTYPES_PLAIN)) return MAKE(zeros_like, x);
    return MAKE(fill, grad_shape_of(g, x), ir_scalar(g->b, x->type.dtype, 0));
}

/* Lists the axes of the result along which `own` is repeated. False if only a run can tell. */
static bool find_repeats(const tensor_shape *own, const tensor_shape *others, tensor_shape *axes) {
    *axes = SHAPE_SCALAR;
    if (others->rank == 0) return true;
    if (own->rank == RANK_UNKNOWN || others->rank == RANK_UNKNOWN) return false;
    int rank = (int)int_max(own->rank, others->rank);
    for (int axis = 0; axis < rank; axis++) {
        int at = axis - rank + own->rank, other_at = axis - rank + others->rank;
        int64_t dim = at < 0 ? 1 : own->dims[at], other = other_at < 0 ? 1 : others->dims[other_at];
        if (at < 0 || (dim == 1 && other != 1)) axes->dims[axes->rank++] = axis;
        else if (!dim_is_known(dim) && other != 1 && !dim_same(dim, other)) return false;
    }
    return true;
}

ir_value *grad_unbroadcast(op_grad *g, ir_value *d, ir_value *x, const tensor_shape *others) {
    tensor_shape axes;
    if (!find_repeats(&x->type.shape, others, &axes)) {
        ir_value *shape = grad_shape_of(g, x);
        ir_value *repeats = MAKE(broadcast_gradient_args, shape, MAKE(shape, d));
        return MAKE(reshape, MAKE(sum, d, repeats), shape);
    }
    if (!axes.rank) return d;
    int64_t added = int_max(others->rank - x->type.shape.rank, 0);
    reduce_attrs attrs = {.keep_dims = axes.rank > added};
    d = MAKE_WITH(sum, &attrs, d, ir_ints(g->b, TUFA_I32, SHAPE(axes.rank), axes.dims));
    if (!attrs.keep_dims || !added) return d;
    return MAKE_WITH(squeeze, (&(squeeze_attrs){{added, axes.dims}}), d);
}

ir_value *grad_positions(op_grad *g, ir_value *x, ir_value *first) {
    ir_value *numbers = MAKE(range, first, PLUS(first, MAKE(size, x)), INT32(1));
    return MAKE(reshape, numbers, grad_shape_of(g, x));
}

ir_value *grad_collect(op_grad *g, ir_value *d, ir_value *positions, ir_value *x) {
    ir_value *sums = MAKE(unsorted_segment_sum, d, positions, MAKE(size, x));
    return MAKE(reshape, sums, grad_shape_of(g, x));
}

/* ---- Shared rules ---- */

void grad_stop(op_grad *g) { (void)g; }

void grad_identity(op_grad *g) { g->dx[0] = g->dy[0]; }

static ir_value **copy_operands(op_grad *g) {
    ir_value **in = ir_alloc(g->b, g->op->in_count, sizeof(ir_value *));
    if (in) mem_copy(in, g->x, (size_t)g->op->in_count * sizeof(ir_value *));
    return in;
}

void grad_self_adjoint(op_grad *g) {
    ir_value **in = copy_operands(g);
    if (!in) return;
    in[0] = g->dy[0];
    g->dx[0] = ir_result(ir_build(g->b, g->op->def, g->op->attrs, in, g->op->in_count), 0);
}

/* The op is run again on the elements' positions, counted from 1 through all its operands, and so
 * tells where each element of a result came from. */
void grad_by_moves(op_grad *g) {
    const ir_op *op = g->op;
    ir_value **in = copy_operands(g), *count = INT32(0), *sums = NULL;
    for (int i = 0; in && i < op->in_count; i++) {
        if (!(ir_operand_arg(op, i)->flags & ARG_T)) continue;
        in[i] = grad_positions(g, g->x[i], PLUS(count, INT32(1)));
        count = PLUS(count, MAKE(size, g->x[i]));
    }
    ir_op *moved = ir_build(g->b, op->def, op->attrs, in, op->in_count);
    for (int i = 0; moved && i < op->out_count; i++) {
        if (!g->dy[i]) continue;
        ir_value *part =
            MAKE(unsorted_segment_sum, g->dy[i], &moved->out[i], PLUS(count, INT32(1)));
        sums = sums ? PLUS(sums, part) : part;
    }
    for (int i = 0; moved && i < op->in_count; i++)
        if (ir_operand_arg(op, i)->flags & ARG_T) g->dx[i] = MAKE(gather, sums, in[i], INT32(0));
}

void grad_through_regions(op_grad *g) { g->through_regions(g); }
