#include "serve/predict/decode.h"

#include "check.h"
#include "wire/encode.h"

enum { SPEC = 1, SIGNATURE = 3, INPUT = 2, KEY = 1, VALUE = 2, LIST = 1 };

/* A request whose input holds so many fields of two bytes: examples, or a tensor's strings. */
static tufa_status *decode_many(servable *s, serving_api api, int count) {
    enum { EXAMPLE = 1, STRING_VAL = 8, DTYPE_FIELD = 1 };
    const bool is_tensor = api == API_PREDICT;
    text request = {0};
    const size_t spec = wire_begin(&request, SPEC);
    wire_put_string(&request, SIGNATURE, str_of("regress"));
    wire_end(&request, spec);
    const size_t input = wire_begin(&request, INPUT);
    if (is_tensor) wire_put_string(&request, KEY, str_of("inputs"));
    const size_t inner = wire_begin(&request, is_tensor ? VALUE : LIST);
    if (is_tensor) wire_put_int(&request, DTYPE_FIELD, TUFA_STRING);
    for (int i = 0; i < count; i++) wire_put_head(&request, is_tensor ? STRING_VAL : EXAMPLE, 0);
    wire_end(&request, inner), wire_end(&request, input);
    query q = {.servable = s, .api = api, .allowance = 64 << 10};
    tufa_status *error = decode_query(&q, text_str(&request));
    arena_free(&q.arena);
    text_free(&request);
    return error;
}

TEST(small_fields_cannot_decode_to_many_times_the_allowance) {
    tufa_model *model;
    servable *s;
    servable_options options = {.name = "m", .folder = ""};
    assert_ok(metrics_new(&options.metrics));
    assert_ok(tufa_model_load("tests/fuzz/seeds/served.pbtxt", NULL, &model));
    assert_ok(servable_open(model, &options, &s));
    for (int is_tensor = 0; is_tensor <= 1; is_tensor++) {
        const serving_api api = is_tensor ? API_PREDICT : API_REGRESS;
        assert_ok(decode_many(s, api, 500));
        assert_fails(decode_many(s, api, 20000), "memory limit");
    }
    servable_free(s);
    tufa_model_free(model);
    metrics_free(options.metrics);
}

RUN_TESTS(cmocka_unit_test(small_fields_cannot_decode_to_many_times_the_allowance))
