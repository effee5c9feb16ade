/* Ops that tell equal elements, or equal slices, from different ones by hashing. */
#include <math.h>

#include "base/map.h"
#include "ops/array/box.h"
#include "ops/array/compare.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/ops.h"

/* Bytes that are the same for equal rows. A row that holds NaN equals none, and has no `data`. */
static tufa_status *key_of(const tensor *t, int64_t first, int64_t length, mem_arena *arena,
                           str *key) {
    *key = (str){tensor_at(t, first), (size_t)length * dtype_size(t->dtype)};
    if (dtype_in(t->dtype, DTYPES_FLOAT)) {
        double *reals;
        TRY_NEW(reals, arena, length);
        tensor_load_reals(t, first, length, reals);
        *key = (str){(const char *)reals, (size_t)length * sizeof *reals};
        for (int64_t i = 0; i < length; i++) {
            if (reals[i] == 0) reals[i] = 0; /* drops the sign */
            if (isnan(reals[i])) key->data = NULL;
        }
    } else if (t->dtype == TUFA_STRING) {
        const str *strings = tensor_at(t, first);
        size_t size = (size_t)length * sizeof size;
        for (int64_t i = 0; i < length; i++) size += strings[i].size;
        char *at;
        TRY_NEW(at, arena, size);
        *key = (str){at, size};
        for (int64_t i = 0; i < length; at += sizeof size + strings[i++].size) {
            memcpy(at, &strings[i].size, sizeof size);
            mem_copy(at + sizeof size, strings[i].data, strings[i].size);
        }
    }
    return NULL;
}

typedef struct {
    int64_t count;
    int64_t *firsts, *sizes; /* for each distinct row: where it first occurs, and how often */
    map by_key; /* to its place in `sizes` */
} distinct_rows;

/* If `classes` is given, it gets the number of each row among the distinct ones. */
static tufa_status *find_distinct(const tensor *t, const tensor *classes, mem_arena *arena,
                                  distinct_rows *out) {
    int64_t rows = t->shape.dims[0], length = shape_product(&t->shape, 1, t->shape.rank);
    *out = (distinct_rows){0};
    TRY_NEW(out->firsts, arena, rows);
    TRY_NEW(out->sizes, arena, rows);
    for (int64_t row = 0; row < rows; row++) {
        str key;
        TRY(key_of(t, row * length, length, arena, &key));
        int64_t *size = key.data ? map_get(&out->by_key, key) : NULL;
        if (!size) {
            out->firsts[out->count] = row;
            size = &out->sizes[out->count++];
            if (key.data) TRY(map_put(&out->by_key, arena, key, size));
        }
        ++*size;
        if (classes) tensor_set_int(classes, row, size - out->sizes);
    }
    return NULL;
}

/* With an empty axis operand, or none, `x` is a vector. */
static const tensor no_axis;

static tufa_status *unique_axis(const tensor_shape *x, const tensor *axis, int *out) {
    if (axis->count) return operand_axis(axis, x->rank, out);
    REQUIRE(x->rank == 1, "x must be a vector, but has shape %s", SHAPE_TEXT(x));
    *out = 0;
    return NULL;
}

static tufa_status *unique_shape(const op_types *t) {
    int axis;
    TRY(unique_axis(&t->in[0].shape, t->in_count > 1 ? t->in[1].value : &no_axis, &axis));
    t->out[0].shape = t->in[0].shape;
    t->out[0].shape.dims[axis] = DIM_UNKNOWN;
    t->out[1].shape = SHAPE(t->in[0].shape.dims[axis]);
    return NULL;
}

/* The tensor as [axis, before it, after it]. */
static tensor_box axis_first(const tensor *t, int axis) {
    int64_t length = t->shape.dims[axis], inner = shape_product(&t->shape, axis + 1, t->shape.rank);
    tensor_box box = box_reshaped(t, SHAPE(length, shape_product(&t->shape, 0, axis), inner));
    box.strides[0] = inner, box.strides[1] = length * inner;
    return box;
}

