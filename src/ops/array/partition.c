/* DynamicPartition deals rows out to several tensors; DynamicStitch interleaves them again. */
#include "base/sort.h"
#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/pace.h"

/* The shape of some number of the rows of `data`, each of which has one element of `labels`. */
static tufa_status *labelled_rows(const tensor_shape *data, const tensor_shape *labels,
                                  int64_t count, tensor_shape *out) {
    tensor_shape leading = *data;
    leading.rank = (int)int_min(data->rank, labels->rank);
    REQUIRE(shape_compatible(&leading, labels), "the data's shape %s does not start with %s",
            SHAPE_TEXT(data), SHAPE_TEXT(labels));
    *out = SHAPE(count);
    return shape_append_range(out, data, labels->rank, data->rank);
}

typedef struct {
    int64_t num_partitions;
} partition_attrs;

static tufa_status *partition_shape(const op_types *t) {
    REQUIRE(t->out_count > 0, "num_partitions must be positive");
    for (int i = 0; i < t->out_count; i++)
        TRY(labelled_rows(&t->in[0].shape, &t->in[1].shape, DIM_UNKNOWN, &t->out[i].shape));
    return NULL;
}

static tufa_status *partition_eval(op_call *call) {
    const tensor *partitions = &call->in[1];
    tensor data = call->in[0];
    TRY(labelled_rows(&call->in[0].shape, &partitions->shape, partitions->count, &data.shape));
    int64_t *keys;
    sort_buckets parts;
    TRY(tensor_ints(partitions, call->scratch, &keys));
    TRY(sort_into_buckets(keys, partitions->count, 1, call->out_count, call->scratch, &parts),
        "partitions");
    for (int i = 0; i < call->out_count; i++) {
        tensor_shape shape = data.shape;
        shape.dims[0] = parts.starts[i + 1] - parts.starts[i];
        TRY(op_allocate(call, i, &shape));
        rows_pick(&call->out[i], &data, parts.order + parts.starts[i], shape.dims[0]);
    }
    return NULL;
}

const op_def op_dynamic_partition = {
    .name = "DynamicPartition",
    .inputs = OP_ARGS(ARG("data", 0, ARG_T), ARG("partitions", DTYPE(I32))),
    .outputs =
        OP_ARGS(ARG("outputs", 0, ARG_T | ARG_LIST, ARG_LENGTH(partition_attrs, num_partitions))),
    .attrs = OP_ATTRS(partition_attrs, OP_ATTR(partition_attrs, num_partitions)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = partition_shape,
    .eval = partition_eval,
    .grad = grad_by_moves,
};

typedef struct {
    int64_t N;
} stitch_attrs;

static int64_t rows_needed(const tensor *indices) {
    const int32_t *elements = indices->data;
    int64_t rows = 0;
    for (int64_t i = 0; i < indices->count; i++) rows = int_max(rows, (int64_t)elements[i] + 1);
    return rows;
}

static tufa_status *stitch_shape(const op_types *t) {
    int count = t->in_count / 2;
    REQUIRE(count > 0, "there is nothing to stitch");
    for (int i = 0; i < count; i++) {
        tensor_shape rows;
        TRY(labelled_rows(&t->in[count + i].shape, &t->in[i].shape, DIM_UNKNOWN, &rows));
        TRY(shape_merge(&t->out[0].shape, &rows, &t->out[0].shape), "data %d", i);
    }
    int64_t height = 0;
    for (int i = 0; i < count; i++) {
        if (!t->in[i].value) return NULL;
        height = int_max(height, rows_needed(t->in[i].value));
        if (t->in[i].value->count > 4096) TRY(caps_check_time()); /* one may be named many times */
    }
    t->out[0].shape.dims[0] = height;
    return NULL;
}

static tufa_status *stitch_eval(op_call *call) {
    const tensor *merged = &call->out[0], *indices = call->in, *data = indices + call->in_count / 2;
    int64_t height = 0;
    tensor_shape shape;
    for (int i = 0; i < call->in_count / 2; i++) {
        height = int_max(height, rows_needed(&indices[i]));
        TRY(op_pace(call, indices[i].count));
    }
    TRY(labelled_rows(&data->shape, &indices->shape, height, &shape));
    TRY(op_allocate(call, 0, &shape));
    tensor_zero(merged); /* for the rows that no index names */
    for (int i = 0; i < call->in_count / 2; i++) {
        row_list list;
        TRY(rows_by_index(&indices[i], &shape, 0, call->scratch, &list));
        TRY(combine_rows(COMBINE_ASSIGN, merged, &list, &data[i]));
        TRY(op_pace(call, data[i].count + 20 * indices[i].count));
    }
    return NULL;
}

const op_def op_dynamic_stitch = {
    .name = "DynamicStitch",
    .inputs = OP_ARGS(
        ARG("indices", DTYPE(I32), ARG_LIST, ARG_LENGTH(stitch_attrs, N)),
        ARG("data", DTYPES_PLAIN | DTYPE(STRING), ARG_T | ARG_LIST, ARG_LENGTH(stitch_attrs, N))),
    .outputs = OP_ARGS(ARG("merged", 0, ARG_T)),
    .attrs = OP_ATTRS(stitch_attrs, OP_ATTR(stitch_attrs, N)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = stitch_shape,
    .eval = stitch_eval,
    .grad = grad_by_moves,
};
