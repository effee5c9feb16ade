/* A classify or regress request, whose objects become serialized tf.Examples. */
#include "data/example.h"
#include "serve/rest/bodies.h"

typedef struct {
    mem_arena *arena;
    text features, values; /* of the example and the feature at hand */
    tufa_dtype dtype; /* of those values; none while there are none */
} example_builder;

static tufa_status *add_value(example_builder *b, str name, tufa_dtype dtype, const void *value) {
    REQUIRE(!b->dtype || b->dtype == dtype,
            "Unexpected element type in feature: %.*s expecting type: %s", STR_ARGS(name),
            b->dtype == TUFA_STRING ? "bytes"
            : b->dtype == TUFA_F32  ? "float"
                                    : "int64");
    b->dtype = dtype;
    text_append(&b->values, value, dtype_size(dtype));
    return text_status(&b->values);
}

static tufa_status *read_value(example_builder *b, const char **at, str name) {
    const char first = json_token(at);
    if (first == '"' || json_is_base64(*at)) {
        str bytes;
        TRY(json_bytes(at, b->arena, &bytes));
        return add_value(b, name, TUFA_STRING, &bytes);
    }
    REQUIRE(first != 'n' && first != '[' && first != '{',
            "Feature: %.*s has element with unexpected JSON type: %s", STR_ARGS(name),
            json_type_name(*at));
    const str word = json_word(at);
    int64_t integer = first == 't';
    if (first == 't' || first == 'f' || (body_is_integer(word) && str_to_int(word, &integer)))
        return add_value(b, name, TUFA_I64, &integer);
    REQUIRE(!body_is_integer(word) || !str_to_uint(word, &(uint64_t){0}),
            "Feature: %.*s has uint64_t element. Only int64_t is supported.", STR_ARGS(name));
    double real;
    TRY(body_read_real(word, true, &real));
    return add_value(b, name, TUFA_F32, &(float){(float)real});
}

static tufa_status *read_feature(example_builder *b, const char **at) {
    str name;
    TRY(json_text(at, b->arena, &name));
    b->values.size = 0, b->dtype = TUFA_NO_DTYPE;
    if (json_token(at) != '[') TRY(read_value(b, at, name));
    else
        for (json_open(at); json_has_next(at);) TRY(read_value(b, at, name));
    example_put(&b->features, name, b->dtype, b->values.data,
                b->dtype ? b->values.size / dtype_size(b->dtype) : 0);
    return NULL;
}

static tufa_status *read_example(example_builder *b, const char **at, str *out) {
    REQUIRE(json_token(at) == '{', "Example must be JSON object but got JSON %s",
            json_type_name(*at));
    b->features.size = 0;
    for (json_open(at); json_has_next(at);) TRY(read_feature(b, at));
    return example_finish(&b->features, b->arena, out);
}

static tufa_status *read_body(query *q, str body, example_builder *b) {
    enum { SIGNATURE, CONTEXT, EXAMPLES, KEYS };
    static const char *const keys[KEYS] = {"signature_name", "context", "examples"};
    json_span values[KEYS];
    str name, context = {0}, *examples;
    TRY(strict_json_check(body, keys, KEYS, b->arena, values));
    TRY(body_signature_name(values[SIGNATURE], b->arena, &name));
    if (values[CONTEXT].start) TRY(read_example(b, &values[CONTEXT].start, &context));
    const char *at = values[EXAMPLES].start;
    const size_t count = (size_t)values[EXAMPLES].items;
    REQUIRE(at, "When method is %s, key 'examples' is expected and was not found",
            api_name(q->api, VIA_REST));
    if (*at != '[') return json_refuse(at, "Expecting 'examples' value to be an list/array");
    REQUIRE(count, "'examples' value is an empty array");
    if ((q->allowance -= (int64_t)(count * sizeof(str))) < 0)
        return status_new(TUFA_RESOURCE_EXHAUSTED, "%zu examples are too many", count);
    TRY_NEW(examples, b->arena, count);
    json_open(&at);
    for (size_t i = 0; i < count; i++) TRY(read_example(b, &at, &examples[i]));
    TRY(query_add_task(q, q->api, name, &(task *){0}));
    return query_set_examples(q, context, examples, count);
}

tufa_status *body_read_examples(query *q, str body) {
    example_builder b = {.arena = &q->arena};
    tufa_status *error = read_body(q, body, &b);
    text_free(&b.features);
    text_free(&b.values);
    return error;
}
