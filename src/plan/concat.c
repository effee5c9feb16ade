/* Concatenation. Each part has a home in the result, or in the result that this is a part of in its
 * turn. A step that can write there does, and the other parts are copied. */
#include "ops/ops.h"
#include "plan/lower.h"

static int axis_of(const ir_op *op) {
    const int rank = op->out->type.shape.rank;
    return (int)(tensor_int(op->in[op->in_count - 1]->type.value, 0) + rank) % rank;
}

static bool can_be_in_place(const ir_op *op) {
    return op->in[op->in_count - 1]->type.value && shape_count(&op->out->type.shape);
}

static tufa_status *row_major(planner *p, const ir_value *value, const int64_t **out) {
    int64_t *strides;
    TRY_NEW(strides, p->arena, LIMIT_RANK);
    shape_strides(&value->type.shape, strides);
    *out = strides;
    return NULL;
}

static tufa_status *house_parts(planner *p, const ir_op *op) {
    plan_home next = p->homes[op->out->id];
    if (!next.whole) TRY(row_major(p, next.whole = op->out, &next.strides));
    const int axis = axis_of(op);
    for (int i = 0; i < op->in_count - 1; i++) {
        const ir_value *part = op->in[i];
        if (shape_count(&part->type.shape)) p->homes[part->id] = next;
        next.offset += part->type.shape.dims[axis] * next.strides[axis];
    }
    return NULL;
}

/* A home that is one run serves the same elements under any shape. */
static tufa_status *house_reshaped(planner *p, const ir_op *op) {
    const plan_home *home = &p->homes[op->out->id];
    if (!home->whole || !plan_is_row_major(&op->out->type.shape, home->strides)) return NULL;
    p->homes[op->in[0]->id] = *home;
    return row_major(p, op->in[0], &p->homes[op->in[0]->id].strides);
}

tufa_status *plan_find_homes(planner *p, const ir_block *block) {
    for (const ir_op *op = block->last; op; op = op->previous) {
        if (op->def == &op_concat && can_be_in_place(op)) TRY(house_parts(p, op));
        if (op->def->traits & OP_VIEW) TRY(house_reshaped(p, op));
        if (op->def == &op_fused) p->homes[op->regions[0]->last->in[0]->id] = p->homes[op->out->id];
    }
    return NULL;
}

static bool is_at(const planner *p, const ir_value *part, plan_ref ref, const int64_t *strides,
                  plan_view wanted) {
    const plan_buffer *a = &p->plan->buffers.items[ref], *b = &p->plan->buffers.items[wanted.ref];
    bool same = a->kind == BUFFER_PART && a->index == b->index && a->offset == b->offset;
    for (int axis = 0; axis < part->type.shape.rank; axis++)
        same &= part->type.shape.dims[axis] == 1 || strides[axis] == wanted.strides[axis];
    return same;
}

tufa_status *lower_concat(planner *p, const ir_op *op) {
    if (!can_be_in_place(op)) return lower_reference(p, op);
    const int axis = axis_of(op);
    int64_t whole_strides[LIMIT_RANK], strides[LIMIT_RANK], offset = 0;
    plan_ref whole, ref;
    TRY(plan_move_home(p, op->out));
    TRY(plan_read_view(p, op->out, &whole, whole_strides));
    for (int i = 0; i < op->in_count - 1; i++) {
        const ir_value *part = op->in[i];
        plan_view place = {.strides = whole_strides};
        TRY(plan_part(p, whole, offset * (int64_t)dtype_size(part->type.dtype), &place.ref));
        TRY(plan_read_view(p, part, &ref, strides));
        if (!is_at(p, part, ref, strides, place))
            TRY(plan_copy(p, op, &part->type, (plan_view){ref, strides}, place));
        offset += part->type.shape.dims[axis] * whole_strides[axis];
    }
    return NULL;
}
