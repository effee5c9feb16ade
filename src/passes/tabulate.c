/* Turns elementwise Lite ops that depend on one byte into a table, which their reference kernels
 * fill. Tables compose, so x * logistic(x), or a spelled-out hard swish, is one lookup. */
#include "ops/lite/quant.h"
#include "passes/passes.h"
#include "passes/support/match.h"

/* Fills in an operand's value for each byte of *source, which it sets if that is NULL. False if the
 * operand depends on anything else. */
static bool read_operand(const ir_op *op, int index, ir_value **source, uint8_t *out) {
    ir_value *operand = op->in[index];
    if (!dtype_in(operand->type.dtype, DTYPES_BYTE)) return false;
    const tensor *constant = operand->type.value;
    if (constant && op->in_count == 2) {
        if (constant->count != 1) return false;
        memset(out, *(const uint8_t *)constant->data, LITE_BYTE_VALUES);
        return match_broadcasts_to(&constant->shape, &op->in[!index]->type.shape);
    }
    const ir_op *earlier = ir_defined_by(operand, &op_lite_table);
    const tensor *table = earlier ? earlier->in[1]->type.value : NULL;
    if (table && table->count == LITE_BYTE_VALUES) {
        memcpy(out, table->data, LITE_BYTE_VALUES);
        operand = earlier->in[0];
    } else {
        for (int i = 0; i < LITE_BYTE_VALUES; i++) out[i] = (uint8_t)i;
    }
    if (!*source) *source = operand;
    return operand == *source;
}

static ir_value *tabulate(ir_builder *b, const ir_op *op) {
    uint8_t operands[2][LITE_BYTE_VALUES], results[LITE_BYTE_VALUES];
    tensor in[2], table = tensor_borrow(op->out->type.dtype, SHAPE(LITE_BYTE_VALUES), results);
    ir_value *source = NULL;
    for (int i = 0; i < op->in_count; i++) {
        if (!read_operand(op, i, &source, operands[i])) return NULL;
        in[i] = tensor_borrow(op->in[i]->type.dtype, table.shape, operands[i]);
    }
    if (!source || !dtype_in(table.dtype, DTYPES_BYTE)) return NULL;
    /* An op that refuses some byte must stay, to refuse it if it ever comes. */
    tufa_status *refusal =
        op->def->eval(&(op_call){op, op->attrs, in, &table, op->in_count, .out_count = 1});
    if (!refusal) return IR_BUILD(b, &op_lite_table, NULL, source, ir_constant(b, &table));
    tufa_status_free(refusal);
    return NULL;
}

static const pass_rule rules[] = {{&op_lite_unary, tabulate}, {&op_lite_binary, tabulate}};

const pass_def pass_tabulate = PASS_OF_RULES("tabulate", rules);
