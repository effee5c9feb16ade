/* Making and changing tensor lists. */
#include "ops/control/tensor_list.h"
#include "ops/grad.h"

#define MAKES_LIST(result, kernel) \
    .outputs = OP_ARGS(LIST_HANDLE(result)), .traits = OP_DYNAMIC, .eval = kernel
#define ROWS ARG("tensor", 0, ARG_MIN_RANK(1))

/* Makes the result an empty list, with the element shape of this operand. */
static tufa_status *start_list(op_call *call, tufa_dtype dtype, int shape_at, tensor_list **out) {
    tensor_shape shape;
    TRY(list_shape_operand(call, shape_at, &shape));
    return list_new_in(&call->out[0], call->env->budget, dtype, &shape, out);
}

/* Makes the result a list like operand 0, which the kernel may change. */
static tufa_status *change_list(op_call *call, tensor_list **out) {
    call->out[0] = tensor_move(&call->in[0]);
    return list_make_unique(&call->out[0], call->env->budget, out);
}

static tufa_status *empty_eval(op_call *call) {
    tensor_list *list;
    TRY(start_list(call, ((const list_attrs *)call->attrs)->element_dtype, 0, &list));
    list->limit = tensor_int(&call->in[1], 0);
    return NULL;
}

const op_def op_empty_tensor_list = {
    .name = "EmptyTensorList",
    .inputs = OP_ARGS(LIST_SHAPE, LIST_INT("max_num_elements", 0)),
    .attrs = LIST_ATTRS(),
    MAKES_LIST("handle", empty_eval),
};

static tufa_status *reserve_eval(op_call *call) {
    tensor_list *list;
    TRY(start_list(call, ((const list_attrs *)call->attrs)->element_dtype, 0, &list));
    return list_resize(list, tensor_int(&call->in[1], 0));
}

const op_def op_tensor_list_reserve = {
    .name = "TensorListReserve",
    .inputs = OP_ARGS(LIST_SHAPE, LIST_INT("num_elements", 0)),
    .attrs = LIST_ATTRS(),
    MAKES_LIST("handle", reserve_eval),
};

static tufa_status *from_tensor_eval(op_call *call) {
    tensor_list *list;
    tensor_shape row = call->in[0].shape;
    shape_remove(&row, 0);
    TRY(start_list(call, call->in[0].dtype, 1, &list));
    TRY(shape_merge(&row, &list->element_shape, &row), "element_shape");
    return list_scatter(list, &call->in[0], NULL);
}

static void from_tensor_grad(op_grad *g) {
    g->dx[0] = MAKE_WITH(tensor_list_stack, LIST_OF(g->x[0]), g->dy[0], list_row_shape(g, g->x[0]));
}

const op_def op_tensor_list_from_tensor = {
    .name = "TensorListFromTensor",
    .inputs = OP_ARGS(ROWS, LIST_SHAPE),
    MAKES_LIST("output_handle", from_tensor_eval),
    .grad = from_tensor_grad,
};

static tufa_status *scatter_eval(op_call *call) {
    int64_t count = call->in_count > 3 ? tensor_int(&call->in[3], 0) : -1;
    tensor_list *list;
    TRY(start_list(call, call->in[0].dtype, 2, &list));
    if (count != -1) TRY(list_resize(list, count));
    for (int64_t i = 0; count != -1 && i < call->in[1].count; i++)
        TRY(list_check_index(list, tensor_int(&call->in[1], i)));
    return list_scatter(list, &call->in[0], &call->in[1]);
}

/* The gradient of `rows`, which went to these indices. */
static ir_value *gather_rows(op_grad *g, ir_value *rows, ir_value *indices) {
    return MAKE_WITH(tensor_list_gather, LIST_OF(rows), g->dy[0], indices, list_row_shape(g, rows));
}

static void scatter_grad(op_grad *g) { g->dx[0] = gather_rows(g, g->x[0], g->x[1]); }

const op_def op_tensor_list_scatter = {
    .name = "TensorListScatter",
    .inputs = OP_ARGS(ROWS, ARG("indices", DTYPE(I32)), LIST_SHAPE),
    MAKES_LIST("output_handle", scatter_eval),
    .grad = scatter_grad,
};

