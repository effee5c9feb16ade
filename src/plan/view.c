/* Values that are strided parts of other buffers, so that making them takes no step. */
#include "plan/planner.h"

bool plan_is_row_major(const tensor_shape *shape, const int64_t *strides) {
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->dims[axis--])
        if (shape->dims[axis] != 1 && strides[axis] != stride) return false;
    return true;
}

tufa_status *plan_alias(planner *p, const ir_value *value, plan_ref whole, int64_t offset,
                        const int64_t *strides) {
    const tensor_shape *shape = &value->type.shape;
    int64_t *kept = NULL;
    if (shape_count(shape) && !plan_is_row_major(shape, strides)) {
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

/* False unless the strides make evenly spaced runs of `columns`. */
static bool as_rows(const tensor_shape *shape, const int64_t *strides, int64_t columns,
                    int64_t *step) {
    int64_t matrix[2];
    *step = columns;
    if (plan_is_row_major(shape, strides)) return true;
    const tensor_shape rows = SHAPE(shape_count(shape) / columns, columns);
    if (!restride(shape, strides, &rows, matrix) || (matrix[1] != 1 && columns > 1) ||
        matrix[0] < columns)
        return false;
    *step = matrix[0];
    return true;
}

tufa_status *plan_read_rows(planner *p, const ir_value *value, plan_ref *out, int64_t *step) {
    const tensor_shape *shape = &value->type.shape;
    const int64_t *strides = p->views[value->id].strides;
    *step = shape_last(shape);
    if (!strides || !as_rows(shape, strides, *step, step)) return plan_read(p, value, out);
    return plan_read_view(p, value, out, (int64_t[LIMIT_RANK]){0});
}

static tufa_status *make_room(planner *p, const ir_value *value) {
    const ir_type *type = &value->type;
    p->views[value->id].strides = NULL;
    return plan_temporary(p, shape_count(&type->shape) * (int64_t)dtype_size(type->dtype),
                          &p->views[value->id].ref);
}

tufa_status *plan_move_home(planner *p, const ir_value *value) {
    const plan_home *home = &p->homes[value->id];
    const ir_value *whole = home->whole ? home->whole : value;
    if (!p->views[whole->id].ref) TRY(make_room(p, whole));
    plan_touch(p, p->views[whole->id].ref);
    return home->whole ? plan_alias(p, value, p->views[whole->id].ref, home->offset, home->strides)
                       : NULL;
}

tufa_status *plan_write(planner *p, const ir_value *value, plan_ref *out) {
    const plan_home *home = &p->homes[value->id];
    bool suits = home->whole && plan_is_row_major(&value->type.shape, home->strides);
    TRY(suits ? plan_move_home(p, value) : make_room(p, value));
    *out = p->views[value->id].ref;
    return NULL;
}

tufa_status *plan_write_rows(planner *p, const ir_value *value, int64_t columns, plan_ref *out,
                             int64_t *step) {
    const plan_home *home = &p->homes[value->id];
    *step = columns;
    if (!home->whole || !as_rows(&value->type.shape, home->strides, columns, step))
        return plan_write(p, value, out);
    TRY(plan_move_home(p, value));
    *out = p->views[value->id].ref;
    return NULL;
}
