#include "import/tflite/scan.h"

/* The loop's variables. After the states come the node's operands that are not constants. */
enum { COUNTER, LENGTH, STEPS, HISTORY, STATES };

/* The body makes its own constants, so that its products see their weights. */
static bool is_passed(const tflite_node *n, int operand) {
    return n->in[operand] && !(n->op->in.items[operand]->value.dtype && n->in[operand]->op);
}

/* A copy of the node that builds with `b` in a new region, whose parameters are like `variables`.
 */
static tufa_status *enter(const tflite_node *n, ir_value *const *variables, int count,
                          ir_builder *b, tflite_node *out) {
    ir_block *block;
    TRY(ir_block_new(n->b->block->func, &block));
    for (int i = 0; i < count; i++) {
        ir_value *param;
        TRY(ir_add_param(block, ir_type_plain(&variables[i]->type), &param));
    }
    *b = (ir_builder){.block = block, .origin = n->b->origin};
    *out = *n;
    out->b = b;
    TRY_NEW(out->in, n->scratch, n->op->in.count);
    for (int i = n->op->in.count - 1; i >= 0; i--)
        if (is_passed(n, i)) out->in[i] = block->params[--count];
    return NULL;
}

static tufa_status *build_condition(const tflite_node *outer, ir_value *const *variables, int count,
                                    ir_block **out) {
    ir_builder b;
    tflite_node n;
    TRY(enter(outer, variables, count, &b, &n));
    ir_value *more = EMIT(&n, less, b.block->params[COUNTER], b.block->params[LENGTH]);
    ir_build(&b, &op_return, NULL, &more, 1);
    *out = b.block;
    return ir_finish(&b);
}

static tufa_status *build_body(const tflite_scan *scan, const tflite_node *outer,
                               ir_value *const *variables, int count, ir_block **out) {
    ir_builder b;
    tflite_node n;
    ir_value **v;
    TRY(enter(outer, variables, count, &b, &n));
    TRY_NEW(v, n.scratch, count);
    mem_copy(v, b.block->params, (size_t)count * sizeof *v);
    ir_value *next = EMIT(&n, add, v[COUNTER], node_int(&n, 1));
    ir_value *time = scan->backward ? EMIT(&n, sub, v[LENGTH], next) : v[COUNTER];
    scan->step(scan, &n, EMIT(&n, gather, v[STEPS], time, node_int(&n, 0)), &v[STATES]);
    v[HISTORY] = EMIT(&n, tensor_list_set_item, v[HISTORY], time, v[STATES]);
    v[COUNTER] = next;
    ir_build(&b, &op_return, NULL, v, count);
    *out = b.block;
    return ir_finish(&b);
}

ir_value *tflite_scan_over(const tflite_scan *scan, tflite_node *n, ir_value *steps,
                           ir_value **states) {
    ir_value **v = ir_alloc(n->b, STATES + SCAN_MAX_STATES + n->op->in.count, sizeof *v);
    if (!v) return NULL;
    const node_setting *dtype = ATTRS(ATTR("element_dtype", tufa_dtype, states[0]->type.dtype));
    ir_value *item_shape = EMIT(n, shape, states[0]);
    v[COUNTER] = node_int(n, 0), v[LENGTH] = node_dim(n, steps, 0), v[STEPS] = steps;
    v[HISTORY] = EMIT_WITH(n, tensor_list_reserve, dtype, item_shape, v[LENGTH]);
    int count = STATES;
    for (int i = 0; i < scan->state_count; i++) v[count++] = states[i];
    for (int i = 0; i < n->op->in.count; i++)
        if (is_passed(n, i)) v[count++] = n->in[i];

    ir_block *regions[2] = {0};
    if (!n->b->error) ir_check(n->b, build_condition(n, v, count, &regions[0]));
    if (!n->b->error) ir_check(n->b, build_body(scan, n, v, count, &regions[1]));
    ir_op *loop = ir_build_with_regions(n->b, &op_while, NULL, v, count, regions, 2);
    for (int i = 0; i < scan->state_count; i++) states[i] = ir_result(loop, STATES + i);
    return EMIT_WITH(n, tensor_list_stack, dtype, ir_result(loop, HISTORY), item_shape);
}
