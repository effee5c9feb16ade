/* Runs a version before it takes requests, so that its plans are made and its weights packed. */
#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "data/tfrecord.h"
#include "serve/predict/decode.h"
#include "serve/schema/warm_up.pb-c.h"
#include "wire/message.h"

enum { MADE_UP_SECONDS = 10, MADE_UP_RUNS = 2 }; /* the second shows how long a run takes */

static tufa_status *answer(query *q, int64_t runs, int seconds) {
    TRY(query_settle(q));
    TRY(query_compile(q));
    for (int64_t i = 0; i < runs; i++)
        LIST_EACH(t, &q->tasks)
            TRY(query_run_task(q, t, clock_now() + seconds * INT64_C(1000000000)));
    return query_check_outputs(q);
}

/* ---- From the version's file ---- */

static tufa_status *replay_record(query *q, str encoded) {
    const WarmUp__Record *record;
    TRY(wire_decode(wire_over(&warm_up__record__descriptor, encoded), &q->arena, &record));
    if (record->session_run_log || record->predict_streamed_log)
        return status_unimplemented(
            "only requests to predict, classify, regress or do multi-inference can be replayed");
    const WarmUp__Log *logs[API_COUNT] = {record->predict_log, record->classify_log,
                                          record->regress_log, record->multi_inference_log};
    for (q->api = 0; q->api < API_COUNT; q->api++)
        if (logs[q->api])
            return decode_query(q, wire_str(logs[q->api]->request))
                       ?: answer(q, 1, LIMIT_REQUEST_SECONDS);
    return NULL;
}

static tufa_status *replay_next(servable *s, str *rest, int64_t iterations) {
    str record;
    TRY(tfrecord_take(rest, &record), "it must be in TFRecord format, uncompressed");
    tufa_status *error = NULL;
    for (int64_t i = 0; i < iterations && !error; i++) {
        query q = {.servable = s, .allowance = LIMIT_REQUEST_TENSOR_BYTES};
        error = replay_record(&q, record);
        arena_free(&q.arena);
    }
    return error;
}

static tufa_status *replay(servable *s, const char *path, int64_t iterations, mem_arena *arena,
                           int64_t *done) {
    str rest;
    TRY(file_read_path(path, arena, &rest));
    for (; rest.size; ++*done) {
        REQUIRE(*done < LIMIT_WARM_UP_RECORDS,
                "%s: Number of warmup records exceeds the maximum (%d)", path,
                LIMIT_WARM_UP_RECORDS);
        TRY(replay_next(s, &rest, iterations), "%s: record %" PRId64, path, *done + 1);
    }
    return NULL;
}

/* ---- On made-up inputs ---- */

/* Zeros or empty strings, with 1 for each open dimension. An empty string is a tf.Example too. */
static tufa_status *make_up_input(query *q, task *t, size_t index) {
    const tooling_port *input = &t->signature->inputs.items[index].own;
    if (input->has_default) return NULL;
    tensor_shape shape = input->declared.rank == RANK_UNKNOWN ? SHAPE(1) : input->declared;
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) shape.dims[i] = 1;
    TRY(shape_check(&shape));
    tensor value = tensor_borrow(input->dtype, shape, NULL);
    REQUIRE((q->allowance -= (int64_t)tensor_bytes(&value)) >= 0, "the inputs are too large");
    TRY_ALLOC(value.data = arena_alloc(&q->arena, tensor_bytes(&value), 1));
    return query_set_input(q, t, index, &value);
}

static tufa_status *try_signature(query *q, const signature *sig) {
    task *t;
    TRY(query_add_task(q, API_PREDICT, str_of(sig->facts.name), &t));
    for (size_t i = 0; i < t->signature->inputs.count; i++) TRY(make_up_input(q, t, i));
    return answer(q, MADE_UP_RUNS, MADE_UP_SECONDS);
}

static void try_signatures(servable *s) {
    LIST_EACH(sig, &s->signatures) {
        if (!sig->runners || sig->runners->verdict.has_state) continue;
        query q = {.servable = s, .allowance = LIMIT_REQUEST_TENSOR_BYTES};
        tufa_status_free(try_signature(&q, sig));
        arena_free(&q.arena);
    }
}

static tufa_status *warm_up(servable *s, int64_t iterations, mem_arena *arena) {
    const char *path;
    TRY_ALLOC(path = arena_printf(arena, "%s/" SERVABLE_WARM_UP_FILE, s->options.folder));
    if (file_kind_of(path) == FILE_ABSENT) {
        try_signatures(s);
        return NULL;
    }
    int64_t records = 0, start = clock_now();
    tufa_status *error = replay(s, path, iterations, arena, &records);
    meters_warm_up(&s->meters, tufa_status_code(error), records, clock_now() - start);
    return error;
}

tufa_status *servable_warm_up(servable *s, int64_t iterations) {
    mem_arena arena = {0};
    tufa_status *error = warm_up(s, iterations, &arena);
    arena_free(&arena);
    return error;
}
