#include "import/frames.h"

#include "ops/ops.h"

typedef struct {
    df_graph *graph;
    LIST(frame_construct *) constructs; /* each after the one that holds it */
    map conditionals, loops;
    frame_context dead; /* of nodes that never run */
} analysis;

#define unstructured(what) status_unimplemented("%s, so it is no conditional or loop", what)

tufa_status *frame_give_facts(df_graph *g, df_node *node, const frame_context *context) {
    TRY_NEW(node->facts, g->arena, 1);
    *node->facts = (frame_facts){.context = context, .only_live_output = -1};
    return NULL;
}

/* ---- Contexts ---- */

static int depth_of(const frame_context *c) { return c ? c->owner->depth : 0; }
static bool is_loop(const frame_context *c) { return c && c->owner->def == &op_while; }
static int branch_of(const frame_context *c) { return (int)(c - c->owner->branches); }

static bool encloses(const frame_context *outer, const frame_context *inner) {
    while (depth_of(inner) > depth_of(outer)) inner = inner->owner->parent;
    return inner == outer;
}

static const frame_context *context_of(const analysis *a, df_edge edge) {
    const frame_facts *facts = edge.node->facts;
    if (edge.node->role == ROLE_ENTER)
        return facts->opens->parent == &a->dead ? &a->dead : facts->opens->branches;
    if (edge.node->role != ROLE_SWITCH || edge.index == CONTROL_EDGE) return facts->context;
    if (facts->opens) return &facts->opens->branches[edge.index];
    bool is_live = facts->only_live_output < 0 || facts->only_live_output == edge.index;
    return is_live ? facts->context : &a->dead;
}

static bool exclude_each_other(const frame_context *a, const frame_context *b) {
    for (; a; a = a->owner->parent)
        for (const frame_context *c = b; c; c = c->owner->parent)
            if (a != c && a->owner == c->owner) return true;
    return false;
}

/* Narrows *c to where `other` is live too. */
static tufa_status *narrow(const analysis *a, const frame_context **c, const frame_context *other) {
    bool are_live = *c != &a->dead && other != &a->dead;
    if (are_live && encloses(other, *c)) return NULL;
    if (are_live && encloses(*c, other)) *c = other;
    else if (!are_live || exclude_each_other(*c, other)) *c = &a->dead;
    else return unstructured("its inputs lie in unrelated branches");
    return NULL;
}

static void follow(df_node *node, df_edge input) {
    node->facts->stage = (int)int_max(node->facts->stage, input.node->facts->stage);
}

static tufa_status *new_construct(analysis *a, const char *name, const op_def *def,
                                  int branch_count, frame_construct **out) {
    frame_construct *c;
    TRY_NEW(c, a->graph->arena, 1);
    *c = (frame_construct){.name = name, .branch_count = branch_count, .def = def};
    TRY_NEW(c->branches, a->graph->arena, branch_count);
    for (int i = 0; i < branch_count; i++) c->branches[i].owner = c;
    *out = c;
    return NULL;
}

static tufa_status *place_construct(analysis *a, frame_construct *c, const frame_context *parent) {
    c->parent = parent;
    if (parent == &a->dead) return NULL;
    if ((c->depth = depth_of(parent) + 1) > LIMIT_NESTING)
        return status_unimplemented("control flow is nested deeper than %d", LIMIT_NESTING);
    return LIST_PUSH(a->graph->arena, &a->constructs, c);
}

/* ---- Switch ---- */

static bool gives_reference(const df_node *node) {
    return node->keeps_references ||
           (node->def && node->def->outputs.count && node->def->outputs.args->flags & ARG_REF);
}

/* The same value at its source, so that Switches on one predicate are seen to belong together. */
static df_edge origin_of(df_edge edge) {
    for (;;) {
        const df_node *node = edge.node;
        bool passes_on =
            node->def == &op_identity || node->role == ROLE_ENTER || node->role == ROLE_SWITCH;
        if (!passes_on || !df_data_count(node) || gives_reference(node->in.items->node))
            return edge;
        edge = node->in.items[0];
    }
}

