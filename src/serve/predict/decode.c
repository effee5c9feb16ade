/* The messages are stepped through in place, since protobuf-c would copy every tensor and example.
 * schema/prediction.proto declares them. */
#include "serve/predict/decode.h"

#include "base/caps.h"
#include "serve/codes.h"
#include "tensor/weight.h"
#include "wire/tensor_proto.h"

enum { REQUEST_SPEC = 1, REQUEST_TASKS = 1, REQUEST_INPUT = 2, REQUEST_FILTER = 3 };
enum { SPEC_NAME = 1, SPEC_VERSION = 2, SPEC_SIGNATURE = 3, SPEC_LABEL = 4, WRAPPED = 1 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, TASK_METHOD = 2 };
enum { INPUT_LIST = 1, INPUT_LIST_WITH_CONTEXT = 2, LIST_EXAMPLES = 1, LIST_CONTEXT = 2 };

/* `part` is each field of an encoded message in turn. It returns the error of a damaged one. */
#define EACH_FIELD(part, message)                                                          \
    for (bytes_reader reader_ = bytes_over(message); bytes_left(&reader_);)                \
        for (bytes_field part, *once_ = &part; once_ && ({                                 \
                                                   TRY(bytes_next_field(&reader_, once_)); \
                                                   true;                                   \
                                               });                                         \
             once_ = NULL)

/* As protobuf has it, a field of the wrong type is an unknown one. */
static bool holds(const bytes_field *part, uint32_t number) {
    return part->number == number && part->type == WIRE_NESTED;
}
static str contents(const bytes_field *part) { return bytes_rest(&part->nested); }

/* The last field with this number; its data is NULL if there is none. */
static tufa_status *find(str message, uint32_t number, str *out) {
    *out = (str){0};
    EACH_FIELD(part, message)
    if (holds(&part, number)) *out = contents(&part);
    return NULL;
}

/* ---- Which model ---- */

typedef struct {
    repository_spec model;
    str signature;
    bool is_given;
} model_spec;

static tufa_status *merge_version(str wrapper, repository_spec *out) {
    out->has_version = true, out->label = (str){0};
    EACH_FIELD(part, wrapper)
    if (part.number == WRAPPED && part.type == WIRE_VARINT) out->version = (int64_t)part.scalar;
    return NULL;
}

static tufa_status *merge_spec(str spec, model_spec *out) {
    out->is_given = true;
    EACH_FIELD(part, spec) {
        if (holds(&part, SPEC_NAME)) out->model.name = contents(&part);
        if (holds(&part, SPEC_SIGNATURE)) out->signature = contents(&part);
        if (holds(&part, SPEC_VERSION)) TRY(merge_version(contents(&part), &out->model));
        if (holds(&part, SPEC_LABEL))
            out->model.label = contents(&part), out->model.has_version = false;
    }
    return NULL;
}

/* Of a request or a task. */
static tufa_status *read_spec(str message, model_spec *out) {
    *out = (model_spec){0};
    EACH_FIELD(part, message)
    if (holds(&part, REQUEST_SPEC)) TRY(merge_spec(contents(&part), out));
    return NULL;
}

static tufa_status *first_task(str request, str *out) {
    *out = (str){0};
    EACH_FIELD(part, request)
    if (holds(&part, REQUEST_TASKS) && !out->data) *out = contents(&part);
    return NULL;
}

tufa_status *decode_model_spec(serving_api api, str request, repository_spec *out) {
    model_spec spec;
    *out = (repository_spec){0};
    if (api == API_MULTI_INFERENCE) TRY(first_task(request, &request));
    TRY(read_spec(request, &spec));
    REQUIRE(spec.is_given, "Missing ModelSpec");
    REQUIRE(spec.model.name.size, "ModelSpec has no name specified.");
    *out = spec.model;
    return NULL;
}

/* ---- Tensors ---- */

