#include "ops/math/elementwise.h"

typedef struct {
    str message;
} check_attrs;

static tufa_status *check_numerics_eval(op_call *call) {
    const tensor *x = &call->in[0];
    for (int64_t first = 0; first < x->count; first += WIDE_RUN) {
        double values[WIDE_RUN];
        int64_t count = int_min(WIDE_RUN, x->count - first);
        tensor_load_reals(x, first, count, values);
        for (int64_t i = 0; i < count; i++)
            REQUIRE(isfinite(values[i]), "%.*s: element %" PRId64 " is %s",
                    STR_ARGS(((const check_attrs *)call->attrs)->message), first + i,
                    isnan(values[i]) ? "NaN" : "infinite");
    }
    call->out[0] = tensor_move(&call->in[0]);
    return NULL;
}

/* The check is a side effect: it is made even if nothing uses the result. */
const op_def op_check_numerics = {
    .name = "CheckNumerics",
    TAKES_1(DTYPES_FLOAT, "tensor"),
    GIVES("output"),
    .attrs = OP_ATTRS(check_attrs, OP_ATTR(check_attrs, message)),
    .traits = OP_WRITES_STATE | OP_DYNAMIC | OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = check_numerics_eval,
    .grad = grad_identity,
};
