/* Writing to rows that indices choose, and combining rows by segment. Nearly all of it comes down
 * to the unsorted segment ops, which check their indices and pass over negative ones. */
#include "export/lower/algebra.h"

#define SEGMENTABLE (DTYPE(F32) | DTYPE(I32))

/* `x` with its first `count` axes as one, and the shape of one row of `like` after its `depth`. */
static ir_value *as_rows(ir_builder *b, ir_value *x, ir_value *count, ir_value *like, int depth) {
    return F2(reshape, x, LOWER_JOIN(b, F1(pack, count), lower_dims(b, like, depth, LIMIT_RANK)));
}

/* For each of `count` rows, the last position that names it in `ids`; negative if there is none. */
static ir_value *last_writers(ir_builder *b, ir_value *ids, ir_value *count) {
    return OP(b, unsorted_segment_max, lower_count(b, F1(size, ids)), ids, count);
}

/* ---- By index tuples ---- */

typedef struct {
    ir_value *ids, *count; /* the row for each update, and how many rows there are */
    ir_value *rows, *updates;
} scattering;

static bool resolve(ir_builder *b, const ir_op *op, scattering *out) {
    ir_value *x = op->in[0], *tuples = op->in[1];
    int64_t depth = lower_rank(tuples) == 1 ? 1 : shape_last(&tuples->type.shape);
    if (!dim_is_known(depth) || depth < 1 || depth > LIMIT_RANK || lower_ignores_bad_indices(op))
        return false;
    tuples = F2(reshape, lower_to_int32(b, tuples), LOWER_INTS(b, -1, depth));
    ir_value *strides[LIMIT_RANK];
    for (int i = 0; i < depth; i++) strides[i] = lower_extent(b, x, i + 1, (int)depth);
    out->ids = depth == 1 ? lower_flat(b, tuples)
                          : F2(sum, MUL(tuples, lower_pack(b, strides, (int)depth)), INT(1));
    out->count = lower_extent(b, x, 0, (int)depth);
    out->rows = as_rows(b, x, out->count, x, (int)depth);
    out->updates = as_rows(b, op->in[2], lower_dim(b, tuples, 0), x, (int)depth);
    return true;
}

/* As in TensorFlow, the last of several updates to a row wins. */
static ir_value *update(ir_builder *b, const ir_op *op) {
    scattering s;
    if (!resolve(b, op, &s)) return NULL;
    ir_value *writers = last_writers(b, s.ids, s.count);
    ir_value *sources = F2(maximum, ADD(writers, s.count), lower_count(b, s.count));
    ir_value *rows = OP(b, gather, LOWER_JOIN(b, s.rows, s.updates), sources, INT(0));
    return F2(reshape, rows, F1(shape, op->in[0]));
}

static ir_value *accumulate(ir_builder *b, const ir_op *op) {
    scattering s;
    if (!resolve(b, op, &s)) return NULL;
    const op_def *by_segment = &op_unsorted_segment_sum, *combine = &op_add;
    if (op->def == &op_tensor_scatter_sub) combine = &op_sub;
    if (op->def == &op_tensor_scatter_min)
        by_segment = &op_unsorted_segment_min, combine = &op_minimum;
    if (op->def == &op_tensor_scatter_max)
        by_segment = &op_unsorted_segment_max, combine = &op_maximum;
    ir_value *change = IR_BUILD(b, by_segment, NULL, s.updates, s.ids, s.count);
    return lower_binary(b, combine, op->in[0], F2(reshape, change, F1(shape, op->in[0])));
}

static ir_value *in_place(ir_builder *b, const ir_op *op) {
    const op_def *def = op->def == &op_inplace_update ? &op_tensor_scatter_update
                        : op->def == &op_inplace_add  ? &op_tensor_scatter_add
                                                      : &op_tensor_scatter_sub;
    ir_value *rows = F2(floor_mod, op->in[1], lower_dim(b, op->in[0], 0));
    return IR_BUILD(b, def, NULL, op->in[0], F2(expand_dims, rows, INT(1)), op->in[2]);
}

