/* TF1's TensorArray: a list that changes in place, whose items are written once. The `flow` values
 * only order the ops. A handle does not outlive its run, so nothing here is locked. The strings
 * that stood for an array before V3 are handles like any other. */
#include "ops/control/tensor_array.h"

#include "base/map.h"
#include "ops/array/combine.h"
#include "ops/control/list.h"
#include "ops/ops.h"

/* An item that was cleared keeps its shape, for the gradient, and is marked by its count. */
enum { CLEARED = -1 };

typedef struct {
    object base;
    tensor_list *list;
    bool grows, clears, uniform, closed;
    bool accumulates; /* a gradient's array adds what is written twice */
    mem_arena arena;
    map gradients; /* by source */
} tensor_array;

static void array_destroy(object *self) {
    tensor_array *array = (tensor_array *)self;
    object_release(array->list);
    arena_free(&array->arena);
    mem_free(array);
}

static const object_class array_class = {"TensorArray", array_destroy};

/* An array with no list yet, which `holder` keeps; NULL if memory ran out. */
static tensor_array *array_new(mem_arena *holder) {
    tensor_array *array = mem_zalloc(sizeof *array);
    if (!array) return NULL;
    object_init(&array->base, &array_class);
    tufa_status *error = arena_hold(holder, array);
    object_release(array);
    tufa_status_free(error);
    return error ? NULL : array;
}

static tufa_status *array_operand(const op_call *call, tensor_array **out) {
    TRY(tensor_object(&call->in[0], &array_class, (void **)out));
    REQUIRE(!(*out)->closed, "the TensorArray is closed");
    return NULL;
}

static tufa_status *give_handle(op_call *call, tensor_array *array) {
    TRY(tensor_of_object(TUFA_RESOURCE, array, &call->out[0]));
    if (call->out_count == 1) return NULL; /* before V3, the first flow was a constant */
    TRY(op_allocate(call, 1, &SHAPE_SCALAR));
    tensor_zero(&call->out[1]);
    return NULL;
}

/* An array of handles could come to hold itself. */
#define ELEMENT_DTYPES (DTYPES_PLAIN | DTYPE(STRING))
#define HANDLE ARG("handle", DTYPE(RESOURCE))
#define FLOW(name) ARG(name, DTYPE(F32), ARG_RANK(0))
#define VALUE_OUT ARG("value", ELEMENT_DTYPES, 0, ARG_DTYPE(array_attrs, dtype))
#define DTYPE_ATTR OP_ATTR(array_attrs, dtype)
#define SHAPE_ATTR(name) OP_ATTR(array_attrs, name, .rank = RANK_UNKNOWN)

static tufa_status *array_eval(op_call *call) {
    const array_attrs *attrs = call->attrs;
    tensor_array *array;
    TRY_ALLOC(array = array_new(call->scratch));
    TRY(list_new(call->env->budget, attrs->dtype, &attrs->element_shape, &array->list));
    TRY(list_resize(array->list, tensor_int(&call->in[0], 0)));
    array->grows = attrs->dynamic_size;
    array->clears = attrs->clear_after_read;
    array->uniform = attrs->identical_element_shapes;
    return give_handle(call, array);
}

