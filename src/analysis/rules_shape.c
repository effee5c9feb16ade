/* Rules for arithmetic on sizes, and for ops that make or rearrange tensors. */
#include "analysis/facts.h"
#include "ops/array/slice.h"

enum { BY_MUL, BY_DIV };

static bool is_scalar(const site *s, int operand) { return !site_shape(s, operand)->rank; }

static bool scales_sizes(const site *s) {
    if (!is_scalar(s, 0) || !is_scalar(s, 1) || !dtype_in(s->op->out->type.dtype, DTYPES_INDEX))
        return site_shares_from(s, 0) || rowwise_each_element(s);
    int64_t size = (s->detail == BY_MUL ? size_mul : size_div)(s->sizes, site_element(s, 0, 0),
                                                               site_element(s, 1, 0));
    return dim_is_symbol(size) && site_set_sizes(s, 0, &SHAPE(size));
}

static bool multiplies_sizes(const site *s) {
    if (site_is(s, 0, FACT_ROWS)) return site_shares_from(s, 1);
    const ir_type *result = &s->op->out->type;
    if (site_shape(s, 0)->rank != 1 || result->shape.rank || !dtype_in(result->dtype, DTYPES_INDEX))
        return false;
    tensor_shape factors = site_sizes(s, 0);
    int64_t size = size_product(s->sizes, &factors, 0, factors.rank);
    return dim_is_symbol(size) && site_set_sizes(s, 0, &SHAPE(size));
}

/* min(n, max(n, x)) is n, which is how tf.math.bincount is told its length. */
static bool takes_least(const site *s) {
    const ir_op *most = ir_defined_by(s->op->in[1], &op_maximum);
    if (!most || s->op->out->type.shape.rank || most->in[0] != s->op->in[0] ||
        !s->op->in[0]->type.contents)
        return rowwise_each_element(s);
    return site_set_sizes(s, 0, &SHAPE(site_element(s, 0, 0)));
}

static bool is_uniform(const tensor *t) {
    size_t size = dtype_size(t->dtype);
    return t->data && t->count && dtype_in(t->dtype, DTYPES_PLAIN) &&
           !memcmp(t->data, tensor_at(t, 1), tensor_bytes(t) - size);
}

/* With a fixed batch, one value repeated for each row is written with the number. */
static bool repeats_for_batch(const site *s) {
    ir_type *type = &s->op->out->type;
    if (type->shape.rank < 2 || !s->analysis->fixed_batch ||
        type->shape.dims[0] != s->analysis->fixed_batch)
        return false;
    *type = ir_type_plain(type);
    type->shape.dims[0] = s->analysis->rows;
    s->out->kind = FACT_ROWS;
    return true;
}

static bool is_constant(const site *s) {
    return s->analysis->fixed_batch && is_uniform(ir_constant_of(s->op->out)) &&
           repeats_for_batch(s);
}

static bool fills(const site *s) {
    if (site_shares_from(s, 0)) return repeats_for_batch(s);
    tensor_shape asked = site_sizes(s, 0);
    return site_is(s, 1, FACT_SHARED) && rowwise_axis(s->sizes, &asked) >= 0;
}

static bool takes_only_shape(const site *s) {
    return rowwise_axis(s->sizes, site_shape(s, 0)) >= 0;
}

static bool counts_rows(const site *s) {
    int64_t extent = site_element(s, 1, 0);
    if (!dtype_in(s->op->out->type.dtype, DTYPES_INDEX) || site_element(s, 0, 0) != 0 ||
        site_element(s, 2, 0) != 1 || size_class_of(s->sizes, extent) != SIZE_EXTENT)
        return false;
    *site_result(s, 0) = SHAPE(extent);
    s->out[0] = (fact){.kind = FACT_POSITIONS, .target = extent, .covers = true};
    return true;
}

/* The operand has rows where the result has; or it is shared, and one slice is repeated for them.
 */
static bool repeats(const site *s, const tensor_shape *result) {
    const tensor_shape *shape = site_shape(s, 0);
    int axis = rowwise_axis(s->sizes, result), own = axis - (result->rank - shape->rank);
    if (axis < 0 || shape->rank == RANK_UNKNOWN) return false;
    *site_result(s, 0) = *result;
    if (site_is(s, 0, FACT_SHARED)) return own < 0 || shape->dims[own] == 1;
    if (site_is(s, 0, FACT_POSITIONS)) s->out[0] = *site_fact(s, 0), s->out[0].covers = false;
    return site_is(s, 0, s->out[0].kind) && own >= 0 && shape->dims[own] == result->dims[axis];
}

static bool broadcasts(const site *s) {
    tensor_shape asked = site_sizes(s, 1);
    return repeats(s, &asked);
}

