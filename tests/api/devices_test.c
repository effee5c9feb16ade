/* Parallel and shared devices, on the example model. */
#include <math.h>
#include <pthread.h>

#include "api/tooling.h"
#include "check.h"

enum { PIXELS = 12 * 16, MOST_ROWS = 40, CALLERS = 4 };

static tufa_options *options_of(const char *threads, const char *devices) {
    tufa_options *options;
    assert_ok(tufa_options_new(&options));
    assert_ok(tufa_options_set(options, "threads", threads));
    assert_ok(tufa_options_set(options, "devices", devices));
    return options;
}

/* Frees the options. */
static tufa_entry *open_example(tufa_options *options) {
    tufa_model *model;
    tufa_entry *entry;
    assert_ok(tufa_model_load("examples/digits/model", options, &model));
    tufa_options_free(options);
    assert_ok(tufa_entry_open(model, NULL, &entry));
    tufa_model_free(model);
    return entry;
}

/* No two rows are alike. NULL if it fails. */
static tufa_result *classify(tufa_entry *entry, int64_t rows) {
    float pixels[MOST_ROWS * PIXELS];
    for (int i = 0; i < MOST_ROWS * PIXELS; i++) pixels[i] = (float)(i % (i / PIXELS + 3) == 0);
    tufa_tensor image = {"image", TUFA_F32, 3, (const int64_t[]){rows, 12, 16}, pixels};
    tufa_result *result;
    tufa_status_free(tufa_run(entry, &image, 1, &result));
    return result;
}

static bool is_start_of(const tufa_result *result, int64_t rows, const tufa_result *all) {
    const tufa_tensor *digits = tufa_result_output(result, 0),
                      *odds = tufa_result_output(result, 1);
    bool is_same = result && digits->shape[0] == rows && odds->shape[0] == rows;
    for (int64_t i = 0; is_same && i < rows; i++)
        is_same = str_equal(((const str *)digits->data)[i],
                            ((const str *)tufa_result_output(all, 0)->data)[i]) &&
                  fabsf(((const float *)odds->data)[i] -
                        ((const float *)tufa_result_output(all, 1)->data)[i]) < 1e-6F;
    return is_same;
}

typedef struct {
    pthread_t thread;
    tufa_entry *entry;
    const tufa_result *expected;
    int wrong;
} caller;

static void *try_every_batch(void *argument) {
    caller *c = argument;
    for (int64_t rows = 0; rows <= MOST_ROWS; rows++) {
        tufa_result *result = classify(c->entry, rows);
        c->wrong += !is_start_of(result, rows, c->expected);
        tufa_result_free(result);
    }
    return NULL;
}

/* The entries run at once, each on a thread of its own. */
static void assert_like_one_device(tufa_entry *const *entries, int count) {
    tufa_entry *plain = open_example(options_of("1", "1"));
    tufa_result *expected = classify(plain, MOST_ROWS);
    caller callers[CALLERS];
    for (int i = 0; i < count; i++) {
        callers[i] = (caller){.entry = entries[i], .expected = expected};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, try_every_batch, &callers[i]), 0);
    }
    for (int i = 0; i < count; i++) pthread_join(callers[i].thread, NULL);
    for (int i = 0; i < count; i++) assert_int_equal(callers[i].wrong, 0);
    tufa_result_free(expected);
    tufa_entry_free(plain);
}

TEST(rows_come_back_in_order_whatever_their_number) {
    tufa_entry *entry = open_example(options_of("5", "3"));
    assert_like_one_device(&entry, 1);
    assert_like_one_device((tufa_entry *[]){entry, entry, entry, entry}, CALLERS);
    tufa_entry_free(entry);
}

TEST(models_share_a_device_and_its_parts_and_outlive_its_handle) {
    tufa_options *divided = options_of("4", "2");
    tooling_device *whole;
    assert_ok(tooling_device_new(divided, &whole));
    tufa_options_free(divided);
    assert_null(tooling_device_part(whole, 2));
    tufa_entry *entries[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        tufa_options *options = options_of("1", "1");
        assert_ok(tooling_use_device(options, tooling_device_part(whole, i) ?: whole));
        entries[i] = open_example(options);
        assert_int_equal(tooling_threads(entries[i]), i < 2 ? 2 : 4);
    }
    tooling_device_free(whole);
    assert_like_one_device(entries, CALLERS);
    for (int i = CALLERS; i-- > 1;) tufa_entry_free(entries[i]);
    assert_like_one_device(entries, 1);
    tufa_entry_free(entries[0]);
}

RUN_TESTS(cmocka_unit_test(rows_come_back_in_order_whatever_their_number),
          cmocka_unit_test(models_share_a_device_and_its_parts_and_outlive_its_handle))
