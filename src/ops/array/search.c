/* Ops that find positions: of true elements, and of values within sorted rows. */
#include "ops/array/attrs.h"
#include "ops/array/compare.h"
#include "ops/ops.h"

static tufa_status *where_shape(const op_types *t) {
    t->out[0].shape.dims[1] = t->in[0].shape.rank;
    return NULL;
}

static tufa_status *truth_of(const op_call *call, const tensor *input, tensor *out) {
    *out = *input;
    if (input->dtype == TUFA_BOOL) return NULL;
    TRY(op_scratch_tensor(call, TUFA_BOOL, &input->shape, out));
    if (!dtype_in(input->dtype, DTYPES_COMPLEX)) tensor_cast(input, out);
    else
        for (int64_t i = 0; i < input->count; i++)
            tensor_set_int(out, i, tensor_complex(input, i) != 0);
    return NULL;
}

static tufa_status *where_eval(op_call *call) {
    tensor mask;
    TRY(truth_of(call, &call->in[0], &mask));
    const uint8_t *truth = mask.data;
    int rank = mask.shape.rank;
    int64_t found = 0, position[LIMIT_RANK] = {0};
    for (int64_t i = 0; i < mask.count; i++) found += truth[i] != 0;
    TRY(op_allocate(call, 0, &SHAPE(found, rank)));
    int64_t *index = call->out[0].data;
    const int64_t length = shape_last(&mask.shape);
    for (int64_t first = 0; first < mask.count && rank; first += length) {
        for (int64_t i = 0; i < length; i++) {
            if (!truth[first + i]) continue;
            position[rank - 1] = i;
            for (int axis = 0; axis < rank; axis++) *index++ = position[axis];
        }
        for (int axis = rank - 2; axis >= 0 && ++position[axis] == mask.shape.dims[axis]; axis--)
            position[axis] = 0;
    }
    return NULL;
}

const op_def op_where = {
    .name = "Where",
    .inputs = OP_ARGS(ARG("input", DTYPES_NUMBER | DTYPE(BOOL))),
    .outputs = OP_ARGS(ARG("index", DTYPE(I64), ARG_RANK(2))),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = where_shape,
    .eval = where_eval,
};

static tufa_status *bound_shape(const op_types *t) {
    TRY(op_expect_shape(t, 1, &SHAPE(t->in[0].shape.dims[0], DIM_UNKNOWN)));
    t->out[0].shape = t->in[1].shape;
    return NULL;
}

static tufa_status *bound_eval(op_call *call) {
    const tensor *sorted = &call->in[0], *values = &call->in[1];
    bool upper = call->op->def == &op_upper_bound;
    int64_t width = sorted->shape.dims[1], per_row = values->shape.dims[1];
    for (int64_t i = 0; i < values->count; i++) {
        int64_t row = i / per_row * width, low = 0, high = width;
        while (low < high) {
            int64_t middle = low + (high - low) / 2;
            bool is_later = upper ? !element_less(values, i, sorted, row + middle)
                                  : element_less(sorted, row + middle, values, i);
            if (is_later) low = middle + 1;
            else high = middle;
        }
        tensor_set_int(&call->out[0], i, low);
    }
    return NULL;
}

#define SEARCHES_SORTED                                                                   \
    .inputs = OP_ARGS(ARG("sorted_inputs", DTYPES_COMPARABLE, ARG_T | ARG_RANK(2)),       \
                      ARG("values", 0, ARG_T | ARG_RANK(2))),                             \
    .outputs = OP_ARGS(ARG("output", DTYPES_INDEX, 0, ARG_DTYPE(shape_attrs, out_type))), \
    .attrs = OP_ATTRS(shape_attrs, OP_ATTR(shape_attrs, out_type, TUFA_I32)),             \
    .traits = OP_SYMBOLIC, .shape = bound_shape, .eval = bound_eval

const op_def op_lower_bound = {.name = "LowerBound", SEARCHES_SORTED};
const op_def op_upper_bound = {.name = "UpperBound", SEARCHES_SORTED};