const op_def op_tensor_list_scatter_v2 = {
    .name = "TensorListScatterV2",
    .inputs = OP_ARGS(ROWS, ARG("indices", DTYPE(I32)), LIST_SHAPE, LIST_INT("num_elements", 0)),
    MAKES_LIST("output_handle", scatter_eval),
    .grad = scatter_grad,
};

static tufa_status *split_eval(op_call *call) {
    tensor_list *list;
    TRY(start_list(call, call->in[0].dtype, 1, &list));
    return list_split(list, &call->in[0], &call->in[2]);
}

static void split_grad(op_grad *g) {
    ir_value *shape = MAKE(tensor_scatter_update, grad_shape_of(g, g->x[0]), INT32S(SHAPE(1, 1), 0),
                           INT32S(SHAPE(1), -1));
    g->dx[0] = MAKE_WITH(tensor_list_concat_v2, LIST_OF(g->x[0]), g->dy[0], shape, g->x[2]);
}

const op_def op_tensor_list_split = {
    .name = "TensorListSplit",
    .inputs = OP_ARGS(ROWS, LIST_SHAPE, ARG("lengths", DTYPE(I64), ARG_RANK(1))),
    MAKES_LIST("output_handle", split_eval),
    .grad = split_grad,
};

static tufa_status *scatter_into_eval(op_call *call) {
    tensor_list *list;
    TRY(change_list(call, &list));
    TRY(list_check_dtype(list, call->in[1].dtype));
    return list_scatter(list, &call->in[1], &call->in[2]);
}

static ir_value *as_long_as_operand(op_grad *g, ir_value *list) {
    return MAKE(tensor_list_resize, list, MAKE(tensor_list_length, g->x[0]));
}

static void scatter_into_grad(op_grad *g) {
    g->dx[1] = gather_rows(g, g->x[1], g->x[2]);
    g->dx[0] = as_long_as_operand(
        g, MAKE(tensor_list_scatter_into, g->dy[0], MAKE(zeros_like, g->dx[1]), g->x[2]));
}

const op_def op_tensor_list_scatter_into = {
    .name = "TensorListScatterIntoExistingList",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), ROWS, LIST_INT("indices", 1)),
    MAKES_LIST("output_handle", scatter_into_eval),
    .grad = scatter_into_grad,
};

static tufa_status *set_item_eval(op_call *call) {
    const list_attrs *attrs = call->attrs;
    int64_t index = tensor_int(&call->in[1], 0);
    tensor_list *list;
    TRY(change_list(call, &list));
    if (attrs->resize_if_index_out_of_bounds && index >= list->count)
        TRY(list_resize(list, index + 1));
    return list_set(list, index, &call->in[2]);
}

static void set_item_grad(op_grad *g) {
    ir_value *index = g->x[1], *item = g->x[2];
    g->dx[2] =
        MAKE_WITH(tensor_list_get_item, LIST_OF(item), g->dy[0], index, grad_shape_of(g, item));
    g->dx[0] = MAKE(tensor_list_set_item, g->dy[0], index, MAKE(zeros_like, g->dx[2]));
    if (((const list_attrs *)g->op->attrs)->resize_if_index_out_of_bounds)
        g->dx[0] = as_long_as_operand(g, g->dx[0]);
}

const op_def op_tensor_list_set_item = {
    .name = "TensorListSetItem",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), LIST_INT("index", 0), ARG("item")),
    .attrs = OP_ATTRS(list_attrs, OP_ATTR(list_attrs, resize_if_index_out_of_bounds, false)),
    MAKES_LIST("output_handle", set_item_eval),
    .grad = set_item_grad,
};

static tufa_status *push_back_eval(op_call *call) {
    tensor_list *list;
    TRY(change_list(call, &list));
    return list_push(list, &call->in[1]);
}

static void push_back_grad(op_grad *g) {
    ir_value *in[] = {g->dy[0], grad_shape_of(g, g->x[1])};
    ir_op *pop = ir_build(g->b, &op_tensor_list_pop_back, LIST_OF(g->x[1]), in, 2);
    for (int i = 0; i < 2; i++) g->dx[i] = ir_result(pop, i);
}

