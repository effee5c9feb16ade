/* Reading tensor lists. */
#include "ops/control/tensor_list.h"
#include "ops/grad.h"

tufa_status *list_element_shape(const ir_type *operand, tensor_shape *out) {
    *out = SHAPE_UNKNOWN;
    if (operand->shape.rank == 0)
        REQUIRE(dim_compatible(ir_type_element(operand, 0), -1),
                "an element_shape that is a scalar must be -1");
    else TRY(ir_type_as_shape(operand, out), "element_shape");
    for (int i = 0; i < out->rank; i++)
        if (out->dims[i] == -1) out->dims[i] = DIM_UNKNOWN;
    return shape_check(out);
}

tufa_status *list_shape_operand(const op_call *call, int index, tensor_shape *out) {
    ir_type operand = ir_type_of_tensor(&call->in[index]);
    return list_element_shape(&operand, out);
}

/* Operand 0, which must hold the op's element_dtype. */
static tufa_status *list_operand(const op_call *call, tensor_list **out) {
    TRY(tensor_object(&call->in[0], &list_class, (void **)out));
    return list_check_dtype(*out, ((const list_attrs *)call->attrs)->element_dtype);
}

/* The list, and what the last operand says of its items. */
static tufa_status *list_and_shape(const op_call *call, tensor_list **list, tensor_shape *shape) {
    TRY(list_operand(call, list));
    return list_shape_operand(call, call->in_count - 1, shape);
}

/* The last result is an item. */
static tufa_status *item_shape(const op_types *t) {
    return list_element_shape(&t->in[t->in_count - 1], &t->out[t->out_count - 1].shape);
}

static tufa_status *stacked_shape(const op_types *t, int64_t count) {
    TRY(item_shape(t));
    return t->out[0].shape.rank == RANK_UNKNOWN ? NULL : shape_insert(&t->out[0].shape, 0, count);
}

static tufa_status *get_item_eval(op_call *call) {
    tensor_list *list;
    tensor_shape shape;
    TRY(list_and_shape(call, &list, &shape));
    return list_get(list, tensor_int(&call->in[1], 0), shape, &call->out[0]);
}

ir_value *list_row_shape(op_grad *g, ir_value *x) {
    ir_value *first = MAKE(pack, INT32(1)), *rest = MAKE(pack, INT32(-1));
    return MAKE(slice, grad_shape_of(g, x), first, rest);
}

static void get_item_grad(op_grad *g) {
    ir_value *item = g->op->out, *sums = grad_take_sum(g, 0) ?: grad_zeros_like(g, g->x[0]);
    ir_value *sum =
        MAKE_WITH(tensor_list_get_item, LIST_OF(item), sums, g->x[1], grad_shape_of(g, item));
    g->dx[0] = MAKE(tensor_list_set_item, sums, g->x[1], MAKE(add_n, sum, g->dy[0]));
}

const op_def op_tensor_list_get_item = {
    .name = "TensorListGetItem",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), LIST_INT("index", 0), LIST_SHAPE),
    .outputs = OP_ARGS(LIST_ITEMS("item", 0)),
    .attrs = LIST_ATTRS(),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = item_shape,
    .eval = get_item_eval,
    .grad = get_item_grad,
};

static tufa_status *pop_back_eval(op_call *call) {
    tensor_list *list;
    tensor_shape shape;
    TRY(list_and_shape(call, &list, &shape));
    REQUIRE(list->count > 0, "the list is empty");
    TRY(list_get(list, list->count - 1, shape, &call->out[1]));
    call->out[0] = tensor_move(&call->in[0]);
    TRY(list_make_unique(&call->out[0], call->env->budget, &list));
    return list_resize(list, list->count - 1);
}

static void pop_back_grad(op_grad *g) {
    g->dx[0] = MAKE(tensor_list_push_back, grad_incoming(g, 0), grad_incoming(g, 1));
}

const op_def op_tensor_list_pop_back = {
    .name = "TensorListPopBack",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), LIST_SHAPE),
    .outputs = OP_ARGS(LIST_HANDLE("output_handle"), LIST_ITEMS("tensor", 0)),
    .attrs = LIST_ATTRS(),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = item_shape,
    .eval = pop_back_eval,
    .grad = pop_back_grad,
};

static tufa_status *stack_shape(const op_types *t) {
    int64_t count = ((const list_attrs *)t->attrs)->num_elements;
    return stacked_shape(t, count == -1 ? DIM_UNKNOWN : count);
}

static tufa_status *stack_eval(op_call *call) {
    int64_t count = ((const list_attrs *)call->attrs)->num_elements;
    tensor_list *list;
    tensor_shape shape;
    TRY(list_and_shape(call, &list, &shape));
    REQUIRE(count == -1 || count == list->count, "the list has %" PRId64 " items, not %" PRId64,
            list->count, count);
    return list_gather(list, NULL, shape, &call->out[0]);
}

