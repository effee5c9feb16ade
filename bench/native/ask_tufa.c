#include <tufa/tufa.h>

#include "first_answer.h"

const char *ask_engine(const question *q) {
    tufa_options *options;
    tufa_model *model;
    tufa_entry *entry;
    tufa_result *result;
    tufa_tensor input = {.dtype = TUFA_F32, .rank = 4, .shape = q->shape, .data = q->image};
    tufa_status *error = tufa_options_new(&options);
    if (!error) error = tufa_options_set(options, "threads", q->threads);
    if (!error) error = tufa_model_load(q->model, options, &model);
    if (!error) error = tufa_entry_open(model, NULL, &entry);
    if (!error) error = tufa_run(entry, &input, 1, &result);
    if (error) return tufa_status_message(error);
    const tufa_tensor *logits = tufa_result_output(result, 0);
    give_answer(logits->data, (size_t)(logits->shape[0] * logits->shape[1]));
}