static bool tiles(const site *s) {
    tensor_shape result = site_sizes(s, 1);
    if (result.rank != site_shape(s, 0)->rank) return false;
    for (int axis = 0; axis < result.rank; axis++)
        result.dims[axis] = size_mul(s->sizes, result.dims[axis], site_shape(s, 0)->dims[axis]);
    return repeats(s, &result);
}

/* With a fixed batch, the number stands where the rows would. */
static void put_rows_for_batch(const site *s, int64_t before, tensor_shape *to) {
    int64_t batch = s->analysis->fixed_batch;
    for (int axis = 0; axis < to->rank; axis++)
        if (size_class_of(s->sizes, to->dims[axis]) != SIZE_FIXED) return;
    for (int axis = 0; batch && axis < to->rank; axis++) {
        int64_t dim = to->dims[axis];
        if (dim <= 0 || dim % batch || size_product(s->sizes, to, 0, axis) != before) continue;
        to->dims[axis] = size_mul(s->sizes, s->analysis->rows, dim / batch);
        return;
    }
}

/* A row's elements stay together, and apart from other rows', if as much comes before the extent as
 * did, and it is a whole multiple of the same count. */
bool rowwise_reshape(const site *s, const tensor_shape *from, int axis, tensor_shape *to) {
    sizes *z = s->sizes;
    int64_t before = size_product(z, from, 0, axis);
    if (to->rank == RANK_UNKNOWN) return false;
    put_rows_for_batch(s, before, to);
    for (int i = 0; i < to->rank; i++) {
        if (to->dims[i] != -1) continue;
        to->dims[i] = 1;
        int64_t all = size_product(z, from, 0, from->rank), rest = size_product(z, to, 0, to->rank);
        to->dims[i] = size_div(z, all, rest);
        if (to->dims[i] == DIM_UNKNOWN && size_counts_same(z, all, rest))
            to->dims[i] = size_new(z, SIZE_FIXED);
    }
    for (int i = 0; i < to->rank; i++)
        if (size_counts_same(z, to->dims[i], from->dims[axis]))
            return dim_same(size_product(z, to, 0, i), before);
    return false;
}

static bool views(const site *s) {
    if (site_is(s, 0, FACT_POSITIONS)) s->out[0] = *site_fact(s, 0);
    if (!site_is(s, 0, s->out[0].kind)) return false;
    if (s->op->def != &op_reshape) return site_shares_from(s, 1);
    tensor_shape *to = site_result(s, 0);
    *to = site_sizes(s, 1);
    return rowwise_reshape(s, site_shape(s, 0), rowwise_axis(s->sizes, site_shape(s, 0)), to) &&
           rowwise_axis(s->sizes, to) >= 0;
}

static bool splits(const site *s) { return site_is(s, 0, FACT_SHARED) && site_is(s, 1, FACT_ROWS); }

/* Positions with more columns beside them are indices. */
static bool joins(const site *s) {
    int count = s->op->in_count - s->detail, axis = rowwise_axis(s->sizes, site_shape(s, 0));
    if (!site_shares_from(s, count)) return false;
    if (rowwise_makes_splits(s)) return true;
    if (axis < 0) return false;
    for (int i = 1; i < count; i++)
        if (site_axis(s, i) != axis || site_shape(s, i)->dims[axis] != site_shape(s, 0)->dims[axis])
            return false;
    if (!site_is(s, 0, FACT_POSITIONS)) return site_is(s, 0, FACT_ROWS);
    s->out[0] = *site_fact(s, 0), s->out[0].kind = FACT_INDICES;
    const tensor_shape *first = site_shape(s, 0), *result = site_result(s, 0);
    return !axis && result->rank == 2 && result->dims[0] == first->dims[0] &&
           (first->rank == 1 || first->dims[1] == 1);
}

/* The rows' axis is taken whole and in order. Of indices, the first column is told from the rest.
 */
static bool slices_rows(const site *s, const slice_spec *spec) {
    const fact *in = site_fact(s, 0);
    int axis = rowwise_axis(s->sizes, site_shape(s, 0));
    if (spec->length[axis] != site_shape(s, 0)->dims[axis] || spec->step[axis] != 1) return false;
    s->out[0] = *in;
    if (in->kind != FACT_INDICES) return in->kind == FACT_ROWS;
    if (!dim_is_known(spec->begin[1]) || spec->step[1] != 1 || spec->length[1] < 1) return false;
    if (spec->begin[1]) s->out[0] = (fact){.kind = FACT_ROWS};
    else if (spec->length[1] == 1) s->out[0].kind = FACT_POSITIONS;
    return s->out[0].kind != FACT_INDICES || spec->result.rank == 2;
}

