/* A program's own kernel, for a graph's node and for the custom op that it converts to. */
#include "scratch_folder.h"

#define GRAPH(attributes)                                                                \
    "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } " \
    "       attr { key: 'shape' value { shape { dim { size: 3 } } } } } "                \
    "node { name: 'scaled' op: 'Scale' input: 'x' " attributes " } "                     \
    "node { name: 'y' op: 'Neg' input: 'scaled' }"
#define BY_TWO "attr { key: 'factor' value { f: 2 } }"

/* The context counts its runs. */
static tufa_status *scale(tufa_call *call, void *context) {
    const tufa_tensor *x = tufa_call_input(call, 0), *factor;
    float *y;
    ++*(int *)context;
    if (tufa_call_input(call, 1) || x->dtype != TUFA_F32 || x->rank != 1)
        return tufa_call_error(call, "it takes one vector of floats");
    tufa_status *error = tufa_call_attribute(call, "factor", TUFA_F32, &factor);
    if (!error) error = tufa_call_output(call, 0, x, (void **)&y);
    for (int64_t i = 0; !error && i < x->shape[0]; i++)
        y[i] = ((const float *)x->data)[i] * *(const float *)factor->data;
    return error;
}

static tufa_status *give_integer(tufa_call *call, void *context) {
    (void)context;
    return tufa_call_output(call, 0, &(tufa_tensor){NULL, TUFA_I32, 0, NULL, &(int32_t){7}}, NULL);
}

static tufa_status *give_nothing(tufa_call *call, void *context) {
    (void)call, (void)context;
    return NULL;
}

static tufa_status *give_up(tufa_call *call, void *context) {
    (void)context;
    return tufa_call_error(call, "out of luck");
}

static tufa_options *options_with(tufa_kernel *kernel, void *context) {
    tufa_options *options;
    assert_ok(tufa_options_new(&options));
    if (kernel) assert_ok(tufa_options_add_kernel(options, "Scale", kernel, context));
    return options;
}

/* Frees the options. Checks the answer, if there is one. */
static tufa_status *run_under(const char *path, tufa_options *options) {
    tufa_model *model = NULL;
    tufa_entry *entry = NULL;
    tufa_result *result = NULL;
    tufa_tensor x = {NULL, TUFA_F32, 1, (const int64_t[]){3}, (const float[]){1, -2, 3}};
    tufa_status *error = tufa_model_load(path, options, &model);
    tufa_options_free(options);
    if (!error) error = tufa_entry_open(model, NULL, &entry);
    if (!error) error = tufa_run(entry, &x, 1, &result);
    if (!error)
        assert_memory_equal(tufa_result_output(result, 0)->data, ((float[]){-2, 4, -6}),
                            3 * sizeof(float));
    tufa_result_free(result);
    tufa_entry_free(entry);
    tufa_model_free(model);
    return error;
}

static tufa_status *run_with(const char *path, tufa_kernel *kernel, void *context) {
    return run_under(path, options_with(kernel, context));
}

TEST(a_kernel_runs_a_node_of_a_graph) {
    scratch_folder folder = scratch_new();
    int runs = 0;
    const char *path = scratch_write(&folder, "graph.pbtxt", str_of(GRAPH(BY_TWO)));
    assert_ok(run_with(path, scale, &runs));
    assert_int_equal(runs, 1);
    assert_fails(run_with(path, NULL, NULL), "Scale (node \"scaled\")");
    assert_fails(run_with(path, give_up, NULL), "Scale: out of luck");
    assert_fails(run_with(path, give_nothing, NULL), "node \"scaled\"");
    path = scratch_write(&folder, "graph.pbtxt", str_of(GRAPH("")));
    assert_fails(run_with(path, scale, &runs), "attribute factor");
    scratch_free(&folder);
}

TEST(it_checks_a_conversion_and_runs_the_result) {
    static const char *const flags[] = {"custom-op", "flex-op"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        scratch_folder folder = scratch_new(), same = folder;
        const char *source = scratch_write(&folder, "graph.pbtxt", str_of(GRAPH(BY_TWO)));
        const char *converted = scratch_path(&same, "model.tflite");
        int runs = 0;
        tufa_options *options = options_with(scale, &runs);
        tufa_report *report;
        assert_fails(tufa_convert(source, options, NULL, 0, converted, &report),
                     "--custom-op Scale=");
        assert_ok(tufa_options_set(options, flags[i], "Scale=float32"));
        assert_ok(tufa_convert(source, options, NULL, 0, converted, &report));
        assert_non_null(strstr(tufa_report_text(report), "y:0: equal"));
        assert_ok(run_with(converted, scale, &runs));
        assert_fails(run_with(converted, give_integer, NULL),
                     "gives int32[], but the model has float32");
        tufa_report_free(report);
        tufa_options_free(options);
        scratch_free(&folder);
    }
}

/* It loads a model that needs more memory than its own may have. */
static tufa_status *scale_after_other_work(tufa_call *call, void *context) {
    tufa_model *other;
    tufa_status *error = tufa_model_load("examples/digits/model", NULL, &other);
    if (!error) tufa_model_free(other);
    return error ?: scale(call, context);
}

TEST(a_kernels_own_work_is_outside_the_models_caps) {
    scratch_folder folder = scratch_new();
    const char *path = scratch_write(&folder, "graph.pbtxt", str_of(GRAPH(BY_TWO)));
    tufa_options *options = options_with(scale_after_other_work, &(int){0});
    assert_ok(tufa_options_set(options, "max-memory", "64K"));
    assert_fails(tufa_model_load("examples/digits/model", options, &(tufa_model *){0}),
                 "memory limit");
    assert_ok(run_under(path, options));
    scratch_free(&folder);
}

static tufa_status *give_operand(tufa_call *call, void *context) {
    (void)context;
    return tufa_call_output(call, 0, tufa_call_input(call, 0), NULL);
}

TEST(a_kernel_may_give_halves_that_no_attribute_foretells) {
    static const char graph[] =
        "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } } "
        "node { name: 'h' op: 'Cast' input: 'x' attr { key: 'DstT' value { type: DT_HALF } } } "
        "node { name: 'same' op: 'Scale' input: 'h' } "
        "node { name: 'sum' op: 'AddV2' input: 'h' input: 'same' } "
        "node { name: 'neg' op: 'Neg' input: 'sum' } "
        "node { name: 'y' op: 'Cast' input: 'neg' attr { key: 'DstT' value { type: DT_FLOAT } } }";
    scratch_folder folder = scratch_new();
    assert_ok(run_with(scratch_write(&folder, "graph.pbtxt", str_of(graph)), give_operand, NULL));
    scratch_free(&folder);
}

TEST(an_op_has_one_kernel) {
    tufa_options *options = options_with(give_up, NULL);
    assert_fails(tufa_options_add_kernel(options, "Scale", give_up, NULL), "has a kernel already");
    assert_fails(tufa_options_add_kernel(options, "Other", NULL, NULL),
                 "needs a name and a kernel");
    tufa_options_free(options);
}

RUN_TESTS(cmocka_unit_test(a_kernel_runs_a_node_of_a_graph),
          cmocka_unit_test(it_checks_a_conversion_and_runs_the_result),
          cmocka_unit_test(a_kernels_own_work_is_outside_the_models_caps),
          cmocka_unit_test(a_kernel_may_give_halves_that_no_attribute_foretells),
          cmocka_unit_test(an_op_has_one_kernel))
