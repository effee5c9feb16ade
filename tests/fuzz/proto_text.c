/* Protobuf text: it translates to binary that decodes, and to the same whether read strictly or
 * not.
 */
#include "fuzz/fuzz.h"
#include "serve/config/files.pb-c.h"
#include "serve/config/models.h"
#include "serve/config/models.pb-c.h"
#include "wire/text_format.h"

#define MODELS tensorflow__serving__model_server_config__descriptor

static void seed(fuzz_seeds *seeds) {
    fuzz_seed_files(seeds, "{" FUZZ_SEEDS "," FUZZ_CORPUS "/*}/*.pbtxt", NULL);
    fuzz_seed_files(seeds, FUZZ_SEEDS "/messages.txt", fuzz_seed_lines);
}

static void check_decoding(const ProtobufCMessageDescriptor *type, str encoded) {
    mem_arena arena = {0};
    ProtobufCMessage *message;
    tufa_status *error = wire_decode(wire_over(type, encoded), &arena, &message);
    const char *cause = tufa_status_message(error);
    if (error && !strstr(cause, "is given twice") && !strstr(cause, "nested deeper"))
        fuzz_fail("the translation is corrupt: %s", cause);
    tufa_status_free(error);
    if (type == &MODELS) fuzz_accepts(config_decode_models(encoded, &arena, &(models_config){0}));
    arena_free(&arena);
}

static void run(str input) {
    static const ProtobufCMessageDescriptor *const types[] = {
        &tf__graph__descriptor, &tf__saved_model__descriptor, &tf__tensor__descriptor, &MODELS,
        &files__batching__descriptor};
    const ProtobufCMessageDescriptor *type = types[0];
    for (size_t i = 1; i < COUNT_OF(types); i++)
        if (wire_field(types[i], wire_first_name(input))) type = types[i];
    text lax = {0}, strict = {0};
    const bool is_read = fuzz_accepts(wire_from_text(type, input, &lax));
    if (is_read) check_decoding(type, text_str(&lax));
    if (fuzz_accepts(wire_from_strict_text(type, input, &strict))) {
        FUZZ_ASSERT(is_read);
        fuzz_assert_same(text_str(&strict), text_str(&lax));
    }
    text_free(&lax);
    text_free(&strict);
}

const fuzz_target fuzz_proto_text = {
    .name = "proto_text",
    .seed = seed,
    .run = run,
    .words = "{} <> [] , ; # \\x \\u \\U0010ffff \\ud83d\\ude00 \\777 0x -inf nan 1e400f true "
             "18446744073709551615 -2147483649 attr{value{func{ DT_HALF",
    .max_size = 4096,
    .trials = 4000,
};
