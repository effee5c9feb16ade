/* Finding the rows that a counted loop reads and writes, by its counters. */
#include "ops/array/attrs.h"
#include "ops/control/flow.h"
#include "ops/control/tensor_array.h"
#include "ops/control/tensor_list.h"
#include "passes/support/loop.h"

const loop_list_op *loop_list_op_of(const ir_op *op) {
    static const loop_list_op table[] = {
        {&op_tensor_list_from_tensor, LIST_OTHER, 0}, {&op_tensor_list_reserve, LIST_OTHER, -1},
        {&op_tensor_list_get_item, LIST_READS, -1},   {&op_tensor_list_set_item, LIST_WRITES, 2},
        {&op_tensor_list_stack, LIST_STACKS, -1},     {&op_tensor_array, LIST_OTHER, -1},
        {&op_tensor_array_scatter, LIST_OTHER, 2},    {&op_tensor_array_size, LIST_OTHER, -1},
        {&op_tensor_array_read, LIST_READS, -1},      {&op_tensor_array_write, LIST_WRITES, 2},
        {&op_tensor_array_gather, LIST_STACKS, -1},
    };
    for (const loop_list_op *row = table; row < table + COUNT_OF(table); row++)
        if (row->def == op->def && !op->faulty) return row;
    return NULL;
}

static bool has_role(const ir_op *op, unsigned role) {
    const loop_list_op *row = loop_list_op_of(op);
    return row && row->role == role;
}

static bool is_array(const ir_value *list) { return list->type.dtype == TUFA_RESOURCE; }

/* What a list holds as the loop starts. */
typedef struct {
    tufa_dtype dtype;
    int64_t size;
    tensor_shape item;
    ir_value *rows; /* every item; or NULL */
    const ir_op *preset; /* sets one item; or NULL */
} list_start;

static bool succeeds(ir_builder *b, tufa_status *status) {
    bool fine = !status;
    return ir_check(b, status_unless_harmless(status)) && fine;
}

/* Checks what an op says of a list's items against what is known, and adds it to that. */
static bool agrees(ir_builder *b, const ir_op *op, list_start *list) {
    tensor_shape item;
    tufa_dtype dtype = list->dtype;
    if (op->def == &op_tensor_array || is_array(op->in[0])) {
        const array_attrs *attrs = op->attrs;
        item = op->def == &op_tensor_array_read ? SHAPE_UNKNOWN : attrs->element_shape;
        dtype = attrs->dtype;
    } else {
        const ir_type *stated =
            &op->in[op->def == &op_tensor_list_reserve ? 0 : op->in_count - 1]->type;
        if (!stated->value || !succeeds(b, list_element_shape(stated, &item))) return false;
        if (op->def != &op_tensor_list_from_tensor)
            dtype = ((const list_attrs *)op->attrs)->element_dtype;
    }
    if (!list->dtype) list->dtype = dtype;
    return dtype == list->dtype && dtype_in(dtype, DTYPES_PLAIN) &&
           succeeds(b, shape_merge(&list->item, &item, &list->item));
}

static bool start_with_rows(ir_value *rows, list_start *out) {
    *out = (list_start){rows->type.dtype, rows->type.shape.dims[0], rows->type.shape, rows, NULL};
    if (!shape_is_static(&out->item) || !out->item.rank) return false;
    shape_remove(&out->item, 0);
    return true;
}

/* True for the indices 0 to size - 1 of this TensorArray, in order. */
static bool is_every_index(const ir_value *indices, const ir_value *array, int64_t size) {
    const ir_op *range = ir_defined_by(indices, &op_range);
    if (range) {
        const ir_op *limit = ir_defined_by(range->in[1], &op_tensor_array_size);
        return match_splat(range->in[0], 0) && match_splat(range->in[2], 1) &&
               (limit ? limit->in[0] == array : match_splat(range->in[1], (double)size));
    }
    const tensor *listed = indices->type.value;
    for (int64_t i = 0; listed && i < listed->count; i++)
        if (tensor_int(listed, i) != i) return false;
    return listed && listed->count == size;
}

