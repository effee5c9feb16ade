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

/* ---- Assigning from the checkpoint ---- */

typedef struct {
    const meta_graph *meta;
    const char *prefix;
    setup_targets *targets;
    checkpoint *checkpoint; /* opened once a variable needs it, and held by the scratch arena */
} assigner;

static tufa_status *read_stored(assigner *a, const char *key, const checkpoint_part *part,
                                tensor *out) {
    if (!a->checkpoint) {
        TRY(checkpoint_open(a->meta->model->readable, a->prefix, &a->checkpoint));
        tufa_status *error = arena_hold(a->meta->scratch, a->checkpoint);
        object_release(a->checkpoint);
        TRY(error);
    }
    return checkpoint_tensor(a->checkpoint, str_of(key), part, a->meta->model->budget, out);
}

static tufa_status *add_assignment(assigner *a, const source_node *variable, const char *key,
                                   const checkpoint_part *part) {
    const meta_graph *meta = a->meta;
    const char *inputs[2] = {variable->name}, *name; /* no valid name starts with "/" */
    TRY_ALLOC(inputs[1] = arena_printf(meta->scratch, "/%s/value", variable->name));
    TRY_ALLOC(name = arena_printf(meta->scratch, "/%s/restore", variable->name));
    tensor value = {0};
    TRY(read_stored(a, key, part, &value));
    tufa_status *error = source_put_constant(meta->graph, inputs[1], &value);
    tensor_release(&value);
    TRY(error);
    source_node *assignment;
    TRY(source_put_node(meta->graph, name, "Assign", inputs, 2, &assignment));
    return LIST_PUSH(&meta->model->arena, a->targets, assignment->name);
}

/* ---- By name ---- */

static tufa_status *assign_by_name(assigner *a, const Tf__Variable *variable) {
    const Tf__Variable__Part *slice = variable->save_slice_info_def;
    source_node *node;
    TRY(source_find_node(&a->meta->graph->body, source_parse_name(variable->variable_name).node,
                         &node));
    if (!slice) return add_assignment(a, node, node->name, NULL);
    checkpoint_part part;
    size_t rank = slice->n_full_shape;
    REQUIRE(slice->n_var_shape == rank && slice->n_var_offset == rank,
            "variable \"%s\" is a slice of another rank than the whole", node->name);
    TRY(shape_from_dims(slice->full_shape, (int64_t)rank, &part.whole));
    TRY(shape_from_dims(slice->var_shape, (int64_t)rank, &part.size));
    mem_copy(part.start, slice->var_offset, rank * sizeof *part.start);
    return add_assignment(a, node, slice->full_name, &part);
}

tufa_status *unrestored_by_name(const meta_graph *meta, const char *prefix, setup_targets *out) {
    assigner a = {meta, prefix, out, NULL};
    const Tf__Collection *all;
    TRY(saved_model_collection(meta, "variables", &all));
    for (size_t i = 0; all && all->bytes_list && i < all->bytes_list->n_value; i++) {
        Tf__Variable *variable;
        str encoded = wire_str(all->bytes_list->value[i]);
        TRY(wire_decode(wire_over(&tf__variable__descriptor, encoded), meta->scratch, &variable));
        TRY(assign_by_name(&a, variable));
    }
    return NULL;
}

/* ---- By object ---- */

/* A call's last operands are its function's captures. The metagraph gives each capture's number
 * among the saved objects, and the checkpoint gives that object's key. */
typedef struct {
    assigner assigner;
    bool *is_set_up;
    map captures; /* by function name, to an encoded NamedCaptures */
    Tf__StoredObjects *objects; /* read once a variable needs them */
} recovery;

static tufa_status *read_objects(recovery *r) {
    tensor encoded = {0};
    TRY(read_stored(&r->assigner, "_CHECKPOINTABLE_OBJECT_GRAPH", NULL, &encoded));
    tufa_status *error = encoded.dtype == TUFA_STRING && encoded.count == 1
                             ? weight_force(&encoded)
                             : status_corrupt("the checkpoint's object graph is not a string");
    if (!error)
        error = wire_decode(wire_over(&tf__stored_objects__descriptor, *(str *)encoded.data),
                            r->assigner.meta->scratch, &r->objects);
    tensor_release(&encoded);
    return error;
}

/* NULL if the object has no stored value. */
static const char *key_of(const Tf__StoredObjects *objects, int32_t number) {
    if ((size_t)number >= objects->n_nodes) return NULL;
    const Tf__StoredObject *stored = objects->nodes[number];
    for (size_t i = 0; i < stored->n_attributes; i++)
        if (!strcmp(stored->attributes[i]->name, "VARIABLE_VALUE"))
            return stored->attributes[i]->checkpoint_key;
    return NULL;
}

static tufa_status *recover_captures(recovery *r, const df_node *call) {
    const source_attr *f = source_attr_find(call->source_attrs, str_of("f"));
    if (call->def != &op_call_function || !f || f->form != SOURCE_CALLS) return NULL;
    const wire_message *function = map_get(&r->captures, str_of(f->calls.items[0].name));
    if (!function) return NULL;
    const Tf__Captures *captures;
    TRY(wire_decode_child(*function, "value", r->assigner.meta->scratch, &captures));
    int64_t count = df_data_count(call), first = count - (int64_t)captures->n_bound_inputs;
    for (int64_t i = int_max(first, 0); i < count; i++) {
        const df_node *operand = call->in.items[i].node;
        if (!is_unrestored(operand, r->is_set_up)) continue;
        if (!r->objects) TRY(read_objects(r));
        const char *key = key_of(r->objects, captures->bound_inputs[i - first]);
        if (key) TRY(add_assignment(&r->assigner, operand->source, key, NULL));
        r->is_set_up[operand->source->index] = key != NULL;
    }
    return NULL;
}

tufa_status *unrestored_by_object(const meta_graph *meta, const char *prefix, setup_targets *out) {
    recovery r = {.assigner = {meta, prefix, out, NULL}};
    TRY(saved_model_concrete_functions(meta, &r.captures));
    if (!r.captures.count) return NULL;
    TRY(mark_set_up(meta, &r.is_set_up));
    for (int i = 0; i < meta->model->signature_count; i++) {
        df_nodes nodes;
        TRY(reached_by(meta, &meta->model->signatures[i], &nodes));
        LIST_EACH(node, &nodes) TRY(recover_captures(&r, *node));
    }
    return NULL;
}
