#include "ops/call.h"

#include "base/rehearsal.h"
#include "tensor/measure.h"

tufa_status *op_allocate(op_call *call, int index, const tensor_shape *shape) {
    return tensor_alloc(call->env->budget, call->out[index].dtype, shape, &call->out[index]);
}

tufa_status *op_check_room(const op_call *call, size_t size) {
    if (rehearsal_is_on(call->env->budget))
        rehearsal_note_peak(call->env->budget, size + call->scratch->total);
    TRY(mem_budget_take(call->env->budget, size));
    mem_budget_give(call->env->budget, size);
    return NULL;
}

tufa_status *op_scratch(const op_call *call, int64_t count, size_t item_size, void *out) {
    if (count > LIMIT_ELEMENTS) return status_no_memory();
    TRY(op_check_room(call, (size_t)count * item_size));
    void *room;
    TRY_ALLOC(room = arena_alloc(call->scratch, (size_t)count, item_size));
    memcpy(out, &room, sizeof room);
    return NULL;
}

tufa_status *op_scratch_tensor(const op_call *call, tufa_dtype dtype, const tensor_shape *shape,
                               tensor *out) {
    int64_t count;
    TRY(shape_measure(shape, &count));
    *out = (tensor){dtype, *shape, count, NULL, NULL};
    return op_scratch(call, out->count, dtype_size(dtype), &out->data);
}

tufa_status *op_own_resource(const op_call *call, const object_class *kind, resource_maker *make,
                             const void *context, void **out) {
    const ir_op *op = call->op;
    /* No container's name has a space in it. */
    const char *container = arena_printf(call->scratch, "%s %s %" PRIx64, op->def->name,
                                         op->origin.function ? op->origin.function : "",
                                         attr_hash(&op->def->attrs, op->attrs));
    TRY_ALLOC(container);
    return resource_find(call->env->resources, kind, str_of(container),
                         str_of(op->origin.node ? op->origin.node : ""), make, context, out);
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
