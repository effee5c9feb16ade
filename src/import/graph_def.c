/* A GraphDef file, binary or text. It has one signature, from its placeholders to its sinks. */
#include "import/emit.h"
#include "import/ports.h"
#include "import/proto_file.h"
#include "wire/text_format.h"

static bool recognise(str head) {
    const ProtobufCMessageDescriptor *type = &tf__graph__descriptor;
    if (wire_is_text(head)) {
        str name = wire_first_name(head); /* a licence may fill the whole head */
        return name.size ? wire_field(type, name) != NULL : head.data[0] == '#';
    }
    uint8_t tag = (uint8_t)head.data[0];
    return (tag & 7) == WIRE_NESTED && protobuf_c_message_descriptor_get_field(type, tag >> 3);
}

static const source_node *producer_of(const source_graph *graph, const char *input) {
    return map_get(&graph->body.by_name, source_parse_name(input).node);
}

/* tf.cond leaves markers for both branches, whether or not anything uses them. */
static bool is_branch_marker(const source_graph *graph, const source_node *node) {
    const source_node *input = node->input_count ? producer_of(graph, node->inputs[0]) : NULL;
    return node->op->role == ROLE_SWITCH || (input && input->op->role == ROLE_SWITCH);
}

static tufa_status *add_ports(import_model *model, const source_node *node, port_list *ports) {
    int count;
    TRY(ports_count_outputs(model->graph, node, &count));
    for (int i = 0; i < count; i++) {
        import_port port;
        TRY(ports_of_output(model->graph, node, i, &model->arena, &port));
        TRY(LIST_PUSH(&model->arena, ports, port));
    }
    return NULL;
}

static tufa_status *make_signature(import_model *model, mem_arena *scratch) {
    const source_graph *graph = model->graph;
    bool *is_used;
    TRY_NEW(is_used, scratch, graph->body.nodes.count);
    LIST_EACH(node, &graph->body.nodes) {
        for (int i = 0; i < (*node)->input_count; i++) {
            const source_node *input = producer_of(graph, (*node)->inputs[i]);
            if (input) is_used[input->index] = true;
        }
    }
    port_list inputs = {0}, outputs = {0};
    LIST_EACH(item, &graph->body.nodes) {
        const source_node *node = *item;
        if (node->op->role == ROLE_PLACEHOLDER) TRY(add_ports(model, node, &inputs));
        else if (!is_used[node->index] &&
                 (node->op->role == ROLE_EXIT || !is_branch_marker(graph, node)))
            TRY(add_ports(model, node, &outputs));
    }
    import_entry *signature;
    TRY_NEW(signature, &model->arena, 1);
    signature->name = "serving_default";
    signature->inputs = ports_sorted(inputs);
    signature->outputs = ports_sorted(outputs);
    model->signatures = signature;
    model->signature_count = 1;
    return NULL;
}

static tufa_status *read_model(const import_request *request, wire_message message,
                               mem_arena *scratch, import_model *model) {
    TRY(source_graph_read(message, request->budget, &model->arena, (source_graph **)&model->graph));
    return make_signature(model, scratch);
}

static tufa_status *open_model(const import_request *request, import_model *model) {
    REQUIRE(!request->tags, "a GraphDef has no tags; only a SavedModel does");
    return proto_file_read(request, &tf__graph__descriptor, read_model, model);
}

const import_format import_graph_def = {
    "GraphDef", recognise, open_model,        ports_find_tensor,  ports_unfed,
    emit_entry, NULL,      ports_graph_bytes, ports_offer_tensors};
