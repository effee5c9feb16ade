/* Joining sparse tensors, and cutting parts out of one. */
#include "base/sort.h"
#include "ops/array/attrs.h"
#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/sparse/sparse.h"

#define SPARSE_LISTS(prefix, shapes, attrs, length)                                       \
    ARG(prefix "indices", DTYPE(I64), ARG_LIST | ARG_RANK(2), ARG_LENGTH(attrs, length)), \
        ARG(prefix "values", DTYPES_SPARSE, ARG_T | ARG_LIST | ARG_RANK(1),               \
            ARG_LENGTH(attrs, length)),                                                   \
        ARG(shapes, DTYPE(I64), ARG_LIST | ARG_RANK(1), ARG_LENGTH(attrs, length))

typedef struct {
    int64_t concat_dim, N;
} concat_attrs;

static tufa_status *concat_shape(const op_types *t) {
    int parts = t->in_count / 3;
    REQUIRE(parts > 0, "there is nothing to concatenate");
    int64_t rank = t->in[2 * parts].shape.dims[0];
    for (int i = 0; i < parts; i++) {
        TRY(op_expect_shape(t, i, &SHAPE(t->in[parts + i].shape.dims[0], rank)));
        TRY(op_expect_shape(t, 2 * parts + i, &SHAPE(rank)));
    }
    sparse_set_result(t, 0, 1, rank);
    return NULL;
}

/* Adds a part's entries after those that `whole` has, and its length to dims[axis]. */
static tufa_status *append_part(const sparse_tensor *part, int axis, sparse_tensor *whole,
                                int64_t *indices, int64_t *dims) {
    int64_t offset = dims[axis];
    for (int other = 0; other < part->rank; other++)
        REQUIRE(other == axis || part->dims[other] == dims[other], "the shapes differ in axis %d",
                other);
    REQUIRE(!__builtin_add_overflow(offset, part->dims[axis], &dims[axis]),
            "the result is too long");
    TRY(sparse_check_bounds(part));
    indices += whole->count * part->rank;
    mem_copy(indices, part->indices, (size_t)(part->count * part->rank) * sizeof *indices);
    for (int64_t entry = 0; entry < part->count; entry++)
        indices[entry * part->rank + axis] += offset;
    TRY(combine_run(COMBINE_ASSIGN, &whole->values, whole->count, &part->values, 0, part->count));
    whole->count += part->count;
    return NULL;
}

static tufa_status *concat_eval(op_call *call) {
    int parts = call->in_count / 3, axis;
    const tensor *values = call->in + parts, *shapes = values + parts;
    int64_t total = 0, *indices;
    tensor_shape dense;
    for (int i = 0; i < parts; i++) total += values[i].count;
    TRY(shape_from_dims(shapes->data, shapes->count, &dense));
    TRY(shape_axis(((const concat_attrs *)call->attrs)->concat_dim, dense.rank, &axis));
    dense.dims[axis] = 0;
    TRY_NEW(indices, call->scratch, total * dense.rank);
    sparse_tensor whole = {.rank = dense.rank, .indices = indices, .dims = dense.dims}, part;
    TRY(op_scratch_tensor(call, values->dtype, &SHAPE(total), &whole.values));
    for (int i = 0; i < parts; i++) {
        TRY(sparse_of(&call->in[i], &values[i], &shapes[i], &part), "input %d", i);
        TRY(append_part(&part, axis, &whole, indices, dense.dims), "input %d", i);
    }
    TRY(sparse_sort(call, &whole));
    return sparse_output(call, 0, 1, &whole);
}

