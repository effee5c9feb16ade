#include "export/initialise.h"

#include "ops/state/variable.h"
#include "passes/support/pointer_map.h"

typedef struct {
    export_model *model;
    resource_table *resources;
    pointer_map seen;
    export_subgraph *setup;
    LIST(const export_node *) imports; /* by table */
} initialiser;

static tufa_status *begin_setup(initialiser *in) {
    return in->setup ? NULL : export_add_subgraph(in->model, "initialise", &in->setup);
}

static tufa_status *assign_value(initialiser *in, const export_node *named, const tensor *value) {
    export_model *m = in->model;
    const char *name = named->out.items[0]->name;
    export_tensor *handle, *constant;
    export_node *node;
    TRY(begin_setup(in));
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

static bool imports_same(const export_node *a, const export_node *b) {
    return tensor_identical(&a->in.items[1]->value, &b->in.items[1]->value) &&
           tensor_identical(&a->in.items[2]->value, &b->in.items[2]->value);
}

/* Tables with the same entries are one. */
static tufa_status *add_table(initialiser *in, const export_node *import) {
    export_model *m = in->model;
    export_node *named = import->in.items[0]->producer, *node;
    int64_t *id = &named->options.table_id;
    for (*id = 0; *id < (int64_t)in->imports.count; ++*id)
        if (imports_same(in->imports.items[*id], import)) return NULL;
    export_tensor *copies; /* a tensor is in only one subgraph */
    TRY_NEW(copies, &m->arena, import->in.count);
    for (size_t i = 0; i < import->in.count; i++) copies[i] = *import->in.items[i];
    TRY(begin_setup(in));
    TRY(export_add_node(m, in->setup, TFLITE_HASHTABLE, NULL, copies, &node));
    node->options = named->options;
    TRY(export_add_node(m, in->setup, TFLITE_HASHTABLE_IMPORT, NULL, NULL, &node));
    for (size_t i = 0; i < import->in.count; i++) TRY(LIST_PUSH(&m->arena, &node->in, &copies[i]));
    return LIST_PUSH(&in->seen.arena, &in->imports, node);
}

static tufa_status *visit(initialiser *in, export_subgraph *g) {
    size_t kept = 0;
    TRY(export_number(in->model, g));
    LIST_EACH(node, &g->nodes) {
        if ((*node)->code == TFLITE_VAR_HANDLE) TRY(add_variable(in, *node));
        if ((*node)->code == TFLITE_HASHTABLE_IMPORT) TRY(add_table(in, *node));
        else g->nodes.items[kept++] = *node;
    }
    g->nodes.count = kept;
    return NULL;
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
    for (size_t i = 0, count = m->subgraphs.count; i < count; i++)
        TRY(visit(in, m->subgraphs.items[i]));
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
