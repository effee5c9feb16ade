/* What the ops that change a variable in place have in common. Operand 0 is the variable. */
#pragma once

#include "ops/call.h"

/* Takes a resource handle or a TF1 reference alike. */
#define VARIABLE_ARG(name) ARG(name, 0, ARG_REF)

/* The TF1 form of an op hands the reference on. */
#define RETURNS_REF(name) .outputs = OP_ARGS(ARG(name, 0, ARG_REF | ARG_RANK(0)))

static inline tufa_status *update_return_ref(op_call *call) {
    if (call->out_count) call->out[0] = tensor_move(&call->in[0]);
    return NULL;
}

static inline tufa_status *update_check_dtype(const tensor *value, tufa_dtype dtype) {
    REQUIRE(value->dtype == dtype, "the variable holds %s, not %s", dtype_name(value->dtype),
            dtype_name(dtype));
    return NULL;
}
