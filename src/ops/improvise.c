#include "ops/improvise.h"

#include <math.h>

#include "base/rehearsal.h"
#include "ops/interpret.h"
#include "tensor/pages.h"

/* Many open dimensions share the elements that two would have, or they would fit in no memory. */
static int64_t open_size(const tensor_shape *shape) {
    int open = 0;
    for (int i = 1; i < shape->rank; i++) open += !dim_is_known(shape->dims[i]);
    return open <= 2 ? IMPROVISED_DIMENSION : lround(pow(IMPROVISED_DIMENSION, 2.0 / open));
}

tufa_status *improvise_tensor(mem_budget *budget, tufa_dtype dtype, tensor_shape declared,
                              int64_t rows, tensor *out) {
    REQUIRE(dtype_in(dtype, DTYPES_PLAIN | DTYPE(STRING)), "a %s cannot be made up",
            dtype_name(dtype));
    tensor_shape shape = declared.rank == RANK_UNKNOWN ? SHAPE(DIM_UNKNOWN) : declared;
    const int64_t size = open_size(&shape);
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) shape.dims[i] = i ? size : rows;
    TRY(tensor_alloc_lasting(budget, dtype, &shape, out));
    if (!tensor_pages_for(tensor_bytes(out))) tensor_zero(out); /* fresh pages are zeros already */
    return tensor_seal(out);
}

tufa_status *improvise_outputs(const op_call *call, tufa_status *error) {
    if (tufa_status_code(error) == TUFA_PERMISSION_DENIED || status_is_halt(error) ||
        !rehearsal_may_improvise(call->env->budget))
        return error;
    tufa_status_free(error);
    const bool has_rows = call->in_count && call->in[0].shape.rank > 0;
    const int64_t rows = has_rows ? call->in[0].shape.dims[0] : IMPROVISED_DIMENSION;
    error = NULL;
    for (int i = 0; i < call->out_count && !error; i++) {
        const ir_type *type = &call->op->out[i].type;
        error = improvise_tensor(call->env->budget, type->dtype, type->shape, rows, &call->out[i]);
    }
    if (error) op_release_all(call->out, call->out_count);
    return error;
}
