/* A SavedModel's signatures. Their faults are left for whoever opens them. */

#include "base/sort.h"
#include "import/saved_model.h"
#include "ops/ops.h"
#include "wire/encode.h"
#include "wire/tensor_proto.h"

#define INIT_KEY "__saved_model_init_op"
#define TRAIN_KEY "__saved_model_train_op"

/* The inputs or the outputs of one signature. */
typedef struct {
    const meta_graph *meta;
    bool are_outputs;
    port_list ports;
    LIST(const char *) targets;
} side;

/* What the graph says of a tensor, overridden by what the signature does. */
static tufa_status *add_port(side *s, const char *key, const char *name,
                             const Tf__TensorInfo *info) {
    mem_arena *arena = &s->meta->model->arena;
    import_port port = {.shape = SHAPE_UNKNOWN};
    source_name parsed = source_parse_name(name);
    const source_node *node = map_get(&s->meta->graph->body.by_name, parsed.node);
    if (node && parsed.index != CONTROL_EDGE)
        TRY(ports_of_output(s->meta->graph, node, parsed.index, arena, &port));
    else TRY_ALLOC(port.tensor = arena_strdup(arena, name));
    TRY_ALLOC(key);
    TRY_ALLOC(port.key = arena_strdup(arena, key));
    if (info && info->dtype) TRY(status_unless_harmless(wire_dtype(info->dtype, &port.dtype)));
    if (info && info->tensor_shape && info->tensor_shape->n_dim <= LIMIT_RANK)
        TRY(wire_shape(info->tensor_shape, &port.shape));
    return LIST_PUSH(arena, &s->ports, port);
}

/* A sparse or composite tensor is a port for each component, keyed as by TensorFlow's Python. */
static tufa_status *add_ports(side *s, const char *key, const Tf__TensorInfo *info) {
    mem_arena *scratch = s->meta->scratch, *arena = &s->meta->model->arena;
    TRY_ALLOC(key);
    if (info->coo_sparse) {
        const Tf__TensorInfo__Sparse *sparse = info->coo_sparse;
        TRY(add_port(s, arena_printf(scratch, "%s_indices", key), sparse->indices_tensor_name,
                     NULL));
        TRY(add_port(s, arena_printf(scratch, "%s_values", key), sparse->values_tensor_name, NULL));
        return add_port(s, arena_printf(scratch, "%s_dense_shape", key),
                        sparse->dense_shape_tensor_name, NULL);
    }
    if (info->composite_tensor) {
        for (size_t i = 0; i < info->composite_tensor->n_components; i++)
            TRY(add_ports(s, arena_printf(scratch, "%s_component_%zu", key, i),
                          info->composite_tensor->components[i]));
        return NULL;
    }
    if (!s->are_outputs || info->dtype || strchr(info->name, ':'))
        return add_port(s, key, info->name, info);
    const char *target; /* an op, such as a training step */
    TRY_ALLOC(target = arena_strdup(arena, info->name));
    return LIST_PUSH(arena, &s->targets, target);
}

static tufa_status *read_side(side *s, Tf__Port *const *ports, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ports[i]->value) TRY(add_ports(s, ports[i]->key, ports[i]->value));
    return NULL;
}

/* The constant that a PlaceholderWithDefault falls back on, if that is what it is. */
static const tensor *graph_default(const source_graph *graph, const char *name) {
    const source_node *node = map_get(&graph->body.by_name, source_parse_name(name).node);
    if (!node || strcmp(node->op->name, "PlaceholderWithDefault") || !node->input_count)
        return NULL;
    node = map_get(&graph->body.by_name, source_parse_name(node->inputs[0]).node);
    bool is_constant = node && node->op->def == &op_const;
    return is_constant ? source_attr_value(node->attrs, "value", ATTR_TENSOR) : NULL;
}

static tufa_status *set_defaults(const meta_graph *meta, const Tf__Signature *proto,
                                 port_list *inputs) {
    import_model *model = meta->model;
    map defaults = {0};
    for (size_t i = 0; i < proto->n_defaults; i++)
        TRY(map_put(&defaults, meta->scratch, str_of(proto->defaults[i]->key),
                    proto->defaults[i]->value));
    LIST_EACH(port, inputs) {
        const Tf__Tensor *stated = map_get(&defaults, str_of(port->key));
        const tensor *value = stated ? NULL : graph_default(meta->graph, port->tensor);
        if (stated)
            TRY(status_unless_harmless(
                source_tensor_read(stated, model->budget, &model->arena, &value)));
        if (value && value->dtype == port->dtype) port->value = value;
    }
    return NULL;
}

static tufa_status *read_signature(const meta_graph *meta, const Tf__NamedSignature *named,
                                   import_entry *out) {
    const Tf__Signature *proto = named->value;
    side inputs = {.meta = meta}, outputs = {.meta = meta, .are_outputs = true};
    TRY(read_side(&inputs, proto->inputs, proto->n_inputs));
    TRY(read_side(&outputs, proto->outputs, proto->n_outputs));
    TRY(set_defaults(meta, proto, &inputs.ports));
    *out = (import_entry){.name = arena_strdup(&meta->model->arena, named->key),
                          .inputs = ports_sorted(inputs.ports),
                          .outputs = ports_sorted(outputs.ports),
                          .targets = outputs.targets.items,
                          .target_count = (int)outputs.targets.count};
    TRY_ALLOC(out->name);
    return NULL;
}

static const char *init_op_of(const Tf__Signature *proto) {
    for (size_t i = 0; i < proto->n_outputs; i++)
        if (!strcmp(proto->outputs[i]->key, INIT_KEY) && proto->outputs[i]->value)
            return proto->outputs[i]->value->name;
    return NULL;
}

static tufa_status *keep_encoded(import_model *model, const wire_messages *messages) {
    text all = {0};
    LIST_EACH(message, messages)
        wire_put_bytes(&all, &tf__signature_map__descriptor, "signature_def",
                       bytes_rest(&message->bytes));
    return wire_finish(&all, &model->arena, &model->signature_defs);
}

tufa_status *saved_model_read_signatures(meta_graph *meta) {
    wire_messages messages = {0};
    import_entry *signatures;
    size_t count = 0;
    TRY(wire_children(meta->message, "signature_def", meta->scratch, &messages));
    TRY_NEW(signatures, &meta->model->arena, messages.count);
    LIST_EACH(message, &messages) {
        Tf__NamedSignature *named;
        TRY(wire_decode(*message, meta->scratch, &named));
        if (!named->value || !strcmp(named->key, TRAIN_KEY)) continue;
        if (!strcmp(named->key, INIT_KEY)) meta->init_op = init_op_of(named->value);
        else TRY(read_signature(meta, named, &signatures[count++]), "signature \"%s\"", named->key);
    }
    SORT_BY(name, signatures, count);
    meta->model->signatures = signatures;
    meta->model->signature_count = (int)count;
    return keep_encoded(meta->model, &messages);
}
