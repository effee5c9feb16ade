/* Turns each loop whose trips can be counted into a _Scan over dense tensors, with no lists and no
 * condition. Constants fold in the same sweep, since one loop's result may size the next.
 *
 * A variable that changes its shape leaves the _Scan's shapes unknown. Its cluster then gets no
 * plan, and runs as it was before this pass. */
#include "ops/array/attrs.h"
#include "ops/control/flow.h"
#include "ops/control/scan.h"
#include "passes/dead_code.h"
#include "passes/passes.h"
#include "passes/support/loop.h"
#include "passes/support/region.h"

typedef LIST(ir_value *) value_list;

typedef enum {
    VARIABLE_LIST,
    VARIABLE_COUNTER,
    VARIABLE_INVARIANT,
    VARIABLE_CARRIED
} variable_kind;

typedef struct {
    ir_builder *b;
    mem_arena *scratch;
    counted_loop loop;
    ir_block *body;
    variable_kind *kinds;
    ir_value **written; /* the item of each write */
    int *places; /* and which result that is */
    scan_attrs attrs;
    value_list operands, params, results; /* of the _Scan and its body */
} scanner;

static void push(scanner *s, value_list *list, ir_value *value) {
    ir_check(s->b, LIST_PUSH(s->scratch, list, value));
}

static void pass_in(scanner *s, ir_value *operand, ir_value *param) {
    push(s, &s->operands, operand);
    push(s, &s->params, param);
}

static ir_value *one_int(ir_builder *b, int64_t number) {
    return ir_ints(b, TUFA_I64, SHAPE(1), &number);
}

/* The rows of a read, in the order of the trips. */
static ir_value *sequence_of(scanner *s, const loop_read *read) {
    ir_builder *b = s->b;
    const tensor *constant = ir_constant_of(read->source);
    ir_value *rows = constant ? ir_constant(b, constant) : read->source;
    permutation order = {read->source->type.shape.rank, {read->axis}};
    for (int i = 1; i < order.rank; i++) order.axes[i] = i - (i <= read->axis);
    if (read->axis) rows = build_transpose(b, rows, &order);
    progression at = read->index;
    if (at.step == 1 && read->source->type.shape.dims[read->axis] == s->loop.trips) return rows;
    int64_t end = at.start + at.step * s->loop.trips;
    return IR_BUILD(b, &op_strided_slice, &(strided_slice_attrs){.end_mask = end < 0}, rows,
                    one_int(b, at.start), one_int(b, end), one_int(b, at.step));
}

/* Reads become parameters, after the loop's own. Writes pass their list, or flow, on untouched. */
static void detach_lists(scanner *s) {
    LIST_EACH(read, &s->loop.reads) {
        ir_value *param;
        if (ir_check(s->b, ir_add_param(s->body, ir_type_plain(&read->op->out->type), &param)))
            ir_replace(read->op->out, param);
    }
    for (size_t i = 0; i < s->loop.writes.count; i++) {
        ir_op *write = s->loop.writes.items[i].op;
        s->written[i] = write->in[2];
        ir_replace(write->out, write->in[write->def == &op_tensor_array_write ? 3 : 0]);
        ir_erase(write);
    }
}

static variable_kind kind_of(const scanner *s, int variable) {
    if (!dtype_in(s->loop.op->in[variable]->type.dtype, DTYPES_PLAIN)) return VARIABLE_LIST;
    if (flow_is_invariant(s->loop.op, variable)) return VARIABLE_INVARIANT;
    return s->loop.values[variable].known ? VARIABLE_COUNTER : VARIABLE_CARRIED;
}

/* Leaves in the body only what the carried variables and the written items need. */
static void carry_variables(scanner *s) {
    const ir_op *loop = s->loop.op;
    for (int i = 0; i < loop->in_count; i++) {
        if ((s->kinds[i] = kind_of(s, i)) != VARIABLE_CARRIED) continue;
        pass_in(s, loop->in[i], s->body->params[i]);
        push(s, &s->results, s->body->last->in[i]);
    }
    size_t carried = s->results.count;
    for (size_t i = 0; i < s->loop.writes.count; i++) push(s, &s->results, s->written[i]);
    pass_set_results(s->b, s->body, s->results.items, (int)s->results.count);
    if (!s->b->error) pass_erase_dead_ops(s->body);
    s->results.count = carried;
}

