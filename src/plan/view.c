/* Values that are strided parts of other buffers, so that making them takes no step. */
#include "plan/planner.h"

static bool is_row_major(const tensor_shape *shape, const int64_t *strides) {
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->dims[axis--])
        if (shape->dims[axis] != 1 && strides[axis] != stride) return false;
    return true;
}

tufa_status *plan_alias(planner *p, const ir_value *value, plan_ref whole, int64_t offset,
                        const int64_t *strides) {
    const tensor_shape *shape = &value->type.shape;
    int64_t *kept = NULL;
    if (shape_count(shape) && !is_row_major(shape, strides)) {
        TRY_NEW(kept, p->arena, shape->rank);
        mem_copy(kept, strides, (size_t)shape->rank * sizeof *kept);
    }
    p->views[value->id].strides = kept;
    return plan_part(p, whole, offset * (int64_t)dtype_size(value->type.dtype),
                     &p->views[value->id].ref);
}

tufa_status *plan_read(planner *p, const ir_value *value, plan_ref *out) {
    const plan_view view = p->views[value->id];
    if (!view.strides) return plan_read_view(p, value, out, (int64_t[LIMIT_RANK]){0});
    plan_touch(p, view.ref);
    TRY(plan_write(p, value, out));
    return plan_copy(p, value->op ? value->op : value->block->parent, &value->type, view,
                     (plan_view){.ref = *out});
}

/* False if an axis of `to` would span axes of `from` that are not evenly spaced. */
static bool restride(const tensor_shape *from, const int64_t *strides, const tensor_shape *to,
                     int64_t *out) {
    int64_t stride = 1, left = 1; /* of the even run that is being divided */
    for (int axis = to->rank - 1, next = from->rank - 1; axis >= 0; axis--) {
        for (; left % to->dims[axis]; left *= from->dims[next--]) {
            if (left == 1) stride = strides[next];
            else if (from->dims[next] != 1 && strides[next] != stride * left) return false;
        }
        out[axis] = stride;
        stride *= to->dims[axis];
        left /= to->dims[axis];
    }
    return true;
}

tufa_status *plan_reshape(planner *p, const ir_value *value, const ir_value *source) {
    plan_view view = p->views[source->id];
    int64_t strides[LIMIT_RANK];
    if (view.strides && restride(&source->type.shape, view.strides, &value->type.shape, strides))
        return plan_alias(p, value, view.ref, 0, strides);
    if (view.strides) TRY(plan_read(p, source, &view.ref));
    p->views[value->id] = (plan_view){.ref = view.ref};
    return NULL;
}
