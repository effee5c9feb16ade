/* Optionals, in which a branch hands its intermediate values to its gradient. One is a list of its
 * components, which is empty if there is no value. */
#include "ops/control/list.h"
#include "ops/ops.h"

#define OPTIONAL OP_ARGS(ARG("optional", DTYPE(VARIANT), ARG_RANK(0)))

static tufa_status *make_eval(op_call *call) {
    tensor_list *list;
    TRY(list_new_in(&call->out[0], call->env->budget, TUFA_NO_DTYPE, &SHAPE_UNKNOWN, &list));
    for (int i = 0; i < call->in_count; i++) TRY(list_push(list, &call->in[i]));
    return NULL;
}

const op_def op_optional_none = {
    .name = "OptionalNone", .outputs = OPTIONAL, .traits = OP_DYNAMIC, .eval = make_eval};

const op_def op_optional_from_value = {
    .name = "OptionalFromValue",
    .inputs = OP_ARGS(ARG("components", 0, ARG_LIST)),
    .outputs = OPTIONAL,
    .traits = OP_DYNAMIC,
    .eval = make_eval,
};

static tufa_status *optional_operand(const op_call *call, tensor_list **out) {
    TRY(tensor_object(&call->in[0], &list_class, (void **)out));
    REQUIRE(!(*out)->dtype, "expected an optional, not a tensor list");
    return NULL;
}

static tufa_status *has_value_eval(op_call *call) {
    tensor_list *list;
    TRY(optional_operand(call, &list));
    tensor_set_int(&call->out[0], 0, list->count > 0);
    return NULL;
}

const op_def op_optional_has_value = {
    .name = "OptionalHasValue",
    .inputs = OPTIONAL,
    .outputs = OP_ARGS(ARG("has_value", DTYPE(BOOL), ARG_RANK(0))),
    .eval = has_value_eval,
};

typedef struct {
    attr_dtypes output_types;
    attr_shapes output_shapes;
} get_value_attrs;

static tufa_status *get_value_shape(const op_types *t) {
    const attr_shapes *shapes = &((const get_value_attrs *)t->attrs)->output_shapes;
    REQUIRE(shapes->count == t->out_count, "output_shapes and output_types differ in length");
    for (int i = 0; i < t->out_count; i++) t->out[i].shape = shapes->items[i];
    return NULL;
}

static tufa_status *get_value_eval(op_call *call) {
    const get_value_attrs *attrs = call->attrs;
    tensor_list *list;
    TRY(optional_operand(call, &list));
    REQUIRE(list->count > 0, "the optional has no value");
    REQUIRE(list->count == call->out_count, "the optional has %" PRId64 " components, not %d",
            list->count, call->out_count);
    for (int i = 0; i < call->out_count; i++) {
        REQUIRE(list->items[i].dtype == call->out[i].dtype, "component %d is %s, not %s", i,
                dtype_name(list->items[i].dtype), dtype_name(call->out[i].dtype));
        TRY(list_get(list, i, attrs->output_shapes.items[i], &call->out[i]));
    }
    return NULL;
}

const op_def op_optional_get_value = {
    .name = "OptionalGetValue",
    .inputs = OPTIONAL,
    .outputs = OP_ARGS(ARG("components", 0, ARG_LIST, ARG_DTYPES(get_value_attrs, output_types))),
    .attrs = OP_ATTRS(get_value_attrs, OP_ATTR(get_value_attrs, output_types),
                      OP_ATTR(get_value_attrs, output_shapes)),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = get_value_shape,
    .eval = get_value_eval,
};