/* The way that a Switch must go, given a constant or the branches around it; else -1. */
static int known_way(df_edge selector, const frame_context *context, int branch_count) {
    if (selector.node->def == &op_const) {
        const tensor *value = &((const ir_const_attrs *)selector.node->attrs)->value;
        if (value->dtype == TUFA_BOOL && !value->shape.rank) return (int)tensor_int(value, 0);
    }
    for (const frame_context *c = context; c; c = c->owner->parent)
        if (c->owner->selector.node == selector.node &&
            c->owner->selector.index == selector.index && c->owner->branch_count == branch_count)
            return branch_of(c);
    return -1;
}

static tufa_status *place_switch(analysis *a, df_node *node) {
    frame_facts *facts = node->facts;
    const int64_t *ways = source_attr_value(node->source_attrs, "num_outs", ATTR_INT);
    int branch_count = ways ? (int)int_clamp(*ways, 1, LIMIT_OP_RESULTS) : 2;
    REQUIRE(node->used_outputs <= branch_count, "it has only %d outputs", branch_count);
    df_edge selector = origin_of(node->in.items[1]);
    if (selector.node->role == ROLE_LOOP_COND) {
        node->in.items[1] = node->in.items[0]; /* the body must not depend on the condition */
        return NULL;
    }
    if ((facts->only_live_output = known_way(selector, facts->context, branch_count)) >= 0)
        return NULL;
    uintptr_t words[] = {(uintptr_t)facts->context, (uintptr_t)selector.node,
                         (uintptr_t)selector.index, (uintptr_t)branch_count};
    str key = {(const char *)words, sizeof words};
    if ((facts->opens = map_get(&a->conditionals, key))) return NULL;
    TRY(new_construct(a, node->name, ways ? &op_case : &op_if, branch_count, &facts->opens));
    facts->opens->selector = selector;
    TRY_ALLOC(key.data = arena_copy(a->graph->arena, words, sizeof words));
    TRY(map_put(&a->conditionals, a->graph->arena, key, facts->opens));
    return place_construct(a, facts->opens, facts->context);
}

/* ---- Merge ---- */

static tufa_status *new_join(analysis *a, frame_construct *c, df_node *node, frame_join *out) {
    *out = (frame_join){node, ++node->facts->stage, (int)c->joins.count, NULL};
    node->facts->context = c->parent;
    TRY_NEW(out->arms, a->graph->arena, c->branch_count);
    return LIST_PUSH(a->graph->arena, &c->joins, *out);
}

/* A Merge, a trigger or the graph's end waits for its control inputs but runs even if they are
 * dead. Each of those is therefore brought out of its branches, by a join that gives nothing. */
static tufa_status *lift_controls(analysis *a, df_node *node) {
    size_t kept = (size_t)df_data_count(node);
    for (size_t i = kept; i < node->in.count; i++) {
        df_edge edge = node->in.items[i];
        const frame_context *c = context_of(a, edge);
        if (c == &a->dead) continue;
        for (; !encloses(c, node->facts->context); c = c->owner->parent) {
            if (is_loop(c))
                return status_invalid("node \"%s\" lies inside a loop", edge.node->name);
            df_node *wait;
            frame_join join;
            TRY(df_new_node(a->graph, edge.node->name, ROLE_NOTHING, NULL, &wait));
            TRY(frame_give_facts(a->graph, wait, NULL));
            wait->facts->stage = edge.node->facts->stage;
            TRY(new_join(a, c->owner, wait, &join));
            join.arms[branch_of(c)].edge = edge;
            edge.node = wait;
        }
        node->in.items[kept++] = edge;
        follow(node, edge);
    }
    node->in.count = kept;
    return NULL;
}

static tufa_status *join_branches(analysis *a, df_node *node, frame_construct *c) {
    frame_join join;
    struct frame_arm always = {0}; /* an input that is live in every branch */
    TRY(new_join(a, c, node, &join));
    for (int i = df_data_count(node) - 1; i >= 0; i--) {
        struct frame_arm arm = {node->in.items[i], i};
        const frame_context *from = context_of(a, arm.edge);
        if (from == &a->dead) continue;
        if (from && from->owner == c) join.arms[branch_of(from)] = arm;
        else if (encloses(from, c->parent)) always = arm;
        else return unstructured("it merges unrelated branches");
    }
    for (int i = 0; i < c->branch_count; i++) {
        if (!join.arms[i].edge.node) join.arms[i] = always;
        if (!join.arms[i].edge.node) return unstructured("it merges only some branches");
    }
    return NULL;
}

