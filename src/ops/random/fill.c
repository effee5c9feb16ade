/* Tensors of a given shape, filled from a uniform or normal distribution. */
#include <math.h>

#include "ops/ops.h"
#include "ops/random/source.h"

enum { RUN = 256 }; /* numbers drawn at a time; a multiple of every group below */

/* Each draws a run of numbers for a tensor of `dtype`, rounding `count` up to its own group. */
typedef void real_sampler(philox *p, tufa_dtype dtype, int64_t count, double *out);

static void sample_uniform(philox *p, tufa_dtype dtype, int64_t count, double *out) {
    int bits = dtype == TUFA_F64 ? 52 : dtype == TUFA_F32 ? 23 : dtype == TUFA_F16 ? 10 : 7;
    for (int64_t i = 0; i < count; i++) out[i] = philox_fraction(p, bits);
}

static void normal_pair(philox *p, tufa_dtype dtype, double pair[2]) {
    (dtype == TUFA_F64 ? philox_normal_doubles : philox_normal_floats)(p, pair);
}

static void sample_normal(philox *p, tufa_dtype dtype, int64_t count, double *out) {
    for (int64_t i = 0; i < count; i += 2) normal_pair(p, dtype, out + i);
}

/* Numbers beyond two deviations are drawn again, so each small group has its own span of blocks. */
static void sample_truncated(philox *p, tufa_dtype dtype, int64_t count, double *out) {
    int group = dtype == TUFA_F64 ? 2 : 4;
    for (int64_t first = 0; first < count; first += group, p->counter += 64 * group) {
        philox own = *p;
        for (int kept = 0; kept < group;) {
            double pair[2];
            normal_pair(&own, dtype, pair);
            for (int i = 0; i < 2 && kept < group; i++)
                if (fabs(pair[i]) < 2) out[first + kept++] = pair[i];
        }
    }
}

typedef struct {
    real_sampler *sample; /* NULL for integers */
    bool bounded; /* by the last two operands; otherwise integers take every value */
} distribution;

static const distribution uniform = {sample_uniform, false}, normal = {sample_normal, false},
                          truncated = {sample_truncated, false}, range = {NULL, true},
                          full_range = {NULL, false};

typedef struct {
    const distribution *law;
    random_source source;
    int shape_operand;
} fill_row;

static void fill_reals(philox *p, real_sampler *sample, const tensor *out) {
    double run[RUN];
    for (int64_t first = 0; first < out->count; first += RUN) {
        int64_t count = int_min(RUN, out->count - first);
        sample(p, out->dtype, count, run);
        tensor_store_reals(out, first, count, run);
    }
}

/* A `span` of 0 stands for every value. */
static void fill_integers(philox *p, uint64_t low, uint64_t span, const tensor *out) {
    bool wide = dtype_size(out->dtype) == sizeof(uint64_t);
    for (int64_t i = 0; i < out->count; i++) {
        uint64_t bits = wide ? philox_long(p) : philox_word(p);
        tensor_set_int(out, i, (int64_t)(span ? low + bits % span : bits));
    }
}

static tufa_status *read_bounds(const op_call *call, uint64_t *low, uint64_t *span) {
    const tensor *bounds = &call->in[call->in_count - 2];
    int64_t min = tensor_int(&bounds[0], 0), max = tensor_int(&bounds[1], 0);
    REQUIRE(bounds->dtype == TUFA_U64 ? (uint64_t)min < (uint64_t)max : min < max,
            "minval must be less than maxval");
    *low = (uint64_t)min;
    *span = (uint64_t)max - *low;
    return NULL;
}

static tufa_status *fill_shape(const op_types *t) {
    const fill_row *row = t->def->row;
    TRY(random_check_source(t, row->source));
    return ir_type_as_shape(&t->in[row->shape_operand], &t->out[0].shape);
}

static tufa_status *fill_eval(op_call *call) {
    const fill_row *row = call->op->def->row;
    const tensor *out = &call->out[0];
    uint64_t low = 0, span = 0;
    if (row->law->bounded && out->count) TRY(read_bounds(call, &low, &span));
    philox p;
    TRY(random_take(call, row->source, (uint64_t)out->count * PHILOX_BLOCKS_PER_DRAW, &p));
    if (row->law->sample) fill_reals(&p, row->law->sample, out);
    else fill_integers(&p, low, span, out);
    return NULL;
}

#define WORDS (DTYPES_INDEX | DTYPE(U32) | DTYPE(U64))
#define BOUNDS ARG("minval", WORDS, ARG_T | ARG_RANK(0)), ARG("maxval", WORDS, ARG_T | ARG_RANK(0))

#define DRAWS(law, source, source_operand, shape_operand)                                         \
    .row = &(const fill_row){&law, {source, source_operand}, shape_operand}, .shape = fill_shape, \
    .eval = fill_eval

