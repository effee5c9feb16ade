/* Choosing among given things: orders of rows, and classes by their logits. */
#include <float.h>
#include <math.h>

#include "ops/ops.h"
#include "ops/pace.h"
#include "ops/random/source.h"

static random_source source_of(const op_def *def) { return *(const random_source *)def->row; }

static tufa_status *shuffle_shape(const op_types *t) {
    TRY(random_check_source(t, source_of(t->def)));
    return op_same_shape(t);
}

static tufa_status *shuffle_eval(op_call *call) {
    const tensor *in = &call->in[0];
    if (!in->count) return NULL;
    int64_t rows = in->shape.rank ? in->shape.dims[0] : 1, *order;
    philox p;
    TRY(random_take(call, source_of(call->op->def), (uint64_t)int_ceil_div(rows - 1, 4), &p));
    TRY_NEW(order, call->scratch, rows);
    for (int64_t i = 0; i < rows; i++) order[i] = i;
    size_t size = tensor_bytes(in) / (size_t)rows;
    for (int64_t i = 0; i < rows; i++) {
        int64_t *pick = &order[i + philox_word(&p) % (rows - i)];
        memcpy((char *)call->out[0].data + i * size, (const char *)in->data + *pick * size, size);
        *pick = order[i];
    }
    return NULL;
}

#define SHUFFLE(source, ...)                                                               \
    .inputs = OP_ARGS(ARG("value", 0, ARG_T), __VA_ARGS__),                                \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .row = &(const random_source){source, 1}, \
    .shape = shuffle_shape, .eval = shuffle_eval

const op_def op_random_shuffle = {
    .name = "RandomShuffle",
    SHUFFLE(SOURCE_NODE),
    .attrs = OP_ATTRS(random_attrs, SOURCE_NODE_ATTRS),
    .traits = OP_ANY_RANK | OP_READS_STATE,
};

const op_def op_stateless_shuffle = {
    .name = "StatelessShuffle",
    SHUFFLE(SOURCE_KEY, SOURCE_KEY_ARGS),
    .traits = OP_ANY_RANK,
};

static tufa_status *multinomial_shape(const op_types *t) {
    REQUIRE(t->in[0].shape.dims[1] != 0, "there must be at least one class");
    t->out[0].shape = SHAPE(t->in[0].shape.dims[0], ir_type_element(&t->in[1], 0));
    return random_check_source(t, source_of(t->def));
}

/* Turns logits into running totals of their weights. One that is not finite weighs nothing. */
static void accumulate_weights(double *logits, int64_t count) {
    double highest = -DBL_MAX, total = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(logits[i]) && logits[i] > highest) highest = logits[i];
    for (int64_t i = 0; i < count; i++)
        logits[i] = total += isfinite(logits[i]) ? exp(logits[i] - highest) : 0;
}

static int64_t first_above(const double *totals, int64_t count, double value) {
    int64_t low = 0, high = count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (totals[middle] > value) high = middle;
        else low = middle + 1;
    }
    return low;
}

/* TensorFlow's draws depend on how it shares the rows among threads; these are one thread's. */
static tufa_status *multinomial_eval(op_call *call) {
    const tensor *out = &call->out[0];
    int64_t rows = out->shape.dims[0], samples = out->shape.dims[1];
    int64_t classes = call->in[0].shape.dims[1];
    uint64_t draws = (uint64_t)(2 * rows * int_round_up(samples, 4));
    philox p;
    TRY(random_take(call, source_of(call->op->def), draws * PHILOX_BLOCKS_PER_DRAW, &p));
    double *totals;
    TRY_NEW(totals, call->scratch, classes);
    for (int64_t row = 0; row < rows; row++) {
        tensor_load_reals(&call->in[0], row * classes, classes, totals);
        accumulate_weights(totals, classes);
        for (int64_t i = 0; i < samples; i++) {
            double target = philox_fraction(&p, DBL_MANT_DIG - 1) * totals[classes - 1];
            tensor_set_int(out, row * samples + i, first_above(totals, classes, target));
            TRY(op_pace(call, 100));
        }
    }
    return NULL;
}

#define OUTPUT_DTYPE OP_ATTR(random_attrs, output_dtype, TUFA_I64)
#define MULTINOMIAL(source, ...)                                                                  \
    .inputs = OP_ARGS(ARG("logits", DTYPES_FLOAT, ARG_RANK(2)),                                   \
                      ARG("num_samples", DTYPE(I32), ARG_PARTIAL | ARG_RANK(0)), __VA_ARGS__),    \
    .outputs =                                                                                    \
        OP_ARGS(ARG("output", DTYPES_INDEX, ARG_RANK(2), ARG_DTYPE(random_attrs, output_dtype))), \
    .row = &(const random_source){source, 2}, .shape = multinomial_shape, .eval = multinomial_eval

const op_def op_multinomial = {
    .name = "Multinomial",
    MULTINOMIAL(SOURCE_NODE),
    .attrs = OP_ATTRS(random_attrs, SOURCE_NODE_ATTRS, OUTPUT_DTYPE),
    .traits = OP_SYMBOLIC | OP_READS_STATE,
};

const op_def op_stateless_multinomial = {
    .name = "StatelessMultinomial",
    MULTINOMIAL(SOURCE_SEED, SOURCE_SEED_ARGS),
    .attrs = OP_ATTRS(random_attrs, OUTPUT_DTYPE),
    .traits = OP_SYMBOLIC,
};