static bool slices(const site *s) {
    slice_spec spec = {.result = *site_result(s, 0)};
    tensor_shape lengths = site_sizes(s, 2);
    int axis = rowwise_axis(s->sizes, site_shape(s, 0));
    if (!fact_has_rows(site_fact(s, 0)) || !site_is(s, 1, FACT_SHARED) ||
        spec.result.rank != site_shape(s, 0)->rank || lengths.rank != spec.result.rank)
        return false;
    for (int i = 0; i < spec.result.rank; i++) {
        spec.begin[i] = site_element(s, 1, i), spec.length[i] = spec.result.dims[i],
        spec.step[i] = 1;
        if (i != axis && size_class_of(s->sizes, lengths.dims[i]) != SIZE_FIXED) return false;
    }
    return !spec.begin[axis] && slices_rows(s, &spec);
}

/* Only the end of the first term, as in x[:n], may depend on the batch. */
static bool has_fixed_bounds(const site *s) {
    const strided_slice_attrs *attrs = s->op->attrs;
    if (site_shares_from(s, 1)) return true;
    tensor_shape ends = site_sizes(s, 2);
    return site_is(s, 1, FACT_SHARED) && site_is(s, 3, FACT_SHARED) &&
           !((attrs->ellipsis_mask | attrs->new_axis_mask) & 1) &&
           rowwise_axis(s->sizes, &ends) == 0 && rowwise_axis(s->sizes, site_shape(s, 0)) == 0;
}

static bool slices_with_strides(const site *s) {
    if (!fact_has_rows(site_fact(s, 0)) || !has_fixed_bounds(s)) return false;
    ir_type bounds[] = {s->op->in[1]->type, s->op->in[2]->type, s->op->in[3]->type};
    slice_spec spec;
    tufa_status *error = strided_slice_resolve(s->op->attrs, site_shape(s, 0), bounds, &spec);
    tufa_status_free(error);
    return !error && spec.result.rank != RANK_UNKNOWN && slices_rows(s, &spec);
}

/* Positions along the operand's own first axis pick slices of their own row. */
static bool follows_positions(const site *s) {
    const fact *from = site_fact(s, 0), *at = site_fact(s, 1);
    s->out[0] = *from, s->out[0].covers = false, s->out[0].is_pooled |= at->is_pooled;
    return fact_has_rows(from) && site_shape(s, 0)->dims[0] == at->target &&
           (from->kind != FACT_INDICES || site_result(s, 0)->rank == 2);
}

static bool gathers(const site *s) {
    int64_t batch_dims = site_attr(s, "batch_dims"), axis = site_element(s, 2, 0);
    if (!dim_is_known(axis)) return false;
    if (site_is(s, 1, FACT_POSITIONS)) return !batch_dims && !axis && follows_positions(s);
    int own = site_axis(s, 0);
    if (own >= 0 && site_is(s, 1, FACT_ROWS))
        return own == site_axis(s, 1) && own < batch_dims &&
               site_shape(s, 0)->dims[own] == site_shape(s, 1)->dims[own];
    return !batch_dims && (own >= 0 ? site_is(s, 1, FACT_SHARED)
                                    : site_is(s, 0, FACT_SHARED) && site_is(s, 1, FACT_ROWS));
}

static bool gathers_by_tuples(const site *s) {
    const tensor_shape *at = site_shape(s, 1);
    if (site_is(s, 1, FACT_ROWS))
        return site_is(s, 0, FACT_SHARED) && site_axis(s, 1) < at->rank - 1;
    bool has_positions =
        site_is(s, 1, FACT_INDICES) || (site_is(s, 1, FACT_POSITIONS) && shape_last(at) == 1);
    return has_positions && site_is(s, 0, FACT_ROWS) && follows_positions(s);
}

const rowwise_rule rowwise_shape_rules[] = {
    {"Const", is_constant, 0, true},
    {"Mul", scales_sizes, BY_MUL, true},
    {"FloorDiv", scales_sizes, BY_DIV, true},
    {"Prod", multiplies_sizes, 0, true},
    {"Minimum", takes_least, 0, false},
    {"Fill", fills, 0, true},
    {"ZerosLike OnesLike", takes_only_shape, 0, false},
    {"Range", counts_rows, 0, false},
    {"BroadcastTo", broadcasts, 0, false},
    {"Tile", tiles, 0, false},
    {"Reshape ExpandDims Squeeze", views, 0, false},
    {"Split", splits, 0, false},
    {"Pack", joins, 0, false},
    {"ConcatV2", joins, 1, false},
    {"Slice", slices, 0, false},
    {"StridedSlice", slices_with_strides, 0, false},
    {"GatherV2", gathers, 0, false},
    {"GatherNd", gathers_by_tuples, 0, false},
    {0},
};
