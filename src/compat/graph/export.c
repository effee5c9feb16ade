/* A graph and its parts as protobuf. */
#include "compat/graph/graph.h"
#include "tensor/weight.h"
#include "wire/encode.h"

tufa_status *operation_attr(const TF_Operation *op, const char *name, mem_arena *arena,
                            const Tf__AttrValue **out) {
    if (!(*out = node_attr(op->def, name)) || (*out)->is_case) return NULL;
    const tensor *constant = source_attr_value(op->node->attrs, name, ATTR_TENSOR);
    if (!constant) return NULL;
    tensor plain;
    TRY(weight_read(constant, &plain));
    TRY(arena_adopt(arena, plain.owner));
    return signature_value((attr_value){ATTR_TENSOR, &plain}, arena, (Tf__AttrValue **)out);
}

tufa_status *operation_def(const TF_Operation *op, mem_arena *arena, Tf__Node **out) {
    Tf__Node *def;
    TRY_ALLOC(*out = def = arena_copy(arena, op->def, sizeof *def));
    TRY_NEW(def->attr, arena, def->n_attr);
    for (size_t i = 0; i < def->n_attr; i++) {
        Tf__Attr *attr;
        TRY_ALLOC(def->attr[i] = attr = arena_copy(arena, op->def->attr[i], sizeof *attr));
        TRY(operation_attr(op, attr->key, arena, (const Tf__AttrValue **)&attr->value));
    }
    return NULL;
}

static Tf__Versions versions_of(const TF_Graph *graph) {
    Tf__Versions versions = TF__VERSIONS__INIT;
    versions.producer = graph->source->producer;
    versions.min_consumer = graph->min_consumer;
    return versions;
}

static tufa_status *put_node(const TF_Operation *op, mem_arena *scratch, text *out) {
    Tf__Node *def;
    TRY(operation_def(op, scratch, &def));
    wire_put_child(out, &tf__graph__descriptor, "node", &def->base);
    return NULL;
}

static tufa_status *put_library(const TF_Graph *graph, text *out) {
    const ProtobufCMessageDescriptor *type = &tf__library__descriptor;
    text library = {0};
    LIST_EACH(f, &graph->source->library) wire_put_bytes(&library, type, "function", (*f)->encoded);
    LIST_EACH(pair, &graph->gradients) wire_put_child(&library, type, "gradient", &(*pair)->base);
    wire_put_bytes(out, &tf__graph__descriptor, "library", text_str(&library));
    tufa_status *error = text_status(&library);
    text_free(&library);
    return error;
}

tufa_status *graph_export(const TF_Graph *graph, text *out) {
    LIST_EACH(op, &graph->operations) TRY(WITH_SCRATCH(put_node(*op, scratch, out)));
    TRY(put_library(graph, out));
    Tf__Versions versions = versions_of(graph);
    wire_put_child(out, &tf__graph__descriptor, "versions", &versions.base);
    REQUIRE(out->size <= INT32_MAX, "the graph is larger than protobuf's limit of 2 GiB");
    return text_status(out);
}

tufa_status *buffer_fill_message(TF_Buffer *buffer, const ProtobufCMessage *message) {
    text encoded = {0};
    wire_put_message(&encoded, message);
    return compat_buffer_take(buffer, &encoded);
}

void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *out, TF_Status *status) {
    text encoded = {0};
    tufa_status *error = GRAPH_LOCKED(graph, graph_export(graph, &encoded));
    compat_report(status, error ? error : compat_buffer_take(out, &encoded));
    text_free(&encoded);
}

static tufa_status *write_node(const TF_Operation *op, mem_arena *scratch, TF_Buffer *out) {
    Tf__Node *def;
    TRY(operation_def(op, scratch, &def));
    return buffer_fill_message(out, &def->base);
}

void TF_OperationToNodeDef(TF_Operation *op, TF_Buffer *out, TF_Status *status) {
    compat_report(status, WITH_SCRATCH(write_node(op, scratch, out)));
}

static tufa_status *write_versions(const TF_Graph *graph, TF_Buffer *out) {
    Tf__Versions versions = versions_of(graph);
    return buffer_fill_message(out, &versions.base);
}

void TF_GraphVersions(TF_Graph *graph, TF_Buffer *out, TF_Status *status) {
    compat_report(status, GRAPH_LOCKED(graph, write_versions(graph, out)));
}

static tufa_status *write_signature(TF_Graph *graph, const char *name, TF_Buffer *out) {
    const Tf__OpDef *signature;
    TRY(graph_known_signature(graph, name, &signature));
    return buffer_fill_message(out, &signature->base);
}

void TF_GraphGetOpDef(TF_Graph *graph, const char *name, TF_Buffer *out, TF_Status *status) {
    compat_report(status, GRAPH_LOCKED(graph, write_signature(graph, name, out)));
}
