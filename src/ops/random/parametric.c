/* Tensors drawn from a batch of gamma, Poisson or binomial laws, which the last axes run over. */
#include <float.h>
#include <math.h>

#include "ops/ops.h"
#include "ops/pace.h"
#include "ops/random/source.h"
#include "ops/random/variates.h"
#include "tensor/walk.h"

enum { MAX_PARAMETERS = 2 };

typedef struct {
    double values[MAX_PARAMETERS];
    tufa_dtype dtype;
} parameters;

static bool draw_gamma(const variate_site *site, const parameters *given, double *out) {
    return variate_gamma(site, given->values[0], out);
}

static bool draw_poisson(const variate_site *site, const parameters *given, double *out) {
    return variate_poisson(site, given->values[0], out);
}

static double rounded_to(tufa_dtype dtype, double value) {
    tensor cell = tensor_borrow(dtype, SHAPE_SCALAR, &(double){0});
    tensor_set_real(&cell, 0, value);
    return tensor_real(&cell, 0);
}

/* The rarer outcome is the one counted. */
static bool draw_binomial(const variate_site *site, const parameters *given, double *out) {
    double trials = given->values[0], chance = given->values[1];
    if (trials <= 0 || !(chance > 0 && chance < 1)) {
        *out = trials <= 0 || chance <= 0 ? 0 : chance >= 1 ? trials : NAN;
        return true;
    }
    double rarer = chance <= 0.5 ? chance : rounded_to(given->dtype, 1 - chance);
    bool drawn =
        variate_binomial(site, trials, rarer, rounded_to(given->dtype, trials * rarer), out);
    if (chance > 0.5) *out = trials - *out;
    return drawn;
}

typedef struct {
    bool (*draw)(const variate_site *site, const parameters *given, double *out);
    int parameter_count; /* the last operands, which broadcast to the batch */
    random_source source;
    int shape_operand;
} law_row;

/* An op with a stream of its own is told the shape without the batch's axes, and others with. */
static tufa_status *law_shape(const op_types *t) {
    const law_row *row = t->def->row;
    tensor_shape batch, *shape = &t->out[0].shape;
    TRY(random_check_source(t, row->source));
    TRY(shape_broadcast(&t->in[t->in_count - row->parameter_count].shape,
                        &t->in[t->in_count - 1].shape, &batch));
    TRY(ir_type_as_shape(&t->in[row->shape_operand], shape));
    if (shape->rank == RANK_UNKNOWN) return NULL;
    if (row->source.kind == SOURCE_NODE) return shape_append_range(shape, &batch, 0, batch.rank);
    tensor_shape ending = SHAPE_SCALAR;
    TRY(shape_append_range(&ending, shape, (int)int_max(shape->rank - batch.rank, 0), shape->rank));
    REQUIRE(shape_compatible(&ending, &batch), "shape %s must end in the parameters' shape, %s",
            SHAPE_TEXT(shape), SHAPE_TEXT(&batch));
    return NULL;
}

static double highest_of(tufa_dtype dtype) {
    switch (dtype) {
    case TUFA_I32: return INT32_MAX;
    case TUFA_I64: return nextafter(0x1p63, 0);
    case TUFA_F16: return 65504;
    case TUFA_F64: return DBL_MAX;
    default: return FLT_MAX;
    }
}

static tufa_status *draw_from_law(const op_call *call, variate_site site, const parameters *given,
                                  int64_t law, int64_t laws) {
    const law_row *row = call->op->def->row;
    int64_t draws = call->out[0].count / laws;
    for (int64_t i = 0; i < draws; i++) {
        double value = 0;
        site.index = (uint64_t)(law * draws + i);
        REQUIRE(row->draw(&site, given, &value), "nothing can be drawn with the parameter %g",
                given->values[0]);
        tensor_set_real(&call->out[0], i * laws + law, value);
        TRY(op_pace(call, 200));
    }
    return NULL;
}