const op_def op_tensor_array = {
    .name = "TensorArrayV3",
    .inputs = OP_ARGS(ARG("size", DTYPE(I32), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("handle", DTYPE(RESOURCE), ARG_RANK(0)), FLOW("flow")),
    .attrs = OP_ATTRS(array_attrs, DTYPE_ATTR, SHAPE_ATTR(element_shape),
                      OP_ATTR(array_attrs, dynamic_size, false),
                      OP_ATTR(array_attrs, clear_after_read, true),
                      OP_ATTR(array_attrs, identical_element_shapes, false)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = array_eval,
};

const op_def op_tensor_array_v2 = {
    .name = "TensorArrayV2",
    .inputs = OP_ARGS(ARG("size", DTYPE(I32), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("handle", DTYPE(RESOURCE), ARG_RANK(0))),
    .attrs = OP_ATTRS(array_attrs, DTYPE_ATTR, SHAPE_ATTR(element_shape),
                      OP_ATTR(array_attrs, dynamic_size, false),
                      OP_ATTR(array_attrs, clear_after_read, true)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = array_eval,
};

/* The gradient starts as zeros wherever the array has been written. */
static tufa_status *start_gradient(tensor_array *array, tensor_array *gradient) {
    const tensor_list *list = array->list;
    TRY(list_new(list->budget, list->dtype, &list->element_shape, &gradient->list));
    TRY(list_resize(gradient->list, list->count));
    for (int64_t i = 0; i < list->count; i++)
        if (list->items[i].dtype || list->items[i].count == CLEARED)
            TRY(list_get(gradient->list, i, list->items[i].shape, &gradient->list->items[i]));
    gradient->accumulates = true;
    array->grows = false;
    return NULL;
}

static tufa_status *grad_eval(op_call *call) {
    str source = ((const array_attrs *)call->attrs)->source;
    tensor_array *array, *gradient;
    TRY(array_operand(call, &array));
    REQUIRE(!array->accumulates, "a gradient's TensorArray has no gradient of its own");
    REQUIRE(dtype_in(array->list->dtype, DTYPES_NUMBER), "%s has no gradient",
            dtype_name(array->list->dtype));
    if (!(gradient = map_get(&array->gradients, source))) {
        TRY_ALLOC(gradient = array_new(&array->arena));
        TRY(start_gradient(array, gradient));
        TRY_ALLOC(source.data = arena_copy(&array->arena, source.data, source.size));
        TRY(map_put(&array->gradients, &array->arena, source, gradient));
    }
    return give_handle(call, gradient);
}

const op_def op_tensor_array_grad = {
    .name = "TensorArrayGradV3",
    .inputs = OP_ARGS(HANDLE, FLOW("flow_in")),
    .outputs = OP_ARGS(ARG("grad_handle", DTYPE(RESOURCE), ARG_RANK(0)), FLOW("flow_out")),
    .attrs = OP_ATTRS(array_attrs, OP_ATTR(array_attrs, source)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = grad_eval,
};

const op_def op_tensor_array_grad_v2 = {
    .name = "TensorArrayGradV2",
    .inputs = OP_ARGS(HANDLE, FLOW("flow_in")),
    .outputs = OP_ARGS(ARG("grad_handle", DTYPE(RESOURCE), ARG_RANK(0))),
    .attrs = OP_ATTRS(array_attrs, OP_ATTR(array_attrs, source)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = grad_eval,
};

static tufa_status *accumulate(tensor_list *list, tensor *item, const tensor *value) {
    tensor sum = {0};
    TRY(shape_merge(&item->shape, &value->shape, &sum.shape));
    TRY(tensor_copy(list->budget, item, &sum));
    tensor_release(item);
    *item = sum;
    return combine_all(COMBINE_ADD, item, value);
}

static tufa_status *write_item(tensor_array *array, int64_t index, const tensor *value) {
    tensor_list *list = array->list;
    if (array->grows && index >= list->count) TRY(list_resize(list, index + 1));
    TRY(list_check_index(list, index));
    TRY(list_check_dtype(list, value->dtype));
    tensor *item = &list->items[index];
    if (array->accumulates && item->dtype) return accumulate(list, item, value);
    REQUIRE(!item->dtype && item->count != CLEARED, "item %" PRId64 " is written twice", index);
    TRY(list_set(list, index, value));
    if (array->uniform) list->element_shape = value->shape;
    return NULL;
}

#define WRITES(kernel) \
    .outputs = OP_ARGS(FLOW("flow_out")), .traits = OP_WRITES_STATE, .eval = kernel

/* The array of an op that writes, having passed its flow on. */
static tufa_status *array_to_write(op_call *call, tensor_array **out) {
    tensor_cast(&call->in[call->in_count - 1], &call->out[0]);
    return array_operand(call, out);
}

static tufa_status *write_eval(op_call *call) {
    tensor_array *array;
    TRY(array_to_write(call, &array));
    return write_item(array, tensor_int(&call->in[1], 0), &call->in[2]);
}

const op_def op_tensor_array_write = {
    .name = "TensorArrayWriteV3",
    .inputs = OP_ARGS(HANDLE, ARG("index", DTYPE(I32), ARG_RANK(0)), ARG("value", ELEMENT_DTYPES),
                      FLOW("flow_in")),
    WRITES(write_eval),
    .grad = array_write_grad,
};

static tufa_status *scatter_eval(op_call *call) {
    const tensor *indices = &call->in[1], *value = &call->in[2];
    tensor_array *array;
    TRY(array_to_write(call, &array));
    REQUIRE(indices->count == value->shape.dims[0],
            "there are %" PRId64 " indices for a value of shape %s", indices->count,
            SHAPE_TEXT(&value->shape));
    for (int64_t i = 0; i < indices->count; i++) {
        tensor row = list_row(value, i);
        TRY(write_item(array, tensor_int(indices, i), &row));
    }
    return NULL;
}

const op_def op_tensor_array_scatter = {
    .name = "TensorArrayScatterV3",
    .inputs = OP_ARGS(HANDLE, ARG("indices", DTYPE(I32), ARG_RANK(1)),
                      ARG("value", ELEMENT_DTYPES, ARG_MIN_RANK(1)), FLOW("flow_in")),
    WRITES(scatter_eval),
    .grad = array_write_grad,
};

static ir_value *count_to(ir_builder *b, ir_value *limit) {
    return IR_BUILD(b, &op_range, NULL, ir_scalar(b, TUFA_I32, 0), limit,
                    ir_scalar(b, TUFA_I32, 1));
}

static void unpack_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *zero = ir_scalar(b, TUFA_I32, 0), *shape = IR_BUILD(b, &op_shape, NULL, op->in[1]);
    ir_value *indices = count_to(b, IR_BUILD(b, &op_gather, NULL, shape, zero, zero));
    results[0] =
        IR_BUILD(b, &op_tensor_array_scatter, NULL, op->in[0], indices, op->in[1], op->in[2]);
}

const op_def op_tensor_array_unpack = {
    .name = "TensorArrayUnpack",
    .inputs = OP_ARGS(HANDLE, ARG("value", ELEMENT_DTYPES, ARG_MIN_RANK(1)), FLOW("flow_in")),
    .outputs = OP_ARGS(FLOW("flow_out")),
    .traits = OP_WRITES_STATE,
    .expand = unpack_expand,
};

static tufa_status *split_through(tensor_list *pieces, op_call *call, tensor_array *array) {
    TRY(list_split(pieces, &call->in[1], &call->in[2]));
    REQUIRE(
        pieces->count == array->list->count || (array->grows && pieces->count > array->list->count),
        "there are %" PRId64 " lengths for %" PRId64 " items", pieces->count, array->list->count);
    for (int64_t i = 0; i < pieces->count; i++) TRY(write_item(array, i, &pieces->items[i]));
    return NULL;
}

static tufa_status *split_eval(op_call *call) {
    tensor_array *array;
    tensor_list *pieces;
    TRY(array_to_write(call, &array));
    TRY(list_new(call->env->budget, call->in[1].dtype, &SHAPE_UNKNOWN, &pieces));
    tufa_status *error = split_through(pieces, call, array);
    object_release(pieces);
    return error;
}

const op_def op_tensor_array_split = {
    .name = "TensorArraySplitV3",
    .inputs = OP_ARGS(HANDLE, ARG("value", ELEMENT_DTYPES, ARG_MIN_RANK(1)),
                      ARG("lengths", DTYPE(I64), ARG_RANK(1)), FLOW("flow_in")),
    WRITES(split_eval),
    .grad = array_split_grad,
};

/* The three ways to read differ only in how they put the items together. */
typedef tufa_status *array_reader(op_call *call, const tensor_list *list);

static tufa_status *read_items(op_call *call, const tensor *indices, array_reader *reader) {
    tensor_array *array;
    TRY(array_operand(call, &array));
    tensor_list *list = array->list;
    TRY(list_check_dtype(list, call->out[0].dtype));
    int64_t count = indices ? indices->count : list->count;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = indices ? tensor_int(indices, i) : i;
        TRY(list_check_index(list, index));
        REQUIRE(list->items[index].count != CLEARED,
                "item %" PRId64 " was cleared by an earlier read (clear_after_read)", index);
    }
    TRY(reader(call, list));
    TRY(tensor_seal(&call->out[0]));
    for (int64_t i = 0; i < count && array->clears; i++) {
        tensor *item = &list->items[indices ? tensor_int(indices, i) : i];
        if (item->dtype) item->count = CLEARED;
        tensor_release(item);
    }
    return NULL;
}

static tufa_status *read_one(op_call *call, const tensor_list *list) {
    return list_get(list, tensor_int(&call->in[1], 0), SHAPE_UNKNOWN, &call->out[0]);
}

static tufa_status *read_eval(op_call *call) { return read_items(call, &call->in[1], read_one); }

const op_def op_tensor_array_read = {
    .name = "TensorArrayReadV3",
    .inputs = OP_ARGS(HANDLE, ARG("index", DTYPE(I32), ARG_RANK(0)), FLOW("flow_in")),
    .outputs = OP_ARGS(VALUE_OUT),
    .attrs = OP_ATTRS(array_attrs, DTYPE_ATTR),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = read_eval,
    .grad = array_read_grad,
};

static tufa_status *read_stacked(op_call *call, const tensor_list *list) {
    const array_attrs *attrs = call->attrs;
    return list_gather(list, &call->in[1], attrs->element_shape, &call->out[0]);
}

static tufa_status *gather_shape(const op_types *t) {
    tensor_shape *shape = &t->out[0].shape;
    *shape = ((const array_attrs *)t->attrs)->element_shape;
    return shape->rank < 0 ? NULL : shape_insert(shape, 0, shape_count(&t->in[1].shape));
}

static tufa_status *gather_eval(op_call *call) {
    return read_items(call, &call->in[1], read_stacked);
}

const op_def op_tensor_array_gather = {
    .name = "TensorArrayGatherV3",
    .inputs = OP_ARGS(HANDLE, ARG("indices", DTYPE(I32), ARG_RANK(1)), FLOW("flow_in")),
    .outputs = OP_ARGS(VALUE_OUT),
    .attrs = OP_ATTRS(array_attrs, DTYPE_ATTR, SHAPE_ATTR(element_shape)),
    .traits = OP_DYNAMIC | OP_READS_STATE | OP_ANY_RANK,
    .shape = gather_shape,
    .eval = gather_eval,
    .grad = array_read_grad,
};

static void pack_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *indices = count_to(b, IR_BUILD(b, &op_tensor_array_size, NULL, op->in[0], op->in[1]));
    results[0] = IR_BUILD(b, &op_tensor_array_gather, op->attrs, op->in[0], indices, op->in[1]);
}

const op_def op_tensor_array_pack = {
    .name = "TensorArrayPack",
    .inputs = OP_ARGS(HANDLE, FLOW("flow_in")),
    .outputs = OP_ARGS(VALUE_OUT),
    .attrs = OP_ATTRS(array_attrs, DTYPE_ATTR, SHAPE_ATTR(element_shape)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .expand = pack_expand,
};

static tufa_status *read_joined(op_call *call, const tensor_list *list) {
    tensor_shape shape = ((const array_attrs *)call->attrs)->element_shape_except0;
    if (shape.rank != RANK_UNKNOWN) TRY(shape_insert(&shape, 0, DIM_UNKNOWN));
    return list_concat(list, shape, NULL, call->out);
}

static tufa_status *concat_eval(op_call *call) { return read_items(call, NULL, read_joined); }

const op_def op_tensor_array_concat = {
    .name = "TensorArrayConcatV3",
    .inputs = OP_ARGS(HANDLE, FLOW("flow_in")),
    .outputs = OP_ARGS(VALUE_OUT, ARG("lengths", DTYPE(I64), ARG_RANK(1))),
    .attrs = OP_ATTRS(array_attrs, DTYPE_ATTR, SHAPE_ATTR(element_shape_except0)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = concat_eval,
    .grad = array_concat_grad,
};

static tufa_status *size_eval(op_call *call) {
    tensor_array *array;
    TRY(array_operand(call, &array));
    tensor_set_int(&call->out[0], 0, array->list->count);
    return NULL;
}

const op_def op_tensor_array_size = {
    .name = "TensorArraySizeV3",
    .inputs = OP_ARGS(HANDLE, FLOW("flow_in")),
    .outputs = OP_ARGS(ARG("size", DTYPE(I32), ARG_RANK(0))),
    .traits = OP_READS_STATE,
    .eval = size_eval,
};

static tufa_status *close_eval(op_call *call) {
    tensor_array *array;
    TRY(array_operand(call, &array));
    array->closed = true;
    return list_resize(array->list, 0);
}

const op_def op_tensor_array_close = {
    .name = "TensorArrayCloseV3",
    .inputs = OP_ARGS(HANDLE),
    .traits = OP_WRITES_STATE,
    .eval = close_eval,
};
