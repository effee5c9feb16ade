#include "import/emit.h"

#include "base/caps.h"
#include "import/expansion.h"
#include "import/frames.h"
#include "import/replicas.h"
#include "import/unknown.h"
#include "ops/control/flow.h"
#include "ops/control/gradient_marks.h"
#include "ops/ops.h"
#include "ops/state/variable.h"

typedef struct emitted {
    ir_value *value;
    tufa_dtype referent; /* of a TF1 reference, whose value is the variable's handle; else none */
    const df_node *variable; /* of a reference: the node that it stems from */
    bool is_foreign; /* it comes straight from an unknown op */
    /* Of a reference's value, such as "v/read", and of views of that. It shares the variable's
     * buffer in TensorFlow, so what waits for a write sees the new value through it. */
    const struct emitted *shared_with;
    bool is_reshaped;
} emitted;

typedef struct {
    emitted *items;
    int count;
} operands;

/* One block being filled. */
typedef struct scope {
    const struct scope *outer;
    int depth;
    const import_entry *entry;
    source_graph *source;
    const source_function *function; /* NULL in the top graph */
    int64_t *nodes_expanded; /* calls can multiply the work without making a single op */
    df_graph *graph;
    ir_builder builder;
} scope;

static tufa_status *emit_body(scope *s, const df_body *body, operands *results);
static tufa_status *emit_return(scope *s, operands results);

static tufa_status *emit_graph(scope *s) {
    TRY(replicas_expand(s->graph));
    TRY(frames_to_regions(s->graph));
    operands results;
    TRY(emit_body(s, &s->graph->body, &results));
    return emit_return(s, results);
}

/* ---- Operands ---- */

static bool takes_reference(const df_node *node, int count, int index) {
    if (node->keeps_references || !node->def) return node->keeps_references;
    const op_arg *arg = op_arg_at(&node->def->inputs, node->attrs, count, index);
    return arg && arg->flags & ARG_REF;
}

static const emitted *source_of(df_edge edge) {
    bool exists = edge.index != CONTROL_EDGE && edge.index < edge.node->output_count;
    return exists ? &edge.node->outputs[edge.index] : NULL;
}

/* True for a TF1 loop that is also given the variable, and leaves operand `index` as it is. */
static bool may_write_within(const df_node *node, int index, const emitted *reference) {
    if (!node->bodies.count || node->def != &op_while) return false;
    const df_body *last = &node->bodies.items[node->bodies.count - 1];
    if ((size_t)index >= last->params.count || index >= df_data_count(last->end) ||
        last->end->in.items[index].node != last->params.items[index])
        return false;
    LIST_EACH(edge, &node->in)
        if (source_of(*edge) && source_of(*edge)->variable == reference->variable) return true;
    return false;
}

static emitted read_variable(scope *s, const emitted *reference) {
    variable_read_attrs attrs = {reference->referent};
    return (emitted){.value = IR_BUILD(&s->builder, &op_read_variable, &attrs, reference->value),
                     .shared_with = reference};
}

static emitted read_again(scope *s, emitted stale) {
    ir_builder *b = &s->builder;
    ir_value *fresh = read_variable(s, stale.shared_with).value;
    if (stale.is_reshaped)
        fresh = IR_BUILD(b, &op_reshape, NULL, fresh, IR_BUILD(b, &op_shape, NULL, stale.value));
    stale.value = fresh;
    return stale;
}

static emitted operand_for(scope *s, const df_node *node, int count, int index) {
    const emitted *given = source_of(node->in.items[index]);
    if (given->referent)
        return takes_reference(node, count, index) ? *given : read_variable(s, given);
    if (!given->shared_with) return *given;
    if (!given->is_reshaped && may_write_within(node, index, given->shared_with))
        return *given->shared_with;
    return node->follows_write && node->def ? read_again(s, *given) : *given;
}