static tufa_status *law_eval(op_call *call) {
    const law_row *row = call->op->def->row;
    const tensor *in = &call->in[call->in_count - row->parameter_count], *out = &call->out[0];
    if (!out->count) return NULL;
    tensor_shape batch;
    TRY(shape_broadcast(&in[0].shape, &in[row->parameter_count - 1].shape, &batch));
    int64_t laws = shape_count(&batch), reserved = out->count;
    /* What TensorFlow sets aside for its one such op, the binomial. */
    if (row->source.kind == SOURCE_VARIABLE) reserved = 50 * (out->count + 3 * laws);
    variate_site site = {.highest = highest_of(out->dtype)};
    TRY(random_take(call, row->source, (uint64_t)reserved * PHILOX_BLOCKS_PER_DRAW, &site.start));

    tensor_walk w = walk_over(&batch);
    for (int k = 0; k < row->parameter_count; k++) walk_add_broadcast(&w, &in[k].shape);
    WALK_EACH(&w) {
        for (int64_t i = 0; i < w.length; i++) {
            parameters given = {.dtype = in->dtype};
            for (int k = 0; k < row->parameter_count; k++)
                given.values[k] = tensor_real(&in[k], w.at[k] + i * w.step[k]);
            TRY(draw_from_law(call, site, &given, w.first + i, laws));
        }
    }
    return NULL;
}

#define COUNT_DTYPES (DTYPES_FLOAT | DTYPES_INDEX)
#define GIVES_COUNTS \
    .outputs = OP_ARGS(ARG("output", COUNT_DTYPES, 0, ARG_DTYPE(random_attrs, dtype)))
#define GIVES_LIKE_PARAMETER .outputs = OP_ARGS(ARG("output", 0, ARG_T))
#define DRAWS(effects, ...)                                                                      \
    .traits = OP_SYMBOLIC | (effects), .row = &(const law_row){__VA_ARGS__}, .shape = law_shape, \
    .eval = law_eval

#define ALPHA ARG("alpha", DTYPES_FLOAT, ARG_T)

const op_def op_random_gamma = {
    .name = "RandomGamma",
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, ALPHA),
    GIVES_LIKE_PARAMETER,
    .attrs = OP_ATTRS(random_attrs, SOURCE_NODE_ATTRS),
    DRAWS(OP_READS_STATE, draw_gamma, 1, {SOURCE_NODE, 0}, 0),
};

const op_def op_stateless_random_gamma_v2 = {
    .name = "StatelessRandomGammaV2",
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, SOURCE_SEED_ARGS, ALPHA),
    GIVES_LIKE_PARAMETER,
    DRAWS(0, draw_gamma, 1, {SOURCE_SEED, 1}, 0),
};

const op_def op_stateless_random_gamma_v3 = {
    .name = "StatelessRandomGammaV3",
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, SOURCE_KEY_ARGS, ALPHA),
    GIVES_LIKE_PARAMETER,
    DRAWS(0, draw_gamma, 1, {SOURCE_KEY, 1}, 0),
};

const op_def op_random_poisson = {
    .name = "RandomPoissonV2",
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, ARG("rate", COUNT_DTYPES)),
    GIVES_COUNTS,
    .attrs = OP_ATTRS(random_attrs, SOURCE_NODE_ATTRS, OP_ATTR(random_attrs, dtype, TUFA_I64)),
    DRAWS(OP_READS_STATE, draw_poisson, 1, {SOURCE_NODE, 0}, 0),
};

const op_def op_stateless_random_poisson = {
    .name = "StatelessRandomPoisson",
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, SOURCE_SEED_ARGS, ARG("lam", COUNT_DTYPES)),
    GIVES_COUNTS,
    .attrs = OP_ATTRS(random_attrs, OP_ATTR(random_attrs, dtype)),
    DRAWS(0, draw_poisson, 1, {SOURCE_SEED, 1}, 0),
};

#define TRIALS ARG("counts", COUNT_DTYPES, ARG_T), ARG("probs", COUNT_DTYPES, ARG_T)

const op_def op_stateless_random_binomial = {
    .name = "StatelessRandomBinomial",
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, SOURCE_SEED_ARGS, TRIALS),
    GIVES_COUNTS,
    .attrs = OP_ATTRS(random_attrs, OP_ATTR(random_attrs, dtype, TUFA_I64)),
    DRAWS(0, draw_binomial, 2, {SOURCE_SEED, 1}, 0),
};

const op_def op_stateful_random_binomial = {
    .name = "StatefulRandomBinomial",
    .inputs = OP_ARGS(SOURCE_VARIABLE_ARGS, RANDOM_SHAPE_ARG, TRIALS),
    GIVES_COUNTS,
    .attrs = OP_ATTRS(random_attrs, OP_ATTR(random_attrs, dtype, TUFA_I64)),
    DRAWS(OP_WRITES_STATE, draw_binomial, 2, {SOURCE_VARIABLE, 0}, 2),
};
