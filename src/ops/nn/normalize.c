/* What recognise-norms makes of a layer norm or an RMS norm: each row of the last axis, less its
 * mean if centred, over the root of its mean square plus epsilon. */
#include "ops/nn/normalize.h"

#include <math.h>

#include "ops/ops.h"

static tufa_status *normalize_eval(op_call *call) {
    const normalize_attrs *attrs = call->attrs;
    const int64_t length = shape_last(&call->in[0].shape);
    for (int64_t first = 0; first < call->in[0].count; first += length) {
        const float *x = (const float *)call->in[0].data + first;
        double mean = 0, squares = 0;
        for (int64_t i = 0; i < length && attrs->centred; i++) mean += x[i];
        mean /= (double)length;
        for (int64_t i = 0; i < length; i++) squares += (x[i] - mean) * (x[i] - mean);
        double scale = 1 / sqrt(squares / (double)length + attrs->epsilon);
        for (int64_t i = 0; i < length; i++)
            ((float *)call->out[0].data)[first + i] = (float)((x[i] - mean) * scale);
    }
    return NULL;
}

const op_def op_normalize = {
    .name = "_Normalize",
    .inputs = OP_ARGS(ARG("x", DTYPE(F32), ARG_T | ARG_MIN_RANK(1))),
    .outputs = OP_ARGS(ARG("y", 0, ARG_T)),
    .attrs = OP_ATTRS(normalize_attrs, OP_ATTR(normalize_attrs, epsilon),
                      OP_ATTR(normalize_attrs, centred, false)),
    .traits = OP_SYMBOLIC,
    .shape = op_same_shape,
    .eval = normalize_eval,
};
