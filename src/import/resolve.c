/* From a source graph's names to edges, visiting only what is reached. */
#include "import/custom_gradients.h"
#include "import/dataflow.h"
#include "import/unknown.h"
#include "ops/ops.h"

typedef struct {
    df_node *node; /* NULL until it is reached */
    df_edges feeds; /* parameters, each with the index of the output that it replaces */
} slot;

typedef struct {
    source_graph *source;
    const source_function *function; /* NULL in the top graph */
    const source_body *body;
    bool for_gradient;
    source_attrs bindings;
    df_graph *graph;
    slot *slots; /* for each node of the body */
    map numbered; /* outputs of unknown ops in a function, which only have names, to numbers */
} resolver;

static tufa_status *decode(resolver *r, df_node *node) {
    TRY(source_attrs_bind(&node->source_attrs, r->bindings, r->graph->arena));
    if (node->role == ROLE_UNKNOWN) return unknown_decode(r->source, r->graph->arena, node);
    if (!node->def) return NULL;
    return source_attrs_to_struct(node->source_attrs, &node->def->attrs, r->graph->arena,
                                  (void **)&node->attrs);
}

static tufa_status *reach(resolver *r, const source_node *source, df_node **out) {
    df_node **node = &r->slots[source->index].node;
    if (!*node) {
        const source_op *op = source->op;
        TRY(df_new_node(r->graph, source->name, op->role, op->def, node));
        (*node)->source = source;
        (*node)->source_attrs = source->attrs;
        (*node)->keeps_references =
            op->structural && str_starts_with(str_of(op->name), str_of("Ref"));
        TRY(LIST_PUSH(r->graph->arena, &r->graph->nodes, *node));
        TRY(df_blame(*node, decode(r, *node)));
        if (r->for_gradient)
            TRY(custom_gradient_apply(r->source, r->function, r->graph->arena, *node));
    }
    *out = *node;
    return NULL;
}

/* ---- "node:output:index", where the index counts within that output ---- */

static int64_t first_of_def(const df_node *node, str output) {
    const op_args *outputs = &node->def->outputs;
    if (outputs->count == 1) return 0; /* whatever another name of the op calls it */
    int64_t first = 0;
    for (int i = 0; i < outputs->count; i++) {
        if (str_is(output, outputs->args[i].name)) return first;
        first += int_clamp(op_arg_length(&outputs->args[i], node->attrs, 0), 0, LIMIT_OP_RESULTS);
    }
    return -1;
}

static tufa_status *first_of_function(resolver *r, const char *name, str output, int64_t *out) {
    const source_function *f;
    TRY(source_find_function(r->source, name, &f), "function \"%s\"", name);
    for (*out = (int64_t)f->results.count - 1; *out >= 0; --*out)
        if (str_is(output, f->results.items[*out].name)) break;
    return NULL;
}

static tufa_status *number_unknown(resolver *r, df_node *node, const char *written, int64_t *out) {
    int64_t *number = map_get(&r->numbered, str_of(written));
    if (!number) {
        TRY_NEW(number, r->graph->arena, 1);
        *number = node->used_outputs++;
        TRY(map_put(&r->numbered, r->graph->arena, str_of(written), number));
    }
    *out = *number;
    return NULL;
}

static tufa_status *number_output(resolver *r, const char *written, source_name name,
                                  df_edge *edge) {
    const source_op *op = edge->node->source->op;
    if (op->role == ROLE_UNKNOWN && !edge->node->signature)
        return number_unknown(r, edge->node, written, &edge->index);
    int64_t first = 0;
    if (op->role == ROLE_UNKNOWN) first = unknown_first_of(edge->node, name.output);
    else if (op->function) TRY(first_of_function(r, op->name, name.output, &first));
    else if (op->def) first = first_of_def(edge->node, name.output);
    else if (op->structural->outputs) first = str_find_word(op->structural->outputs, name.output);
    REQUIRE(first >= 0, "%s has no output \"%.*s\"", op->name, STR_ARGS(name.output));
    edge->index += first;
    return NULL;
}

/* ---- Edges ---- */

static df_node *feed_of(const slot *s, const source_node *source, int index) {
    LIST_EACH(feed, &s->feeds)
        if (feed->index == index || (index == CONTROL_EDGE && source->op->role == ROLE_PLACEHOLDER))
            return feed->node;
    return NULL;
}

static tufa_status *connect(resolver *r, df_node *node, const char *written, source_name name) {
    source_node *source;
    TRY(source_find_node(r->body, name.node, &source));
    df_edge edge = {feed_of(&r->slots[source->index], source, name.index), name.index};
    if (edge.node) {
        edge.index = int_min(edge.index, 0);
    } else {
        TRY(reach(r, source, &edge.node));
        if (name.output.size) TRY(number_output(r, written, name, &edge), "input \"%s\"", written);
    }
    int64_t most_outputs = source->op->role == ROLE_PLACEHOLDER ? 1 : LIMIT_OP_RESULTS;
    REQUIRE(edge.index < most_outputs, "there is no tensor \"%s\"", written);
    return df_connect(r->graph, node, edge);
}

