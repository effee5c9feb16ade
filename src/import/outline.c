/* Moving the nodes of one conditional or loop into regions. See frames.h. */
#include <stdlib.h>

#include "import/frames.h"
#include "ops/ops.h"

tufa_status *frame_forward(df_graph *g, df_node *merge, const df_edge *data, int count) {
    df_edges before = merge->in;
    merge->in = (df_edges){0};
    for (int i = 0; i < count; i++) TRY(df_connect(g, merge, data[i]));
    LIST_EACH(edge, &before)
        if (edge->index == CONTROL_EDGE) TRY(df_connect(g, merge, *edge));
    return NULL;
}

static tufa_status *new_scalar(df_graph *g, tufa_dtype dtype, const void *value, df_edge *out) {
    ir_const_attrs *attrs;
    TRY_NEW(attrs, g->arena, 1);
    TRY_ALLOC(value = arena_copy(g->arena, value, dtype_size(dtype)));
    attrs->value = tensor_borrow(dtype, SHAPE_SCALAR, value);
    *out = (df_edge){0};
    TRY(df_new_node(g, NULL, ROLE_OP, &op_const, &out->node));
    out->node->attrs = attrs;
    return NULL;
}

tufa_status *frame_position(df_graph *g, int position, df_edge *out) {
    return new_scalar(g, TUFA_I32, &(int32_t){position}, out);
}

tufa_status *frame_missing(df_graph *g, const char *name, df_edge *out) {
    df_node *failure;
    df_edge no, why;
    str reason = str_of("it is fetched, but lies in a branch that was not taken");
    TRY(new_scalar(g, TUFA_BOOL, &(bool){false}, &no));
    TRY(new_scalar(g, TUFA_STRING, &reason, &why));
    TRY(df_new_node(g, name, ROLE_OP, &op_assert, &failure));
    TRY(df_connect(g, failure, no));
    TRY(df_connect(g, failure, why));
    *out = (df_edge){0};
    TRY(df_new_node(g, name, ROLE_ABSENT, NULL, &out->node));
    return df_connect(g, out->node, (df_edge){failure, CONTROL_EDGE});
}

/* ---- Regions ---- */

/* The making of one If, Case or While. Its regions share their parameters. */
typedef struct {
    df_graph *graph;
    const frame_construct *construct;
    int64_t *copies_left;
    df_node *op;
    df_nodes params;
    map captured; /* from an edge outside to its parameter */
    df_edges awaited; /* control edges from outside */
} outliner;

static bool lies_in(const df_node *node, const frame_construct *construct) {
    return node->facts && node->facts->context && node->facts->context->owner == construct;
}

/* It is not yet part of another op's region. */
static bool is_ours(const df_node *node, const void *context) {
    const outliner *o = context;
    return lies_in(node, o->construct) && (!node->facts->home || node->facts->home == o->op);
}

static int region_of(const frame_construct *c, int branch) {
    return c->def == &op_if ? !branch : branch; /* a Switch's first output is for false */
}

static tufa_status *begin(outliner *o, const char *name) {
    TRY(df_new_node(o->graph, name, ROLE_OP, o->construct->def, &o->op));
    o->op->keeps_references = true;
    return frame_give_facts(o->graph, o->op, o->construct->parent);
}

static tufa_status *add_param(outliner *o, df_edge operand, df_node **out) {
    TRY(df_new_node(o->graph, operand.node->name, ROLE_PARAM, NULL, out));
    TRY(df_connect(o->graph, o->op, operand));
    return LIST_PUSH(o->graph->arena, &o->params, *out);
}

/* Makes a value within an earlier op's branch a result of that op. The other branches have none. */
static tufa_status *export_value(outliner *o, df_edge *edge) {
    const frame_construct *c = o->construct;
    const frame_facts *facts = edge->node->facts;
    df_node *absent;
    TRY(df_new_node(o->graph, edge->node->name, ROLE_ABSENT, NULL, &absent));
    int position = 0;
    for (int i = 0; i < c->branch_count; i++) {
        df_node *end = facts->home->bodies.items[region_of(c, i)].end;
        df_edge result = facts->context == &c->branches[i] ? (df_edge){facts->copy, edge->index}
                                                           : (df_edge){absent, 0};
        position = df_data_count(end);
        TRY(df_connect(o->graph, end, result));
        end->in.items[end->in.count - 1] = end->in.items[position]; /* data edges come first */
        end->in.items[position] = result;
    }
    *edge = (df_edge){facts->home, position};
    return NULL;
}