static void stack_grad(op_grad *g) {
    g->dx[0] = MAKE(tensor_list_from_tensor, g->dy[0], LIST_ANY_SHAPE);
}

const op_def op_tensor_list_stack = {
    .name = "TensorListStack",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), LIST_SHAPE),
    .outputs = OP_ARGS(LIST_ITEMS("tensor", 0)),
    .attrs = LIST_ATTRS(OP_ATTR(list_attrs, num_elements, -1)),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = stack_shape,
    .eval = stack_eval,
    .grad = stack_grad,
};

static tufa_status *gather_shape(const op_types *t) {
    return stacked_shape(t, shape_count(&t->in[1].shape));
}

static tufa_status *gather_eval(op_call *call) {
    tensor_list *list;
    tensor_shape shape;
    TRY(list_and_shape(call, &list, &shape));
    return list_gather(list, &call->in[1], shape, &call->out[0]);
}

static void gather_grad(op_grad *g) {
    ir_value *length = MAKE(tensor_list_length, g->x[0]);
    ir_value *rows = MAKE(unsorted_segment_sum, g->dy[0], g->x[1], length);
    g->dx[0] = MAKE(tensor_list_from_tensor, rows, LIST_ANY_SHAPE);
}

const op_def op_tensor_list_gather = {
    .name = "TensorListGather",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), ARG("indices", DTYPE(I32)), LIST_SHAPE),
    .outputs = OP_ARGS(LIST_ITEMS("values", 0)),
    .attrs = LIST_ATTRS(),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = gather_shape,
    .eval = gather_eval,
    .grad = gather_grad,
};

static tufa_status *concat_eval(op_call *call) {
    bool has_operands = call->in_count > 1;
    tensor_list *list;
    tensor_shape shape = ((const list_attrs *)call->attrs)->element_shape;
    TRY(list_operand(call, &list));
    if (has_operands) TRY(list_shape_operand(call, 1, &shape));
    return list_concat(list, shape, has_operands ? &call->in[2] : NULL, call->out);
}

static void concat_grad(op_grad *g) {
    g->dx[0] = MAKE(tensor_list_split, grad_incoming(g, 0), LIST_ANY_SHAPE, &g->op->out[1]);
}

#define CONCAT                                                                            \
    .outputs = OP_ARGS(LIST_ITEMS("tensor", 0), ARG("lengths", DTYPE(I64), ARG_RANK(1))), \
    .traits = OP_DYNAMIC, .eval = concat_eval, .grad = concat_grad

const op_def op_tensor_list_concat = {
    .name = "TensorListConcat",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle")),
    .attrs = LIST_ATTRS(OP_ATTR(list_attrs, element_shape, .rank = RANK_UNKNOWN)),
    CONCAT,
};

const op_def op_tensor_list_concat_v2 = {
    .name = "TensorListConcatV2",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle"), LIST_SHAPE, ARG("leading_dims", DTYPE(I64))),
    .attrs = LIST_ATTRS(),
    CONCAT,
};

static tufa_status *length_eval(op_call *call) {
    tensor_list *list;
    TRY(tensor_object(&call->in[0], &list_class, (void **)&list));
    tensor_set_int(&call->out[0], 0, list->count);
    return NULL;
}

const op_def op_tensor_list_length = {
    .name = "TensorListLength",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle")),
    .outputs = OP_ARGS(LIST_INT("length", 0)),
    .eval = length_eval,
};

typedef struct {
    tufa_dtype shape_type;
} element_shape_attrs;

static tufa_status *element_shape_eval(op_call *call) {
    tensor_list *list;
    TRY(tensor_object(&call->in[0], &list_class, (void **)&list));
    const tensor_shape *shape = &list->element_shape;
    bool ranked = shape->rank != RANK_UNKNOWN;
    TRY(op_allocate(call, 0, ranked ? &SHAPE(shape->rank) : &SHAPE_SCALAR));
    for (int64_t i = 0; i < call->out[0].count; i++)
        tensor_set_int(&call->out[0], i, ranked ? int_max(shape->dims[i], -1) : -1);
    return NULL;
}

const op_def op_tensor_list_element_shape = {
    .name = "TensorListElementShape",
    .inputs = OP_ARGS(LIST_HANDLE("input_handle")),
    .outputs =
        OP_ARGS(ARG("element_shape", DTYPES_INDEX, 0, ARG_DTYPE(element_shape_attrs, shape_type))),
    .attrs = OP_ATTRS(element_shape_attrs, OP_ATTR(element_shape_attrs, shape_type)),
    .traits = OP_DYNAMIC,
    .eval = element_shape_eval,
};
