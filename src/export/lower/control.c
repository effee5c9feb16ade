/* Branches and loops, which stay as If and While with conditions that LiteRT takes. */
#include "export/lower/build.h"
#include "ops/control/flow.h"
#include "passes/support/region.h"

static bool is_verdict(const ir_value *x) {
    return x->type.dtype == TUFA_BOOL && x->type.shape.rank <= 0;
}

static ir_value *truth_of(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0];
    if (is_verdict(x)) return x;
    if (x->type.shape.rank > 0) return OP(b, greater, OP(b, size, x), lower_int(b, 0));
    if (x->type.shape.rank || !dtype_in(x->type.dtype, DTYPES_REAL)) return NULL;
    return OP(b, not_equal, x, ir_scalar(b, x->type.dtype, 0));
}

static bool rebuild(ir_builder *b, const op_def *def, ir_value *const *in, int in_count,
                    ir_block *const *regions, ir_value **results) {
    ir_op *built = ir_build_with_regions(b, def, NULL, in, in_count, regions, 2);
    for (int i = 0; built && i < built->out_count; i++) results[i] = &built->out[i];
    return built;
}

/* With room for one more. */
static ir_value **operands_with(ir_builder *b, const ir_op *op, ir_value *first) {
    ir_value **in = ir_alloc(b, op->in_count + 1, sizeof(ir_value *));
    for (int i = 0; in && i < op->in_count; i++) in[i] = i ? op->in[i] : first;
    return in;
}

static bool if_on_verdict(ir_builder *b, const ir_op *op, ir_value **results) {
    if (is_verdict(op->in[0])) return false;
    ir_value **in = operands_with(b, op, OP(b, to_bool, op->in[0]));
    return in && rebuild(b, &op_if, in, op->in_count, op->regions, results);
}

static bool while_on_verdict(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_op *returned = ir_return_of(op->regions[WHILE_COND]);
    if (is_verdict(returned->in[0])) return false;
    ir_builder end = ir_builder_before(returned);
    ir_value *verdict = OP(&end, to_bool, returned->in[0]);
    if (!ir_check(b, ir_finish(&end))) return false;
    ir_set_operand(returned, 0, verdict);
    return rebuild(b, &op_while, op->in, op->in_count, op->regions, results);
}

/* A Case over every branch but the first. Its index is the last parameter. */
static tufa_status *other_branches(const ir_op *op, ir_block **out) {
    TRY(ir_block_new(op->block->func, out));
    ir_builder b = {.block = *out, .origin = op->origin};
    ir_value **in = operands_with(&b, op, NULL),
             **results = ir_alloc(&b, op->out_count, sizeof(ir_value *));
    for (int i = 1; !b.error && i <= op->in_count; i++)
        ir_check(&b, ir_add_param(*out, ir_type_plain(&op->in[i % op->in_count]->type),
                                  &in[i % op->in_count]));
    if (b.error) return ir_finish(&b);
    in[0] = OP(&b, sub, in[0], lower_int(&b, 1));
    ir_op *rest = ir_build_with_regions(&b, &op_case, NULL, in, op->in_count, op->regions + 1,
                                        op->region_count - 1);
    for (int i = 0; i < op->out_count; i++) results[i] = ir_result(rest, i);
    ir_build(&b, &op_return, NULL, results, op->out_count);
    return ir_finish(&b);
}

static bool case_as_ifs(ir_builder *b, const ir_op *op, ir_value **results) {
    if (op->region_count < 2) return false;
    ir_value **in = operands_with(b, op, OP(b, equal, op->in[0], lower_int(b, 0)));
    ir_block *regions[] = {op->regions[0], op->regions[1]};
    if (!in || op->region_count == 2)
        return in && rebuild(b, &op_if, in, op->in_count, regions, results);
    in[op->in_count] = op->in[0];
    return ir_check(b, other_branches(op, &regions[1])) &&
           ir_check(b,
                    ir_add_param(regions[0], ir_type_plain(&op->in[0]->type), &(ir_value *){0})) &&
           rebuild(b, &op_if, in, op->in_count + 1, regions, results);
}

/* A branch's result that nothing reads. */
static ir_value *fake_param(ir_builder *b, const ir_op *op) {
    tufa_dtype dtype = op->out->type.dtype;
    return dtype_in(dtype, DTYPES_PLAIN) ? ir_scalar(b, dtype, 0) : NULL;
}

static ir_value *alias(ir_builder *b, const ir_op *op) {
    return lower_alias(b, op->in[0], &op->out->type);
}

static const lower_rule rules[] = {
    {&op_to_bool, .rewrite = truth_of},           {&op_if, .rewrite_all = if_on_verdict},
    {&op_while, .rewrite_all = while_on_verdict}, {&op_case, .rewrite_all = case_as_ifs},
    {&op_fake_param, .rewrite = fake_param},      {&op_ensure_shape, .rewrite = alias},
    {&op_identity, .rewrite = lower_to_operand},  {&op_stop_gradient, .rewrite = lower_to_operand},
    {&op_deep_copy, .rewrite = lower_to_operand},
};

LOWER_FAMILY(control, rules);