static tufa_status *unique_eval(op_call *call) {
    const tensor *x = &call->in[0];
    int axis;
    TRY(unique_axis(&x->shape, call->in_count > 1 ? &call->in[1] : &no_axis, &axis));
    tensor_box slices = axis_first(x, axis);
    tensor rows;
    TRY(op_scratch_tensor(call, x->dtype, &slices.shape, &rows));
    box_copy(box_of(&rows), slices);

    distinct_rows distinct;
    TRY(op_allocate(call, 1, &SHAPE(x->shape.dims[axis])));
    TRY(find_distinct(&rows, &call->out[1], call->scratch, &distinct));
    tensor_shape shape = x->shape;
    shape.dims[axis] = distinct.count;
    TRY(op_allocate(call, 0, &shape));
    tensor_box to = axis_first(&call->out[0], axis);
    tensor kept;
    TRY(op_scratch_tensor(call, x->dtype, &to.shape, &kept));
    rows_pick(&kept, &rows, distinct.firsts, distinct.count);
    box_copy(to, box_of(&kept));

    if (call->out_count < 3) return NULL;
    TRY(op_allocate(call, 2, &SHAPE(distinct.count)));
    tensor_store_ints(&call->out[2], 0, distinct.count, distinct.sizes);
    return NULL;
}

typedef struct {
    tufa_dtype out_idx;
} index_dtype_attrs;

#define INDEX_DTYPE_ATTRS OP_ATTRS(index_dtype_attrs, OP_ATTR(index_dtype_attrs, out_idx, TUFA_I32))
#define INDEX_VECTOR(name) \
    ARG(name, DTYPES_INDEX, ARG_RANK(1), ARG_DTYPE(index_dtype_attrs, out_idx))
#define OF_VECTOR .inputs = OP_ARGS(ARG("x", DTYPES_COMPARABLE, ARG_T))
#define ALONG_AXIS                                        \
    .inputs = OP_ARGS(ARG("x", DTYPES_COMPARABLE, ARG_T), \
                      ARG("axis", DTYPES_INDEX, ARG_STATIC | ARG_RANK(1)))
#define UNIQUE(...)                                                                        \
    .outputs = OP_ARGS(ARG("y", 0, ARG_T), INDEX_VECTOR("idx"), __VA_ARGS__),              \
    .attrs = INDEX_DTYPE_ATTRS, .traits = OP_DYNAMIC | OP_SYMBOLIC, .shape = unique_shape, \
    .eval = unique_eval

const op_def op_unique = {.name = "Unique", OF_VECTOR, UNIQUE()};
const op_def op_unique_v2 = {.name = "UniqueV2", ALONG_AXIS, UNIQUE()};
const op_def op_unique_with_counts = {
    .name = "UniqueWithCounts", OF_VECTOR, UNIQUE(INDEX_VECTOR("count"))};
const op_def op_unique_with_counts_v2 = {
    .name = "UniqueWithCountsV2", ALONG_AXIS, UNIQUE(INDEX_VECTOR("count"))};

static tufa_status *list_diff_eval(op_call *call) {
    const tensor *x = &call->in[0];
    distinct_rows unwanted;
    int64_t *kept, count = 0;
    TRY(find_distinct(&call->in[1], NULL, call->scratch, &unwanted));
    TRY_NEW(kept, call->scratch, x->count);
    for (int64_t i = 0; i < x->count; i++) {
        str key;
        TRY(key_of(x, i, 1, call->scratch, &key));
        if (!key.data || !map_get(&unwanted.by_key, key)) kept[count++] = i;
    }
    for (int i = 0; i < 2; i++) TRY(op_allocate(call, i, &SHAPE(count)));
    rows_pick(&call->out[0], x, kept, count);
    tensor_store_ints(&call->out[1], 0, count, kept);
    return NULL;
}

const op_def op_list_diff = {
    .name = "ListDiff",
    .inputs =
        OP_ARGS(ARG("x", DTYPES_COMPARABLE, ARG_T | ARG_RANK(1)), ARG("y", 0, ARG_T | ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("out", 0, ARG_T | ARG_RANK(1)), INDEX_VECTOR("idx")),
    .attrs = INDEX_DTYPE_ATTRS,
    .traits = OP_DYNAMIC,
    .eval = list_diff_eval,
};