static tufa_status *gather_operands(scope *s, df_node *node, operands *out) {
    bool writes = false;
    out->count = df_data_count(node);
    TRY_NEW(out->items, s->graph->arena, out->count);
    for (int i = 0; i < out->count; i++) {
        df_edge from = node->in.items[i];
        REQUIRE(source_of(from), "there is no tensor \"%s:%" PRId64 "\"", from.node->name,
                from.index);
        out->items[i] = operand_for(s, node, out->count, i);
        writes |= out->items[i].referent && node->def &&
                  (node->def->traits & OP_WRITES_STATE || node->bodies.count);
    }
    node->follows_write |= writes;
    return NULL;
}

static tufa_status *new_outputs(scope *s, df_node *node, int count) {
    TRY_NEW(node->outputs, s->graph->arena, count);
    node->output_count = count;
    return NULL;
}

/* ---- Regions ---- */

typedef LIST(ir_block *) block_list;

static tufa_status *enter(const scope *outer, block_list *regions, scope *inner) {
    REQUIRE(outer->depth < LIMIT_NESTING, "functions are nested deeper than %d", LIMIT_NESTING);
    ir_block *block;
    TRY(ir_block_new(outer->builder.block->func, &block));
    *inner = *outer;
    inner->outer = outer;
    inner->depth++;
    inner->builder = ir_builder_at_end(block);
    inner->builder.origin = outer->builder.origin;
    return LIST_PUSH(outer->graph->arena, regions, block);
}

/* A region's parameters stand for the last operands of its op. */
static tufa_status *add_params(scope *s, const df_body *body, operands in) {
    int first = in.count - (int)body->params.count;
    REQUIRE(first >= 0, "takes %zu arguments, but is given %d", body->params.count, in.count);
    LIST_EACH(param, &body->params) {
        const emitted *operand = &in.items[first++];
        tufa_dtype dtype = (*param)->dtype ? (*param)->dtype : operand->value->type.dtype;
        TRY(new_outputs(s, *param, 1));
        *(*param)->outputs = *operand;
        (*param)->outputs->shared_with = NULL; /* it lies outside the region */
        TRY(ir_add_param(s->builder.block, (ir_type){.dtype = dtype, .shape = SHAPE_UNKNOWN},
                         &(*param)->outputs->value));
    }
    return NULL;
}

/* A branch that is given both a variable and a tensor that shares it may write before it reads. */
static tufa_status *share_params(scope *s, const df_body *body, operands in) {
    const emitted *operand = in.items + in.count - body->params.count;
    map references = {0};
    LIST_EACH(param, &body->params) {
        emitted *own = (*param)->outputs;
        str key = {(const char *)&own->variable, sizeof own->variable};
        if (own->referent) TRY(map_put(&references, s->graph->arena, key, own));
    }
    LIST_EACH(param, &body->params) {
        const emitted *outer = operand++->shared_with;
        if (!outer) continue;
        str key = {(const char *)&outer->variable, sizeof outer->variable};
        (*param)->outputs->shared_with = map_get(&references, key);
    }
    return NULL;
}

/* Once the calls have come to many nodes, it is worth looking ahead for a quick refusal. */
static tufa_status *count_nodes(const scope *s) {
    enum { MANY = 50000 };
    const int64_t before = *s->nodes_expanded;
    const int64_t after = *s->nodes_expanded += (int64_t)s->function->body.nodes.count;
    if (after > LIMIT_OPS) return expansion_refusal();
    if (before > MANY || after <= MANY) return caps_check_time();
    while (s->outer) s = s->outer;
    return expansion_check(s->source, s->graph);
}

static tufa_status *emit_function(scope *s, const source_call *call, operands in,
                                  mem_arena *scratch) {
    TRY(source_find_function(s->source, call->name, &s->function));
    for (const scope *caller = s->outer; caller; caller = caller->outer)
        if (caller->function == s->function)
            return status_unimplemented("it calls itself, and recursion is not supported");
    TRY(count_nodes(s));
    mem_arena *lasting = &s->builder.block->func->arena;
    TRY_ALLOC(s->builder.origin.function = arena_strdup(lasting, s->function->name));
    TRY_NEW(s->graph, scratch, 1);
    TRY(df_resolve_function(s->source, s->function, call->attrs, s->entry->is_for_gradient, scratch,
                            s->graph));
    TRY(add_params(s, &s->graph->body, in));
    return emit_graph(s);
}

