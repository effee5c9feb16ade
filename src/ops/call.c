#include "ops/call.h"

#include "base/clock.h"

tufa_status *op_check_deadline(const op_env *env) {
    if (!env->deadline || clock_now() < env->deadline) return NULL;
    return status_new(TUFA_DEADLINE_EXCEEDED, "the run passed its time limit");
}

tufa_status *op_allocate(op_call *call, int index, const tensor_shape *shape) {
    return tensor_alloc(call->env->budget, call->out[index].dtype, shape, &call->out[index]);
}

tufa_status *op_same_shape(const op_types *t) {
    for (int i = 0; i < t->out_count; i++) t->out[i].shape = t->in[0].shape;
    return NULL;
}

tufa_status *op_expect_shape(const op_types *t, int index, const tensor_shape *shape) {
    REQUIRE(shape_compatible(&t->in[index].shape, shape), "%s has shape %s, but must have shape %s",
            op_arg_at(&t->def->inputs, t->attrs, t->in_count, index)->name,
            SHAPE_TEXT(&t->in[index].shape), SHAPE_TEXT(shape));
    return NULL;
}
