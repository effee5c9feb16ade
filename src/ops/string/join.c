/* Joining strings: across tensors, along axes and by segment. */
#include "base/sort.h"
#include "ops/ops.h"
#include "ops/string/strings.h"
#include "tensor/walk.h"

typedef struct {
    str separator;
    bool keep_dims;
} join_attrs;

#define SEPARATOR OP_ATTR(join_attrs, separator, OP_STRING(""))

static tufa_status *join_shape(const op_types *t) {
    tensor_shape shape = SHAPE_SCALAR;
    for (int i = 0; i < t->in_count; i++) {
        if (!shape.rank) shape = t->in[i].shape;
        else if (t->in[i].shape.rank) TRY(shape_merge(&shape, &t->in[i].shape, &shape));
    }
    t->out[0].shape = shape;
    return NULL;
}

static tufa_status *join_eval(op_call *call) {
    const join_attrs *attrs = call->attrs;
    str *parts, *out = call->out[0].data;
    TRY_NEW(parts, call->scratch, call->in_count);
    for (int64_t i = 0; i < call->out[0].count; i++) {
        for (int k = 0; k < call->in_count; k++)
            parts[k] = strings_of(&call->in[k])[call->in[k].shape.rank ? i : 0];
        TRY(string_join(call, parts, call->in_count, attrs->separator, &out[i]));
    }
    return NULL;
}

const op_def op_string_join = {
    .name = "StringJoin",
    .inputs = OP_ARGS(ARG("inputs", DTYPE(STRING), ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING))),
    .attrs = OP_ATTRS(join_attrs, SEPARATOR),
    .traits = OP_SYMBOLIC,
    .shape = join_shape,
    .eval = join_eval,
};

/* The axes in the order of reading: those kept, then those joined, with the first listed last. */
static tufa_status *reading_order(const tensor *axes, int rank, int *order, bool *joined) {
    for (int64_t i = 0; i < axes->count; i++) {
        int axis;
        TRY(shape_axis(tensor_int(axes, i), rank, &axis));
        REQUIRE(!joined[axis], "axis %d is listed twice", axis);
        joined[axis] = true;
        order[rank - 1 - i] = axis;
    }
    for (int axis = 0; axis < rank; axis++)
        if (!joined[axis]) *order++ = axis;
    return NULL;
}

static tufa_status *reduce_join_shape(const op_types *t) {
    const join_attrs *attrs = t->attrs;
    const tensor_shape *in = &t->in[0].shape;
    int order[LIMIT_RANK];
    bool joined[LIMIT_RANK] = {0};
    TRY(reading_order(t->in[1].value, in->rank, order, joined));
    t->out[0].shape = SHAPE_SCALAR;
    for (int axis = 0; axis < in->rank; axis++)
        if (!joined[axis] || attrs->keep_dims)
            TRY(shape_append(&t->out[0].shape, joined[axis] ? 1 : in->dims[axis]));
    return NULL;
}

static tufa_status *reduce_join_eval(op_call *call) {
    const join_attrs *attrs = call->attrs;
    const tensor *in = &call->in[0];
    int order[LIMIT_RANK] = {0};
    TRY(reading_order(&call->in[1], in->shape.rank, order, (bool[LIMIT_RANK]){0}));
    tensor_shape shape = in->shape;
    int64_t strides[LIMIT_RANK], permuted[LIMIT_RANK];
    shape_strides(&in->shape, strides);
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = in->shape.dims[order[i]], permuted[i] = strides[order[i]];
    str *parts, *out = call->out[0].data;
    TRY_NEW(parts, call->scratch, in->count);
    walk_copy(&shape, sizeof(str), parts, NULL, in->data, permuted);
    int64_t length = in->count / call->out[0].count;
    for (int64_t i = 0; i < call->out[0].count; i++)
        TRY(string_join(call, parts + i * length, length, attrs->separator, &out[i]));
    return NULL;
}

const op_def op_reduce_join = {
    .name = "ReduceJoin",
    .inputs =
        OP_ARGS(ARG("inputs", DTYPE(STRING)), ARG("reduction_indices", DTYPE(I32), ARG_STATIC)),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING))),
    .attrs = OP_ATTRS(join_attrs, SEPARATOR, OP_ATTR(join_attrs, keep_dims, false)),
    .traits = OP_SYMBOLIC,
    .shape = reduce_join_shape,
    .eval = reduce_join_eval,
};

static tufa_status *segment_join_shape(const op_types *t) {
    const tensor_shape *in = &t->in[0].shape, *ids = &t->in[1].shape;
    tensor_shape leading = *in;
    leading.rank = (int)int_min(in->rank, ids->rank);
    REQUIRE(shape_compatible(&leading, ids), "inputs have shape %s, which must start with %s",
            SHAPE_TEXT(in), SHAPE_TEXT(ids));
    t->out[0].shape = SHAPE(ir_type_element(&t->in[2], 0));
    return shape_append_range(&t->out[0].shape, in, ids->rank, in->rank);
}

static tufa_status *segment_join_eval(op_call *call) {
    const join_attrs *attrs = call->attrs;
    int64_t segments = call->out[0].shape.dims[0], width = call->out[0].count / segments;
    int64_t *ids;
    TRY(tensor_ints(&call->in[1], call->scratch, &ids));
    for (int64_t i = 0; i < call->in[1].count; i++)
        REQUIRE(ids[i] >= 0 && ids[i] < segments,
                "segment id %" PRId64 " is not in [0, %" PRId64 ")", ids[i], segments);
    sort_buckets rows;
    TRY(sort_into_buckets(ids, call->in[1].count, 1, segments, call->scratch, &rows));
    str *parts, *out = call->out[0].data;
    TRY_NEW(parts, call->scratch, call->in[1].count);
    for (int64_t s = 0; s < segments; s++)
        for (int64_t column = 0; column < width; column++) {
            int64_t count = 0;
            /* TensorFlow writes no separator until the result has something in it. */
            for (int64_t i = rows.starts[s]; i < rows.starts[s + 1]; i++) {
                str part = strings_of(&call->in[0])[rows.order[i] * width + column];
                if (count || part.size) parts[count++] = part;
            }
            TRY(string_join(call, parts, count, attrs->separator, out++));
        }
    return NULL;
}

const op_def op_unsorted_segment_join = {
    .name = "UnsortedSegmentJoin",
    .inputs = OP_ARGS(ARG("inputs", DTYPE(STRING)), ARG("segment_ids", DTYPES_INDEX),
                      ARG("num_segments", DTYPES_INDEX, ARG_PARTIAL | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING))),
    .attrs = OP_ATTRS(join_attrs, SEPARATOR),
    .traits = OP_SYMBOLIC,
    .shape = segment_join_shape,
    .eval = segment_join_eval,
};
