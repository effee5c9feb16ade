/* TF1's stacks, on which a loop keeps values for its gradient. A handle holds a list that changes
 * in place. */
#include "ops/control/list.h"
#include "ops/ops.h"

typedef struct {
    tufa_dtype elem_type;
} stack_attrs;

#define STACK_ATTRS OP_ATTRS(stack_attrs, OP_ATTR(stack_attrs, elem_type))
#define HANDLE ARG("handle", DTYPE(RESOURCE))
/* A stack of handles could come to hold itself. */
#define ELEMENT_DTYPES (DTYPES_PLAIN | DTYPE(STRING))

static tufa_status *stack_eval(op_call *call) {
    const stack_attrs *attrs = call->attrs;
    tensor_list *list;
    TRY(list_new(call->env->budget, attrs->elem_type, &SHAPE_UNKNOWN, &list));
    if (call->in_count) list->limit = tensor_int(&call->in[0], 0);
    tufa_status *error = tensor_of_object(TUFA_RESOURCE, list, &call->out[0]);
    object_release(list);
    return error;
}

const op_def op_stack = {
    .name = "StackV2",
    .inputs = OP_ARGS(ARG("max_size", DTYPE(I32), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("handle", DTYPE(RESOURCE), ARG_RANK(0))),
    .attrs = STACK_ATTRS,
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = stack_eval,
};

const op_def op_stack_v1 = {
    .name = "Stack",
    .outputs = OP_ARGS(ARG("handle", DTYPE(RESOURCE), ARG_RANK(0))),
    .attrs = STACK_ATTRS,
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = stack_eval,
};

static tufa_status *push_eval(op_call *call) {
    tensor_list *list;
    TRY(tensor_object(&call->in[0], &list_class, (void **)&list));
    TRY(list_push(list, &call->in[1]));
    call->out[0] = tensor_move(&call->in[1]);
    return NULL;
}

static tufa_status *push_shape(const op_types *t) {
    t->out[0].shape = t->in[1].shape;
    return NULL;
}

const op_def op_stack_push = {
    .name = "StackPushV2",
    .inputs = OP_ARGS(HANDLE, ARG("elem", ELEMENT_DTYPES, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_DYNAMIC | OP_WRITES_STATE | OP_ANY_RANK,
    .shape = push_shape,
    .eval = push_eval,
};

static tufa_status *pop_eval(op_call *call) {
    tensor_list *list;
    TRY(tensor_object(&call->in[0], &list_class, (void **)&list));
    TRY(list_check_dtype(list, call->out[0].dtype));
    REQUIRE(list->count > 0, "the stack is empty");
    call->out[0] = tensor_move(&list->items[--list->count]);
    return NULL;
}

const op_def op_stack_pop = {
    .name = "StackPopV2",
    .inputs = OP_ARGS(HANDLE),
    .outputs = OP_ARGS(ARG("elem", ELEMENT_DTYPES, 0, ARG_DTYPE(stack_attrs, elem_type))),
    .attrs = STACK_ATTRS,
    .traits = OP_DYNAMIC | OP_WRITES_STATE,
    .eval = pop_eval,
};

static tufa_status *close_eval(op_call *call) {
    tensor_list *list;
    TRY(tensor_object(&call->in[0], &list_class, (void **)&list));
    list->limit = 0;
    return list_resize(list, 0);
}

const op_def op_stack_close = {.name = "StackCloseV2",
                               .inputs = OP_ARGS(HANDLE),
                               .traits = OP_WRITES_STATE,
                               .eval = close_eval};