/* Those that the body still looks at. */
static void carry_counters(scanner *s) {
    ir_builder end = ir_builder_before(s->body->last);
    for (int i = 0; i < s->loop.op->in_count; i++) {
        ir_value *param = s->body->params[i];
        if (s->kinds[i] != VARIABLE_COUNTER || !param->uses) continue;
        ir_value *step = ir_ints(&end, param->type.dtype, SHAPE_SCALAR, &s->loop.values[i].step);
        pass_in(s, s->loop.op->in[i], param);
        push(s, &s->results, IR_BUILD(&end, &op_add, NULL, param, step));
    }
    ir_check(s->b, ir_finish(&end));
    s->attrs.carried = (int64_t)s->results.count;
}

/* A write that only overwrites gives its last item, which a carried variable may give already. */
static void return_items(scanner *s, bool stacked) {
    for (size_t i = 0; i < s->loop.writes.count; i++) {
        if (stacked != (s->loop.writes.items[i].index.step != 0)) continue;
        size_t place = stacked ? s->results.count : 0;
        while (place < s->results.count && s->results.items[place] != s->written[i]) place++;
        if (place == s->results.count) push(s, &s->results, s->written[i]);
        s->places[i] = (int)place;
        s->attrs.stacked += stacked;
    }
}

static void pass_sequences(scanner *s) {
    for (size_t i = 0; i < s->loop.reads.count; i++) {
        ir_value *param = s->body->params[(size_t)s->loop.op->in_count + i];
        if (param->uses) pass_in(s, sequence_of(s, &s->loop.reads.items[i]), param);
    }
    s->attrs.sequences = (int64_t)s->operands.count - s->attrs.carried;
}

/* The body gets its own copy of a constant, so that weights pack and shapes fold. */
static void pass_invariants(scanner *s) {
    ir_builder start = {.block = s->body, .before = s->body->first};
    for (int i = 0; i < s->loop.op->in_count; i++) {
        ir_value *param = s->body->params[i], *operand = s->loop.op->in[i];
        if (s->kinds[i] != VARIABLE_INVARIANT || !param->uses) continue;
        const tensor *constant = ir_constant_of(operand);
        ir_value *copy = constant ? ir_constant(&start, constant) : NULL;
        if (copy) ir_replace(param, copy);
        else pass_in(s, operand, param);
    }
    ir_check(s->b, ir_finish(&start));
}

/* As yet it only hands on the sequences. */
static tufa_status *build_ahead(const scanner *s, ir_block **out) {
    TRY(ir_block_new(s->body->func, out));
    for (size_t i = (size_t)s->attrs.carried; i < s->operands.count; i++) {
        ir_value *param;
        TRY(ir_add_param(*out, ir_type_plain(&s->operands.items[i]->type), &param));
    }
    ir_builder end = ir_builder_at_end(*out);
    ir_build(&end, &op_return, NULL, (*out)->params, (int)s->attrs.sequences);
    return ir_finish(&end);
}

static ir_op *build_scan(scanner *s) {
    ir_block *regions[] = {[SCAN_AHEAD] = NULL, [SCAN_BODY] = s->body};
    carry_counters(s);
    return_items(s, false);
    return_items(s, true);
    pass_set_results(s->b, s->body, s->results.items, (int)s->results.count);
    pass_sequences(s);
    pass_invariants(s);
    if (s->b->error || !ir_check(s->b, build_ahead(s, &regions[SCAN_AHEAD]))) return NULL;
    loop_set_params(s->body, s->params.items, s->params.count);
    return ir_build_with_regions(s->b, &op_scan, &s->attrs, s->operands.items,
                                 (int)s->operands.count, regions, 2);
}

static ir_value *as_row(ir_builder *b, ir_value *item) {
    return IR_BUILD(b, &op_expand_dims, NULL, item, ir_scalar(b, TUFA_I32, 0));
}

