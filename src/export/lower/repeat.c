#include "export/lower/repeat.h"

#include "ops/control/flow.h"

enum { INDEX, TRIPS, OWN_COUNT };

/* The body; or with no `trip`, the condition. */
static tufa_status *build_region(const ir_op *op, lower_trip *trip, ir_value *const *in, int count,
                                 ir_block **out) {
    TRY(ir_block_new(op->block->func, out));
    ir_builder b = {.block = *out, .origin = op->origin};
    ir_value **values = ir_alloc(&b, count, sizeof(ir_value *));
    for (int i = 0; i < count && !b.error; i++)
        ir_check(&b, ir_add_param(*out, ir_type_plain(&in[i]->type), &values[i]));
    if (b.error) return ir_finish(&b);
    if (trip) trip(&b, op, values[INDEX], values + OWN_COUNT);
    values[INDEX] = trip ? OP(&b, add, values[INDEX], lower_int(&b, 1))
                         : OP(&b, less, values[INDEX], values[TRIPS]);
    ir_build(&b, &op_return, NULL, values, trip ? count : 1);
    return ir_finish(&b);
}

void lower_repeat(ir_builder *b, const ir_op *op, ir_value *trips, lower_trip *trip,
                  ir_value **values, int count) {
    int all = OWN_COUNT + count;
    ir_value *zero = lower_int(b, 0), **in = ir_alloc(b, all, sizeof(ir_value *));
    if (b->error) return;
    in[INDEX] = zero, in[TRIPS] = trips;
    for (int i = 0; i < count; i++) in[OWN_COUNT + i] = values[i];
    ir_block *regions[2];
    if (!ir_check(b, build_region(op, NULL, in, all, &regions[WHILE_COND])) ||
        !ir_check(b, build_region(op, trip, in, all, &regions[WHILE_BODY])))
        return;
    ir_op *loop = ir_build_with_regions(b, &op_while, NULL, in, all, regions, 2);
    for (int i = 0; loop && i < count; i++)
        if (!flow_is_invariant(loop, OWN_COUNT + i)) values[i] = &loop->out[OWN_COUNT + i];
}

ir_value *lower_with_row(ir_builder *b, ir_value *x, ir_value *index, ir_value *row) {
    ir_value *corner[LIMIT_RANK] = {index};
    for (int i = 1; i < lower_rank(x); i++) corner[i] = lower_int(b, 0);
    return OP(b, xla_dynamic_update_slice, x, OP(b, expand_dims, row, lower_int(b, 0)),
              lower_pack(b, corner, lower_rank(x)));
}
