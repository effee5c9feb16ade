#include "import/expansion.h"

typedef struct {
    source_graph *source;
    mem_arena *arena;
    map sizes; /* of functions by name, so far as each is known */
} measurer;

tufa_status *expansion_refusal(void) {
    return status_new(TUFA_RESOURCE_EXHAUSTED, "calls expand to over %d nodes", LIMIT_OPS);
}

static tufa_status *add_calls(measurer *m, const source_node *node, int depth, int64_t *total);

/* Recursion, deep nesting and damage are left for emit.c to report where it meets them. */
static tufa_status *add_function(measurer *m, const char *name, int depth, int64_t *total) {
    int64_t *size = map_get(&m->sizes, str_of(name));
    if (!size) {
        const source_function *function;
        TRY_NEW(size, m->arena, 1);
        TRY(map_put(&m->sizes, m->arena, str_of(name), size));
        tufa_status *error = source_find_function(m->source, name, &function);
        if (error || depth == LIMIT_NESTING) return status_unless_harmless(error);
        int64_t own = (int64_t)function->body.nodes.count;
        LIST_EACH(node, &function->body.nodes) TRY(add_calls(m, *node, depth + 1, &own));
        *size = own;
    }
    return (*total += *size) > LIMIT_OPS ? expansion_refusal() : NULL;
}

static tufa_status *add_calls(measurer *m, const source_node *node, int depth, int64_t *total) {
    const source_op *op = node->op;
    if (op->function) return add_function(m, op->name, depth, total);
    if (!op->def || !op->def->regions) return NULL;
    for (str names = str_of(op->def->regions), name; str_next(&names, ' ', &name);) {
        const source_attr *attr = source_attr_find(node->attrs, name);
        for (int64_t i = 0; attr && attr->form == SOURCE_CALLS && i < attr->calls.count; i++)
            TRY(add_function(m, attr->calls.items[i].name, depth, total));
    }
    return NULL;
}

tufa_status *expansion_check(source_graph *source, const df_graph *graph) {
    measurer m = {source, .arena = graph->arena};
    int64_t total = 0;
    LIST_EACH(node, &graph->nodes) TRY(add_calls(&m, (*node)->source, 0, &total));
    return NULL;
}
