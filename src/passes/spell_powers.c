/* Powers that ops with vector kernels can spell. Pow takes -0 and -infinity for positive. */
#include <math.h>

#include "passes/passes.h"
#include "passes/support/match.h"

static ir_value *simple_power(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0];
    double power;
    if (x->type.dtype != TUFA_F32 || !match_scalar(op->in[1], &power) ||
        !shape_same(&x->type.shape, &op->out->type.shape))
        return NULL;
    if (power == -1) return IR_BUILD(b, &op_reciprocal, NULL, x);
    if (power == 4) return IR_BUILD(b, &op_square, NULL, IR_BUILD(b, &op_square, NULL, x));
    if (fabs(power) != 0.5) return NULL;
    ir_value *size = IR_BUILD(b, &op_abs, NULL, x);
    /* Only zeros and infinities equal their doubles. */
    ir_value *is_limit = IR_BUILD(b, &op_equal, NULL, x, IR_BUILD(b, &op_add, NULL, x, x));
    x = IR_BUILD(b, &op_select_v2, NULL, is_limit, size, x);
    return IR_BUILD(b, power > 0 ? &op_sqrt : &op_rsqrt, NULL, x);
}

static const pass_rule rules[] = {{&op_pow, simple_power}};
const pass_def pass_spell_powers = PASS_OF_RULES("spell-powers", rules);