static tufa_status *emit_calls(scope *s, source_calls calls, operands in, block_list *regions) {
    for (int64_t i = 0; i < calls.count; i++) {
        scope inner;
        TRY(enter(s, regions, &inner));
        mem_arena scratch = {0};
        tufa_status *error = emit_function(&inner, &calls.items[i], in, &scratch);
        arena_free(&scratch);
        TRY(error, "function \"%s\"", calls.items[i].name);
    }
    return NULL;
}

/* Gives the branches that lack a result a stand-in of the type that another branch has for it. */
static void fill_absent(scope *branches, operands *results, size_t count, int index) {
    emitted present = {0};
    for (size_t i = 0; i < count; i++)
        if (results[i].items[index].value) present = results[i].items[index];
    tufa_dtype dtype = present.value ? present.value->type.dtype : TUFA_NO_DTYPE;
    fake_param_attrs attrs = {dtype ? dtype : TUFA_F32, SHAPE_UNKNOWN};
    for (size_t i = 0; i < count; i++) {
        if (results[i].items[index].value) continue;
        present.value =
            ir_result(ir_build(&branches[i].builder, &op_fake_param, &attrs, NULL, 0), 0);
        results[i].items[index] = present;
    }
}

/* The regions that frames.h made. *results are those of the last. */
static tufa_status *emit_bodies(scope *s, const df_node *node, operands in, block_list *regions,
                                operands *results) {
    size_t count = node->bodies.count;
    scope *inner;
    operands *ends;
    TRY_NEW(inner, s->graph->arena, count);
    TRY_NEW(ends, s->graph->arena, count);
    for (size_t i = 0; i < count; i++) {
        TRY(enter(s, regions, &inner[i]));
        TRY(add_params(&inner[i], &node->bodies.items[i], in));
        if (node->def != &op_while) TRY(share_params(&inner[i], &node->bodies.items[i], in));
        TRY(emit_body(&inner[i], &node->bodies.items[i], &ends[i]));
    }
    for (int i = 0; i < ends->count && node->def != &op_while; i++)
        fill_absent(inner, ends, count, i);
    for (size_t i = 0; i < count; i++) ir_check(&s->builder, emit_return(&inner[i], ends[i]));
    *results = ends[count - 1];
    return ir_finish(&s->builder);
}

static tufa_status *emit_functions(scope *s, const df_node *node, operands in,
                                   block_list *regions) {
    if (node->source->op->function) {
        source_call call = {node->source->op->name, node->source_attrs};
        return emit_calls(s, (source_calls){1, &call}, in, regions);
    }
    for (str names = str_of(node->def->regions), name; str_next(&names, ' ', &name);) {
        const source_attr *attr = source_attr_find(node->source_attrs, name);
        if (!attr || attr->form != SOURCE_CALLS)
            return df_blame(node,
                            status_invalid("attribute %.*s names no function", STR_ARGS(name)));
        TRY(emit_calls(s, attr->calls, in, regions));
    }
    return NULL;
}

/* ---- Nodes ---- */

static tufa_dtype referent_of(const df_node *node, const ir_op *op, operands in, int index) {
    if (!(op_arg_at(&op->def->outputs, op->attrs, op->out_count, index)->flags & ARG_REF))
        return TUFA_NO_DTYPE;
    /* A reference to a table has no dtype, and is never read. */
    return in.count ? in.items[0].referent : source_attr_dtype(node->source_attrs, "dtype");
}

