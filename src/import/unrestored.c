#include "import/unrestored.h"

#include "import/dataflow.h"
#include "ops/ops.h"
#include "tensor/weight.h"
#include "wire/checkpoint.h"

/* An entry with a fault reaches nothing, since it will never run. */
static tufa_status *reached_by(const meta_graph *meta, const import_entry *entry, df_nodes *out) {
    df_graph graph;
    tufa_status *fault = df_resolve_entry(meta->graph, entry, meta->scratch, &graph);
    *out = fault ? (df_nodes){0} : graph.nodes;
    return status_unless_harmless(fault);
}

/* For each node of the graph, whether a setup entry reaches it. */
static tufa_status *mark_set_up(const meta_graph *meta, bool **out) {
    TRY_NEW(*out, meta->scratch, meta->graph->body.nodes.count);
    for (int i = 0; i < meta->model->setup_count; i++) {
        df_nodes nodes;
        TRY(reached_by(meta, &meta->model->setup[i], &nodes));
        LIST_EACH(node, &nodes) (*out)[(*node)->source->index] = true;
    }
    return NULL;
}

static bool is_unrestored(const df_node *node, const bool *is_set_up) {
    bool is_variable = node->def == &op_var_handle || node->def == &op_ref_variable;
    return is_variable && !is_set_up[node->source->index];
}

tufa_status *unrestored_refuse(const meta_graph *meta, const char *index) {
    bool *is_set_up;
    TRY(mark_set_up(meta, &is_set_up));
    for (int i = 0; i < meta->model->signature_count; i++) {
        df_nodes nodes;
        TRY(reached_by(meta, &meta->model->signatures[i], &nodes));
        LIST_EACH(node, &nodes)
            if (is_unrestored(*node, is_set_up))
                return status_new(TUFA_NOT_FOUND, "%s is missing, and variable \"%s\" needs it",
                                  index, (*node)->name);
    }
    return NULL;
}

/* A call's last operands are its function's captures. The metagraph gives each capture's number
 * among the saved objects, and the checkpoint gives that object's key. */
typedef struct {
    const meta_graph *meta;
    const char *prefix;
    bool *is_set_up;
    wire_messages functions;
    LIST(const char *) targets;

    /* Read once a variable turns out to need them. */
    checkpoint *checkpoint;
    map captures; /* by function name, to an encoded NamedCaptures */
    Tf__StoredObjects *objects;
} recovery;

static tufa_status *read_objects(recovery *r) {
    const meta_graph *meta = r->meta;
    LIST_EACH(function, &r->functions) {
        wire_message key;
        TRY(wire_child(*function, "key", &key));
        TRY(map_put(&r->captures, meta->scratch, bytes_rest(&key.bytes), function));
    }
    TRY(checkpoint_open(meta->model->folder, r->prefix, &r->checkpoint));
    tensor encoded = {0};
    TRY(checkpoint_tensor(r->checkpoint, str_of("_CHECKPOINTABLE_OBJECT_GRAPH"), NULL,
                          meta->model->budget, &encoded));
    tufa_status *error = encoded.dtype == TUFA_STRING && encoded.count == 1
                             ? weight_force(&encoded)
                             : status_corrupt("the checkpoint's object graph is not a string");
    if (!error)
        error = wire_decode(wire_over(&tf__stored_objects__descriptor, *(str *)encoded.data),
                            meta->scratch, &r->objects);
    tensor_release(&encoded);
    return error;
}

/* NULL if the object has no stored value. */
static const char *key_of(const recovery *r, int32_t number) {
    if ((size_t)number >= r->objects->n_nodes) return NULL;
    const Tf__StoredObject *stored = r->objects->nodes[number];
    for (size_t i = 0; i < stored->n_attributes; i++)
        if (!strcmp(stored->attributes[i]->name, "VARIABLE_VALUE"))
            return stored->attributes[i]->checkpoint_key;
    return NULL;
}

static tufa_status *add_assignment(recovery *r, const source_node *variable, const char *key) {
    const meta_graph *meta = r->meta;
    const char *inputs[2] = {variable->name}, *name; /* no valid name starts with "/" */
    TRY_ALLOC(inputs[1] = arena_printf(meta->scratch, "/%s/value", variable->name));
    TRY_ALLOC(name = arena_printf(meta->scratch, "/%s/restore", variable->name));
    tensor value = {0};
    TRY(checkpoint_tensor(r->checkpoint, str_of(key), NULL, meta->model->budget, &value));
    tufa_status *error = source_put_constant(meta->graph, inputs[1], &value);
    tensor_release(&value);
    TRY(error);
    source_node *assignment;
    TRY(source_put_node(meta->graph, name, "AssignVariableOp", inputs, 2, &assignment));
    r->is_set_up[variable->index] = true;
    return LIST_PUSH(&meta->model->arena, &r->targets, assignment->name);
}

static tufa_status *recover_captures(recovery *r, const df_node *call) {
    const source_attr *f = source_attr_find(call->source_attrs, str_of("f"));
    if (call->def != &op_call_function || !f || f->form != SOURCE_CALLS) return NULL;
    const Tf__Captures *captures = NULL;
    for (int count = df_data_count(call), i = 0; i < count; i++) {
        const df_node *operand = call->in.items[i].node;
        if (!is_unrestored(operand, r->is_set_up)) continue;
        if (!r->objects) TRY(read_objects(r));
        const wire_message *function = map_get(&r->captures, str_of(f->calls.items[0].name));
        if (!function) break;
        if (!captures) TRY(wire_decode_child(*function, "value", r->meta->scratch, &captures));
        int64_t position = (int64_t)captures->n_bound_inputs - (count - i);
        const char *key = position < 0 ? NULL : key_of(r, captures->bound_inputs[position]);
        if (key) TRY(add_assignment(r, operand->source, key));
    }
    return NULL;
}

static tufa_status *recover(recovery *r, import_entry *restore) {
    const meta_graph *meta = r->meta;
    TRY(wire_children(meta->message, "object_graph_def.concrete_functions", meta->scratch,
                      &r->functions));
    if (!r->functions.count) return NULL;
    TRY(mark_set_up(meta, &r->is_set_up));
    TRY(LIST_PUSH(&meta->model->arena, &r->targets, restore->targets[0]));
    for (int i = 0; i < meta->model->signature_count; i++) {
        df_nodes nodes;
        TRY(reached_by(meta, &meta->model->signatures[i], &nodes));
        LIST_EACH(node, &nodes) TRY(recover_captures(r, *node));
    }
    restore->targets = r->targets.items;
    restore->target_count = (int)r->targets.count;
    return NULL;
}

tufa_status *unrestored_recover(const meta_graph *meta, const char *prefix, import_entry *restore) {
    recovery r = {.meta = meta, .prefix = prefix};
    tufa_status *error = recover(&r, restore);
    object_release(r.checkpoint);
    return error;
}