/* The usual tensor has all of its elements as their own bytes. Any other leaves *out empty. */
static tufa_status *borrow_tensor(query *q, str message, tufa_dtype dtype, tensor *out) {
    str elements = {0};
    const Tf__Shape *declared = NULL;
    bool has_dtype = false;
    if (!dtype_in(dtype, DTYPES_NUMBER)) return NULL;
    const uint32_t list =
        dtype_in(dtype, DTYPES_LISTED_AS_BYTES) ? wire_list_of(dtype) : WIRE_TENSOR_CONTENT;
    EACH_FIELD(part, message) {
        if (part.number == WIRE_TENSOR_DTYPE)
            has_dtype = part.type == WIRE_VARINT && part.scalar == dtype;
        else if (holds(&part, WIRE_TENSOR_SHAPE) && !declared)
            TRY(wire_decode(wire_over(&tf__shape__descriptor, contents(&part)), &q->arena,
                            &declared));
        else if ((holds(&part, WIRE_TENSOR_CONTENT) || holds(&part, list)) && !elements.size)
            elements = contents(&part);
        else return NULL;
    }
    tensor_shape shape;
    TRY(wire_shape(declared, &shape));
    if (!has_dtype || !elements.size || !shape_is_static(&shape)) return NULL;
    TRY(shape_check(&shape));
    if ((size_t)shape_count(&shape) * dtype_size(dtype) != elements.size) return NULL;
    if ((uintptr_t)elements.data % dtype_size(dtype)) {
        TRY(tensor_alloc(NULL, dtype, &shape, out));
        memcpy(out->data, elements.data, elements.size);
    } else {
        *out = tensor_borrow(dtype, shape, elements.data);
    }
    return NULL;
}

static tufa_status *copy_tensor(query *q, str message, mem_budget *budget, tensor *out) {
    const Tf__Tensor *proto;
    TRY(wire_decode(wire_over(&tf__tensor__descriptor, message), &q->arena, &proto));
    return code_change(wire_tensor(proto, budget, out) ?: weight_force(out), TUFA_INVALID_ARGUMENT);
}

static tufa_status *read_input(query *q, task *t, size_t index, str message, mem_budget **budget) {
    tensor value = {0};
    TRY(borrow_tensor(q, message, t->signature->inputs.items[index].own.dtype, &value));
    if (!value.dtype && !*budget) {
        TRY(mem_budget_new((size_t)q->allowance, budget));
        TRY(arena_adopt(&q->arena, *budget));
    }
    tufa_status *error = value.dtype ? NULL : copy_tensor(q, message, *budget, &value);
    if (!error) error = arena_hold(&q->arena, value.owner) ?: query_set_input(q, t, index, &value);
    tensor_release(&value);
    return error;
}

/* ---- Predict ---- */

/* Appends "a,b,c": the request's keys, other than those of `known`, which may be NULL. */
static tufa_status *list_keys(str request, const ports *known, text *out) {
    const char *comma = "";
    str key;
    EACH_FIELD(part, request) {
        if (!holds(&part, REQUEST_INPUT)) continue;
        TRY(find(contents(&part), ENTRY_KEY, &key));
        if (known && ports_find(known, key) >= 0) continue;
        text_printf(out, "%s%.*s", comma, STR_ARGS(key));
        comma = ",";
    }
    return NULL;
}