/* The one op, besides a single entry into the loop, that fills or reads an array; or NULL. */
static ir_op *other_user(const ir_value *array, const ir_op *loop) {
    ir_op *other = NULL;
    int entries = 0, others = 0;
    IR_EACH_USE(use, array) {
        if (use->op == loop) entries++;
        else if (use->op->def != &op_tensor_array_size) other = use->op, others++;
    }
    return entries == 1 && others == 1 && !other->faulty ? other : NULL;
}

/* An array is either filled before the loop or gathered after it, as its flow shows. */
static bool start_array(ir_builder *b, const ir_value *array, const ir_op *loop, list_start *out) {
    const ir_op *maker = ir_defined_by(array, &op_tensor_array), *other = other_user(array, loop);
    int64_t size;
    if (!maker || !other || !match_ints(maker->in[0], 1, &size)) return false;
    if (other->def == &op_tensor_array_scatter) {
        if (ir_sole_user(other->out) != loop || !start_with_rows(other->in[2], out)) return false;
    } else if (other->def == &op_tensor_array_gather && other->in[2]->op == loop) out->size = size;
    else return false;
    return out->size == size && is_every_index(other->in[1], array, size) && agrees(b, maker, out);
}

static bool start_list(ir_builder *b, const ir_value *list, list_start *out) {
    if (ir_defined_by(list, &op_tensor_list_from_tensor))
        return start_with_rows(list->op->in[0], out) && agrees(b, list->op, out);
    if ((out->preset = ir_defined_by(list, &op_tensor_list_set_item))) list = list->op->in[0];
    return ir_defined_by(list, &op_tensor_list_reserve) &&
           match_ints(list->op->in[1], 1, &out->size) && agrees(b, list->op, out);
}

static bool stays_within(const counted_loop *loop, progression index, int64_t size) {
    int64_t last = index.start + index.step * (loop->trips - 1);
    return index.known && int_min(index.start, last) >= 0 && int_max(index.start, last) < size;
}

ir_value *loop_rows_read_by(ir_builder *b, const ir_op *read, int64_t index) {
    list_start start = {.item = SHAPE_UNKNOWN};
    bool sure = start_list(b, read->in[0], &start) && agrees(b, read, &start);
    return sure && index >= 0 && index < start.size ? start.rows : NULL;
}

static progression index_of(const counted_loop *loop, const ir_value *index) {
    return index->type.shape.rank ? (progression){0} : loop->values[index->id];
}

static bool add_reads(ir_builder *b, mem_arena *scratch, counted_loop *loop, const ir_value *param,
                      list_start *start) {
    int count = 0;
    IR_EACH_USE(use, param) {
        if (use->op->def == &op_return && use->index == param->index) continue;
        if (!has_role(use->op, LIST_READS) || !agrees(b, use->op, start)) return false;
        loop_read read = {use->op, start->rows, 0, index_of(loop, use->op->in[1])};
        if (!stays_within(loop, read.index, start->size) || !read.index.step) return false;
        ir_check(b, LIST_PUSH(scratch, &loop->reads, read));
        count++;
    }
    /* Reading an array's item may clear it. */
    return flow_is_invariant(loop->op, param->index) && !loop->op->out[param->index].uses &&
           (count == 1 || !is_array(param));
}

/* Sets the write and the stack, if they are all that happens to the list. */
static bool trace_write(const ir_op *loop, const ir_value *param, loop_write *w) {
    const ir_value *result = &loop->out[param->index];
    const ir_value *next = param->block->last->in[param->index];
    if (is_array(param)) {
        w->op = next == param && !result->uses ? other_user(param, param->block->last) : NULL;
        w->stack = other_user(loop->in[param->index], loop);
    } else {
        w->op = next->op && next->op == ir_sole_user(param) && ir_sole_user(next) ? next->op : NULL;
        w->stack = ir_sole_user(result);
    }
    return w->op && w->stack && has_role(w->op, LIST_WRITES) && has_role(w->stack, LIST_STACKS) &&
           w->op->in[0] == param;
}

/* The rows that the loop leaves alone hold one preset item, or zeros of a known rank. */
static bool can_fill(const counted_loop *loop, const loop_write *w, const ir_op *preset) {
    int64_t spare = w->size - loop_rows_written(loop, w), index;
    if (!preset) return !spare || w->rank != RANK_UNKNOWN;
    return spare == 1 && match_ints(preset->in[1], 1, &index) &&
           index == (loop_first_row(loop, w) ? 0 : w->size - 1) &&
           preset->in[2]->type.dtype == w->op->in[2]->type.dtype;
}

