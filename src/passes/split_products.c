/* In a loop, [x, h] * w becomes x * w[:n] + h * w[n:]. TF1's cells are written the first way, and
 * only the second lets the input's share be hoisted. It is done before plans are made, so that they
 * all share the two halves of the weights. */
#include "ops/array/attrs.h"
#include "ops/linalg/mat_mul.h"
#include "passes/passes.h"
#include "passes/support/match.h"

static ir_value *product_with_rows(ir_builder *b, ir_value *x, ir_value *weights, int64_t first,
                                   int64_t end) {
    ir_value *rows =
        IR_BUILD(b, &op_slice, NULL, weights, ir_ints(b, TUFA_I64, SHAPE(2), (int64_t[]){first, 0}),
                 ir_ints(b, TUFA_I64, SHAPE(2), (int64_t[]){end - first, -1}));
    return IR_BUILD(b, &op_mat_mul, NULL, x, rows);
}

static ir_value *split_product(ir_builder *b, const ir_op *op) {
    const mat_mul_attrs *attrs = op->attrs;
    const ir_op *around = op->block->parent, *concat = ir_defined_by(op->in[0], &op_concat);
    const tensor *weights = ir_constant_of(op->in[1]);
    int64_t axis;
    if (!around || around->def != &op_while || !concat || concat->in_count != 3 || !weights ||
        weights->dtype != TUFA_F32 || attrs->transpose_a || attrs->transpose_b ||
        !match_ints(concat->in[2], 1, &axis) || (axis != 1 && axis != -1))
        return NULL;
    ir_value *x = concat->in[0], *h = concat->in[1];
    int64_t depth = weights->shape.dims[0], width = shape_last(&x->type.shape);
    if (!dim_is_known(width) && dim_is_known(shape_last(&h->type.shape)))
        width = depth - shape_last(&h->type.shape);
    if (width <= 0 || width >= depth) return NULL;
    /* AddN, unlike AddV2, refuses numbers of rows that differ, as the Concat did. */
    return IR_BUILD(b, &op_add_n, NULL, product_with_rows(b, x, op->in[1], 0, width),
                    product_with_rows(b, h, op->in[1], width, depth));
}

static const pass_rule rules[] = {{&op_mat_mul, split_product}};
const pass_def pass_split_products = PASS_OF_RULES("split-products", rules);
