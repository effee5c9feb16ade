#include "ops/array/operands.h"

tufa_status *operand_axis(const tensor *operand, int rank, int *out) {
    REQUIRE(operand->count == 1, "the axis must be one number, but has shape %s",
            SHAPE_TEXT(&operand->shape));
    return shape_axis(tensor_int(operand, 0), rank, out);
}

tufa_status *operand_gives_shape(const op_types *t) {
    return ir_type_as_shape(&t->in[0], &t->out[0].shape);
}
