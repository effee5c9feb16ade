#include "export/lower/build.h"

ir_value *lower_dim(ir_builder *b, ir_value *x, int axis) {
    return IR_BUILD(b, &op_strided_slice, &(strided_slice_attrs){.shrink_axis_mask = 1},
                    OP(b, shape, x), LOWER_INTS(b, axis), LOWER_INTS(b, axis + 1),
                    LOWER_INTS(b, 1));
}

ir_value *lower_dims(ir_builder *b, ir_value *x, int begin, int end) {
    return OP(b, strided_slice, OP(b, shape, x), LOWER_INTS(b, begin), LOWER_INTS(b, end),
              LOWER_INTS(b, 1));
}

ir_value *lower_alias(ir_builder *b, ir_value *x, const ir_type *type) {
    builtin_attrs attrs = builtin_of(BUILTIN_ALIAS);
    return BUILTIN_OP(b, &attrs, type, x);
}
