/* A model's file, byte by byte, as far as IR. Nothing is run. */
#include "base/file.h"
#include "fuzz/fuzz.h"
#include "import/import.h"
#include "ir/verify.h"
#include "wire/text_format.h"

static void run(str input) {
    mem_arena arena = {0};
    import_model *model;
    const char *path = fuzz_write("alone/model", input);
    if (fuzz_accepts(import_open(path, &(import_options){0}, fuzz_budget(&arena), &model))) {
        for (int i = 0; i < model->signature_count + model->setup_count; i++) {
            const int after = i - model->signature_count;
            const import_entry *entry = after < 0 ? &model->signatures[i] : &model->setup[after];
            ir_func *func;
            if (fuzz_accepts(import_to_ir(model, entry, &func))) fuzz_accepts(ir_verify(func));
            ir_func_free(func);
        }
        import_free(model);
    }
    arena_free(&arena);
}

/* ---- GraphDef and SavedModel ---- */

static void seed_translated(fuzz_seeds *seeds, const char *path, str contents) {
    (void)path;
    const bool is_graph = wire_field(&tf__graph__descriptor, wire_first_name(contents));
    text binary = {0};
    fuzz_must(wire_from_text(is_graph ? &tf__graph__descriptor : &tf__saved_model__descriptor,
                             contents, &binary));
    fuzz_seed(seeds, text_str(&binary));
    text_free(&binary);
}

static void seed_protobuf(fuzz_seeds *seeds) {
    fuzz_seed_files(seeds, "{" FUZZ_SEEDS "," FUZZ_CORPUS "/*}/*.pbtxt", seed_translated);
    fuzz_seed_files(seeds, FUZZ_CORPUS "/*/{model.pb,model/saved_model.pb}", NULL);
}

const fuzz_target fuzz_proto_binary = {
    .name = "proto_binary",
    .seed = seed_protobuf,
    .run = run,
    .mutate = fuzz_mutate_message,
    .words = "^ :0 :1 :65536 Const Placeholder Switch Merge Enter Exit NoOp While If Split",
    .max_size = 6000,
    .trials = 2000,
};

/* ---- .tflite ---- */

/* Its options are on its first line, as "# NAME=VALUE NAME=VALUE". */
static void seed_converted(fuzz_seeds *seeds, const char *path, str contents) {
    mem_arena arena = {0};
    tufa_options *options;
    tufa_report *report;
    str line = {0}, name, written;
    fuzz_must(tufa_options_new(&options));
    str_next(&contents, '\n', &line);
    for (str value; str_next(&line, ' ', &value);)
        if (str_next(&value, '=', &name) && value.size)
            fuzz_must(tufa_options_set(options, arena_copy(&arena, name.data, name.size),
                                       arena_copy(&arena, value.data, value.size)));
    const char *output = fuzz_write("seed.tflite", str_of(""));
    fuzz_must(tufa_convert(path, options, NULL, 0, output, &report));
    fuzz_must(file_read_path(output, &arena, &written));
    fuzz_seed(seeds, written);
    tufa_report_free(report);
    tufa_options_free(options);
    arena_free(&arena);
}

static void seed_lite(fuzz_seeds *seeds) {
    fuzz_seed_files(seeds, FUZZ_SEEDS "/lite_*.pbtxt", seed_converted);
    fuzz_seed_files(seeds, FUZZ_CORPUS "/*/model.tflite", NULL);
}

/* Nothing may move, or every offset across it would break. */
static void mutate_in_place(fuzz_input *input) {
    const size_t at = fuzz_below(input, input->size) / 4 * 4;
    const size_t size = (size_t)int_min(4 << fuzz_below(input, 5), (int64_t)(input->size - at));
    fuzz_input window = {input->data + at, size, size, input->random};
    if (size && fuzz_below(input, 2))
        *window.data = (char)fuzz_below(input, 2 << fuzz_below(input, 8));
    else fuzz_mutate_bytes(fuzz_below(input, 32) ? &window : input);
}

const fuzz_target fuzz_tflite = {
    .name = "tflite",
    .seed = seed_lite,
    .run = run,
    .mutate = mutate_in_place,
    .max_size = 14000,
    .trials = 2000,
};
