#include "passes/support/list_family.h"

#include "ops/control/flow.h"
#include "ops/control/tensor_array.h"
#include "ops/control/tensor_list.h"

static const list_op list_ops[] = {
    {&op_empty_tensor_list, ROLE_RESERVE, .shape = 1, .result = 1},
    {&op_tensor_list_reserve, ROLE_RESERVE, .shape = 1, .size = 2, .result = 1},
    {&op_tensor_list_from_tensor, ROLE_FROM_ROWS, .rows = 1, .shape = 2, .result = 1},
    {&op_tensor_list_scatter, ROLE_SCATTER, .rows = 1, .index = 2, .shape = 3, .result = 1},
    {&op_tensor_list_scatter_v2, ROLE_SCATTER, .rows = 1, .index = 2, .shape = 3, .size = 4,
     .result = 1},
    {&op_tensor_list_scatter_into, ROLE_SCATTER, .list = 1, .rows = 2, .index = 3, .result = 1},
    {&op_tensor_list_set_item, ROLE_SET, .list = 1, .index = 2, .item = 3, .result = 1},
    {&op_tensor_list_push_back, ROLE_PUSH, .list = 1, .item = 2, .result = 1},
    {&op_tensor_list_resize, ROLE_RESIZE, .list = 1, .size = 2, .result = 1},
    {&op_tensor_list_get_item, ROLE_GET, .list = 1, .index = 2, .shape = 3},
    {&op_tensor_list_gather, ROLE_GATHER, .list = 1, .index = 2, .shape = 3},
    {&op_tensor_list_pop_back, ROLE_POP, .list = 1, .shape = 2, .result = 1},
    {&op_tensor_list_stack, ROLE_STACK, .list = 1, .shape = 2},
    {&op_tensor_list_concat, ROLE_CONCAT, .list = 1},
    {&op_tensor_list_concat_v2, ROLE_CONCAT, .list = 1},
    {&op_tensor_list_length, ROLE_LENGTH, .list = 1},
    {&op_tensor_array, ROLE_RESERVE, .size = 1, .result = 2},
    {&op_tensor_array_scatter, ROLE_SCATTER, .index = 2, .rows = 3, .list = 4, .result = 1},
    {&op_tensor_array_write, ROLE_SET, .index = 2, .item = 3, .list = 4, .result = 1},
    {&op_tensor_array_read, ROLE_GET, .index = 2, .list = 3},
    {&op_tensor_array_gather, ROLE_GATHER, .index = 2, .list = 3},
    {&op_tensor_array_concat, ROLE_CONCAT, .list = 2},
    {&op_tensor_array_size, ROLE_LENGTH, .list = 2},
};

const list_op *list_op_of(const ir_op *op) {
    for (size_t i = 0; op && !op->faulty && i < COUNT_OF(list_ops); i++)
        if (list_ops[i].def == op->def) return &list_ops[i];
    return NULL;
}

typedef struct {
    list_family *family;
    pointer_map *seen;
    bool is_foreign; /* something else touches it */
} search;

static tufa_status *add_value(search *s, ir_value *value) {
    if (pointer_map_get(s->seen, value)) return NULL;
    TRY(pointer_map_put(s->seen, value, value));
    return LIST_PUSH(&s->seen->arena, &s->family->values, value);
}

static tufa_status *add_argument(search *s, const ir_op *op, int index) {
    int first = op->def != &op_while;
    s->is_foreign |= index < 0;
    for (int r = 0; r < op->region_count && index >= 0; r++)
        TRY(add_value(s, op->regions[r]->params[index]));
    return add_value(s, op->in[first + index]);
}

static tufa_status *add_result(search *s, const ir_op *op, int index) {
    for (int r = op->def == &op_while ? WHILE_BODY : 0; r < op->region_count; r++)
        TRY(add_value(s, ir_return_of(op->regions[r])->in[index]));
    return add_value(s, &op->out[index]);
}

/* A loop's variable is both an argument and a result. */
static tufa_status *cross(search *s, const ir_op *op, int index, bool is_argument) {
    if (!op || !(op->def->traits & OP_CONDITIONAL)) {
        s->is_foreign = true;
        return NULL;
    }
    if (is_argument || op->def == &op_while) TRY(add_argument(s, op, index));
    return !is_argument || op->def == &op_while ? add_result(s, op, index) : NULL;
}

static tufa_status *add_op(search *s, ir_op *op, const list_op *kind) {
    if (pointer_map_get(s->seen, op)) return NULL;
    TRY(pointer_map_put(s->seen, op, op));
    if (kind->list) TRY(add_value(s, list_operand_at(op, kind->list)));
    if (kind->result) TRY(add_value(s, &op->out[kind->result - 1]));
    return LIST_PUSH(&s->seen->arena, &s->family->ops, op);
}

