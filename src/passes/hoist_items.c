/* Moves the work of a _Scan that depends only on the trip's rows, and on nothing carried, ahead of
 * the body, where it is done for a window of trips at once: many thin products become one tall one.
 * The window is bounded, so a long loop needs no more memory than a short one. */
#include "ir/clone.h"
#include "ir/infer.h"
#include "ops/control/scan.h"
#include "ops/linalg/mat_mul.h"
#include "passes/passes.h"
#include "passes/support/loop.h"
#include "passes/support/region.h"

enum { WINDOW_BYTES = 2 << 20 }; /* of all that is hoisted */

typedef enum { CARRIED, FIXED, PER_ROW } dependence;

typedef struct {
    ir_builder *b; /* for errors */
    mem_arena scratch;
    ir_op *scan;
    ir_block *ahead, *body;
    int items; /* the body's parameters that are rows */
    scan_attrs *attrs;
    dependence *depends; /* by id in the body, as is the next */
    ir_value **moved; /* the value in the region ahead */
} hoister;

static dependence depends_on(const hoister *h, const ir_value *value) {
    return h->depends[value->id];
}

/* Those that treat each index of operand 0's first axis apart. */
static bool works_by_batch(const ir_op *op) {
    if (op->def == &op_mat_mul) return !((const mat_mul_attrs *)op->attrs)->transpose_a;
    return op->def == &op_conv2d || op->def == &op_conv3d || op->def == &op_depthwise_conv2d;
}

static bool broadcasts(const ir_op *op) {
    return op->def->traits & OP_ELEMENTWISE && (op->in_count == 1 || !op->def->shape);
}

static bool has_room_for_window(const ir_value *value) {
    return shape_is_static(&value->type.shape) && shape_count(&value->type.shape) > 0 &&
           value->type.shape.rank < LIMIT_RANK;
}

static bool can_move(const hoister *h, const ir_op *op) {
    if (op->faulty || op->out_count != 1 || !has_room_for_window(op->out)) return false;
    int per_row = 0;
    for (int i = 0; i < op->in_count; i++) {
        if (depends_on(h, op->in[i]) == CARRIED || !has_room_for_window(op->in[i])) return false;
        per_row += depends_on(h, op->in[i]) == PER_ROW;
    }
    if (broadcasts(op)) return per_row > 0;
    if (match_lookup(op)) return per_row == 1 && depends_on(h, op->in[1]) == PER_ROW;
    return (works_by_batch(op) || op->def->traits & OP_VIEW) && per_row == 1 &&
           depends_on(h, op->in[0]) == PER_ROW;
}

static bool is_product(const ir_value *value) { return value->op && works_by_batch(value->op); }

/* (row + carried) + bias = (row + bias) + carried. That rounds otherwise, so one of the two must be
 * a product, whose sum has no set order anyway. Gives the inner sum if it was regrouped. */
static ir_op *regroup_sum(const hoister *h, ir_op *outer) {
    if (!ir_defined_by(outer->out, &op_add) || outer->out->type.dtype != TUFA_F32) return NULL;
    ir_op *inner = ir_defined_by(outer->in[0], &op_add);
    ir_value *bias = outer->in[1];
    if (!inner || !ir_sole_user(inner->out) || depends_on(h, bias) == CARRIED) return NULL;
    int side = depends_on(h, inner->in[1]) == CARRIED;
    ir_value *row = inner->in[!side], *carried = inner->in[side];
    if (depends_on(h, row) != PER_ROW || depends_on(h, carried) != CARRIED ||
        !(is_product(row) || is_product(carried)) ||
        !shape_same(&row->type.shape, &outer->out->type.shape))
        return NULL;
    ir_move(inner, outer->block, outer);
    ir_set_operand(inner, 0, row);
    ir_set_operand(inner, 1, bias);
    ir_set_operand(outer, 0, carried);
    ir_set_operand(outer, 1, inner->out);
    return inner;
}

/* Gives the bytes that moving the op would add to each row of the window. */
static int64_t classify(hoister *h, const ir_op *op) {
    if (op->def == &op_const) h->depends[op->out->id] = FIXED;
    if (!can_move(h, op)) return 0;
    const ir_type *type = &op->out->type;
    h->depends[op->out->id] = PER_ROW;
    if (op->def->traits & OP_VIEW) return 0;
    return shape_count(&type->shape) * (int64_t)dtype_size(type->dtype);
}

/* The most trips that a window can hold; 0 if there is nothing to move. */
static int64_t classify_body(hoister *h) {
    int64_t bytes = 0;
    for (int i = (int)h->attrs->carried; i < h->body->param_count; i++)
        h->depends[i] = i < h->attrs->carried + h->items ? PER_ROW : FIXED;
    IR_EACH_OP(op, h->body) {
        const ir_op *inner = op->out_count == 1 ? regroup_sum(h, op) : NULL;
        bytes = dim_add(bytes, classify(h, inner ? inner : op));
    }
    return bytes ? WINDOW_BYTES / bytes : 0;
}