static tufa_status *connect_inputs(resolver *r, df_node *node) {
    const source_node *source = node->source;
    const structural_op *structural = source->op->structural;
    int data_count = 0, skipped = -1;
    while (data_count < source->input_count && source->inputs[data_count][0] != '^') data_count++;
    if (structural && structural->inputs != ALL_INPUTS)
        skipped = structural->inputs == NOT_THE_FIRST ? 0 : data_count - 1;
    for (int i = 0; i < source->input_count; i++) {
        const char *written = source->inputs[i];
        REQUIRE(i < data_count || written[0] == '^', "input \"%s\" follows a control input",
                written);
        if (i != skipped) TRY(connect(r, node, written, source_parse_name(written)));
        for (const char *const *name = node->captures; i == data_count - 1 && name && *name; name++)
            TRY(connect(r, node, *name, source_parse_name(*name)), "its custom gradient");
    }
    return NULL;
}

/* ---- Bodies ---- */

static tufa_status *begin(resolver *r, mem_arena *arena) {
    *r->graph = (df_graph){.arena = arena};
    TRY_NEW(r->slots, arena, r->body->nodes.count);
    return df_new_node(r->graph, NULL, ROLE_OP, &op_return, &r->graph->body.end);
}

static tufa_status *add_param(resolver *r, const source_node *source, int index, tufa_dtype dtype) {
    df_graph *g = r->graph;
    df_node *param;
    TRY(df_new_node(g, source->name, ROLE_PARAM, NULL, &param));
    param->dtype = dtype;
    TRY(LIST_PUSH(g->arena, &g->body.params, param));
    return LIST_PUSH(g->arena, &r->slots[source->index].feeds, (df_edge){param, index});
}

static tufa_status *add_result(resolver *r, const char *written) {
    source_name name = source_parse_name(written);
    REQUIRE(name.index != CONTROL_EDGE, "\"%s\" is not a tensor", written);
    return connect(r, r->graph->body.end, written, name);
}

static tufa_status *add_target(resolver *r, const char *written) {
    source_name name = {source_parse_name(written).node, {0}, CONTROL_EDGE};
    return connect(r, r->graph->body.end, written, name);
}

/* The list of nodes is also the queue of work. */
static tufa_status *finish(resolver *r) {
    for (size_t i = 0; i < r->graph->nodes.count; i++) {
        df_node *node = r->graph->nodes.items[i];
        TRY(df_blame(node, connect_inputs(r, node)));
    }
    return NULL;
}

tufa_status *df_resolve_entry(source_graph *source, const import_entry *entry, mem_arena *arena,
                              df_graph *out) {
    resolver r = {.source = source,
                  .body = &source->body,
                  .for_gradient = entry->is_for_gradient,
                  .graph = out};
    TRY(begin(&r, arena));
    for (int i = 0; i < entry->inputs.count; i++) {
        const import_port *port = &entry->inputs.items[i];
        source_name name = source_parse_name(port->tensor);
        source_node *node;
        TRY(source_find_node(r.body, name.node, &node), "input \"%s\"", port->key);
        TRY(add_param(&r, node, name.index, port->dtype));
    }
    for (int i = 0; i < entry->outputs.count; i++)
        TRY(add_result(&r, entry->outputs.items[i].tensor));
    for (int i = 0; i < entry->target_count; i++) TRY(add_target(&r, entry->targets[i]));
    return finish(&r);
}

/* Older functions do not list their targets: every node with an effect is one. */
static bool may_write_state(const source_op *op) {
    if (!op->def) return false;
    if (!op->def->regions) return op->def->traits & OP_WRITES_STATE;
    return strcmp(op->name, "PartitionedCall") &&
           !str_starts_with(str_of(op->name), str_of("Stateless"));
}

tufa_status *df_resolve_function(source_graph *source, const source_function *function,
                                 source_attrs bindings, bool for_gradient, mem_arena *arena,
                                 df_graph *out) {
    resolver r = {.source = source,
                  .function = function,
                  .body = &function->body,
                  .for_gradient = for_gradient,
                  .bindings = bindings,
                  .graph = out};
    TRY(begin(&r, arena));
    for (int i = 0; i < function->param_count; i++) {
        const source_node *node = r.body->nodes.items[i];
        TRY(add_param(&r, node, 0, source_attr_dtype(node->attrs, "dtype")));
    }
    LIST_EACH(result, &function->results) TRY(add_result(&r, result->tensor));
    LIST_EACH(node, &r.body->nodes)
        if (may_write_state((*node)->op)) TRY(add_target(&r, (*node)->name));
    LIST_EACH(target, &function->targets) TRY(add_target(&r, *target));
    return finish(&r);
}
