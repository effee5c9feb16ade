/* Making ops. Each is typed as it is made. A builder remembers its first error and gives NULL from
 * then on, and takes NULL operands, so building code reads as algebra and checks once. */
#pragma once

#include "ir/ir.h"

struct ir_builder {
    ir_block *block;
    ir_op *before; /* NULL to append */
    ir_origin origin; /* for new ops; its strings must live as long as the function */
    tufa_status *error;
};

static inline ir_builder ir_builder_at_end(ir_block *block) { return (ir_builder){.block = block}; }

/* New ops go before this one and take its origin. */
static inline ir_builder ir_builder_before(ir_op *op) {
    return (ir_builder){.block = op->block, .before = op, .origin = op->origin};
}

/* Records a status, if it is the first error. True while there is none. */
bool ir_check(ir_builder *b, tufa_status *status);

/* Hands over the first error, or NULL. */
tufa_status *ir_finish(ir_builder *b);

/* Zeroed room that lives as long as the function. */
void *ir_alloc(ir_builder *b, int64_t count, size_t item_size);

/* The attributes are copied; NULL means the defaults. Regions must be complete. */
ir_op *ir_build(ir_builder *b, const op_def *def, const void *attrs, ir_value *const *in,
                int in_count);
ir_op *ir_build_with_regions(ir_builder *b, const op_def *def, const void *attrs,
                             ir_value *const *in, int in_count, ir_block *const *regions,
                             int region_count);

static inline ir_value *ir_result(ir_op *op, int index) {
    return op && index < op->out_count ? &op->out[index] : NULL;
}

/* IR_BUILD(b, &op_mul, NULL, x, y) gives the first result. */
#define IR_BUILD(b, def, attrs, ...)                                                          \
    ir_result(ir_build(b, def, attrs, (ir_value *const[]){__VA_ARGS__},                       \
                       (int)(sizeof((ir_value *const[]){__VA_ARGS__}) / sizeof(ir_value *))), \
              0)

/* Constants. A borrowed tensor is copied. */
ir_value *ir_constant(ir_builder *b, const tensor *value);
ir_value *ir_scalar(ir_builder *b, tufa_dtype dtype, double value);
ir_value *ir_ints(ir_builder *b, tufa_dtype dtype, tensor_shape shape, const int64_t *values);
