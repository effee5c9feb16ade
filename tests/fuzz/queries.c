/* The bodies of requests to run a model whose outputs are its inputs. */
#include "base/clock.h"
#include "fuzz/fuzz.h"
#include "fuzz/served.h"
#include "serve/grpc/encode.h"
#include "serve/predict/decode.h"
#include "serve/rest/bodies.h"
#include "wire/encode.h"

static query new_query(serving_api api) {
    return (query){.servable = served_model(), .api = api, .allowance = 64 << 10};
}

static tufa_status *answer(query *q) {
    TRY(query_settle(q) ?: query_compile(q));
    LIST_EACH(t, &q->tasks) TRY(query_run_task(q, t, clock_now() + 600 * SECOND));
    return query_check_outputs(q);
}

static bool is_echoed(const query *q) {
    return q->tasks.items && !strcmp(q->tasks.items->signature->method, METHOD_PREDICT);
}

/* ---- JSON ---- */

static tufa_status *answer_json(query *q, str body, text *out) {
    TRY_ALLOC(body.data = arena_copy(&q->arena, body.data, body.size));
    TRY((q->api == API_PREDICT ? body_read_tensors : body_read_examples)(q, body));
    return answer(q) ?: body_write_answer(q, out);
}

/* Sent back as a request, an answer gets itself for an answer. */
static void check_json_echo(const query *first, str reply) {
    query q = new_query(API_PREDICT);
    text body = {0}, again = {0};
    str values = reply;
    str_next(&values, ':', &(str){0});
    q.allowance = INT32_MAX;
    text_printf(&body, "{\"signature_name\": \"%s\", \"%s\":%.*s",
                first->tasks.items->signature->facts.name,
                first->is_in_rows ? "instances" : "inputs", STR_ARGS(values));
    fuzz_must(answer_json(&q, text_str(&body), &again));
    fuzz_assert_same(text_str(&again), reply);
    text_free(&body), text_free(&again);
    arena_free(&q.arena);
}

static void run_rest(str input) {
    for (serving_api api = API_PREDICT; api <= API_REGRESS; api++) {
        query q = new_query(api);
        text reply = {0};
        if (fuzz_accepts(answer_json(&q, input, &reply))) {
            fuzz_must(strict_json_check(text_str(&reply), NULL, 0, &q.arena, &(json_span){0}));
            if (is_echoed(&q)) check_json_echo(&q, text_str(&reply));
        }
        text_free(&reply);
        arena_free(&q.arena);
    }
}

static void seed_rest(fuzz_seeds *seeds) {
    fuzz_seed_files(seeds, FUZZ_SEEDS "/rest.jsonl", fuzz_seed_lines);
}

const fuzz_target fuzz_rest = {
    .name = "rest",
    .seed = seed_rest,
    .run = run_rest,
    .words =
        "[] {} [[ ]] {\"b64\":\"\"} \"x\": \"n\": \"d\": null true NaN -Infinity -0 1e400 1e-46 "
        "0.1234567890123456789012 18446744073709551615 \\u0000 \\ud83d\\ude00 \xEF\xBB\xBF",
    .max_size = 512,
    .trials = 8000,
};

/* ---- Protobuf ---- */

/* The same, whether the elements go back as lists or as bytes. */
static void check_protobuf_echo(const query *first, str request, bool as_content) {
    enum { RESPONSE_OUTPUTS = 1, REQUEST_INPUTS = 2 };
    query q = new_query(API_PREDICT);
    text reply = {0}, body = {0}, again = {0};
    bytes_field f;
    q.allowance = INT32_MAX;
    encode_answer(first, as_content, &reply);
    text_append(&body, request.data, request.size); /* the later of two inputs holds */
    for (bytes_reader r = bytes_over(text_str(&reply)); bytes_left(&r);) {
        fuzz_must(bytes_next_field(&r, &f));
        if (f.number == RESPONSE_OUTPUTS)
            wire_put_string(&body, REQUEST_INPUTS, bytes_rest(&f.nested));
    }
    fuzz_must(decode_query(&q, text_str(&body)) ?: answer(&q));
    encode_answer(&q, as_content, &again);
    fuzz_assert_same(text_str(&again), text_str(&reply));
    text_free(&reply), text_free(&body), text_free(&again);
    arena_free(&q.arena);
}

static void run_grpc(str input) {
    for (serving_api api = API_PREDICT; api < API_COUNT; api++) {
        query q = new_query(api);
        text reply = {0};
        if (fuzz_accepts(decode_model_spec(api, input, &(repository_spec){0})
                             ?: decode_query(&q, input) ?: answer(&q))) {
            encode_answer(&q, false, &reply);
            if (is_echoed(&q)) check_protobuf_echo(&q, input, input.size % 2);
        }
        text_free(&reply);
        arena_free(&q.arena);
    }
}

static void seed_messages(fuzz_seeds *seeds, const char *path, str contents) {
    (void)path;
    for (str line; str_next(&contents, '\n', &line);) {
        text message = {0};
        served_encode(line, &message);
        fuzz_seed(seeds, text_str(&message));
        text_free(&message);
    }
}

static void seed_grpc(fuzz_seeds *seeds) {
    fuzz_seed_files(seeds, FUZZ_SEEDS "/grpc.txt", seed_messages);
}

const fuzz_target fuzz_grpc = {
    .name = "grpc",
    .seed = seed_grpc,
    .run = run_grpc,
    .mutate = fuzz_mutate_message,
    .words = "x n d h u b c mixed narrow classify regress",
    .max_size = 512,
    .trials = 4000,
};