/* The request has been read once, so listing its keys cannot fail. */
static tufa_status *refuse_keys(const task *t, str request, size_t sent) {
    const ports *inputs = &t->signature->inputs;
    text message = {0};
    if (sent == inputs->count) {
        text_add(&message, "input tensor alias not found in signature: ");
        tufa_status_free(list_keys(request, inputs, &message));
        text_add(&message, ". Inputs expected to be in the set {");
        ports_list(inputs, &message);
    } else {
        text_printf(&message, "input size does not match signature: %zu!=%zu len({", sent,
                    inputs->count);
        tufa_status_free(list_keys(request, NULL, &message));
        text_add(&message, "}) != len({");
        ports_list(inputs, &message);
        text_add(&message, "}). Sent extra: {");
        tufa_status_free(list_keys(request, inputs, &message));
        text_add(&message, "}. Missing but required: {");
        for (size_t i = 0, start = message.size; i < inputs->count; i++)
            if (!t->inputs[i].dtype && !inputs->items[i].own.has_default)
                text_printf(&message, "%s%s", message.size > start ? "," : "",
                            inputs->items[i].key);
    }
    text_add(&message, "}.");
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

static tufa_status *decode_predict(query *q, task *t, str request) {
    const ports *inputs = &t->signature->inputs;
    mem_budget *budget = NULL;
    size_t sent = 0;
    bool keys_fit = true;
    EACH_FIELD(part, request) {
        if (holds(&part, REQUEST_FILTER)) TRY(query_want_output(q, t, contents(&part)));
        if (!holds(&part, REQUEST_INPUT)) continue;
        str key, value;
        TRY(find(contents(&part), ENTRY_KEY, &key));
        TRY(find(contents(&part), ENTRY_VALUE, &value));
        const ptrdiff_t index = ports_find(inputs, key);
        sent++, keys_fit &= index >= 0;
        if (index >= 0)
            TRY(read_input(q, t, (size_t)index, value, &budget), "tensor parsing error: %.*s",
                STR_ARGS(key));
    }
    for (size_t i = 0; i < inputs->count; i++)
        keys_fit &= t->inputs[i].dtype || inputs->items[i].own.has_default;
    return keys_fit ? NULL : refuse_keys(t, request, sent);
}

/* ---- Examples ---- */

typedef struct {
    LIST(str) examples;
    str context;
} example_list;

static tufa_status *merge_list(query *q, str list, bool has_context, example_list *out) {
    EACH_FIELD(part, list) {
        if (holds(&part, LIST_EXAMPLES)) TRY(LIST_PUSH(&q->arena, &out->examples, contents(&part)));
        if (holds(&part, LIST_CONTEXT) && has_context) out->context = contents(&part);
    }
    return NULL;
}

static tufa_status *decode_examples(query *q, str request) {
    example_list list = {0};
    str input;
    TRY(find(request, REQUEST_INPUT, &input));
    EACH_FIELD(part, input)
    if (holds(&part, INPUT_LIST) || holds(&part, INPUT_LIST_WITH_CONTEXT))
        TRY(merge_list(q, contents(&part), part.number == INPUT_LIST_WITH_CONTEXT, &list));
    return query_set_examples(q, list.context, list.examples.items, list.examples.count);
}

static tufa_status *add_task(query *q, str message, str *model_name) {
    model_spec spec;
    str method;
    TRY(read_spec(message, &spec));
    TRY(find(message, TASK_METHOD, &method));
    REQUIRE(spec.model.name.size, "Found ModelSpec with an empty model name.");
    REQUIRE(!model_name->size || str_equal(*model_name, spec.model.name),
            "All ModelSpecs in a MultiInferenceRequest must access the same model name.");
    *model_name = spec.model.name;
    if (!str_is(method, METHOD_CLASSIFY) && !str_is(method, METHOD_REGRESS))
        return status_unimplemented("Unsupported signature method_name: %.*s", STR_ARGS(method));
    return query_add_task(q, str_is(method, METHOD_CLASSIFY) ? API_CLASSIFY : API_REGRESS,
                          spec.signature, &(task *){0});
}

static tufa_status *decode_multi_inference(query *q, str request) {
    str model_name = {0};
    EACH_FIELD(part, request)
    if (holds(&part, REQUEST_TASKS)) TRY(add_task(q, contents(&part), &model_name));
    return decode_examples(q, request);
}

static tufa_status *decode_any(query *q, str request) {
    if (q->api == API_MULTI_INFERENCE) return decode_multi_inference(q, request);
    model_spec spec;
    task *t;
    TRY(read_spec(request, &spec));
    TRY(query_add_task(q, q->api, spec.signature, &t));
    return q->api == API_PREDICT ? decode_predict(q, t, request) : decode_examples(q, request);
}

/* A field of two bytes can decode to a hundred, so what is made on the way has a budget too. */
tufa_status *decode_query(query *q, str request) {
    return CAPS_WITHIN(2 * (size_t)q->allowance + request.size, decode_any(q, request));
}
