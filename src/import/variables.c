/* Finds an entry's variables without the cost of importing it. The top graph is pruned, and each
 * function that it may call is looked through once. */
#include "import/variables.h"

#include "import/dataflow.h"
#include "ops/ops.h"

typedef struct {
    source_graph *source;
    mem_arena *arena;
    map seen;
    LIST(const source_function *) functions; /* also the queue of work */
    import_variables *found;
} search;

static tufa_status *reach_function(search *s, const char *name) {
    if (map_get(&s->seen, str_of(name))) return NULL;
    TRY(map_put(&s->seen, s->arena, str_of(name), s));
    const source_function *function;
    tufa_status *error = source_find_function(s->source, name, &function);
    return error ? status_unless_harmless(error) : LIST_PUSH(s->arena, &s->functions, function);
}

static tufa_status *visit(search *s, const source_node *node) {
    if (node->op->function) TRY(reach_function(s, node->op->name));
    for (int64_t i = 0; i < node->attrs.count; i++) {
        const source_attr *attr = &node->attrs.items[i];
        for (int64_t k = 0; attr->form == SOURCE_CALLS && k < attr->calls.count; k++)
            TRY(reach_function(s, attr->calls.items[k].name));
    }
    const op_def *def = node->op->def;
    if (def != &op_var_handle && def != &op_ref_variable) return NULL;
    ir_op op = {.def = def, .origin.node = node->name};
    tufa_status *error =
        source_attrs_to_struct(node->attrs, &def->attrs, s->arena, (void **)&op.attrs);
    return error ? status_unless_harmless(error) : LIST_PUSH(s->arena, s->found, op);
}

tufa_status *variables_reached(const import_model *model, const import_entry *entry,
                               mem_arena *arena, import_variables *out) {
    search s = {.source = model->graph, .arena = arena, .found = out};
    df_graph top;
    TRY(df_resolve_entry(s.source, entry, arena, &top));
    LIST_EACH(node, &top.nodes) TRY(visit(&s, (*node)->source));
    for (size_t i = 0; i < s.functions.count; i++)
        LIST_EACH(node, &s.functions.items[i]->body.nodes) TRY(visit(&s, *node));
    return NULL;
}
