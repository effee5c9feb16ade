/* Ops that change all or part of a variable in place. */
#include "ops/state/update.h"

#include "ops/array/box.h"
#include "ops/array/scatter.h"
#include "ops/array/slice.h"
#include "ops/ops.h"
#include "ops/state/variable.h"

typedef tufa_status *value_update(const op_call *call, const tensor *value);

typedef struct {
    const op_call *call;
    value_update *update;
} update_job;

/* The last operand holds the new elements. */
static tufa_status *run_job(const tensor *value, void *context) {
    const update_job *job = context;
    TRY(update_check_dtype(value, job->call->in[job->call->in_count - 1].dtype));
    return job->update(job->call, value);
}

static tufa_status *update_with(op_call *call, value_update *update) {
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    TRY(variable_update(v, call->env->budget, run_job, &(update_job){call, update}));
    return update_return_ref(call);
}

#define UPDATES(kernel, ...)                                                                     \
    .inputs = OP_ARGS(VARIABLE_ARG("ref"), __VA_ARGS__), .traits = OP_DYNAMIC | OP_WRITES_STATE, \
    .eval = kernel
#define REF RETURNS_REF("output_ref")

static tufa_status *update_whole(const op_call *call, const tensor *value) {
    REQUIRE(shape_same(&value->shape, &call->in[1].shape), "the variable has shape %s, not %s",
            SHAPE_TEXT(&value->shape), SHAPE_TEXT(&call->in[1].shape));
    return combine_all(combine_kind_of(call), value, &call->in[1]);
}

static tufa_status *whole_eval(op_call *call) { return update_with(call, update_whole); }

#define WHOLE(kind) UPDATES(whole_eval, ARG("value", DTYPES_NUMBER)), COMBINE_ROW(kind)

const op_def op_assign_add = {.name = "AssignAdd", WHOLE(COMBINE_ADD), REF};
const op_def op_assign_sub = {.name = "AssignSub", WHOLE(COMBINE_SUB), REF};
const op_def op_assign_add_variable = {.name = "AssignAddVariableOp", WHOLE(COMBINE_ADD)};
const op_def op_assign_sub_variable = {.name = "AssignSubVariableOp", WHOLE(COMBINE_SUB)};

static tufa_status *update_rows(const op_call *call, const tensor *value) {
    const tensor *indices = &call->in[1];
    tensor updates = call->in[2];
    tensor_shape shape = indices->shape;
    REQUIRE(value->shape.rank > 0, "cannot scatter into a scalar");
    TRY(shape_append_range(&shape, &value->shape, 1, value->shape.rank));
    if (updates.shape.rank == 0) {
        TRY(op_scratch_tensor(call, value->dtype, &shape, &updates));
        box_fill(box_of(&updates), call->in[2].data);
    }
    REQUIRE(shape_same(&updates.shape, &shape), "updates has shape %s, but must have shape %s",
            SHAPE_TEXT(&updates.shape), SHAPE_TEXT(&shape));
    row_list list;
    TRY(rows_by_index(indices, &value->shape, 0, call->scratch, &list));
    return combine_rows(combine_kind_of(call), value, &list, &updates);
}

static tufa_status *rows_eval(op_call *call) { return update_with(call, update_rows); }

#define ROWS(kind)                                                                          \
    UPDATES(rows_eval, ARG("indices", DTYPES_INDEX), ARG("updates", COMBINE_DTYPES(kind))), \
        COMBINE_ROW(kind)

const op_def op_scatter_update = {.name = "ScatterUpdate", ROWS(COMBINE_ASSIGN), REF};
const op_def op_scatter_add = {.name = "ScatterAdd", ROWS(COMBINE_ADD), REF};
const op_def op_scatter_sub = {.name = "ScatterSub", ROWS(COMBINE_SUB), REF};
const op_def op_scatter_mul = {.name = "ScatterMul", ROWS(COMBINE_MUL), REF};
const op_def op_scatter_div = {.name = "ScatterDiv", ROWS(COMBINE_DIV), REF};
const op_def op_scatter_min = {.name = "ScatterMin", ROWS(COMBINE_MIN), REF};
const op_def op_scatter_max = {.name = "ScatterMax", ROWS(COMBINE_MAX), REF};