/* SPARSE_TO_DENSE would write out of bounds on a bad index. */
static ir_value *sparse_to_dense(ir_builder *b, const ir_op *op) {
    ir_value *tuples = op->in[0];
    if (lower_rank(tuples) < 2) tuples = F2(reshape, tuples, LOWER_INTS(b, -1, 1));
    ir_value *values = F2(broadcast_to, op->in[2], lower_dims(b, tuples, 0, 1));
    return OP(b, tensor_scatter_update, F2(fill, op->in[1], op->in[3]), tuples, values);
}

/* Writes `values` where the op's slice of a tensor of this shape lies. */
static ir_value *update_slice_of(ir_builder *b, const ir_op *op, ir_value *x, ir_value *values) {
    ir_value *all = F2(reshape, lower_count(b, F1(size, x)), F1(shape, x));
    ir_value *places =
        IR_BUILD(b, &op_strided_slice, op->attrs, all, op->in[1], op->in[2], op->in[3]);
    values = lower_flat(
        b, F2(broadcast_to, values, F2(broadcast_args, F1(shape, values), F1(shape, places))));
    ir_value *y = OP(b, tensor_scatter_update, lower_flat(b, x),
                     F2(reshape, places, LOWER_INTS(b, -1, 1)), values);
    return F2(reshape, y, F1(shape, x));
}

FORMULA(update_slice, update_slice_of(b, op, x, op->in[4]))
FORMULA(slice_gradient,
        update_slice_of(b, op, F2(fill, x, ir_scalar(b, op->out->type.dtype, 0)), op->in[4]))

static ir_value *stitch(ir_builder *b, const ir_op *op) {
    int count = op->in_count / 2;
    ir_value **ids = ir_alloc(b, count + 1, sizeof(ir_value *)),
             **rows = ir_alloc(b, count + 1, sizeof(ir_value *));
    if (b->error) return NULL;
    for (int i = 0; i < count; i++) {
        ir_value *data = op->in[count + i];
        ids[i] = lower_flat(b, op->in[i]);
        rows[i] = as_rows(b, data, F1(size, op->in[i]), data, lower_rank(op->in[i]));
    }
    ir_value *all = lower_join_list(b, ids, count, 0);
    ir_value *size = F2(maximum, ADD(F2(max, all, INT(0)), INT(1)), INT(0));
    /* A row that nothing names is zeros. */
    ir_value *padded = lower_pad_axis(b, lower_join_list(b, rows, count, 0), 0, INT(1), INT(0));
    return OP(b, gather, padded, ADD(F2(maximum, last_writers(b, all, size), INT(-1)), INT(1)),
              INT(0));
}

static bool partition(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *ids = lower_flat(b, op->in[1]);
    ir_value *rows = as_rows(b, op->in[0], F1(size, ids), op->in[0], lower_rank(op->in[1]));
    for (int i = 0; i < op->out_count; i++)
        results[i] = OP(b, gather, rows, lower_flat(b, F1(where, F2(equal, ids, INT(i)))), INT(0));
    return true;
}

static ir_value *invert_permutation(ir_builder *b, const ir_op *op) {
    ir_value *ids = lower_to_int32(b, op->in[0]);
    return cast_build(b, last_writers(b, ids, F1(size, ids)), op->out->type.dtype);
}

/* ---- By segment ---- */

static bool has_vector_of_ids(const ir_op *op) { return lower_rank(op->in[1]) == 1; }

static ir_value *flatten_ids(ir_builder *b, const ir_op *op) {
    if (has_vector_of_ids(op)) return NULL;
    ir_value *ids = op->in[1],
             *rows = as_rows(b, op->in[0], F1(size, ids), op->in[0], lower_rank(ids));
    return IR_BUILD(b, op->def, op->attrs, rows, lower_flat(b, ids), op->in[2]);
}