static bool add_write(ir_builder *b, mem_arena *scratch, counted_loop *loop, const ir_value *param,
                      list_start *start) {
    loop_write w = {.size = start->size, .preset = start->preset ? start->preset->in[2] : NULL};
    if (!trace_write(loop->op, param, &w) || !agrees(b, w.stack, start)) return false;
    w.index = index_of(loop, w.op->in[1]);
    w.item = start->item;
    w.rank = (int)int_max(w.item.rank, w.op->in[2]->type.shape.rank);
    int64_t stated = is_array(param) ? -1 : ((const list_attrs *)w.stack->attrs)->num_elements;
    bool steps = w.index.step == 1 || w.index.step == -1 || (!w.index.step && !is_array(param));
    return steps && stays_within(loop, w.index, w.size) && (stated == -1 || stated == w.size) &&
           w.op->in[2]->type.dtype == start->dtype && can_fill(loop, &w, start->preset) &&
           w.rank < LIMIT_RANK && ir_check(b, LIST_PUSH(scratch, &loop->writes, w));
}

/* The index of x[i], x[:, i] and the like, which drop one axis and keep the others whole. */
static const ir_value *slicing_index(const ir_op *op, int *axis) {
    const tensor_shape *whole = &op->in[0]->type.shape;
    int64_t number;
    if (op->def == &op_gather) {
        if (((const gather_attrs *)op->attrs)->batch_dims || !match_ints(op->in[2], 1, &number))
            return NULL;
        *axis = (int)(number < 0 ? number + whole->rank : number);
        return op->in[1];
    }
    const strided_slice_attrs *attrs = op->attrs;
    const ir_op *begin = ir_defined_by(op->in[1], &op_pack);
    if (!begin || attrs->ellipsis_mask || attrs->new_axis_mask || !match_splat(op->in[3], 1))
        return NULL;
    for (*axis = 0; *axis < int_min(begin->in_count, whole->rank); ++*axis) {
        tensor_shape rest = *whole;
        shape_remove(&rest, *axis);
        if (attrs->shrink_axis_mask == INT64_C(1) << *axis && !(attrs->begin_mask >> *axis & 1) &&
            shape_same(&rest, &op->out->type.shape))
            return begin->in[*axis];
    }
    return NULL;
}

static void add_slice(ir_builder *b, mem_arena *scratch, counted_loop *loop, ir_op *op) {
    loop_read read = {.op = op, .source = op->in[0]};
    const tensor_shape *whole = &read.source->type.shape;
    if (!read.source->op && flow_is_invariant(loop->op, read.source->index))
        read.source = loop->op->in[read.source->index];
    else if (!ir_constant_of(read.source)) return;
    const ir_value *index = shape_is_static(whole) ? slicing_index(op, &read.axis) : NULL;
    if (index) read.index = index_of(loop, index);
    if (read.index.step && stays_within(loop, read.index, whole->dims[read.axis]))
        ir_check(b, LIST_PUSH(scratch, &loop->reads, read));
}

bool loop_find_items(ir_builder *b, mem_arena *scratch, counted_loop *loop) {
    const ir_op *op = loop->op;
    const ir_block *body = op->regions[WHILE_BODY];
    for (int i = 0; i < op->in_count; i++) {
        const ir_value *list = op->in[i];
        if (dtype_in(list->type.dtype, DTYPES_PLAIN)) continue;
        list_start start = {.item = SHAPE_UNKNOWN};
        if (op->regions[WHILE_COND]->params[i]->uses ||
            !(is_array(list) ? start_array(b, list, op, &start) : start_list(b, list, &start)) ||
            !(start.rows ? add_reads : add_write)(b, scratch, loop, body->params[i], &start))
            return false;
    }
    IR_EACH_OP(inner, body)
        if (!inner->faulty && (inner->def == &op_gather || inner->def == &op_strided_slice))
            add_slice(b, scratch, loop, inner);
    return !b->error;
}
