#include "ops/math/elementwise.h"

static tufa_status *cross_shape(const op_types *t) {
    TRY(elementwise_equal_shapes(t));
    REQUIRE(dim_compatible(shape_last(&t->out[0].shape), 3),
            "the operands have shape %s, but must end in 3", SHAPE_TEXT(&t->out[0].shape));
    return NULL;
}

static tufa_status *cross_eval(op_call *call) {
    const tensor *out = &call->out[0];
    wide_kind kind = wide_kind_of(out->dtype);
    wide_run a, b, product;
    for (int64_t first = 0; first < out->count; first += 3) {
        wide_load(kind, &call->in[0], first, 3, &a);
        wide_load(kind, &call->in[1], first, 3, &b);
        for (int i = 0; i < 3; i++) {
            int j = (i + 1) % 3, k = (i + 2) % 3;
            if (kind == WIDE_REALS)
                product.reals[i] = a.reals[j] * b.reals[k] - a.reals[k] * b.reals[j];
            else product.uints[i] = a.uints[j] * b.uints[k] - a.uints[k] * b.uints[j];
        }
        wide_store(kind, out, first, 3, &product);
    }
    return NULL;
}

static void cross_grad(op_grad *g) {
    g->dx[0] = MAKE(cross, g->x[1], g->dy[0]);
    g->dx[1] = MAKE(cross, g->dy[0], g->x[0]);
}

const op_def op_cross = {
    .name = "Cross",
    .inputs = OP_ARGS(ARG("a", DTYPES_REAL, ARG_T), ARG("b", 0, ARG_T)),
    GIVES("product"),
    .traits = OP_ANY_RANK,
    .shape = cross_shape,
    .eval = cross_eval,
    .grad = cross_grad,
};