/* Each source's form of a law. The last arguments are any operands of the law's own. */
#define FROM_NODE(law, ...)                                                                   \
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, __VA_ARGS__), .traits = OP_ANY_RANK | OP_READS_STATE, \
    DRAWS(law, SOURCE_NODE, 0, 0)
#define FROM_SEED(law, ...)                                                                    \
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, SOURCE_SEED_ARGS, __VA_ARGS__), .traits = OP_ANY_RANK, \
    DRAWS(law, SOURCE_SEED, 1, 0)
#define FROM_KEY(law, ...)                                                                    \
    .inputs = OP_ARGS(RANDOM_SHAPE_ARG, SOURCE_KEY_ARGS, __VA_ARGS__), .traits = OP_ANY_RANK, \
    DRAWS(law, SOURCE_KEY, 1, 0)
#define FROM_VARIABLE(law, ...)                                             \
    .inputs = OP_ARGS(SOURCE_VARIABLE_ARGS, RANDOM_SHAPE_ARG, __VA_ARGS__), \
    .traits = OP_ANY_RANK | OP_WRITES_STATE, DRAWS(law, SOURCE_VARIABLE, 0, 2)

#define GIVES(dtypes, ...)                                                        \
    .outputs = OP_ARGS(ARG("output", dtypes, 0, ARG_DTYPE(random_attrs, dtype))), \
    .attrs = OP_ATTRS(random_attrs, __VA_ARGS__)
#define SEEDED_REALS GIVES(DTYPES_FLOAT, SOURCE_NODE_ATTRS, OP_ATTR(random_attrs, dtype))
#define REALS GIVES(DTYPES_FLOAT, OP_ATTR(random_attrs, dtype, TUFA_F32))
#define BITS GIVES(WORDS, OP_ATTR(random_attrs, dtype, TUFA_U64))
#define LIKE_BOUNDS .outputs = OP_ARGS(ARG("output", WORDS, ARG_T))

const op_def op_random_uniform = {.name = "RandomUniform", FROM_NODE(uniform), SEEDED_REALS};
const op_def op_random_standard_normal = {
    .name = "RandomStandardNormal", FROM_NODE(normal), SEEDED_REALS};
const op_def op_truncated_normal = {.name = "TruncatedNormal", FROM_NODE(truncated), SEEDED_REALS};
const op_def op_random_uniform_int = {.name = "RandomUniformInt",
                                      FROM_NODE(range, BOUNDS),
                                      LIKE_BOUNDS,
                                      .attrs = OP_ATTRS(random_attrs, SOURCE_NODE_ATTRS)};

const op_def op_stateless_random_uniform = {
    .name = "StatelessRandomUniform", FROM_SEED(uniform), REALS};
const op_def op_stateless_random_normal = {
    .name = "StatelessRandomNormal", FROM_SEED(normal), REALS};
const op_def op_stateless_truncated_normal = {
    .name = "StatelessTruncatedNormal", FROM_SEED(truncated), REALS};
const op_def op_stateless_random_uniform_int = {
    .name = "StatelessRandomUniformInt", FROM_SEED(range, BOUNDS), LIKE_BOUNDS};
const op_def op_stateless_random_uniform_full_int = {
    .name = "StatelessRandomUniformFullInt", FROM_SEED(full_range), BITS};

const op_def op_stateless_random_uniform_v2 = {
    .name = "StatelessRandomUniformV2", FROM_KEY(uniform), REALS};
const op_def op_stateless_random_normal_v2 = {
    .name = "StatelessRandomNormalV2", FROM_KEY(normal), REALS};
const op_def op_stateless_truncated_normal_v2 = {
    .name = "StatelessTruncatedNormalV2", FROM_KEY(truncated), REALS};
const op_def op_stateless_random_uniform_int_v2 = {
    .name = "StatelessRandomUniformIntV2", FROM_KEY(range, BOUNDS), LIKE_BOUNDS};
const op_def op_stateless_random_uniform_full_int_v2 = {
    .name = "StatelessRandomUniformFullIntV2", FROM_KEY(full_range), BITS};

const op_def op_stateful_uniform = {.name = "StatefulUniform", FROM_VARIABLE(uniform), REALS};
const op_def op_stateful_standard_normal = {
    .name = "StatefulStandardNormalV2", FROM_VARIABLE(normal), REALS};
const op_def op_stateful_truncated_normal = {
    .name = "StatefulTruncatedNormal", FROM_VARIABLE(truncated), REALS};
const op_def op_stateful_uniform_int = {
    .name = "StatefulUniformInt", FROM_VARIABLE(range, BOUNDS), LIKE_BOUNDS};
const op_def op_stateful_uniform_full_int = {
    .name = "StatefulUniformFullInt", FROM_VARIABLE(full_range), BITS};
