#include "serve/predict/query.h"

#include "data/view.h"

/* ---- What each API asks of a signature ---- */

static tufa_status *check_predict(const signature *sig) {
    if (!sig->servable->options.checks_method_names ||
        str_find_word(METHOD_PREDICT " " METHOD_CLASSIFY " " METHOD_REGRESS, str_of(sig->method)) >=
            0)
        return NULL;
    return status_internal(
        "Expected prediction signature method_name to be one of {%s, %s, %s}. Was: %s",
        METHOD_PREDICT, METHOD_CLASSIFY, METHOD_REGRESS, sig->method);
}

static tufa_status *check_example_input(const signature *sig, const char *kind,
                                        const char *method) {
    REQUIRE(!sig->servable->options.checks_method_names || !strcmp(sig->method, method),
            "Expected %s signature method_name to be %s. Was: %s", kind, method, sig->method);
    REQUIRE(sig->inputs.count == 1, "Expected one input Tensor.");
    REQUIRE(!strcmp(sig->inputs.items->key, "inputs"),
            "No %s inputs found in SignatureDef: its input is \"%s\", not \"inputs\"", kind,
            sig->inputs.items->key);
    return NULL;
}

static const tufa_tensor *output_named(const task *t, const char *key) {
    ptrdiff_t index = ports_find(&t->signature->outputs, str_of(key));
    return index < 0 ? NULL : &t->outputs[index];
}

static tufa_status *bind_classify(task *t) {
    const size_t count = t->signature->outputs.count;
    TRY(check_example_input(t->signature, "classification", METHOD_CLASSIFY));
    REQUIRE(count == 1 || count == 2, "Expected one or two output Tensors, found %zu", count);
    t->classes = output_named(t, "classes"), t->scores = output_named(t, "scores");
    REQUIRE(t->classes || t->scores, "Expected classification signature outputs to contain at "
                                     "least one of \"classes\" or \"scores\".");
    return NULL;
}

static tufa_status *bind_regress(task *t) {
    TRY(check_example_input(t->signature, "regression", METHOD_REGRESS));
    REQUIRE(t->signature->outputs.count == 1, "Expected one output Tensor.");
    t->scores = output_named(t, "outputs");
    REQUIRE(t->scores,
            "No regression outputs found in SignatureDef: its output is \"%s\", not \"outputs\"",
            t->signature->outputs.items->key);
    return NULL;
}

static tufa_status *refuse_signature(serving_api api, str name) {
    if (api == API_PREDICT)
        return status_new(TUFA_FAILED_PRECONDITION, "Serving signature key \"%.*s\" not found.",
                          STR_ARGS(name));
    return status_invalid(api == API_MULTI_INFERENCE
                              ? "Requested signature not found in model graph: %.*s"
                              : "No signature was found with the name: %.*s",
                          STR_ARGS(name));
}

tufa_status *query_add_task(query *q, serving_api api, str signature_name, task **out) {
    signature *sig = signature_named(q->servable, signature_name);
    if (!sig) RETURN_MADE(refuse_signature(q->api, signature_name_or_default(signature_name)));
    const tufa_status *problem = sig->facts.problem;
    if (problem)
        RETURN_MADE(status_verbatim(tufa_status_code(problem), tufa_status_message(problem)));
    LIST_EACH(other, &q->tasks)
        REQUIRE(other->signature != sig, "Duplicate evaluation of signature: %s", sig->facts.name);
    task t = {.api = api, .signature = sig};
    TRY_NEW(t.inputs, &q->arena, sig->inputs.count + sig->outputs.count);
    t.outputs = t.inputs + sig->inputs.count;
    TRY(api == API_CLASSIFY  ? bind_classify(&t)
        : api == API_REGRESS ? bind_regress(&t)
                             : check_predict(sig));
    TRY(LIST_PUSH(&q->arena, &q->tasks, t));
    *out = &q->tasks.items[q->tasks.count - 1];
    return NULL;
}

/* ---- Inputs ---- */

tufa_status *query_set_input(query *q, task *t, size_t index, const tensor *value) {
    const port *input = &t->signature->inputs.items[index];
    REQUIRE(value->dtype == input->own.dtype, "Expects input \"%s\" to be %s but %s is provided",
            input->key, dtype_name(input->own.dtype), dtype_name(value->dtype));
    const int64_t *dims;
    TRY_ALLOC(
        dims = arena_copy(&q->arena, value->shape.dims, (size_t)value->shape.rank * sizeof *dims));
    t->inputs[index] =
        (tufa_tensor){input->own.key, value->dtype, value->shape.rank, dims, value->data};
    /* TensorFlow feeds whatever it is given, and some clients count on that. */
    t->variant.takes_any_shape |= !shape_compatible(&value->shape, &input->own.accepted);
    return NULL;
}

