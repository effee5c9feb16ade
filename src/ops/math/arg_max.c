#include "ops/math/arg_max.h"

#include <math.h>

#include "ops/math/totals.h"

static tufa_status *arg_max_shape(const op_types *t) {
    tensor_shape shape = t->in[0].shape;
    int axis;
    TRY(shape_axis(tensor_int(t->in[1].value, 0), shape.rank, &axis));
    REQUIRE(shape.dims[axis] != 0, "axis %d of shape %s is empty", axis, SHAPE_TEXT(&shape));
    shape_remove(&shape, axis);
    t->out[0].shape = shape;
    return NULL;
}

/* The search within a block of `length` rows, which has a winner for each column. */
typedef struct {
    totals best;
    int64_t *winners;
    int64_t row, column; /* of the next element */
} contest;

/* The first of equals wins, and NaN never does. */
#define COMPETE(field, type)                                             \
    for (int64_t i = 0; i < count; i++) {                                \
        type x = run->field[i], *best = (type *)c->best.values + column; \
        if (c->best.rule == TOTAL_MAX ? x > *best : x < *best)           \
            *best = x, c->winners[column] = row;                         \
        if (++column == c->best.count) column = 0, row++;                \
    }

static void compete(contest *c, const wide_run *run, int64_t count) {
    int64_t row = c->row, column = c->column;
    if (c->best.kind == WIDE_REALS) COMPETE(reals, double)
    else if (c->best.kind == WIDE_INTS) COMPETE(ints, int64_t)
    else COMPETE(uints, uint64_t)
    c->row = row, c->column = column;
}

/* A classifier's or a segmenter's last op. The search has no branch to mispredict. */
static void search_float_rows(const tensor *x, int64_t length, float sign, const tensor *out) {
    const float *row = x->data;
    for (int64_t i = 0; i < out->count; i++, row += length) {
        float best = -INFINITY;
        int64_t winner = 0;
        for (int64_t k = 0; k < length; k++) {
            const float value = sign * row[k];
            winner += (k - winner) & -(int64_t)(value > best);
            best = value > best ? value : best;
        }
        tensor_set_int(out, i, winner);
    }
}

static tufa_status *arg_max_eval(op_call *call) {
    const tensor *x = &call->in[0], *out = &call->out[0];
    int axis;
    TRY(shape_axis(tensor_int(&call->in[1], 0), x->shape.rank, &axis));
    int64_t length = x->shape.dims[axis], width = shape_product(&x->shape, axis + 1, x->shape.rank);
    const total_rule rule = *(const total_rule *)call->op->def->row;
    if (x->dtype == TUFA_F32 && width == 1) {
        search_float_rows(x, length, rule == TOTAL_MAX ? 1 : -1, out);
        return NULL;
    }
    contest c;
    TRY(totals_new(call, rule, x->dtype, width, &c.best));
    TRY(op_scratch(call, width, sizeof(int64_t), &c.winners));
    for (int64_t first = 0; first < out->count; first += width) {
        totals_reset(&c.best);
        memset(c.winners, 0, (size_t)width * sizeof *c.winners);
        c.row = c.column = 0;
        for (int64_t at = first * length, end = at + width * length; at < end; at += WIDE_RUN) {
            wide_run run;
            int64_t count = int_min(WIDE_RUN, end - at);
            wide_load(c.best.kind, x, at, count, &run);
            compete(&c, &run, count);
        }
        tensor_store_ints(out, first, width, c.winners);
    }
    return NULL;
}

#define ARG_EXTREME(op_name, rule)                                                                \
    {                                                                                             \
        .name = op_name,                                                                          \
        .inputs = OP_ARGS(ARG("input", DTYPES_REAL | DTYPE(BOOL)),                                \
                          ARG("dimension", DTYPES_INDEX | DTYPE(I16), ARG_STATIC | ARG_RANK(0))), \
        .outputs = OP_ARGS(ARG("output", DTYPES_INDEX | DTYPE(I16) | DTYPE(U16), 0,               \
                               ARG_DTYPE(arg_max_attrs, output_type))),                           \
        .attrs = OP_ATTRS(arg_max_attrs, OP_ATTR(arg_max_attrs, output_type, TUFA_I64)),          \
        .traits = OP_SYMBOLIC, .row = &(const total_rule){rule}, .shape = arg_max_shape,          \
        .eval = arg_max_eval,                                                                     \
    }

const op_def op_arg_max = ARG_EXTREME("ArgMax", TOTAL_MAX);
const op_def op_arg_min = ARG_EXTREME("ArgMin", TOTAL_MIN);
