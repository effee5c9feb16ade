/* Ops that report a tensor's shape. */
#include "ops/array/attrs.h"
#include "ops/ops.h"

/* The kernel of all three: their `contents` on a concrete shape. */
static tufa_status *report_eval(op_call *call) {
    const tensor *out = &call->out[0];
    ir_type input = ir_type_of_tensor(&call->in[0]);
    int64_t elements[LIMIT_RANK];
    call->op->def->contents(&(op_types){.in = &input, .in_count = 1}, elements);
    for (int64_t i = 0; i < out->count; i++)
        REQUIRE(out->dtype == TUFA_I64 || elements[i] <= INT32_MAX,
                "shape %s is too large for int32", SHAPE_TEXT(&input.shape));
    tensor_store_ints(out, 0, out->count, elements);
    return NULL;
}

#define REPORTS_SHAPE \
    .inputs = OP_ARGS(ARG("input")), .traits = OP_SHAPE_ONLY | OP_ANY_RANK, .eval = report_eval

#define REPORTS_IN_OUT_TYPE(rank)                                                               \
    .outputs =                                                                                  \
        OP_ARGS(ARG("output", DTYPES_INDEX, ARG_RANK(rank), ARG_DTYPE(shape_attrs, out_type))), \
    .attrs = OP_ATTRS(shape_attrs, OP_ATTR(shape_attrs, out_type, TUFA_I32)), REPORTS_SHAPE

static void rank_contents(const op_types *t, int64_t *elements) {
    int rank = t->in[0].shape.rank;
    elements[0] = rank == RANK_UNKNOWN ? DIM_UNKNOWN : rank;
}

const op_def op_rank = {
    .name = "Rank",
    .outputs = OP_ARGS(ARG("output", DTYPE(I32), ARG_RANK(0))),
    .contents = rank_contents,
    REPORTS_SHAPE,
};

static void size_contents(const op_types *t, int64_t *elements) {
    elements[0] = shape_count(&t->in[0].shape);
}

const op_def op_size = {.name = "Size", .contents = size_contents, REPORTS_IN_OUT_TYPE(0)};

static tufa_status *shape_shape(const op_types *t) {
    rank_contents(t, &t->out[0].shape.dims[0]);
    return NULL;
}

static void shape_contents(const op_types *t, int64_t *elements) {
    for (int i = 0; i < t->in[0].shape.rank; i++) elements[i] = t->in[0].shape.dims[i];
}

const op_def op_shape = {
    .name = "Shape", .shape = shape_shape, .contents = shape_contents, REPORTS_IN_OUT_TYPE(1)};

typedef struct {
    int64_t N;
    tufa_dtype out_type;
} shape_n_attrs;

static void shape_n_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    shape_attrs attrs = {((const shape_n_attrs *)op->attrs)->out_type};
    for (int i = 0; i < op->in_count; i++) results[i] = IR_BUILD(b, &op_shape, &attrs, op->in[i]);
}

const op_def op_shape_n = {
    .name = "ShapeN",
    .inputs = OP_ARGS(ARG("input", 0, ARG_LIST, ARG_LENGTH(shape_n_attrs, N))),
    .outputs = OP_ARGS(ARG("output", DTYPES_INDEX, ARG_LIST | ARG_RANK(1),
                           ARG_LENGTH(shape_n_attrs, N), ARG_DTYPE(shape_n_attrs, out_type))),
    .attrs = OP_ATTRS(shape_n_attrs, OP_ATTR(shape_n_attrs, N),
                      OP_ATTR(shape_n_attrs, out_type, TUFA_I32)),
    .expand = shape_n_expand,
};
