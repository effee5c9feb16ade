/* A TF_Function is an encoded Function message. */
#include "compat/graph/graph.h"
#include "wire/encode.h"

static wire_message message_of(const TF_Function *f) {
    return wire_over(&tf__function__descriptor, text_str(&f->encoded));
}

static tufa_status *fill(TF_Function *f, str encoded) {
    wire_message name;
    text_append(&f->encoded, encoded.data, encoded.size);
    TRY(text_status(&f->encoded));
    TRY(wire_child(message_of(f), "signature.name", &name));
    text_append(&f->name, bytes_rest(&name.bytes).data, bytes_left(&name.bytes));
    return text_status(&f->name);
}

tufa_status *function_new(str encoded, TF_Function **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    tufa_status *error = fill(*out, encoded);
    if (error) TF_DeleteFunction(*out), *out = NULL;
    return error;
}

void TF_DeleteFunction(TF_Function *f) {
    if (!f) return;
    text_free(&f->name);
    text_free(&f->encoded);
    mem_free(f);
}

const char *TF_FunctionName(TF_Function *f) { return text_cstr(&f->name); }

static tufa_status *check_encoded(const ProtobufCMessageDescriptor *type, str encoded) {
    ProtobufCMessage *decoded;
    return status_of_input(WITH_SCRATCH(wire_decode(wire_over(type, encoded), scratch, &decoded)));
}

TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t size, TF_Status *status) {
    str encoded = {proto, size};
    TF_Function *f = NULL;
    tufa_status *error = check_encoded(&tf__function__descriptor, encoded);
    compat_report(status, error ? error : function_new(encoded, &f));
    return f;
}

void TF_FunctionToFunctionDef(TF_Function *f, TF_Buffer *out, TF_Status *status) {
    compat_report(status, compat_buffer_fill(out, text_str(&f->encoded)));
}

/* ---- Attributes. Of those with one name, the last counts. ---- */

static tufa_status *append_attr(TF_Function *f, const char *name, str value) {
    TRY(check_encoded(&tf__attr_value__descriptor, value), "attribute %s", name);
    text attr = {0};
    wire_put_bytes(&attr, &tf__attr__descriptor, "key", str_of(name));
    wire_put_bytes(&attr, &tf__attr__descriptor, "value", value);
    tufa_status *error = text_status(&attr);
    if (!error) wire_put_bytes(&f->encoded, &tf__function__descriptor, "attr", text_str(&attr));
    text_free(&attr);
    return error ? error : text_status(&f->encoded);
}

void TF_FunctionSetAttrValueProto(TF_Function *f, const char *name, const void *proto, size_t size,
                                  TF_Status *status) {
    compat_report(status, append_attr(f, name, (str){proto, size}));
}

static tufa_status *find_attr(const TF_Function *f, const char *name, mem_arena *scratch,
                              TF_Buffer *out) {
    wire_messages attrs = {0};
    TRY(wire_children(message_of(f), "attr", scratch, &attrs));
    for (size_t i = attrs.count; i-- > 0;) {
        wire_message key, value;
        TRY(wire_child(attrs.items[i], "key", &key));
        TRY(wire_child(attrs.items[i], "value", &value));
        if (str_is(bytes_rest(&key.bytes), name))
            return compat_buffer_fill(out, bytes_rest(&value.bytes));
    }
    return status_invalid("Function '%s' has no attr named '%s'.", text_cstr(&f->name), name);
}

void TF_FunctionGetAttrValueProto(TF_Function *f, const char *name, TF_Buffer *out,
                                  TF_Status *status) {
    compat_report(status, WITH_SCRATCH(find_attr(f, name, scratch, out)));
}

/* ---- A graph's functions ---- */

static tufa_status *copy_in(TF_Graph *graph, const TF_Function *f, const TF_Function *gradient,
                            mem_arena *scratch) {
    REQUIRE(f, "the function is NULL");
    for (int i = 0; i < (gradient ? 2 : 1); i++) {
        wire_message message = message_of(i ? gradient : f);
        TRY(graph_add_functions(graph, (wire_messages){&message, 1, 1}, scratch));
    }
    return gradient ? graph_add_gradient(graph, text_cstr(&f->name), text_cstr(&gradient->name))
                    : NULL;
}

void TF_GraphCopyFunction(TF_Graph *graph, const TF_Function *f, const TF_Function *gradient,
                          TF_Status *status) {
    compat_report(status, GRAPH_LOCKED(graph, copy_in(graph, f, gradient, scratch)));
}

int TF_GraphNumFunctions(TF_Graph *graph) {
    pthread_mutex_lock(&graph->source->lock);
    size_t count = graph->source->library.count;
    pthread_mutex_unlock(&graph->source->lock);
    return (int)count;
}

static tufa_status *copy_out(const TF_Graph *graph, TF_Function **out, int room, int *count) {
    LIST_EACH(f, &graph->source->library) {
        if (*count >= room) break;
        TRY(function_new((*f)->encoded, &out[*count]));
        ++*count;
    }
    return NULL;
}

int TF_GraphGetFunctions(TF_Graph *graph, TF_Function **out, int room, TF_Status *status) {
    int count = 0;
    compat_report(status, GRAPH_LOCKED(graph, copy_out(graph, out, room, &count)));
    return count;
}
