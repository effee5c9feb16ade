#include <tufa/tufa.h>

#include "first_answer.h"

static tufa_entry *entry;
static tufa_tensor input;
static tufa_result *result;

const char *open_engine(const question *q) {
    tufa_options *options;
    tufa_model *model;
    input = (tufa_tensor){.dtype = TUFA_F32, .rank = 4, .shape = q->shape, .data = q->image};
    tufa_status *error = tufa_options_new(&options);
    if (!error) error = tufa_options_set(options, "threads", q->threads);
    if (!error) error = tufa_model_load(q->model, options, &model);
    if (!error) error = tufa_entry_open(model, NULL, &entry);
    return error ? tufa_status_message(error) : NULL;
}

const char *run_engine(const float **output, size_t *count) {
    tufa_result_free(result);
    tufa_status *error = tufa_run(entry, &input, 1, &result);
    if (error) return tufa_status_message(error);
    const tufa_tensor *logits = tufa_result_output(result, 0);
    *output = logits->data, *count = (size_t)(logits->shape[0] * logits->shape[1]);
    return NULL;
}
