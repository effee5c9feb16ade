#include "ir/type.h"

#include "tensor/element.h"

int64_t ir_type_element(const ir_type *type, int64_t index) {
    if (type->value) return int_max(tensor_int(type->value, index), DIM_LAST_SYMBOL + 1);
    return type->contents ? type->contents[index] : DIM_UNKNOWN;
}

tufa_status *ir_type_as_shape(const ir_type *type, tensor_shape *out) {
    REQUIRE(type->shape.rank <= 1, "a shape must be a vector, not %s", SHAPE_TEXT(&type->shape));
    int64_t rank = shape_count(&type->shape);
    *out = SHAPE_UNKNOWN;
    if (dim_is_known(rank)) TRY(shape_of_rank(rank, out));
    for (int i = 0; i < out->rank; i++) out->dims[i] = ir_type_element(type, i);
    return NULL;
}