/* For int64, which only SCATTER_ND adds. Rows with negative ids go to one more, which is cut off.
 */
static ir_value *sum_by_scatter(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *ids = F2(maximum, lower_to_int32(b, op->in[1]), INT(-1));
    ir_value *end = ADD(
        F2(reshape, lower_to_int32(b, op->in[2]), ir_ints(b, TUFA_I32, SHAPE(0), NULL)), INT(1));
    ir_value *sums = OP(b, scatter_nd, F2(expand_dims, ADD(ids, INT(1)), INT(1)), x,
                        LOWER_JOIN(b, F1(pack, end), lower_dims(b, x, 1, LIMIT_RANK)));
    return lower_part(b, sums, 0, INT(1), end);
}

typedef enum { AS_IT_IS, ZERO_IF_EMPTY, OVER_COUNT, OVER_ROOT } finish;

static const struct {
    const op_def *dense, *sparse, *counted, *unsorted;
    finish finish;
} segmented[] = {
    {&op_segment_sum, &op_sparse_segment_sum, &op_sparse_segment_sum_with_num_segments,
     &op_unsorted_segment_sum, AS_IT_IS},
    {&op_segment_mean, &op_sparse_segment_mean, &op_sparse_segment_mean_with_num_segments,
     &op_unsorted_segment_sum, OVER_COUNT},
    {NULL, &op_sparse_segment_sqrt_n, &op_sparse_segment_sqrt_n_with_num_segments,
     &op_unsorted_segment_sum, OVER_ROOT},
    {&op_segment_prod, NULL, NULL, &op_unsorted_segment_prod, AS_IT_IS},
    {&op_segment_max, NULL, NULL, &op_unsorted_segment_max, ZERO_IF_EMPTY},
    {&op_segment_min, NULL, NULL, &op_unsorted_segment_min, ZERO_IF_EMPTY},
};

/* SEGMENT_SUM itself refuses ids that skip a number. */
static ir_value *sorted_segments(ir_builder *b, const ir_op *op) {
    size_t k = 0;
    while (op->def != segmented[k].dense && op->def != segmented[k].sparse &&
           op->def != segmented[k].counted)
        k++;
    bool is_dense = op->def == segmented[k].dense;
    ir_value *x = is_dense ? op->in[0] : OP(b, gather, op->in[0], op->in[1], INT(0));
    ir_value *ids = lower_to_int32(b, op->in[is_dense ? 1 : 2]);
    ir_value *count = op->in_count == 4 ? lower_to_int32(b, op->in[3])
                                        : F2(maximum, ADD(F2(max, ids, INT(0)), INT(1)), INT(0));
    ir_value *y = IR_BUILD(b, segmented[k].unsorted, NULL, x, ids, count);
    if (segmented[k].finish == AS_IT_IS) return y;
    ir_value *sizes = OP(b, unsorted_segment_sum, F2(fill, F1(shape, ids), NUM(1)), ids, count);
    for (int axis = 1; axis < lower_rank(op->in[0]); axis++) sizes = F2(expand_dims, sizes, INT(1));
    if (segmented[k].finish == ZERO_IF_EMPTY) return SELECT(F2(equal, sizes, NUM(0)), NUM(0), y);
    sizes = F2(maximum, sizes, NUM(1));
    return F2(div, y, segmented[k].finish == OVER_ROOT ? F1(sqrt, sizes) : sizes);
}

