#include "import/dataflow.h"

tufa_status *df_new_node(df_graph *g, const char *name, op_role role, const op_def *def,
                         df_node **out) {
    TRY_NEW(*out, g->arena, 1);
    **out = (df_node){.name = name, .role = role, .def = def};
    return NULL;
}

tufa_status *df_connect(df_graph *g, df_node *node, df_edge from) {
    from.node->is_awaited |= from.index == CONTROL_EDGE;
    from.node->used_outputs = (int)int_max(from.node->used_outputs, from.index + 1);
    return LIST_PUSH(g->arena, &node->in, from);
}

int df_data_count(const df_node *node) {
    size_t count = 0;
    while (count < node->in.count && node->in.items[count].index != CONTROL_EDGE) count++;
    return (int)count;
}

/* A node's mark is the walk's while the node is on the stack, and one more once it is listed. */
static tufa_status *visit(df_walk *w, df_node *node) {
    REQUIRE(node->mark != w->mark, "node \"%s\" depends on itself", node->name);
    if (node->mark == w->mark + 1 || (w->admits && !w->admits(node, w->context))) return NULL;
    node->mark = w->mark;
    return LIST_PUSH(w->graph->arena, &w->stack, (df_edge){node, 0});
}

tufa_status *df_walk_from(df_walk *w, df_node *root) {
    if (!w->mark) w->mark = w->graph->marks_used += 2;
    TRY(visit(w, root));
    while (w->stack.count) {
        df_edge *top = &w->stack.items[w->stack.count - 1];
        if ((size_t)top->index < top->node->in.count) {
            TRY(visit(w, top->node->in.items[top->index++].node));
            continue;
        }
        top->node->mark++;
        w->stack.count--;
        TRY(LIST_PUSH(w->graph->arena, &w->order, top->node));
    }
    return NULL;
}

tufa_status *df_blame(const df_node *node, tufa_status *error) {
    if (!error || !node->name) return error;
    if (!node->source) return status_wrap(error, "node \"%s\"", node->name);
    return status_wrap(error, "node \"%s\" (%s)", node->name, node->source->op->name);
}