/* A window of values like this one, whose rank is first raised to `rank`. */
static tensor_shape window_of(const hoister *h, const ir_value *value, int rank) {
    const tensor_shape *row = &value->type.shape;
    tensor_shape shape = {rank + 1, {h->attrs->window}};
    for (int i = 0; i < rank; i++)
        shape.dims[rank - i] = i < row->rank ? row->dims[row->rank - 1 - i] : 1;
    return shape;
}

static ir_value *operand_ahead(const hoister *h, ir_builder *b, const ir_op *op, int index) {
    const ir_value *operand = op->in[index];
    ir_value *moved = h->moved[operand->id];
    if (ir_constant_of(operand)) return ir_constant(b, ir_constant_of(operand));
    if (depends_on(h, operand) == FIXED || match_lookup(op)) return moved;
    tensor_shape shape = operand->type.shape;
    if (works_by_batch(op)) shape.dims[0] *= h->attrs->window;
    else shape = window_of(h, operand, op->out->type.shape.rank);
    return build_reshape(b, moved, &shape);
}

static ir_value *move_op(const hoister *h, ir_builder *b, const ir_op *op) {
    tensor_shape shape = window_of(h, op->out, op->out->type.shape.rank);
    b->origin = op->origin;
    if (op->def->traits & OP_VIEW) return build_reshape(b, h->moved[op->in[0]->id], &shape);
    ir_value **in = ir_alloc(b, op->in_count, sizeof(ir_value *));
    for (int i = 0; in && i < op->in_count; i++) in[i] = operand_ahead(h, b, op, i);
    return build_reshape(b, ir_result(ir_clone_op(b, op, in), 0), &shape);
}

static tufa_status *move_ops(hoister *h) {
    ir_builder b = ir_builder_before(h->ahead->last);
    for (int i = 0; i < h->ahead->param_count; i++)
        h->moved[h->attrs->carried + i] = h->ahead->params[i];
    IR_EACH_OP(op, h->body)
        if (op->out_count && depends_on(h, op->out) == PER_ROW)
            h->moved[op->out->id] = move_op(h, &b, op);
    return ir_finish(&b);
}

/* Erases the originals, last first, and makes a parameter of each that is still wanted. */
static tufa_status *pass_rows_in(hoister *h) {
    LIST(ir_value *) params = {0}, rows = {0};
    ir_block *body = h->body;
    int carried = (int)h->attrs->carried, old_count = body->param_count;
    for (int i = 0; i < carried; i++) TRY(LIST_PUSH(&h->scratch, &params, body->params[i]));
    for (ir_op *op = body->last, *previous; op; op = previous) {
        previous = op->previous;
        if (!op->out_count || depends_on(h, op->out) != PER_ROW) continue;
        if (op->out->uses) {
            ir_value *param;
            TRY(ir_add_param(body, op->out->type, &param));
            TRY(LIST_PUSH(&h->scratch, &params, param));
            TRY(LIST_PUSH(&h->scratch, &rows, h->moved[op->out->id]));
            ir_replace(op->out, param);
        }
        ir_erase(op);
    }
    for (int i = carried; i < old_count; i++) {
        bool is_row = i < carried + h->items;
        if (is_row && !body->params[i]->uses) continue;
        TRY(LIST_PUSH(&h->scratch, &params, body->params[i]));
        if (is_row) TRY(LIST_PUSH(&h->scratch, &rows, h->moved[i]));
    }
    loop_set_params(body, params.items, params.count);
    pass_set_results(h->b, h->ahead, rows.items, (int)rows.count);
    return NULL;
}

static tufa_status *hoist_from(hoister *h, bool *changed) {
    ir_number(h->body);
    TRY_NEW(h->depends, &h->scratch, h->body->value_count);
    TRY_NEW(h->moved, &h->scratch, h->body->value_count);
    TRY_ALLOC(h->attrs = arena_copy(&h->body->func->arena, h->scan->attrs, sizeof *h->attrs));
    int64_t trips = h->attrs->trips, most = int_min(classify_body(h), trips);
    if (most < 2) return NULL;
    h->attrs->window = int_ceil_div(trips, int_ceil_div(trips, most));
    h->scan->attrs = h->attrs;
    *changed = true;
    TRY(ir_infer(h->scan));
    TRY(move_ops(h));
    return pass_rows_in(h);
}

static bool hands_on_sequences(const ir_op *scan) {
    const ir_block *ahead = scan->regions[SCAN_AHEAD];
    bool same = ahead->last->in_count == ((const scan_attrs *)scan->attrs)->sequences;
    for (int i = 0; same && i < ahead->last->in_count; i++)
        same = ahead->last->in[i] == ahead->params[i];
    return same;
}

static bool hoist(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (op->def != &op_scan || !op->out_count || !shape_is_static(&op->out->type.shape) ||
        !hands_on_sequences(op))
        return false;
    hoister h = {b, .scan = op, .ahead = op->regions[SCAN_AHEAD], .body = op->regions[SCAN_BODY]};
    h.items = h.ahead->last->in_count;
    bool changed = false;
    ir_check(b, hoist_from(&h, &changed));
    arena_free(&h.scratch);
    return changed;
}

const pass_def pass_hoist_items = {.name = "hoist-items", .visit = hoist};