/* Weights that have no elements stand for ones. A matrix has bins for each row. */
static ir_value *bincount(ir_builder *b, const ir_op *op) {
    ir_value *values = op->in[0], *weights = op->in[2];
    tufa_dtype dtype = op->out->type.dtype;
    bool is_dense = op->def == &op_dense_bincount, by_rows = is_dense && lower_rank(values) == 2;
    bool is_binary = is_dense && ATTR_OF(op, bool, "binary_output");
    ir_value *bins = lower_to_int32(b, op->in[1]), *count = bins;
    ir_value *ids = lower_to_int32(b, values), *size = F1(size, values);
    if (by_rows) {
        ir_value *rows = lower_dim(b, values, 0);
        ids = ADD(ids, F2(expand_dims, MUL(lower_count(b, rows), bins), INT(1)));
        count = MUL(rows, bins);
    }
    ids = lower_flat(b, SELECT(F2(less, values, op->in[1]), ids, INT(-1)));
    ir_value *amounts = F2(fill, F1(pack, size), ir_scalar(b, dtype, 1));
    if (!is_binary && shape_count(&weights->type.shape) != 0)
        amounts = lower_part(b, LOWER_JOIN(b, lower_flat(b, weights), amounts), 0, INT(0), size);
    ir_value *y = OP(b, unsorted_segment_sum, amounts, ids, count);
    if (is_binary) y = F2(minimum, y, ir_scalar(b, dtype, 1));
    return by_rows ? LOWER_RESHAPE(b, y, lower_dim(b, values, 0), bins) : y;
}

#define UNSORTED(name, CODE)                                                                 \
    RANKED(unsorted_segment_##name, 0, flatten_ids), {                                       \
        &op_unsorted_segment_##name, SEGMENTABLE,                                            \
            .when = has_vector_of_ids, .code = TFLITE_UNSORTED_SEGMENT_##CODE, .as_int32 = 6 \
    }
#define SUMMABLE (SEGMENTABLE | DTYPE(I64))

static const lower_rule rules[] = {
    RANKED(tensor_scatter_update, DTYPES_PLAIN, update),
    RANKED(tensor_scatter_add, SUMMABLE, accumulate),
    RANKED(tensor_scatter_sub, SUMMABLE, accumulate),
    RANKED(tensor_scatter_min, SEGMENTABLE, accumulate),
    RANKED(tensor_scatter_max, SEGMENTABLE, accumulate),
    RANKED(inplace_update, DTYPES_PLAIN, in_place),
    RANKED(inplace_add, SUMMABLE, in_place),
    RANKED(inplace_sub, SUMMABLE, in_place),
    RANKED(sparse_to_dense, DTYPES_PLAIN, sparse_to_dense),
    RANKED(tensor_strided_slice_update, DTYPES_PLAIN, update_slice),
    RANKED(strided_slice_grad, DTYPES_PLAIN, slice_gradient),
    RANKED(dynamic_stitch, DTYPES_PLAIN, stitch),
    {&op_dynamic_partition, .needs_ranks = true, .rewrite_all = partition},
    {&op_invert_permutation, .rewrite = invert_permutation},
    UNSORTED(sum, SUM),
    UNSORTED(prod, PROD),
    UNSORTED(max, MAX),
    UNSORTED(min, MIN),
    RANKED(unsorted_segment_sum, DTYPE(I64), sum_by_scatter),
    RANKED(segment_sum, SUMMABLE, sorted_segments),
    RANKED(segment_mean, SUMMABLE, sorted_segments),
    RANKED(segment_prod, SEGMENTABLE, sorted_segments),
    RANKED(segment_max, SEGMENTABLE, sorted_segments),
    RANKED(segment_min, SEGMENTABLE, sorted_segments),
    RANKED(sparse_segment_sum, SUMMABLE, sorted_segments),
    RANKED(sparse_segment_mean, DTYPE(F32), sorted_segments),
    RANKED(sparse_segment_sqrt_n, DTYPE(F32), sorted_segments),
    RANKED(sparse_segment_sum_with_num_segments, SUMMABLE, sorted_segments),
    RANKED(sparse_segment_mean_with_num_segments, DTYPE(F32), sorted_segments),
    RANKED(sparse_segment_sqrt_n_with_num_segments, DTYPE(F32), sorted_segments),
    RANKED(bincount, 0, bincount),
    RANKED(dense_bincount, 0, bincount),
};

LOWER_FAMILY(scatter, rules);
