/* The sources, and the ops that only read or move one. */
#include "ops/random/source.h"

#include <errno.h>
#include <sys/random.h>

#include "ops/ops.h"
#include "ops/state/variable.h"

enum { ALGORITHM_PHILOX = 1, ALGORITHM_ANY = 3 };
enum { STATE_LENGTH = 3 }; /* the counter's two halves, and the key */

typedef struct {
    object base;
    philox start;
    _Atomic uint64_t blocks_taken;
} stream;

static void stream_destroy(object *self) { mem_free(self); }

static const object_class stream_class = {"random stream", stream_destroy};

static tufa_status *stream_make(const void *context, object **out) {
    const random_attrs *attrs = context;
    uint64_t seeds[] = {(uint64_t)attrs->seed, (uint64_t)attrs->seed2};
    if (!seeds[0] && !seeds[1] && getrandom(seeds, sizeof seeds, 0) != sizeof seeds)
        return status_wrap(status_from_errno(errno), "asking the system for a seed");
    stream *s;
    TRY_ALLOC(s = mem_zalloc(sizeof *s));
    object_init(&s->base, &stream_class);
    s->start = philox_at(seeds[0], 0, seeds[1]);
    *out = &s->base;
    return NULL;
}

static tufa_status *take_from_node(const op_call *call, uint64_t blocks, philox *out) {
    stream *s;
    TRY(op_own_resource(call, &stream_class, stream_make, call->attrs, (void **)&s));
    *out = s->start;
    out->counter += atomic_fetch_add_explicit(&s->blocks_taken, blocks, memory_order_relaxed);
    return NULL;
}

static tufa_status *check_algorithm(const tensor *algorithm) {
    int64_t id = tensor_int(algorithm, 0);
    if (id == ALGORITHM_PHILOX || id == ALGORITHM_ANY) return NULL;
    return status_unimplemented("algorithm %" PRId64 " is not Philox, the only one on CPUs", id);
}

typedef struct {
    uint64_t blocks;
    philox *before;
} state_move;

static void store_counter(const philox *p, uint64_t *halves) {
    halves[0] = (uint64_t)p->counter;
    halves[1] = (uint64_t)(p->counter >> 64);
}

static tufa_status *move_state(const tensor *value, void *context) {
    const state_move *move = context;
    REQUIRE(value->dtype == TUFA_I64 && value->shape.rank == 1 && value->count >= STATE_LENGTH,
            "the generator's state is %s%s, not int64[3]", dtype_name(value->dtype),
            SHAPE_TEXT(&value->shape));
    uint64_t *state = value->data;
    philox after = *move->before = philox_at(state[2], state[0], state[1]);
    after.counter += move->blocks;
    store_counter(&after, state);
    return NULL;
}

static tufa_status *take_from_variable(const op_call *call, const tensor *in, state_move move) {
    variable *v;
    TRY(check_algorithm(&in[1]));
    TRY(variable_of(&in[0], &v));
    return variable_update(v, call->env->budget, move_state, &move);
}

tufa_status *random_check_source(const op_types *t, random_source source) {
    if (source.kind == SOURCE_SEED) return op_expect_shape(t, source.operand, &SHAPE(2));
    if (source.kind != SOURCE_KEY) return NULL;
    int64_t length = shape_last(&t->in[source.operand + 1].shape);
    REQUIRE(!dim_is_known(length) || length >= 2, "counter must have at least 2 elements");
    return op_expect_shape(t, source.operand, &SHAPE(1));
}

static uint64_t word_of(const tensor *t, int index) { return (uint64_t)tensor_int(t, index); }

tufa_status *random_take(const op_call *call, random_source source, uint64_t blocks, philox *out) {
    const tensor *in = &call->in[source.operand];
    switch (source.kind) {
    case SOURCE_NODE: return take_from_node(call, blocks, out);
    case SOURCE_VARIABLE: return take_from_variable(call, in, (state_move){blocks, out});
    case SOURCE_SEED: *out = philox_from_seeds(word_of(in, 0), word_of(in, 1)); return NULL;
    case SOURCE_KEY: break;
    }
    *out = philox_at(word_of(&in[0], 0), word_of(&in[1], 0), word_of(&in[1], 1));
    return check_algorithm(&in[2]);
}

static tufa_status *key_counter_shape(const op_types *t) {
    t->out[0].shape = SHAPE(1);
    t->out[1].shape = SHAPE(2);
    return random_check_source(t, (random_source){SOURCE_SEED, 0});
}

static tufa_status *algorithm_eval(op_call *call) {
    tensor_set_int(&call->out[call->out_count - 1], 0, ALGORITHM_PHILOX);
    return NULL;
}

static tufa_status *key_counter_eval(op_call *call) {
    philox p;
    TRY(random_take(call, (random_source){SOURCE_SEED, 0}, 0, &p));
    *(uint64_t *)call->out[0].data = p.key;
    store_counter(&p, call->out[1].data);
    return call->out_count > 2 ? algorithm_eval(call) : NULL;
}

#define ALGORITHM ARG("alg", DTYPE(I32), ARG_RANK(0))
#define KEY_COUNTER(op_name, ...)                                                            \
    {                                                                                        \
        .name = op_name, .inputs = OP_ARGS(SOURCE_SEED_ARGS),                                \
        .outputs = OP_ARGS(ARG("key", DTYPE(U64)), ARG("counter", DTYPE(U64)), __VA_ARGS__), \
        .traits = OP_ANY_RANK, .shape = key_counter_shape, .eval = key_counter_eval,         \
    }

const op_def op_stateless_random_get_key_counter = KEY_COUNTER("StatelessRandomGetKeyCounter");
const op_def op_stateless_random_get_key_counter_alg =
    KEY_COUNTER("StatelessRandomGetKeyCounterAlg", ALGORITHM);

const op_def op_stateless_random_get_alg = {
    .name = "StatelessRandomGetAlg",
    .outputs = OP_ARGS(ALGORITHM),
    .eval = algorithm_eval,
};

static tufa_status *skip_shape(const op_types *t) {
    t->out[0].shape = SHAPE(STATE_LENGTH);
    return NULL;
}

static tufa_status *skip_eval(op_call *call) {
    philox before;
    TRY(random_take(call, (random_source){SOURCE_VARIABLE, 0},
                    word_of(&call->in[2], 0) * PHILOX_BLOCKS_PER_DRAW, &before));
    if (!call->out_count) return NULL;
    uint64_t *state = call->out[0].data;
    store_counter(&before, state);
    state[2] = before.key;
    return NULL;
}

const op_def op_rng_read_and_skip = {
    .name = "RngReadAndSkip",
    .inputs = OP_ARGS(SOURCE_VARIABLE_ARGS, ARG("delta", DTYPE(U64), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("value", DTYPE(I64))),
    .traits = OP_WRITES_STATE | OP_ANY_RANK,
    .shape = skip_shape,
    .eval = skip_eval,
};

const op_def op_rng_skip = {
    .name = "RngSkip",
    .inputs = OP_ARGS(SOURCE_VARIABLE_ARGS, ARG("delta", DTYPE(I64), ARG_RANK(0))),
    .traits = OP_WRITES_STATE,
    .eval = skip_eval,
};