static tufa_status *follow(search *s, const ir_value *value) {
    const list_op *kind = list_op_of(value->op);
    if (kind && kind->result == value->index + 1) TRY(add_op(s, value->op, kind));
    else TRY(cross(s, value->op ?: value->block->parent, value->index, !value->op));
    IR_EACH_USE(use, value) {
        const ir_op *parent = use->op->block->parent;
        bool is_verdict =
            parent && parent->def == &op_while && use->op->block == parent->regions[WHILE_COND];
        kind = list_op_of(use->op);
        if (kind && kind->list == use->index + 1) TRY(add_op(s, use->op, kind));
        else if (use->op->def == &op_return)
            TRY(cross(s, is_verdict ? NULL : parent, use->index, false));
        else TRY(cross(s, use->op, use->index - (use->op->def != &op_while), true));
    }
    return NULL;
}

/* What the op says of every item. */
static tufa_status *declared_shape(const ir_op *op, const list_op *kind, tensor_shape *out) {
    *out = op->def == &op_tensor_array ? ((const array_attrs *)op->attrs)->element_shape
                                       : SHAPE_UNKNOWN;
    bool is_of_all = !kind->list || kind->role == ROLE_STACK;
    return kind->shape && is_of_all
               ? list_element_shape(&list_operand_at(op, kind->shape)->type, out)
               : NULL;
}

static bool may_grow(const ir_op *op, const list_op *kind) {
    if (op->def == &op_tensor_array) return ((const array_attrs *)op->attrs)->dynamic_size;
    if (op->def == &op_tensor_list_set_item)
        return ((const list_attrs *)op->attrs)->resize_if_index_out_of_bounds;
    return kind->role == ROLE_PUSH || kind->role == ROLE_POP || kind->role == ROLE_RESIZE ||
           (kind->role == ROLE_SCATTER && op->def != &op_tensor_array_scatter);
}

static tufa_dtype dtype_told_by(const ir_op *op, const list_op *kind) {
    if (op->def == &op_tensor_array) return ((const array_attrs *)op->attrs)->dtype;
    if (kind->role == ROLE_RESERVE) return ((const list_attrs *)op->attrs)->element_dtype;
    if (kind->item || kind->rows) return list_operand_at(op, kind->item + kind->rows)->type.dtype;
    return kind->role >= ROLE_GET && kind->role != ROLE_LENGTH ? op->out[kind->result].type.dtype
                                                               : TUFA_NO_DTYPE;
}

/* Items are known to have one shape if their types say so, or if an op would fail otherwise. */
static tufa_status *describe(list_family *f) {
    tensor_shape stored = SHAPE_UNKNOWN, declared;
    int stores = 0;
    bool is_promised = false, has_items = false;
    f->item = SHAPE_UNKNOWN;
    LIST_EACH(each, &f->ops) {
        const ir_op *op = *each;
        const list_op *kind = list_op_of(op);
        tufa_dtype dtype = dtype_told_by(op, kind);
        REQUIRE(!dtype || !f->dtype || dtype == f->dtype, "a list has two dtypes");
        f->dtype = f->dtype ?: dtype;
        f->may_grow |= may_grow(op, kind);
        f->is_written |= kind->result && kind->role != ROLE_FROM_ROWS;
        is_promised |= kind->role == ROLE_STACK || kind->role == ROLE_GATHER ||
                       (op->def == &op_tensor_array &&
                        ((const array_attrs *)op->attrs)->identical_element_shapes);

        TRY(declared_shape(op, kind, &declared));
        TRY(shape_merge(&f->item, &declared, &f->item));
        if (!kind->item && !kind->rows) continue;
        tensor_shape shape = list_operand_at(op, kind->item + kind->rows)->type.shape;
        if (kind->rows && shape.rank > 0) shape_remove(&shape, 0);
        stored = stores++ ? shape_either(&stored, &shape) : shape;
        has_items |= kind->item;
    }
    TRY(shape_merge(&f->item, &stored, &f->item));
    is_promised |= stores == 1 && !has_items;
    f->is_dense = dtype_in(f->dtype, DTYPES_PLAIN) &&
                  (is_promised || !f->is_written || shape_same(&f->item, &f->item));
    return NULL;
}

tufa_status *list_find_family(ir_value *list, pointer_map *seen, list_family *out) {
    *out = (list_family){0};
    search s = {out, seen, false};
    TRY(add_value(&s, list));
    for (size_t i = 0; i < out->values.count; i++) TRY(follow(&s, out->values.items[i]));
    return s.is_foreign ? NULL : status_unless_harmless(describe(out));
}
