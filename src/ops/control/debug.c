/* Assertions, and printing, which a model may ask for but does not get. */
#include "base/clock.h"
#include "ops/grad.h"

typedef struct {
    int64_t summarize;
} assert_attrs;

static tufa_status *assert_shape(const op_types *t) {
    const tensor_shape *shape = &t->in[0].shape;
    REQUIRE(shape->rank == 0 || shape_same(shape, &SHAPE(1)),
            "condition has shape %s, but must be a scalar", SHAPE_TEXT(shape));
    return NULL;
}

static void summarize(const tensor *t, int64_t limit, text *out) {
    int64_t shown = limit < 0 ? t->count : int_min(limit, t->count);
    text_add(out, " [");
    for (int64_t i = 0; i < shown; i++) {
        if (i) text_add(out, " ");
        if (t->dtype == TUFA_STRING) text_printf(out, "%.*s", STR_ARGS(((const str *)t->data)[i]));
        else tensor_format_element(t, i, out);
    }
    text_add(out, shown < t->count ? "...]" : "]");
}

static tufa_status *assert_eval(op_call *call) {
    const assert_attrs *attrs = call->attrs;
    if (tensor_int(&call->in[0], 0)) return NULL;
    text message = {0};
    text_add(&message, "assertion failed:");
    for (int i = 1; i < call->in_count; i++) summarize(&call->in[i], attrs->summarize, &message);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

const op_def op_assert = {
    .name = "Assert",
    .inputs = OP_ARGS(ARG("condition", DTYPE(BOOL)), ARG("data", 0, ARG_LIST)),
    .attrs = OP_ATTRS(assert_attrs, OP_ATTR(assert_attrs, summarize, 3)),
    .traits = OP_WRITES_STATE,
    .shape = assert_shape,
    .eval = assert_eval,
};

const op_def op_print = {
    .name = "Print",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), ARG("data", 0, ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_VIEW | OP_ANY_RANK,
    .shape = op_same_shape,
    .grad = grad_identity,
};

static void print_v2_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    (void)b, (void)op, (void)results;
}

const op_def op_print_v2 = {
    .name = "PrintV2",
    .inputs = OP_ARGS(ARG("input", DTYPE(STRING))),
    .expand = print_v2_expand,
};

static tufa_status *timestamp_eval(op_call *call) {
    *(double *)call->out[0].data = (double)clock_read(CLOCK_REALTIME) / SECOND;
    return NULL;
}

const op_def op_timestamp = {
    .name = "Timestamp",
    .outputs = OP_ARGS(ARG("ts", DTYPE(F64), ARG_RANK(0))),
    .traits = OP_READS_STATE,
    .eval = timestamp_eval,
};