static tufa_status *pass_input(analysis *a, df_node *node, int position) {
    df_edge outputs[2] = {node->in.items[position]};
    node->facts->context = context_of(a, outputs[0]);
    if (!node->facts->next_iteration) {
        TRY(frame_position(a->graph, position, &outputs[1]));
        return frame_forward(a->graph, node, outputs, node->used_outputs > 1 ? 2 : 1);
    }
    if (outputs[0].node->role != ROLE_ENTER || df_data_count(node) > 1 || node->used_outputs > 1)
        return unstructured("it is in a cycle, but is not a loop's variable");
    return LIST_PUSH(a->graph->arena, &node->facts->context->owner->variables, node);
}

static tufa_status *place_merge(analysis *a, df_node *node) {
    const frame_context *deepest = &a->dead;
    int first_live = -1;
    bool differ = false;
    for (int count = df_data_count(node), i = 0; i < count; i++) {
        const frame_context *from = context_of(a, node->in.items[i]);
        if (from == &a->dead) continue;
        if (first_live < 0) first_live = i, deepest = from;
        differ |= from != deepest;
        if (depth_of(from) > depth_of(deepest)) deepest = from;
    }
    node->facts->context = deepest;
    if (deepest == &a->dead) return NULL;
    if (differ && is_loop(deepest)) return unstructured("it merges tensors of different frames");
    TRY(differ ? join_branches(a, node, deepest->owner) : pass_input(a, node, first_live));
    return lift_controls(a, node);
}

/* A ControlTrigger runs whenever its frame does. */
static tufa_status *place_trigger(analysis *a, df_node *node) {
    LIST_EACH(edge, &node->in) {
        const frame_context *c = context_of(a, *edge);
        if (c == &a->dead) continue;
        while (c && !is_loop(c)) c = c->owner->parent;
        TRY(narrow(a, &node->facts->context, c));
    }
    return lift_controls(a, node);
}

/* ---- Every node, in order ---- */

/* A result within branches is brought out of them, and is an error if another one is taken. */
static tufa_status *lift_result(analysis *a, df_edge *result) {
    for (const frame_context *c; (c = context_of(a, *result));) {
        const char *name = result->node->name;
        REQUIRE(c != &a->dead && !is_loop(c), "node \"%s\" lies %s, so it cannot be fetched", name,
                c == &a->dead ? "in a branch that is never taken" : "inside a loop");
        df_node *merge;
        df_edge missing;
        frame_join join;
        TRY(frame_missing(a->graph, name, &missing));
        TRY(df_new_node(a->graph, name, ROLE_FORWARD, NULL, &merge));
        TRY(frame_give_facts(a->graph, merge, NULL));
        merge->used_outputs = 1;
        follow(merge, *result);
        TRY(new_join(a, c->owner, merge, &join));
        for (int i = 0; i < c->owner->branch_count; i++)
            join.arms[i].edge = i == branch_of(c) ? *result : missing;
        *result = (df_edge){merge, 0};
    }
    return NULL;
}

static tufa_status *place_end(analysis *a, df_node *end) {
    for (int count = df_data_count(end), i = 0; i < count; i++)
        TRY(lift_result(a, &end->in.items[i]));
    return lift_controls(a, end);
}

static tufa_status *place_in_loop(analysis *a, df_node *node) {
    const frame_context *context = node->facts->context;
    if (!is_loop(context)) return unstructured("it is not directly inside a frame");
    frame_construct *loop = context->owner;
    if (node->role == ROLE_EXIT) {
        node->facts->context = loop->parent;
        return LIST_PUSH(a->graph->arena, &loop->exits, node);
    }
    if (loop->selector.node) return unstructured("its frame has another LoopCond");
    loop->selector.node = node;
    return NULL;
}

static tufa_status *place(analysis *a, df_node *node) {
    frame_facts *facts = node->facts;
    LIST_EACH(edge, &node->in) follow(node, *edge);
    if (node->def == &op_return) return place_end(a, node);
    if (node->role == ROLE_MERGE) return place_merge(a, node);
    if (node->role == ROLE_TRIGGER) return place_trigger(a, node);
    bool is_gate = facts->opens && facts->opens->gate == node;
    LIST_EACH(edge, &node->in)
        TRY(narrow(a, &facts->context,
                   is_gate ? edge->node->facts->context : context_of(a, *edge)));
    if (is_gate) return place_construct(a, facts->opens, facts->context);
    if (facts->context == &a->dead) return NULL;
    if (node->role == ROLE_SWITCH) return place_switch(a, node);
    return node->role == ROLE_EXIT || node->role == ROLE_LOOP_COND ? place_in_loop(a, node) : NULL;
}

