/* Any function of one byte. The table is indexed by the byte's bits, whatever its sign. */
#include "ops/lite/quant.h"
#include "ops/ops.h"

static tufa_status *table_shape(const op_types *t) {
    TRY(op_expect_shape(t, 1, &SHAPE(LITE_BYTE_VALUES)));
    return op_same_shape(t);
}

static tufa_status *table_eval(op_call *call) {
    const uint8_t *in = call->in[0].data, *table = call->in[1].data;
    uint8_t *out = call->out[0].data;
    for (int64_t i = 0; i < call->out[0].count; i++) out[i] = table[in[i]];
    return NULL;
}

const op_def op_lite_table = {
    .name = "_LiteTable",
    .inputs = OP_ARGS(ARG("input", DTYPES_BYTE), ARG("table", DTYPES_BYTE, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_ANY_RANK,
    .shape = table_shape,
    .eval = table_eval,
};