static tufa_status *capture(outliner *o, df_edge edge, df_node **out) {
    /* The outputs of a Switch are all one value. */
    if (edge.node->role == ROLE_FORWARD && df_data_count(edge.node) == 1) edge.index = 0;
    str key = {(const char *)&edge, sizeof edge};
    if ((*out = map_get(&o->captured, key))) return NULL;
    TRY_ALLOC(key.data = arena_copy(o->graph->arena, key.data, key.size));
    if (lies_in(edge.node, o->construct)) TRY(export_value(o, &edge));
    TRY(add_param(o, edge, out));
    return map_put(&o->captured, o->graph->arena, key, *out);
}

/* Gives a node in a region the edges that its original has. */
static tufa_status *copy_edges(outliner *o, df_edges edges, df_node *to) {
    to->in = (df_edges){0};
    LIST_EACH(original, &edges) {
        df_edge edge = *original;
        if (is_ours(edge.node, o)) edge.node = edge.node->facts->copy;
        else if (edge.node->facts && edge.index == CONTROL_EDGE) {
            if (lies_in(edge.node, o->construct)) edge.node = edge.node->facts->home;
            TRY(LIST_PUSH(o->graph->arena, &o->awaited, edge));
            continue;
        } else if (edge.node->facts) {
            TRY(capture(o, *original, &edge.node));
            edge.index = 0;
        }
        TRY(df_connect(o->graph, to, edge));
    }
    return NULL;
}

/* Constants, and the markers of a branch. */
static bool is_trivial(const outliner *o, const df_node *node) {
    LIST_EACH(edge, &node->in)
        if (lies_in(edge->node, o->construct) && edge->node->facts->home) return false;
    return node->role == ROLE_FORWARD || node->role == ROLE_NOTHING || node->def == &op_identity ||
           node->def == &op_const;
}

static tufa_status *copy_node(outliner *o, const df_node *node) {
    if ((*o->copies_left -= 1 + (int64_t)node->in.count) < 0)
        return status_new(TUFA_RESOURCE_EXHAUSTED, "it expands to over %d nodes", LIMIT_OPS);
    if (node->facts->copy && node->def && (node->def->traits & OP_EFFECTS || node->def->regions))
        return status_unimplemented("both the condition and the body use node \"%s\", which may "
                                    "have an effect",
                                    node->name);
    df_node *copy;
    TRY_ALLOC(node->facts->copy = copy = arena_copy(o->graph->arena, node, sizeof *node));
    copy->facts = NULL;
    if (o->construct->def != &op_while && !is_trivial(o, node)) node->facts->home = o->op;
    return copy_edges(o, node->in, copy);
}

/* `ends` are the region's results and then its targets. */
static tufa_status *add_region(outliner *o, df_edges ends) {
    df_walk walk = {.graph = o->graph, .admits = is_ours, .context = o};
    LIST_EACH(edge, &ends) TRY(df_walk_from(&walk, edge->node));
    LIST_EACH(node, &walk.order) TRY(copy_node(o, *node));
    df_body body = {0};
    TRY(df_new_node(o->graph, NULL, ROLE_OP, &op_return, &body.end));
    body.end->keeps_references = true;
    TRY(copy_edges(o, ends, body.end));
    return LIST_PUSH(o->graph->arena, &o->op->bodies, body);
}

static tufa_status *finish(outliner *o) {
    LIST_EACH(body, &o->op->bodies) body->params = o->params;
    LIST_EACH(edge, &o->awaited) TRY(df_connect(o->graph, o->op, *edge));
    return NULL;
}

/* ---- Loops ---- */

static tufa_status *redirect_exit(outliner *o, df_node *exit, const map *positions) {
    const df_node *node = exit->in.items[0].node;
    while (lies_in(node, o->construct) && df_data_count(node) == 1 &&
           (node->role == ROLE_FORWARD || node->def == &op_identity))
        node = node->in.items[0].node;
    df_node *const *param = map_get(positions, (str){(const char *)&node, sizeof node});
    if (!param) return status_unimplemented("\"%s\" is not of a loop's variable", exit->name);
    exit->in = (df_edges){0};
    return df_connect(o->graph, exit, (df_edge){o->op, param - o->params.items});
}