const op_def op_resource_scatter_update = {.name = "ResourceScatterUpdate", ROWS(COMBINE_ASSIGN)};
const op_def op_resource_scatter_add = {.name = "ResourceScatterAdd", ROWS(COMBINE_ADD)};
const op_def op_resource_scatter_sub = {.name = "ResourceScatterSub", ROWS(COMBINE_SUB)};
const op_def op_resource_scatter_mul = {.name = "ResourceScatterMul", ROWS(COMBINE_MUL)};
const op_def op_resource_scatter_div = {.name = "ResourceScatterDiv", ROWS(COMBINE_DIV)};
const op_def op_resource_scatter_min = {.name = "ResourceScatterMin", ROWS(COMBINE_MIN)};
const op_def op_resource_scatter_max = {.name = "ResourceScatterMax", ROWS(COMBINE_MAX)};

static tufa_status *update_tuples(const op_call *call, const tensor *value) {
    return scatter_by_tuple(call, value, &call->in[1], &call->in[2]);
}

static tufa_status *tuples_eval(op_call *call) { return update_with(call, update_tuples); }

#define TUPLES(kind)                                                    \
    UPDATES(tuples_eval, ARG("indices", DTYPES_INDEX, ARG_MIN_RANK(1)), \
            ARG("updates", COMBINE_DTYPES(kind))),                      \
        .attrs = INDEX_POLICY_ATTRS, COMBINE_ROW(kind)

const op_def op_scatter_nd_update = {.name = "ScatterNdUpdate", TUPLES(COMBINE_ASSIGN), REF};
const op_def op_scatter_nd_add = {.name = "ScatterNdAdd", TUPLES(COMBINE_ADD), REF};
const op_def op_scatter_nd_sub = {.name = "ScatterNdSub", TUPLES(COMBINE_SUB), REF};
const op_def op_scatter_nd_min = {.name = "ScatterNdMin", TUPLES(COMBINE_MIN), REF};
const op_def op_scatter_nd_max = {.name = "ScatterNdMax", TUPLES(COMBINE_MAX), REF};

const op_def op_resource_scatter_nd_update = {.name = "ResourceScatterNdUpdate",
                                              TUPLES(COMBINE_ASSIGN)};
const op_def op_resource_scatter_nd_add = {.name = "ResourceScatterNdAdd", TUPLES(COMBINE_ADD)};
const op_def op_resource_scatter_nd_sub = {.name = "ResourceScatterNdSub", TUPLES(COMBINE_SUB)};
const op_def op_resource_scatter_nd_min = {.name = "ResourceScatterNdMin", TUPLES(COMBINE_MIN)};
const op_def op_resource_scatter_nd_max = {.name = "ResourceScatterNdMax", TUPLES(COMBINE_MAX)};

static tufa_status *update_slice(const op_call *call, const tensor *value) {
    return strided_slice_assign(call->attrs, value, &call->in[1], &call->in[4]);
}

static tufa_status *slice_eval(op_call *call) { return update_with(call, update_slice); }

#define SLICE \
    UPDATES(slice_eval, STRIDED_SLICE_BOUNDS(0), ARG("value")), .attrs = STRIDED_SLICE_ATTRS

const op_def op_strided_slice_assign = {.name = "StridedSliceAssign", SLICE, REF};
const op_def op_resource_strided_slice_assign = {.name = "ResourceStridedSliceAssign", SLICE};

typedef struct {
    int64_t limit;
    tufa_dtype T;
} count_attrs;

static tufa_status *count_one(const tensor *value, void *context) {
    const op_call *call = context;
    int64_t limit = ((const count_attrs *)call->attrs)->limit;
    TRY(update_check_dtype(value, call->out[0].dtype));
    REQUIRE(value->shape.rank == 0, "the counter has shape %s", SHAPE_TEXT(&value->shape));
    int64_t count = tensor_int(value, 0);
    if (count >= limit)
        return status_new(TUFA_OUT_OF_RANGE, "reached the limit of %" PRId64, limit);
    tensor_set_int(&call->out[0], 0, count);
    tensor_set_int(value, 0, count + 1);
    return NULL;
}

static tufa_status *count_up_eval(op_call *call) {
    variable *v;
    TRY(variable_of(&call->in[0], &v));
    return variable_update(v, call->env->budget, count_one, call);
}

const op_def op_count_up_to = {
    .name = "CountUpTo",
    .inputs = OP_ARGS(VARIABLE_ARG("ref")),
    .outputs = OP_ARGS(ARG("output", DTYPES_INDEX, ARG_RANK(0), ARG_DTYPE(count_attrs, T))),
    .attrs = OP_ATTRS(count_attrs, OP_ATTR(count_attrs, limit), OP_ATTR(count_attrs, T)),
    .traits = OP_WRITES_STATE,
    .eval = count_up_eval,
};
