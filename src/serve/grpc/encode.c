#include "serve/grpc/encode.h"

#include "data/utf8.h"
#include "data/view.h"
#include "wire/encode.h"
#include "wire/tensor_proto.h"

enum { ONLY_FIELD = 1, ENTRY_KEY = 1, ENTRY_VALUE = 2 };

/* A client cannot parse a reply at all if one of its `string` fields is not UTF-8. */
static void put_text(text *out, uint32_t number, str s) {
    if (!s.size) return;
    size_t start = wire_begin(out, number);
    utf8_append(out, s);
    wire_end(out, start);
}

void encode_model_spec(const servable *s, const char *signature_name, text *out) {
    enum { NAME = 1, VERSION = 2, SIGNATURE = 3 };
    put_text(out, NAME, str_of(s->options.name));
    size_t version = wire_begin(out, VERSION);
    wire_put_int(out, ONLY_FIELD, s->options.version);
    wire_end(out, version);
    put_text(out, SIGNATURE, str_of(signature_name));
}

static void put_spec(text *out, uint32_t number, const servable *s, const char *signature_name) {
    size_t spec = wire_begin(out, number);
    encode_model_spec(s, signature_name, out);
    wire_end(out, spec);
}

/* ---- Answers ---- */

static void put_outputs(text *out, const task *t, bool as_content) {
    for (size_t i = 0; i < t->signature->outputs.count; i++) {
        if (!t->outputs[i].dtype) continue;
        const tensor output = view_borrow(&t->outputs[i]);
        size_t entry = wire_begin(out, ONLY_FIELD);
        put_text(out, ENTRY_KEY, str_of(t->outputs[i].name));
        size_t value = wire_begin(out, ENTRY_VALUE);
        wire_put_tensor(out, &output, as_content);
        wire_end(out, value), wire_end(out, entry);
    }
}

static void put_classes(text *out, const task *t, int64_t row) {
    enum { LABEL = 1, SCORE = 2 };
    const int64_t classes = (t->classes ?: t->scores)->shape[1];
    for (int64_t at = row * classes; at < (row + 1) * classes; at++) {
        size_t one = wire_begin(out, ONLY_FIELD);
        if (t->classes) put_text(out, LABEL, ((const str *)t->classes->data)[at]);
        if (t->scores) wire_put_float(out, SCORE, ((const float *)t->scores->data)[at]);
        wire_end(out, one);
    }
}

/* A ClassificationResult or a RegressionResult. */
static void put_result(text *out, uint32_t number, const task *t) {
    size_t result = wire_begin(out, number);
    for (int64_t row = 0; row < t->inputs->shape[0]; row++) {
        size_t one = wire_begin(out, ONLY_FIELD);
        if (t->api == API_CLASSIFY) put_classes(out, t, row);
        else wire_put_float(out, ONLY_FIELD, ((const float *)t->scores->data)[row]);
        wire_end(out, one);
    }
    wire_end(out, result);
}

void encode_answer(const query *q, bool as_tensor_content, text *out) {
    enum {
        RESPONSE_RESULT = 1,
        RESPONSE_SPEC = 2,
        TASK_SPEC = 1,
        TASK_CLASSES = 2,
        TASK_NUMBERS = 3
    };
    LIST_EACH(t, &q->tasks) {
        const char *name = t->signature->facts.name;
        if (q->api == API_MULTI_INFERENCE) {
            size_t one = wire_begin(out, RESPONSE_RESULT);
            put_spec(out, TASK_SPEC, q->servable, name);
            put_result(out, t->api == API_CLASSIFY ? TASK_CLASSES : TASK_NUMBERS, t);
            wire_end(out, one);
            continue;
        }
        if (q->api == API_PREDICT) put_outputs(out, t, as_tensor_content);
        else put_result(out, RESPONSE_RESULT, t);
        put_spec(out, RESPONSE_SPEC, q->servable, name);
    }
}

/* ---- Status and metadata ---- */

void encode_status(const version_statuses *versions, text *out) {
    enum { VERSION = 1, STATE = 2, STATUS = 3, CODE = 1, MESSAGE = 2 };
    LIST_EACH(v, versions) {
        size_t one = wire_begin(out, ONLY_FIELD);
        wire_put_int(out, VERSION, v->version);
        wire_put_int(out, STATE, v->state);
        size_t status = wire_begin(out, STATUS);
        wire_put_int(out, CODE, v->code);
        put_text(out, MESSAGE, str_of(v->message));
        wire_end(out, status), wire_end(out, one);
    }
}

void encode_metadata(const servable *s, text *out) {
    enum { SPEC = 1, METADATA = 2, ANY_TYPE = 1, ANY_VALUE = 2 };
    put_spec(out, SPEC, s, "");
    size_t entry = wire_begin(out, METADATA);
    put_text(out, ENTRY_KEY, str_of("signature_def"));
    size_t any = wire_begin(out, ENTRY_VALUE);
    put_text(out, ANY_TYPE, str_of("type.googleapis.com/tensorflow.serving.SignatureDefMap"));
    wire_put_string(out, ANY_VALUE, s->signature_defs);
    wire_end(out, any), wire_end(out, entry);
}