static tufa_status *outline_loop(outliner *o) {
    const frame_construct *loop = o->construct;
    df_graph *g = o->graph;
    if (!loop->selector.node) return status_unimplemented("the frame has no LoopCond");
    df_edges condition = {0}, body = {0};
    TRY(begin(o, loop->name));
    LIST_EACH(merge, &loop->variables) {
        df_edge param = {0}, next = {(*merge)->facts->next_iteration, 0};
        if (!lies_in(next.node, loop))
            return status_unimplemented("\"%s\" does not run in every iteration", next.node->name);
        TRY(add_param(o, (*merge)->in.items[0], &param.node));
        TRY(frame_forward(g, *merge, &param, 1));
        TRY(LIST_PUSH(g->arena, &body, next));
    }
    TRY(LIST_PUSH(g->arena, &condition, loop->selector));
    LIST_EACH(exit, &loop->exits)
        for (size_t i = 1; i < (*exit)->in.count; i++)
            TRY(LIST_PUSH(g->arena, &condition, (*exit)->in.items[i]));
    TRY(add_region(o, condition));
    TRY(add_region(o, body));

    /* What the loop captures are variables that it hands on unchanged. */
    map positions = {0};
    for (size_t i = 0; i < o->params.count; i++) {
        df_node **param = &o->params.items[i];
        if (i >= body.count) TRY(df_connect(g, o->op->bodies.items[1].end, (df_edge){*param, 0}));
        else TRY(map_put(&positions, g->arena, (str){(const char *)param, sizeof *param}, param));
    }
    LIST_EACH(exit, &loop->exits) TRY(redirect_exit(o, *exit, &positions));
    return finish(o);
}

/* ---- Conditionals ---- */

/* How many of the op's results a join takes: a Merge's value, and its position if that is used. */
static int results_of(const frame_join *join) {
    return join->node->role == ROLE_NOTHING ? 0 : join->node->used_outputs > 1 ? 2 : 1;
}

static tufa_status *add_branch(outliner *o, frame_joins joins, int branch) {
    df_graph *g = o->graph;
    df_edges ends = {0};
    LIST_EACH(join, &joins) {
        df_edge results[2] = {join->arms[branch].edge};
        if (results_of(join) > 1) TRY(frame_position(g, join->arms[branch].position, &results[1]));
        for (int i = 0; i < results_of(join); i++) TRY(LIST_PUSH(g->arena, &ends, results[i]));
    }
    LIST_EACH(join, &joins)
        if (!results_of(join) && join->arms[branch].edge.node)
            TRY(LIST_PUSH(g->arena, &ends, join->arms[branch].edge));
    return add_region(o, ends);
}

static tufa_status *outline_stage(outliner *o, frame_joins joins) {
    const frame_construct *c = o->construct;
    df_graph *g = o->graph;
    df_node *selector; /* it reads the predicate, if that is a variable */
    TRY(begin(o, joins.items[0].node->name));
    TRY(df_new_node(g, c->name, ROLE_FORWARD, NULL, &selector));
    TRY(frame_give_facts(g, selector, c->parent));
    TRY(df_connect(g, selector, c->selector));
    TRY(df_connect(g, o->op, (df_edge){selector, 0}));
    for (int i = 0; i < c->branch_count; i++) TRY(add_branch(o, joins, region_of(c, i)));
    int64_t first = 0;
    LIST_EACH(join, &joins) {
        df_edge results[] = {{o->op, first}, {o->op, first + 1}};
        if (results_of(join)) TRY(frame_forward(g, join->node, results, results_of(join)));
        else TRY(df_connect(g, join->node, (df_edge){o->op, CONTROL_EDGE}));
        first += results_of(join);
    }
    return finish(o);
}

static int compare_stages(const void *a, const void *b) {
    const frame_join *x = a, *y = b;
    return x->stage != y->stage ? x->stage - y->stage : x->position - y->position;
}

/* One predicate may steer a series of conditionals, each of which feeds the next; and a gradient's
 * even uses values from within an earlier one. So each stage of joins becomes an op of its own. */
tufa_status *frame_outline(df_graph *g, frame_construct *c, int64_t *copies_left) {
    const outliner fresh = {.graph = g, .construct = c, .copies_left = copies_left};
    outliner o = fresh;
    if (c->def == &op_while) return c->exits.count ? outline_loop(&o) : NULL;
    frame_join *joins = c->joins.items;
    if (!joins) return NULL;
    qsort(joins, c->joins.count, sizeof *joins, compare_stages);
    for (size_t first = 0, end = 0; first < c->joins.count; first = end, o = fresh) {
        while (end < c->joins.count && joins[end].stage == joins[first].stage) end++;
        TRY(outline_stage(&o, (frame_joins){.items = joins + first, .count = end - first}));
    }
    return NULL;
}