/* Snapshot is another name for Identity, but one that copies. */
static bool keeps_buffer(const df_node *node, const op_def *def) {
    return def->traits & OP_VIEW && def != &op_deep_copy &&
           !(node->source && !strcmp(node->source->op->name, "Snapshot"));
}

static ir_op *build_op(scope *s, const op_def *def, const void *attrs, operands in,
                       block_list regions) {
    ir_value **values = arena_alloc(s->graph->arena, (size_t)in.count, sizeof *values);
    if (!ir_check(&s->builder, values ? NULL : status_no_memory()) || !values) return NULL;
    for (int i = 0; i < in.count; i++) values[i] = in.items[i].value;
    return ir_build_with_regions(&s->builder, def, attrs, values, in.count, regions.items,
                                 (int)regions.count);
}

static tufa_status *emit_return(scope *s, operands results) {
    build_op(s, &op_return, NULL, results, (block_list){0});
    return ir_finish(&s->builder);
}

static tufa_status *emit_op(scope *s, df_node *node, const op_def *def, const void *attrs,
                            operands in, block_list regions) {
    ir_op *op = build_op(s, def, attrs, in, regions);
    if (!op) return ir_finish(&s->builder);
    TRY(new_outputs(s, node, op->out_count));
    for (int i = 0; i < op->out_count; i++) {
        emitted *out = &node->outputs[i];
        *out = (emitted){&op->out[i], referent_of(node, op, in, i),
                         .is_foreign = node->role == ROLE_UNKNOWN};
        if (out->referent) out->variable = in.count ? in.items->variable : node;
    }
    if (keeps_buffer(node, def)) {
        node->outputs->shared_with = in.items->shared_with;
        node->outputs->is_reshaped = in.items->is_reshaped || def->shape != op_same_shape;
    }
    return NULL;
}

/* Puts a _NoGradient between the node and its users. */
static tufa_status *forbid_gradient(scope *s, df_node *node, operands in) {
    operands all = {.count = node->output_count + in.count};
    TRY_NEW(all.items, s->graph->arena, all.count);
    for (int i = 0; i < all.count; i++)
        all.items[i] = i < node->output_count ? node->outputs[i] : in.items[i - node->output_count];
    mark_attrs attrs = {node->output_count, .reason = str_of(node->lost_gradient)};
    return emit_op(s, node, &op_no_gradient, &attrs, all, (block_list){0});
}

static tufa_status *emit_known(scope *s, df_node *node, operands in) {
    if (node->def == &op_const) {
        TRY(new_outputs(s, node, 1));
        const ir_const_attrs *attrs = node->attrs;
        node->outputs->value = ir_constant(&s->builder, &attrs->value);
        return df_blame(node, ir_finish(&s->builder));
    }
    block_list regions = {0};
    operands passed_out = {0};
    if (node->bodies.count) TRY(emit_bodies(s, node, in, &regions, &passed_out));
    else if (node->def->regions) TRY(emit_functions(s, node, in, &regions));
    TRY(emit_op(s, node, node->def, node->attrs, in, regions));
    for (int i = 0; i < passed_out.count; i++) {
        node->outputs[i].referent = passed_out.items[i].referent;
        node->outputs[i].variable = passed_out.items[i].variable;
    }
    return node->lost_gradient ? forbid_gradient(s, node, in) : NULL;
}

/* Setup also fills resources of kinds that tufa lacks, such as a tokenizer or an iterator. That can
 * be left out, because an entry that uses one is refused for its own unsupported ops. */
static bool only_sets_up_foreign_state(const df_node *node, operands in) {
    bool touches_foreign = node->used_outputs > 0;
    for (int i = 0; i < in.count; i++) {
        if (in.items[i].is_foreign) touches_foreign = true;
        else if (in.items[i].value->type.dtype == TUFA_RESOURCE) return false;
    }
    return touches_foreign;
}

