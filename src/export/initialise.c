#include "export/initialise.h"

#include "ops/state/variable.h"
#include "passes/pointer_map.h"

typedef struct {
    export_model *model;
    resource_table *resources;
    pointer_map seen;
    export_subgraph *setup;
} initialiser;

static tufa_status *assign_value(initialiser *in, const export_node *named, const tensor *value) {
    export_model *m = in->model;
    const char *name = named->out.items[0]->name;
    export_tensor *handle, *constant;
    export_node *node;
    if (!in->setup) TRY(export_add_subgraph(m, "initialise", &in->setup));
    TRY(export_new_tensor(m, name, TUFA_RESOURCE, &SHAPE_SCALAR, &handle));
    TRY(export_new_constant(m, name, value, &constant));
    TRY(export_add_node(m, in->setup, TFLITE_VAR_HANDLE, NULL, handle, &node));
    node->options = named->options;
    TRY(export_add_node(m, in->setup, TFLITE_ASSIGN_VARIABLE, handle, NULL, &node));
    return LIST_PUSH(&m->arena, &node->in, constant);
}

static tufa_status *add_variable(initialiser *in, const export_node *named) {
    variable_attrs attrs = {.container = named->options.container,
                            .shared_name = named->options.shared_name};
    variable *v;
    TRY(variable_named_by(in->resources, &(ir_op){.attrs = &attrs}, &v));
    if (pointer_map_get(&in->seen, v) || !variable_is_initialized(v)) return NULL;
    TRY(pointer_map_put(&in->seen, v, v));
    tensor value;
    TRY(variable_read(v, &value));
    tufa_status *error = assign_value(in, named, &value);
    tensor_release(&value);
    return error;
}

static tufa_status *call_first(export_model *m, export_subgraph *g) {
    export_node *call;
    TRY(export_add_node(m, g, TFLITE_CALL_ONCE, NULL, NULL, &call));
    call->options.subgraph = (int64_t)m->subgraphs.count - 1;
    export_run_first(g);
    return NULL;
}

static tufa_status *initialise(initialiser *in) {
    export_model *m = in->model;
    for (size_t i = 0, count = m->subgraphs.count; i < count; i++) {
        const export_subgraph *g = m->subgraphs.items[i];
        LIST_EACH(node, &g->nodes)
            if ((*node)->code == TFLITE_VAR_HANDLE) TRY(add_variable(in, *node));
    }
    for (size_t i = 0; in->setup && i < m->signature_count; i++)
        TRY(call_first(m, m->subgraphs.items[i]));
    return NULL;
}

tufa_status *export_initialise(export_model *m, resource_table *resources) {
    initialiser in = {.model = m, .resources = resources};
    tufa_status *error = initialise(&in);
    arena_free(&in.seen.arena);
    return error;
}