const op_def op_tensor_list_push_back = {
    .name = "TensorListPushBack",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), ARG("tensor")),
    MAKES_LIST("output_handle", push_back_eval),
    .grad = push_back_grad,
};

static tufa_status *resize_eval(op_call *call) {
    tensor_list *list;
    TRY(change_list(call, &list));
    return list_resize(list, tensor_int(&call->in[1], 0));
}

static void resize_grad(op_grad *g) { g->dx[0] = as_long_as_operand(g, g->dy[0]); }

const op_def op_tensor_list_resize = {
    .name = "TensorListResize",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), LIST_INT("size", 0)),
    MAKES_LIST("output_handle", resize_eval),
    .grad = resize_grad,
};

/* Ops on a tensor of lists: each list is copied, and extended by its share of operand 1. */
typedef tufa_status *list_extender(tensor_list *list, const tensor *operand, int64_t index);

static tufa_status *extend_each(op_call *call, list_extender *extend) {
    for (int64_t i = 0; i < call->out[0].count; i++) {
        tensor handle = list_handle_at(&call->in[0], i);
        tensor_list *list = NULL;
        tufa_status *error = list_make_unique(&handle, call->env->budget, &list);
        if (!error) error = arena_hold(call->scratch, list);
        tensor_release(&handle);
        TRY(error);
        TRY(extend(list, &call->in[1], i), "list %" PRId64, i);
        ((tensor_list **)call->out[0].data)[i] = list;
    }
    return NULL;
}

static tufa_status *push_row(tensor_list *list, const tensor *rows, int64_t index) {
    tensor row = list_row(rows, index);
    return list_push(list, &row);
}

static tufa_status *push_batch_shape(const op_types *t) {
    REQUIRE(t->in[0].shape.dims[0] == t->in[1].shape.dims[0],
            "there are %" PRId64 " lists for a tensor of shape %s", t->in[0].shape.dims[0],
            SHAPE_TEXT(&t->in[1].shape));
    return op_same_shape(t);
}

static tufa_status *push_batch_eval(op_call *call) { return extend_each(call, push_row); }

const op_def op_tensor_list_push_back_batch = {
    .name = "TensorListPushBackBatch",
    .inputs = OP_ARGS(ARG("input_handles", DTYPE(VARIANT), ARG_RANK(1)), ROWS),
    .outputs = OP_ARGS(ARG("output_handles", DTYPE(VARIANT))),
    .shape = push_batch_shape,
    .eval = push_batch_eval,
};

static tufa_status *append_list(tensor_list *list, const tensor *handles, int64_t index) {
    tensor handle = list_handle_at(handles, index);
    tensor_list *tail;
    TRY(tensor_object(&handle, &list_class, (void **)&tail));
    TRY(list_check_dtype(tail, list->dtype));
    REQUIRE(attr_field_equal(ATTR_SHAPE, &list->element_shape, &tail->element_shape),
            "element shapes %s and %s differ", SHAPE_TEXT(&list->element_shape),
            SHAPE_TEXT(&tail->element_shape));
    int64_t first = list->count;
    TRY(list_resize(list, first + tail->count));
    for (int64_t i = 0; i < tail->count; i++)
        if (tail->items[i].dtype) TRY(list_set(list, first + i, &tail->items[i]));
    return NULL;
}

static tufa_status *concat_lists_shape(const op_types *t) {
    return shape_merge(&t->in[0].shape, &t->in[1].shape, &t->out[0].shape);
}

static tufa_status *concat_lists_eval(op_call *call) { return extend_each(call, append_list); }

const op_def op_tensor_list_concat_lists = {
    .name = "TensorListConcatLists",
    .inputs = OP_ARGS(ARG("input_a", DTYPE(VARIANT)), ARG("input_b", DTYPE(VARIANT))),
    .outputs = OP_ARGS(ARG("output", DTYPE(VARIANT))),
    .traits = OP_ANY_RANK,
    .shape = concat_lists_shape,
    .eval = concat_lists_eval,
};
