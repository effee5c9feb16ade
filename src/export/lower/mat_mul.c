/* Matrix products. */
#include "ops/linalg/mat_mul.h"

#include "export/lower/build.h"
#include "passes/lower_einsum.h"

enum { MOST_BATCHED_RANK = 5, BIAS = 2 };

static ir_value *swap_last_axes(ir_builder *b, ir_value *x) {
    int rank = lower_rank(x);
    return lower_swap_axes(b, x, rank, rank - 2, rank - 1);
}

/* A filter is [out, in]. LiteRT has the most kernels, and every kind of quantization, for this. */
static ir_value *fully_connected(ir_builder *b, const ir_op *op) {
    const tensor *weights = ir_constant_of(op->in[1]);
    ir_value *x = op->in[0], *filter = op->in[1];
    bool flips_x = mat_mul_transposes(op, 0);
    if (!weights || weights->shape.rank != 2 || !weights->count ||
        (flips_x && x->type.shape.rank == RANK_UNKNOWN))
        return NULL;
    if (flips_x) x = swap_last_axes(b, x);
    ir_origin origin = b->origin;
    b->origin = filter->op->origin;
    if (!mat_mul_transposes(op, 1)) filter = swap_last_axes(b, filter);
    b->origin = origin;
    builtin_attrs attrs = builtin_of(TFLITE_FULLY_CONNECTED);
    attrs.options.keep_dims = op->out->type.shape.rank != 2;
    attrs.omitted = 1 << BIAS;
    return BUILTIN_OP(b, &attrs, &op->out->type, x, filter);
}

/* Where the right operand broadcasts along the last batch axis, LiteRT's kernel merges that axis of
 * the left one into its rows, even if they are to be its columns. */
static bool may_merge_rows(const ir_op *op) {
    const tensor_shape *x = &op->in[0]->type.shape, *y = &op->in[1]->type.shape;
    if (op->def == &op_mat_mul || x->rank == 2 || y->rank == 2) return false;
    int64_t left = x->rank == RANK_UNKNOWN ? DIM_UNKNOWN : x->dims[x->rank - 3];
    int64_t right = y->rank == RANK_UNKNOWN ? DIM_UNKNOWN : y->dims[y->rank - 3];
    return left != 1 && right <= 1 && !dim_same(left, right);
}

static ir_value *batched(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = builtin_of(TFLITE_BATCH_MATMUL);
    ir_value *x = op->in[0];
    attrs.options.adj_x = mat_mul_transposes(op, 0),
    attrs.options.adj_y = mat_mul_transposes(op, 1);
    if (attrs.options.adj_x && may_merge_rows(op)) {
        if (x->type.shape.rank == RANK_UNKNOWN) return NULL;
        x = swap_last_axes(b, x), attrs.options.adj_x = false;
    }
    return BUILTIN_OP(b, &attrs, &op->out->type, x, op->in[1]);
}

/* Spreads an operand over the whole batch, and makes that one axis. */
static ir_value *one_batch_axis(ir_builder *b, ir_value *x, ir_value *batch) {
    ir_value *rows = lower_dim(b, x, -2), *columns = lower_dim(b, x, -1);
    x = OP(b, broadcast_to, x, OP(b, concat, batch, OP(b, pack, rows, columns), lower_int(b, 0)));
    return LOWER_RESHAPE(b, x, OP(b, prod, batch, lower_int(b, 0)), rows, columns);
}

static ir_value *merge_batch_axes(ir_builder *b, const ir_op *op) {
    ir_value *batch =
        OP(b, broadcast_args, lower_dims(b, op->in[0], 0, -2), lower_dims(b, op->in[1], 0, -2));
    ir_value *y = IR_BUILD(b, op->def, op->attrs, one_batch_axis(b, op->in[0], batch),
                           one_batch_axis(b, op->in[1], batch));
    return OP(b, reshape, y, OP(b, concat, batch, lower_dims(b, y, 1, 3), lower_int(b, 0)));
}

/* For integers, which LiteRT multiplies only element by element. */
static ir_value *sum_of_products(ir_builder *b, const ir_op *op) {
    ir_value *x = mat_mul_transposes(op, 0) ? swap_last_axes(b, op->in[0]) : op->in[0];
    ir_value *y = mat_mul_transposes(op, 1) ? op->in[1] : swap_last_axes(b, op->in[1]);
    ir_value *terms = OP(b, mul, OP(b, expand_dims, x, lower_int(b, -2)),
                         OP(b, expand_dims, y, lower_int(b, -3)));
    return OP(b, sum, terms, lower_int(b, -1));
}

static const lower_rule rules[] = {
    {&op_einsum, DTYPE(F32) | DTYPES_INDEX, .rewrite = einsum_as_product},
    {&op_mat_mul, DTYPE(F32), .rewrite = fully_connected},
    {&op_mat_mul, DTYPE(F32), .rewrite = batched},
    {&op_mat_mul, DTYPES_INDEX, .needs_ranks = true, .rewrite = sum_of_products},
    {&op_batch_mat_mul, DTYPE(F32), .rewrite = fully_connected},
    {&op_batch_mat_mul, DTYPE(F32), MOST_BATCHED_RANK, .rewrite = batched},
    {&op_batch_mat_mul, DTYPE(F32), .needs_ranks = true, .rewrite = merge_batch_axes},
    {&op_batch_mat_mul, DTYPES_INDEX, .needs_ranks = true, .rewrite = sum_of_products},
};

LOWER_FAMILY(mat_mul, rules);