const op_def op_sparse_concat = {
    .name = "SparseConcat",
    .inputs = OP_ARGS(SPARSE_LISTS("", "shapes", concat_attrs, N)),
    .outputs = OP_ARGS(SPARSE_ARGS("output_", 0)),
    .attrs = OP_ATTRS(concat_attrs, OP_ATTR(concat_attrs, concat_dim), OP_ATTR(concat_attrs, N)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = concat_shape,
    .eval = concat_eval,
    .grad = grad_by_moves,
};

/* Outputs the listed entries, which lie in the box of shape `dims` that begins at `start`. */
static tufa_status *output_part(op_call *call, int first, sparse_tensor s, const int64_t *entries,
                                int64_t count, const int64_t *start, const int64_t *dims) {
    int64_t *index;
    TRY(sparse_pick(call, entries, count, &s));
    TRY(sparse_edit_indices(call, &s, &index));
    for (int64_t entry = 0; entry < count; entry++)
        for (int axis = 0; axis < s.rank; axis++) *index++ -= start[axis];
    s.dims = dims;
    return sparse_output(call, first, call->out_count / 3, &s);
}

static tufa_status *slice_shape(const op_types *t) {
    for (int i = 3; i <= 4; i++) TRY(op_expect_shape(t, i, &t->in[2].shape));
    return sparse_same_rank(t);
}

static bool lies_within(const int64_t *index, int rank, const int64_t *start, const int64_t *size) {
    for (int axis = 0; axis < rank; axis++)
        if (index[axis] < start[axis] ||
            (uint64_t)index[axis] - (uint64_t)start[axis] >= (uint64_t)size[axis])
            return false;
    return true;
}

static tufa_status *slice_eval(op_call *call) {
    const int64_t *start = call->in[3].data, *size = call->in[4].data;
    sparse_tensor s;
    int64_t dims[LIMIT_RANK], *entries, count = 0;
    TRY(sparse_at(call->in, &s));
    for (int axis = 0; axis < s.rank; axis++) {
        REQUIRE(size[axis] >= 0, "size[%d] is negative", axis);
        bool fits = start[axis] < s.dims[axis] - size[axis];
        dims[axis] = fits ? size[axis] : int_max(s.dims[axis] - start[axis], 0);
    }
    TRY_NEW(entries, call->scratch, s.count);
    for (int64_t entry = 0; entry < s.count; entry++)
        if (lies_within(sparse_index(&s, entry), s.rank, start, size)) entries[count++] = entry;
    return output_part(call, 0, s, entries, count, start, dims);
}

const op_def op_sparse_slice = {
    .name = "SparseSlice",
    .inputs = OP_ARGS(SPARSE_ARGS("", DTYPES_SPARSE), SPARSE_SHAPE("start"), SPARSE_SHAPE("size")),
    .outputs = OP_ARGS(SPARSE_ARGS("output_", 0)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = slice_shape,
    .eval = slice_eval,
    .grad = grad_by_moves,
};

static tufa_status *split_shape(const op_types *t) {
    int parts = t->out_count / 3;
    for (int i = 0; i < parts; i++) sparse_set_result(t, i, parts, t->in[3].shape.dims[0]);
    return sparse_expect(t, 1);
}

/* What does not divide evenly makes the first parts one longer. */
static tufa_status *split_eval(op_call *call) {
    int parts = call->out_count / 3, axis;
    sparse_tensor s;
    TRY(sparse_at(&call->in[1], &s));
    TRY(sparse_check_bounds(&s));
    TRY(shape_axis(tensor_int(&call->in[0], 0), s.rank, &axis));
    REQUIRE(parts > 0 && parts <= s.dims[axis],
            "cannot split a length of %" PRId64 " into %d parts", s.dims[axis], parts);
    int64_t length = s.dims[axis] / parts, longer = s.dims[axis] % parts, *keys;
    TRY_NEW(keys, call->scratch, s.count);
    for (int64_t entry = 0; entry < s.count; entry++) {
        int64_t at = sparse_index(&s, entry)[axis];
        keys[entry] = at < longer * length + longer ? at / (length + 1) : (at - longer) / length;
    }
    sort_buckets buckets;
    TRY(sort_into_buckets(keys, s.count, 1, parts, call->scratch, &buckets));
    int64_t start[LIMIT_RANK] = {0}, dims[LIMIT_RANK];
    mem_copy(dims, s.dims, (size_t)s.rank * sizeof *dims);
    for (int i = 0; i < parts; i++) {
        dims[axis] = length + (i < longer);
        TRY(output_part(call, i, s, buckets.order + buckets.starts[i],
                        buckets.starts[i + 1] - buckets.starts[i], start, dims));
        start[axis] += dims[axis];
    }
    return NULL;
}

const op_def op_sparse_split = {
    .name = "SparseSplit",
    .inputs = OP_ARGS(ARG("split_dim", DTYPE(I64), ARG_RANK(0)), SPARSE_ARGS("", DTYPES_SPARSE)),
    .outputs = OP_ARGS(SPARSE_LISTS("output_", "output_shape", split_attrs, num_split)),
    .attrs = OP_ATTRS(split_attrs, OP_ATTR(split_attrs, num_split)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = split_shape,
    .eval = split_eval,
};
