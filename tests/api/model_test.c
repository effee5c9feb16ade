/* tufa.h as a program uses it, on the example model. */
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "scratch_folder.h"

#define EXAMPLE "examples/digits/model"
enum { PIXELS = 12 * 16, MOST_ROWS = 48, THREADS = 8 };

static tufa_model *load(const char *path) {
    tufa_model *model;
    assert_ok(tufa_model_load(path, NULL, &model));
    return model;
}

/* Frees the model, which the entry must outlive. */
static tufa_entry *into_entry(tufa_model *model) {
    tufa_entry *entry;
    assert_ok(
        tufa_entry_open_tensors(model, NULL, NULL, (const char *[]){"probability", NULL}, &entry));
    tufa_model_free(model);
    return entry;
}

/* The last row is the same whatever their number. Gives its probability, or -1. */
static float last_probability(tufa_entry *entry, int64_t rows) {
    float pixels[MOST_ROWS * PIXELS] = {0};
    for (int i = 0; i < PIXELS; i++) pixels[(rows - 1) * PIXELS + i] = (float)(i % 7 == 0);
    tufa_tensor image = {"image", TUFA_F32, 3, (const int64_t[]){rows, 12, 16}, pixels};
    tufa_result *result;
    tufa_status_free(tufa_run(entry, &image, 1, &result));
    float answer = result ? ((const float *)tufa_result_output(result, 0)->data)[rows - 1] : -1;
    tufa_result_free(result);
    return answer;
}

typedef struct {
    pthread_t thread;
    tufa_entry *entry;
    float expected;
    int first, wrong;
} caller;

static void *call_with_every_batch_size(void *argument) {
    caller *c = argument;
    for (int i = 0; i < MOST_ROWS; i++) {
        float error = last_probability(c->entry, 1 + (c->first + i) % MOST_ROWS) - c->expected;
        c->wrong += !(error < 1e-6F && error > -1e-6F);
    }
    return NULL;
}

TEST(many_threads_share_one_entry) {
    tufa_entry *entry = into_entry(load(EXAMPLE));
    float expected = last_probability(entry, 1);
    assert_true(expected >= 0.1F && expected <= 1);
    caller callers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (caller){.entry = entry, .expected = expected, .first = 5 * i};
        assert_int_equal(
            pthread_create(&callers[i].thread, NULL, call_with_every_batch_size, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(callers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(callers[i].wrong, 0);
    tufa_entry_free(entry);
}

TEST(a_loaded_model_outlives_its_files) {
    static const char *const names[] = {"saved_model.pb", "variables/variables.index",
                                        "variables/variables.data-00000-of-00001"};
    scratch_folder folder = scratch_new();
    mem_arena arena = {0};
    assert_int_equal(mkdir(scratch_path(&folder, "variables"), 0700), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        str contents;
        assert_ok(file_read_path(arena_printf(&arena, EXAMPLE "/%s", names[i]), &arena, &contents));
        scratch_write(&folder, names[i], contents);
    }
    tufa_model *model = load(folder.path);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(truncate(scratch_path(&folder, names[i]), 0), 0);
    scratch_free(&folder);
    arena_free(&arena);

    tufa_entry *orphan = into_entry(model), *original = into_entry(load(EXAMPLE));
    assert_true(last_probability(orphan, 1) == last_probability(original, 1));
    tufa_entry_free(orphan);
    tufa_entry_free(original);
}

TEST(signatures_describe_their_ports) {
    tufa_model *model = load(EXAMPLE);
    const tufa_signature *signature = tufa_model_signature(model, 0);
    assert_string_equal(signature->name, "serving_default");
    assert_true(signature->input_count == 1 && signature->output_count == 2);
    assert_string_equal(signature->inputs[0].name, "image");
    assert_memory_equal(signature->inputs[0].shape, ((int64_t[]){-1, 12, 16}), 3 * sizeof(int64_t));
    assert_int_equal(signature->outputs[0].dtype, TUFA_STRING);
    assert_null(tufa_model_signature(model, 1));
    tufa_model_free(model);
}

#define SIGNATURE_NAMED(key) \
    "signature_def { key: '" key "' value { outputs { key: 'y' value { name: 'x:0' } } } } "

TEST(the_signature_option_names_the_default) {
    static const char two_signatures[] =
        "meta_graphs { graph_def { node { name: 'x' op: 'Const' "
        "attr { key: 'dtype' value { type: DT_FLOAT } } "
        "attr { key: 'value' value { tensor { dtype: DT_FLOAT } } } } } " SIGNATURE_NAMED(
            "serving_default") SIGNATURE_NAMED("other") "}";
    scratch_folder folder = scratch_new();
    const char *path = scratch_write(&folder, "saved_model.pbtxt", str_of(two_signatures));
    tufa_options *options;
    tufa_model *model;
    tufa_entry *entry;
    assert_ok(tufa_options_new(&options));
    assert_ok(tufa_options_set(options, "signature", "other"));
    assert_ok(tufa_model_load(path, options, &model));
    tufa_options_free(options);
    assert_ok(tufa_entry_open(model, NULL, &entry));
    assert_string_equal(tufa_entry_signature(entry)->name, "other");
    tufa_entry_free(entry);
    tufa_model_free(model);
    scratch_free(&folder);
}

TEST(bad_inputs_are_errors) {
    tufa_entry *entry = into_entry(load(EXAMPLE));
    tufa_result *result;
    float pixels[PIXELS] = {0};
    const int64_t shape[] = {1, 12, 16}, open[] = {-1, 12, 16};
    const tufa_tensor good = {"image", TUFA_F32, 3, shape, pixels};
    assert_fails(tufa_entry_features(entry, 1, &(const tufa_tensor *){0}, &(size_t){0}),
                 "no input 1");
    assert_fails(tufa_run(entry, NULL, 0, &result), "\"image\" is missing");
    assert_fails(tufa_run(entry, (tufa_tensor[]){good, good}, 2, &result), "given twice");
    const struct {
        tufa_tensor input;
        const char *message;
    } cases[] = {
        {{"picture", TUFA_F32, 3, shape, pixels}, "the inputs are: image (float32[?,12,16])"},
        {{NULL, TUFA_F32, 3, shape, NULL}, "data is NULL"},
        {{NULL, TUFA_F32, 3, open, pixels}, "negative dimension"},
        {{NULL, TUFA_RESOURCE, 3, shape, pixels}, "cannot be fed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(tufa_run(entry, &cases[i].input, 1, &result), cases[i].message);
        assert_null(result);
    }
    tufa_entry_free(entry);
}

TEST(bad_options_are_errors) {
    tufa_options *options;
    assert_ok(tufa_options_new(&options));
    assert_fails(tufa_options_set(options, "thread", "2"), "choose one of: tags signature threads");
    assert_fails(tufa_options_set(options, "threads", "0"), "from 1 to");
    assert_fails(tufa_options_set(options, "max-memory", "4X"), "such as 512M");
    assert_ok(tufa_options_set(options, "max-memory", "1.5GiB"));
    tufa_options_free(options);
}

RUN_TESTS(cmocka_unit_test(many_threads_share_one_entry),
          cmocka_unit_test(a_loaded_model_outlives_its_files),
          cmocka_unit_test(signatures_describe_their_ports),
          cmocka_unit_test(the_signature_option_names_the_default),
          cmocka_unit_test(bad_inputs_are_errors), cmocka_unit_test(bad_options_are_errors))