/* What stacking the whole list would give, from the scan's result. */
static ir_value *whole_list(scanner *s, const loop_write *w, ir_value *rows) {
    ir_builder *b = s->b;
    int64_t first = loop_first_row(&s->loop, w);
    int64_t margins[2 * LIMIT_RANK] = {first, w->size - first - loop_rows_written(&s->loop, w)};
    if (!w->index.step) rows = as_row(b, rows);
    if (w->index.step < 0) rows = IR_BUILD(b, &op_reverse, NULL, rows, one_int(b, 0));
    if (w->preset) {
        ir_value *row = as_row(b, w->preset);
        rows = IR_BUILD(b, &op_concat, NULL, first ? row : rows, first ? rows : row,
                        ir_scalar(b, TUFA_I32, 0));
    } else if (margins[0] || margins[1])
        rows =
            IR_BUILD(b, &op_pad, NULL, rows, ir_ints(b, TUFA_I64, SHAPE(w->rank + 1, 2), margins));
    ensure_shape_attrs demanded = {w->item};
    if (w->item.rank != RANK_UNKNOWN) ir_check(b, shape_insert(&demanded.shape, 0, w->size));
    return IR_BUILD(b, &op_ensure_shape, &demanded, rows);
}

static void replace_stacks(scanner *s, ir_op *scan) {
    for (size_t i = 0; i < s->loop.writes.count; i++) {
        const loop_write *w = &s->loop.writes.items[i];
        ir_value *whole = whole_list(s, w, &scan->out[s->places[i]]);
        if (!whole) return;
        ir_replace(w->stack->out, whole);
        ir_erase(w->stack); /* it follows the loop, so the sweep has yet to reach it */
    }
}

static void replace_variables(scanner *s, ir_op *scan) {
    ir_op *loop = s->loop.op;
    for (int i = 0, carried = 0; i < loop->in_count; i++) {
        ir_op *fill = ir_defined_by(loop->in[i], &op_tensor_array_scatter);
        if (fill) pass_replace_op(fill, &fill->in[3]);
        const progression *counter = &s->loop.values[i];
        const ir_type *type = &loop->in[i]->type;
        ir_value *result = s->kinds[i] == VARIABLE_CARRIED ? &scan->out[carried++] : loop->in[i];
        if (s->kinds[i] == VARIABLE_COUNTER)
            result = ir_ints(s->b, type->dtype, type->shape,
                             &(int64_t){counter->start + counter->step * s->loop.trips});
        if (result) ir_replace(&loop->out[i], result);
    }
}

static bool convert(scanner *s, ir_op *loop) {
    for (int r = 0; r < loop->region_count; r++) ir_number(loop->regions[r]);
    if (!loop_count_trips(s->b, s->scratch, &s->loop) ||
        !loop_find_items(s->b, s->scratch, &s->loop))
        return false;
    s->attrs.trips = s->attrs.window = s->loop.trips;
    s->kinds = arena_alloc(s->scratch, (size_t)loop->in_count, sizeof *s->kinds);
    s->written = arena_alloc(s->scratch, s->loop.writes.count, sizeof(ir_value *));
    s->places = arena_alloc(s->scratch, s->loop.writes.count, sizeof *s->places);
    if (!s->kinds || !s->written || !s->places) return ir_check(s->b, status_no_memory());
    detach_lists(s);
    carry_variables(s);
    ir_op *scan = s->b->error ? NULL : build_scan(s);
    if (!scan) return false;
    replace_stacks(s, scan);
    replace_variables(s, scan);
    return pass_replace_op(loop, loop->in);
}

/* As tf.scan reads its first item, outside the loop. */
static bool read_row(ir_builder *b, ir_op *op) {
    int64_t index;
    ir_value *rows = match_ints(op->in[1], 1, &index) ? loop_rows_read_by(b, op, index) : NULL;
    ir_value *row =
        rows ? IR_BUILD(b, &op_gather, NULL, rows, op->in[1], ir_scalar(b, TUFA_I32, 0)) : NULL;
    return row && pass_replace_op(op, &row);
}

static bool scan_loop(pass_context *context, ir_builder *b, ir_op *op) {
    if (op->def == &op_loop) return pass_inline_region(op, op->regions[0], 0);
    if (op->def == &op_tensor_list_get_item) return read_row(b, op);
    if (op->def != &op_while) return pass_fold_small_constants.visit(context, b, op);
    mem_arena scratch = {0};
    scanner s = {b, &scratch, .loop = {.op = op}, .body = op->regions[WHILE_BODY]};
    bool changed = convert(&s, op);
    arena_free(&scratch);
    return changed;
}

const pass_def pass_scan_loops = {.name = "scan-loops", .visit = scan_loop};
