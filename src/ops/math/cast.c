#include "ops/math/cast.h"

#include <float.h>

#include "ops/math/elementwise.h"

ir_value *cast_build(ir_builder *b, ir_value *x, tufa_dtype dtype) {
    if (!x || x->type.dtype == dtype) return x;
    return IR_BUILD(b, &op_cast, &(cast_attrs){.DstT = dtype}, x);
}

static int mantissa_digits(tufa_dtype dtype) {
    if (dtype == TUFA_F16) return 11;
    if (dtype == TUFA_BF16) return 8;
    return dtype == TUFA_F32 || dtype == TUFA_C64 ? FLT_MANT_DIG : DBL_MANT_DIG;
}

static double truncated(const elementwise_lanes *lanes, double x) {
    if (isnan(x)) return x;
    union {
        double real;
        uint64_t bits;
    } value = {x};
    int dropped = DBL_MANT_DIG - mantissa_digits(((const cast_attrs *)lanes->attrs)->DstT);
    value.bits &= UINT64_MAX << dropped;
    return value.real;
}

ELEMENTWISE_LOOP(truncate, REALS(truncated(lanes, x)) COMPLEXES(CMPLX(truncated(lanes, creal(x)),
                                                                      truncated(lanes, cimag(x)))))

static void cast_contents(const op_types *t, int64_t *elements) {
    if (!dtype_in(t->in[0].dtype, DTYPES_INDEX) || !dtype_in(t->out[0].dtype, DTYPES_INDEX)) return;
    for (int64_t i = 0; i < shape_count(&t->out[0].shape); i++) {
        int64_t dim = ir_type_element(&t->in[0], i);
        if (t->out[0].dtype == TUFA_I64 || !dim_is_known(dim) || dim == (int32_t)dim)
            elements[i] = dim;
    }
}

static tufa_status *cast_shape(const op_types *t) {
    tufa_dtype from = t->in[0].dtype, to = t->out[0].dtype;
    if (from == to || (dtype_in(from, DTYPES_PLAIN) && dtype_in(to, DTYPES_PLAIN))) return NULL;
    return status_unimplemented("cannot cast %s to %s", dtype_name(from), dtype_name(to));
}

static tufa_status *cast_eval(op_call *call) {
    const tensor *x = &call->in[0], *y = &call->out[0];
    if (x->dtype == y->dtype) mem_copy(y->data, x->data, tensor_bytes(x));
    else if (((const cast_attrs *)call->attrs)->Truncate && dtype_in(x->dtype, DTYPES_INEXACT))
        return elementwise_eval(call);
    else tensor_cast(x, y);
    return NULL;
}

static void cast_grad(op_grad *g) {
    tufa_dtype from = g->x[0]->type.dtype;
    if (dtype_in(from, DTYPES_INEXACT)) g->dx[0] = cast_build(g->b, g->dy[0], from);
}

const op_def op_cast = {
    .name = "Cast",
    .inputs = OP_ARGS(ARG("x")),
    .outputs = OP_ARGS(ARG("y", 0, 0, ARG_DTYPE(cast_attrs, DstT))),
    .attrs = OP_ATTRS(cast_attrs, OP_ATTR(cast_attrs, DstT), OP_ATTR(cast_attrs, Truncate, false)),
    .traits = OP_ELEMENTWISE | OP_ANY_RANK,
    ELEMENTWISE_ROW(truncate),
    .shape = cast_shape,
    .contents = cast_contents,
    .eval = cast_eval,
    .grad = cast_grad,
};

/* What widen-halves makes of a cast to a half and back. */
#define ROUND_TO(id, name, dtype) \
    ELEMENTWISE(id, name, 0, REALS(wide_round(dtype, x)), TAKES_1(DTYPE(F32), "x"), GIVES("y"))
ROUND_TO(round_to_half, "_RoundToHalf", TUFA_F16);
ROUND_TO(round_to_bfloat, "_RoundToBfloat", TUFA_BF16);

bool cast_widens(tufa_dtype from, tufa_dtype to) {
    if (from == TUFA_BOOL) return dtype_in(to, DTYPES_REAL);
    dtype_set wider = dtype_in(from, DTYPES_FLOAT)      ? DTYPES_FLOAT
                      : dtype_in(from, DTYPES_SIGNED)   ? DTYPES_SIGNED
                      : dtype_in(from, DTYPES_UNSIGNED) ? DTYPES_INTEGER
                                                        : 0;
    return dtype_in(to, wider) && dtype_size(to) > dtype_size(from);
}
