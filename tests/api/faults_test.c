/* Running out of memory or time anywhere in a load, a run or a conversion gives an error, and does
 * nothing worse. */
#include <math.h>
#include <sys/stat.h>

#include "base/file.h"
#include "faults.h"
#include "scratch_folder.h"
#include "wire/checkpoint_write.h"

#define FLOW "tests/api/faults/flow.pbtxt"
#define DIGITS "examples/digits/model"

static const float pixels[12 * 16] = {1, 2, 3, 4};
static const tufa_tensor row = {NULL, TUFA_F32, 2, (const int64_t[]){1, 4}, pixels},
                         picture = {NULL, TUFA_F32, 3, (const int64_t[]){1, 12, 16}, pixels};

typedef struct {
    const char *path;
    const tufa_tensor *input;
    const char *quantize;
    const char *converted; /* where to write it, in place of a run; or NULL */
    double expected; /* a digest of the last output, or of the file; NaN until the first trial */
    tufa_options *options;
    tufa_model *model;
    tufa_entry *entry;
    tufa_result *result;
    tufa_report *report;
} job;

static void expect(job *j, double digest) {
    if (isnan(j->expected)) j->expected = digest;
    if (digest != j->expected) FAIL("%s gives %g in place of %g", j->path, digest, j->expected);
}

static tufa_status *run(job *j) {
    TRY(tufa_model_load(j->path, j->options, &j->model));
    TRY(tufa_entry_open(j->model, NULL, &j->entry));
    TRY(tufa_run(j->entry, j->input, 1, &j->result));
    const size_t last = tufa_entry_signature(j->entry)->output_count - 1;
    expect(j, *(const float *)tufa_result_output(j->result, last)->data);
    return NULL;
}

static double digest_and_remove(const char *path) {
    FILE *stream = fopen(path, "rb");
    uint32_t digest = 0;
    for (int byte; stream && (byte = getc(stream)) != EOF;) digest = digest * 31 + (uint32_t)byte;
    if (stream) fclose(stream), remove(path);
    return stream ? (double)digest : -1;
}

static tufa_status *convert(job *j) {
    const tufa_batch examples = {TUFA_FOR_CALIBRATION, j->input, 1, NULL};
    if (j->quantize) TRY(tufa_options_set(j->options, "quantize", j->quantize));
    tufa_status *error =
        tufa_convert(j->path, j->options, &examples, j->quantize != NULL, j->converted, &j->report);
    const double digest = digest_and_remove(j->converted);
    if (error) assert_true(digest < 0);
    else expect(j, digest);
    return error;
}

/* The caps are generous. They are there so that their own work is tried too. */
static tufa_status *perform(job *j) {
    TRY(tufa_options_new(&j->options));
    TRY(tufa_options_set(j->options, "threads", "1"));
    TRY(tufa_options_set(j->options, "max-memory", "1G"));
    TRY(tufa_options_set(j->options, "timeout", "3600"));
    return j->converted ? convert(j) : run(j);
}

static tufa_code trial(void *context) {
    job *j = context;
    j->options = NULL, j->model = NULL, j->entry = NULL, j->result = NULL, j->report = NULL;
    tufa_status *error = perform(j);
    const tufa_code code = tufa_status_code(error);
    if (code && code != TUFA_RESOURCE_EXHAUSTED && code != TUFA_DEADLINE_EXCEEDED)
        print_message("%s\n", tufa_status_message(error));
    tufa_status_free(error);
    tufa_report_free(j->report);
    tufa_result_free(j->result);
    tufa_entry_free(j->entry);
    tufa_model_free(j->model);
    tufa_options_free(j->options);
    return code;
}

static double try_all_faults(job j, int64_t most_places) {
    j.expected = NAN;
    for (fault kind = 0; kind < FAULT_NONE; kind++) fault_each(kind, most_places, trial, &j);
    return j.expected;
}

static void write_checkpoint(scratch_folder *folder, mem_arena *arena) {
    checkpoint_index index = {.arena = arena, .shard_count = 1};
    const tensor scale = tensor_borrow(TUFA_F32, SHAPE(4), (float[]){5, 6, 7, 8});
    FILE *shard = fopen(scratch_path(folder, "variables/variables.data-00000-of-00001"), "wb");
    FILE *table = fopen(scratch_path(folder, "variables/variables.index"), "wb");
    if (!shard || !table) FAIL("cannot write %s", folder->last);
    assert_ok(checkpoint_put(&index, str_of("scale"), NULL, &scale, shard));
    assert_ok(checkpoint_write_index(&index, table));
    fclose(shard), fclose(table);
}

static scratch_folder write_saved_model(void) {
    scratch_folder folder = scratch_new();
    mem_arena arena = {0};
    str graph;
    assert_ok(file_read_path("tests/api/faults/saved_model.pbtxt", &arena, &graph));
    scratch_write(&folder, "saved_model.pbtxt", graph);
    assert_int_equal(mkdir(scratch_path(&folder, "assets"), ACCESSPERMS), 0);
    assert_int_equal(mkdir(scratch_path(&folder, "variables"), ACCESSPERMS), 0);
    scratch_write(&folder, "assets/words", str_of("a\nb\nc\n"));
    write_checkpoint(&folder, &arena);
    arena_free(&arena);
    return folder;
}

static const char *write_lite(scratch_folder *folder, const char *model) {
    tufa_report *report;
    assert_ok(tufa_convert(model, NULL, NULL, 0, scratch_path(folder, "model.tflite"), &report));
    tufa_report_free(report);
    return folder->last;
}

TEST(a_saved_model_with_a_variable_a_table_and_an_asset) {
    scratch_folder folder = write_saved_model();
    assert_true(try_all_faults((job){folder.path, .input = &row}, 600) == 1 * 5 * 2);
    assert_true(try_all_faults((job){write_lite(&folder, folder.path), .input = &row}, 200) == 10);
    scratch_free(&folder);
}

TEST(a_frozen_graph_with_control_flow) {
    scratch_folder folder = scratch_new();
    const double answer = try_all_faults((job){FLOW, .input = &row}, 300);
    assert_true(fabs(answer - tanh(4 * (0.01 + 0.02 * (2 + 3 + 4)))) < 1e-5);
    assert_true(try_all_faults((job){write_lite(&folder, FLOW), .input = &row}, 200) == answer);
    scratch_free(&folder);
}

TEST(a_model_that_tensorflow_wrote) { try_all_faults((job){DIGITS, .input = &picture}, 15); }

TEST(converting) {
    scratch_folder folder = write_saved_model();
    const char *output = scratch_path(&folder, "model.tflite");
    try_all_faults((job){folder.path, &row, .converted = output}, 30);
    try_all_faults((job){FLOW, &row, .quantize = "int8", .converted = output}, 15);
    scratch_free(&folder);
}

RUN_TESTS(cmocka_unit_test(a_saved_model_with_a_variable_a_table_and_an_asset),
          cmocka_unit_test(a_frozen_graph_with_control_flow),
          cmocka_unit_test(a_model_that_tensorflow_wrote), cmocka_unit_test(converting))