static tufa_status *emit_unknown(scope *s, df_node *node, operands in) {
    unsupported_attrs attrs;
    TRY(unknown_describe(node, s->function, s->graph->arena, &attrs));
    bool must_run =
        node->is_awaited && !(s->entry->is_setup && only_sets_up_foreign_state(node, in));
    const op_def *def = must_run ? &op_unsupported_effect : &op_unsupported;
    return emit_op(s, node, def, &attrs, in, (block_list){0});
}

static tufa_status *emit_forward(scope *s, df_node *node, operands in) {
    TRY(new_outputs(s, node, in.count ? node->used_outputs : 0));
    for (int i = 0; i < node->output_count; i++)
        node->outputs[i] = in.items[int_min(i, in.count - 1)];
    return NULL;
}

static const char *device_of(const df_node *node) {
    if (replicas_cluster_of(node)) {
        bool on_host = source_attr_find(node->source_attrs, str_of("_xla_outside_compilation"));
        return on_host ? "/device:CPU (outside compilation)" : "/device:TPU (replicated)";
    }
    return node->source ? node->source->device : "";
}

/* A node that names no device runs where its function was called. */
static tufa_status *set_origin(scope *s, const df_node *node) {
    mem_arena *lasting = &s->builder.block->func->arena;
    ir_origin *origin = &s->builder.origin;
    origin->node = NULL;
    origin->device = s->outer ? s->outer->builder.origin.device : NULL;
    if (node->name) TRY_ALLOC(origin->node = arena_strdup(lasting, node->name));
    const char *device = device_of(node);
    if (device[0]) TRY_ALLOC(origin->device = arena_strdup(lasting, device));
    return NULL;
}

static tufa_status *begin_node(scope *s, df_node *node, operands *in) {
    TRY(set_origin(s, node));
    ir_check(&s->builder, gather_operands(s, node, in));
    return df_blame(node, ir_finish(&s->builder));
}

static tufa_status *emit_node(scope *s, df_node *node) {
    if (node->role == ROLE_PARAM || node->role == ROLE_NOTHING) return NULL;
    if (node->role == ROLE_ABSENT) return new_outputs(s, node, 1);
    REQUIRE(node->role != ROLE_PLACEHOLDER, "placeholder \"%s\" needs a value", node->name);
    operands in = {0};
    TRY(begin_node(s, node, &in));
    if (node->role == ROLE_OP) return emit_known(s, node, in);
    return node->role == ROLE_UNKNOWN ? emit_unknown(s, node, in) : emit_forward(s, node, in);
}

/* All but the Return. The order of the block is all that is left of control edges. */
static tufa_status *emit_body(scope *s, const df_body *body, operands *results) {
    df_walk walk = {.graph = s->graph};
    TRY(df_walk_from(&walk, body->end));
    LIST_EACH(node, &walk.order) {
        LIST_EACH(edge, &(*node)->in) (*node)->follows_write |= edge->node->follows_write;
        if (*node != body->end) TRY(emit_node(s, *node));
    }
    return begin_node(s, body->end, results);
}

static tufa_status *emit_top(source_graph *source, const import_entry *entry, ir_block *block,
                             mem_arena *scratch) {
    df_graph graph;
    int64_t nodes_expanded = 0;
    scope s = {.source = source,
               .entry = entry,
               .nodes_expanded = &nodes_expanded,
               .graph = &graph,
               .builder = ir_builder_at_end(block)};
    TRY(df_resolve_entry(source, entry, scratch, &graph));
    for (int i = 0; i < block->param_count; i++) {
        df_node *param = graph.body.params.items[i];
        TRY(new_outputs(&s, param, 1));
        param->outputs->value = block->params[i];
    }
    return emit_graph(&s);
}

tufa_status *emit_entry(const import_model *model, const import_entry *entry, ir_func *func) {
    mem_arena scratch = {0};
    source_graph *graph = model->graph;
    pthread_mutex_lock(&graph->lock);
    tufa_status *error = emit_top(graph, entry, func->body, &scratch);
    pthread_mutex_unlock(&graph->lock);
    arena_free(&scratch);
    return error;
}