tufa_status *query_want_output(query *q, task *t, str key) {
    const ports *outputs = &t->signature->outputs;
    const ptrdiff_t index = ports_find(outputs, key);
    if (index < 0) {
        text message = {0};
        text_printf(
            &message,
            "output tensor alias not found in signature: %.*s Outputs expected to be in the set {",
            STR_ARGS(key));
        ports_list(outputs, &message);
        text_add(&message, "}.");
        return text_to_error(&message, TUFA_INVALID_ARGUMENT);
    }
    if (!t->variant.wanted) TRY_NEW(t->variant.wanted, &q->arena, outputs->count);
    REQUIRE(!t->variant.wanted[index], "duplicate output tensor alias: %.*s", STR_ARGS(key));
    t->variant.wanted[index] = true;
    return NULL;
}

/* Messages that follow each other merge, and the later one's features win. */
static tufa_status *prepend_context(query *q, str context, str *examples, size_t count) {
    if (context.size > (size_t)q->allowance / count)
        return status_new(TUFA_RESOURCE_EXHAUSTED,
                          "a context of %zu bytes is too large to copy into %zu examples",
                          context.size, count);
    for (size_t i = 0; i < count; i++) {
        char *joined;
        TRY_NEW(joined, &q->arena, context.size + examples[i].size);
        mem_copy(mempcpy(joined, context.data, context.size), examples[i].data, examples[i].size);
        examples[i] = (str){joined, context.size + examples[i].size};
    }
    return NULL;
}

tufa_status *query_set_examples(query *q, str context, str *examples, size_t count) {
    REQUIRE(count, "Input is empty.");
    if (context.size) TRY(prepend_context(q, context, examples, count));
    const tensor all = tensor_borrow(TUFA_STRING, SHAPE((int64_t)count), examples);
    LIST_EACH(t, &q->tasks) TRY(query_set_input(q, t, 0, &all));
    return NULL;
}

static tufa_status *settle(task *t) {
    const signature *sig = t->signature;
    for (size_t i = 0; i < sig->inputs.count; i++) {
        const port *input = &sig->inputs.items[i];
        REQUIRE(t->inputs[i].dtype || input->own.has_default, "Missing named input: %s",
                input->key);
        if (t->inputs[i].dtype) t->inputs[t->input_count++] = t->inputs[i];
    }
    if (t->variant.wanted && !memchr(t->variant.wanted, false, sig->outputs.count))
        t->variant.wanted = NULL;
    t->runner = runner_find(sig, t->variant);
    return NULL;
}

tufa_status *query_settle(query *q) {
    LIST_EACH(t, &q->tasks) TRY(settle(t));
    return NULL;
}

/* ---- Running ---- */

tufa_status *query_compile(query *q) {
    LIST_EACH(t, &q->tasks)
        if (!t->runner) TRY(runner_obtain(t->signature, t->variant, &t->runner));
    return NULL;
}

tufa_status *query_take_outputs(query *q, task *t, run_outcome *outcome) {
    for (size_t i = 0; i < t->signature->outputs.count; i++) {
        if (t->variant.wanted && !t->variant.wanted[i]) continue;
        t->outputs[i] = *tufa_result_output(outcome->result, t->runner->result_of[i]);
        t->outputs[i].name = t->signature->outputs.items[i].key;
    }
    return arena_hold(&q->arena, outcome);
}

tufa_status *query_run_task(query *q, task *t, int64_t deadline) {
    run_outcome *outcome = NULL;
    TRY(runner_run(t->runner, t->inputs, t->input_count,
                   (tooling_until){deadline, q->is_called_off}, &outcome));
    tufa_status *error = query_take_outputs(q, t, outcome);
    object_release(outcome);
    return error;
}

/* ---- What each API asks of the outputs ---- */

static tufa_status *check_output(const task *t, const tufa_tensor *output, tufa_dtype dtype) {
    const tensor found = view_borrow(output);
    const tensor_shape *shape = &found.shape;
    if (t->api == API_CLASSIFY)
        REQUIRE(shape->rank == 2, "Expected Tensor shape: [batch_size num_classes] but got %s",
                SHAPE_TEXT(shape));
    else
        REQUIRE(
            shape->rank == 1 || (shape->rank == 2 && shape->dims[1] == 1),
            "Expected output Tensor shape to be either [batch_size] or [batch_size, 1] but got %s",
            SHAPE_TEXT(shape));
    REQUIRE(found.dtype == dtype, "Expected %s Tensor of %s. Got: %s", output->name,
            dtype_name(dtype), dtype_name(found.dtype));
    REQUIRE(shape->dims[0] == t->inputs->shape[0],
            "Expected %s output batch size of %" PRId64 ". Got: %" PRId64, output->name,
            t->inputs->shape[0], shape->dims[0]);
    return NULL;
}

tufa_status *query_check_outputs(query *q) {
    LIST_EACH(t, &q->tasks) {
        if (t->classes) TRY(check_output(t, t->classes, TUFA_STRING));
        if (t->scores) TRY(check_output(t, t->scores, TUFA_F32));
        REQUIRE(!t->classes || !t->scores || t->classes->shape[1] == t->scores->shape[1],
                "Tensors class and score should match in dim_size(1). Got %" PRId64 " vs. %" PRId64,
                t->classes->shape[1], t->scores->shape[1]);
    }
    return NULL;
}
