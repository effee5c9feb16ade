#include "ops/control/unsupported.h"

#include "ops/ops.h"

const unsupported_attrs *unsupported_attrs_of(const ir_op *op) {
    return op->def == &op_unsupported || op->def == &op_unsupported_effect ? op->attrs : NULL;
}

const char *unsupported_flex_name(const char *custom_name) {
    str prefix = str_of("Flex");
    return str_starts_with(str_of(custom_name), prefix) ? custom_name + prefix.size : NULL;
}

tufa_status *user_kernel_add(const user_kernel **list, user_kernel kernel, mem_arena *arena) {
    TRY_ALLOC(kernel.op = arena_strdup(arena, kernel.op));
    kernel.next = *list;
    const user_kernel *added;
    TRY_ALLOC(added = arena_copy(arena, &kernel, sizeof kernel));
    *list = added;
    return NULL;
}

const user_kernel *user_kernel_named(const user_kernel *list, const char *op) {
    while (list && strcmp(list->op, op)) list = list->next;
    return list;
}

const user_kernel *user_kernel_for(const user_kernel *list, const unsupported_attrs *attrs) {
    if (attrs->is_unordered) return NULL;
    return user_kernel_named(list, attrs->op.data)
               ?: user_kernel_named(list, unsupported_flex_name(attrs->op.data) ?: "");
}

static tufa_status *unsupported_shape(const op_types *t) {
    const attr_shapes *shapes = &((const unsupported_attrs *)t->attrs)->shapes;
    for (int i = 0; i < t->out_count && i < shapes->count; i++) t->out[i].shape = shapes->items[i];
    return NULL;
}

static tufa_status *unsupported_eval(op_call *call) {
    const unsupported_attrs *attrs = call->attrs;
    const user_kernel *kernel = user_kernel_for(call->env->kernels, attrs);
    if (!kernel) return status_unimplemented("op %s is not supported", attrs->op.data);
    tufa_call lent = {.call = call};
    TRY_NEW(lent.inputs, call->scratch, call->in_count);
    for (int i = 0; i < call->in_count; i++) {
        const tensor *t = &call->in[i];
        REQUIRE(!dtype_in(t->dtype, DTYPES_OBJECT), "the kernel for %s cannot be given a %s",
                attrs->op.data, dtype_name(t->dtype));
        lent.inputs[i] = (tufa_tensor){NULL, t->dtype, t->shape.rank, t->shape.dims, t->data};
    }
    lent.caps = caps_swap(NULL); /* it may load and run other models */
    tufa_status *error = kernel->run(&lent, kernel->context);
    caps_swap(lent.caps);
    return error;
}

#define FIELD(name, ...) OP_ATTR(unsupported_attrs, name, __VA_ARGS__)
#define UNSUPPORTED                                                                             \
    .inputs = OP_ARGS(ARG("inputs", 0, ARG_LIST)),                                              \
    .outputs = OP_ARGS(                                                                         \
        ARG("outputs", 0, ARG_LIST | ARG_MAYBE_TYPED, ARG_DTYPES(unsupported_attrs, dtypes))),  \
    .attrs =                                                                                    \
        OP_ATTRS(unsupported_attrs, FIELD(op), FIELD(dtypes), FIELD(shapes, 0),                 \
                 FIELD(is_counted, true), FIELD(is_unordered, false), FIELD(is_partial, false), \
                 FIELD(options, OP_STRING("")), FIELD(node, OP_STRING(""))),                    \
    .shape = unsupported_shape, .eval = unsupported_eval

/* For a node that is wanted only for its results. */
const op_def op_unsupported = {
    .name = "_Unsupported", UNSUPPORTED, .traits = OP_DYNAMIC | OP_ANY_RANK | OP_READS_STATE};

/* For one that is a target, or that a control edge leads from. */
const op_def op_unsupported_effect = {.name = "_UnsupportedEffect",
                                      UNSUPPORTED,
                                      .traits = OP_DYNAMIC | OP_ANY_RANK | OP_WRITES_STATE};
