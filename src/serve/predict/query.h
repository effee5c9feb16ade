/* What a request asks of a servable, whatever protocol it came by. Errors have TensorFlow Serving's
 * codes, and its words where clients might look for them. */
#pragma once

#include "serve/predict/runner.h"

/* One run of one signature. Tensors are in the order of its ports, and have no dtype if absent. */
typedef struct {
    serving_api api; /* never API_MULTI_INFERENCE */
    signature *signature;
    tufa_tensor *inputs, *outputs;
    runner_variant variant;

    /* From query_settle, which also closes the gaps among the inputs. */
    size_t input_count;
    runner *runner;

    /* For classify and regress: the outputs that matter, or NULL. Regress has only scores. */
    const tufa_tensor *classes, *scores;
} task;

/* Its tensors may borrow from the request's bytes. */
typedef struct {
    mem_arena arena;
    servable *servable;
    serving_api api;
    int64_t allowance; /* bytes that tensors may decode to; passing it is TUFA_RESOURCE_EXHAUSTED */
    const _Atomic bool *is_called_off; /* once nobody waits for the answer; or NULL */
    LIST(task) tasks; /* one, but for API_MULTI_INFERENCE */
    bool is_in_rows; /* REST's choice of layout */
} query;

/* ---- Building ---- */

/* Checks that the signature suits the API. *out is valid until the next is added. */
tufa_status *query_add_task(query *q, serving_api api, str signature_name, task **out);

/* Sets a task's input. The elements are borrowed. */
tufa_status *query_set_input(query *q, task *t, size_t index, const tensor *value);

/* Adds an output to the task's filter. */
tufa_status *query_want_output(query *q, task *t, str key);

/* Sets the input of every task to these serialized examples, each after the context. */
tufa_status *query_set_examples(query *q, str context, str *examples, size_t count);

/* Once it is built: checks that no input is missing, and finds each task's runner if there is one.
 */
tufa_status *query_settle(query *q);

/* ---- Answering ---- */

/* Compiles what query_settle did not find. */
tufa_status *query_compile(query *q);

/* Runs one task on this thread, and gives it its outputs. */
tufa_status *query_run_task(query *q, task *t, int64_t deadline);

/* Gives a task all of a run's outputs, and keeps those alive. */
tufa_status *query_take_outputs(query *q, task *t, run_outcome *outcome);

/* Once every task has its outputs: checks that they suit the API. */
tufa_status *query_check_outputs(query *q);