/* ---- Preparing: without its back edges and with its gates, the graph has an order ---- */

static tufa_status *open_loop(analysis *a, df_node *enter) {
    df_graph *g = a->graph;
    const str *name = source_attr_value(enter->source_attrs, "frame_name", ATTR_STRING);
    REQUIRE(name, "attribute frame_name is missing");
    const char *key;
    TRY_ALLOC(key = arena_printf(g->arena, "%d %s", enter->replica, name->data));
    frame_construct *loop = map_get(&a->loops, str_of(key));
    if (!loop) {
        TRY(new_construct(a, name->data, &op_while, 1, &loop));
        TRY(df_new_node(g, name->data, ROLE_NOTHING, NULL, &loop->gate));
        TRY(frame_give_facts(g, loop->gate, NULL));
        loop->gate->facts->opens = loop;
        TRY(map_put(&a->loops, g->arena, str_of(key), loop));
    }
    enter->facts->opens = loop;
    return df_connect(g, loop->gate, (df_edge){enter, CONTROL_EDGE});
}

static tufa_status *prepare(analysis *a, df_node *node) {
    TRY(frame_give_facts(a->graph, node, NULL));
    if (node->role < ROLE_SWITCH) return NULL;
    int count = df_data_count(node),
        expected = node->role == ROLE_SWITCH ? 2 : node->role != ROLE_TRIGGER;
    REQUIRE(count == expected || (count && node->role == ROLE_MERGE),
            "%d is the wrong number of inputs", count);
    return node->role == ROLE_ENTER ? open_loop(a, node) : NULL;
}

static tufa_status *rewire(analysis *a, df_node *node) {
    size_t kept = 0;
    LIST_EACH(edge, &node->in) {
        if (edge->node->role != ROLE_NEXT_ITERATION) node->in.items[kept++] = *edge;
        else if (node->role == ROLE_MERGE && !node->facts->next_iteration)
            node->facts->next_iteration = edge->node;
        else return unstructured("it follows a NextIteration, but is not that one's Merge");
    }
    node->in.count = kept;
    for (size_t i = 0; i < kept; i++) {
        const df_node *input = node->in.items[i].node;
        if (input->role == ROLE_ENTER)
            TRY(df_connect(a->graph, node, (df_edge){input->facts->opens->gate, CONTROL_EDGE}));
    }
    return NULL;
}

static tufa_status *find_contexts(analysis *a) {
    df_graph *g = a->graph;
    LIST_EACH(param, &g->body.params) TRY(frame_give_facts(g, *param, NULL));
    TRY(LIST_PUSH(g->arena, &g->nodes, g->body.end));
    LIST_EACH(node, &g->nodes) TRY(df_blame(*node, prepare(a, *node)));
    LIST_EACH(node, &g->nodes) TRY(df_blame(*node, rewire(a, *node)));
    df_walk walk = {.graph = g};
    LIST_EACH(node, &g->nodes) TRY(df_walk_from(&walk, *node));
    LIST_EACH(node, &walk.order) TRY(df_blame(*node, place(a, *node)));
    return NULL;
}

tufa_status *frames_to_regions(df_graph *g) {
    bool has_frames = false;
    LIST_EACH(node, &g->nodes) has_frames |= (*node)->role >= ROLE_SWITCH;
    if (!has_frames) return NULL;
    analysis a = {.graph = g};
    TRY(find_contexts(&a));
    /* The contexts now say all that these nodes said, apart from their data. */
    LIST_EACH(node, &g->nodes) {
        if ((*node)->role == ROLE_SWITCH) (*node)->in.items[1].index = CONTROL_EDGE;
        if ((*node)->role >= ROLE_SWITCH) (*node)->role = ROLE_FORWARD;
    }
    int64_t copies_left = LIMIT_OPS;
    for (size_t i = a.constructs.count; i-- > 0;)
        TRY(frame_outline(g, a.constructs.items[i], &copies_left), "control flow at \"%s\"",
            a.constructs.items[i]->name);
    return NULL;
}
