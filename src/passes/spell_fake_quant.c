/* Quantization-aware training leaves one of these after every layer. Spelled out, in the same
 * steps as its kernel takes, it joins that layer's epilogue. */
#include "ops/quantize/fake_quant.h"
#include "passes/passes.h"
#include "passes/support/match.h"

static ir_value *with(ir_builder *b, const op_def *def, ir_value *x, float number) {
    return IR_BUILD(b, def, NULL, x, ir_scalar(b, TUFA_F32, number));
}

static ir_value *spell(ir_builder *b, const ir_op *op) {
    const fake_quant_attrs *attrs = op->attrs;
    const bool has_operands = op->in_count > 1;
    double min = attrs->min, max = attrs->max;
    if (has_operands && !(match_scalar(op->in[1], &min) && match_scalar(op->in[2], &max)))
        return NULL;
    const fake_quant_grid g = fake_quant_grid_of(attrs, (float)min, (float)max);
    if (!(g.min < g.max)) return NULL;
    ir_value *x = with(b, &op_maximum, with(b, &op_minimum, op->in[0], g.max), g.min);
    x = with(b, &op_sub, x, g.min);
    x = has_operands ? with(b, &op_real_div, x, g.step) : with(b, &op_mul, x, g.inverse_step);
    x = with(b, &op_add, with(b, &op_sub, x, g.zero), 0.5f);
    return with(b, &op_mul, IR_BUILD(b, &op_floor, NULL, x), g.step);
}

static const pass_rule rules[] = {
    {&op_fake_quant_with_min_max_args, spell},
    {&op_fake_quant_with_min_max_vars, spell},
};
const pass_def pass_spell_fake_quant = PASS_OF_RULES("spell-fake-quant", rules);
