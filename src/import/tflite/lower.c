#include "import/tflite/lower.h"

#include "import/tflite/builtins.h"
#include "import/tflite/converters.h"

/* One subgraph on its way into one block. */
typedef struct {
    const tflite_graph *graph;
    const tflite_subgraph *subgraph;
    ir_builder builder;
    mem_arena scratch;
    int depth;
    ir_value **values; /* by tensor; NULL for one not yet computed, a constant or a variable */
    bool *is_fed; /* by tensor */
} lowering;

tufa_status *tflite_find_tensor(const tflite_graph *graph, const char *name,
                                const tflite_tensor **out) {
    *out = map_get(&graph->by_name, str_of(name));
    return *out ? NULL : status_new(TUFA_NOT_FOUND, "there is no tensor \"%s\"", name);
}

/* An entry within its subgraph. */
typedef struct {
    const tflite_subgraph *subgraph;
    tflite_tensors feeds, fetches;
    bool *is_fed, *is_needed; /* by tensor */
    bool *runs; /* by op */
} cut;

static tufa_status *find_ends(const tflite_graph *graph, import_ports ports, mem_arena *arena,
                              cut *c, tflite_tensors *out) {
    TRY_NEW(out->items, arena, ports.count);
    for (out->count = 0; out->count < ports.count; out->count++) {
        const tflite_tensor *t;
        TRY(tflite_find_tensor(graph, ports.items[out->count].tensor, &t));
        REQUIRE(!c->subgraph || c->subgraph == t->subgraph,
                "tensor \"%s\" is not in the same subgraph as the other inputs and outputs",
                t->name);
        c->subgraph = t->subgraph;
        out->items[out->count] = &t->subgraph->tensors[tflite_index_of(t)];
    }
    return NULL;
}

static void mark(bool *flags, tflite_tensors list) {
    for (int i = 0; i < list.count; i++)
        if (list.items[i]) flags[tflite_index_of(list.items[i])] = true;
}

static bool is_wanting(const cut *c, const tflite_tensor *t) {
    return c->is_needed[tflite_index_of(t)] && !c->is_fed[tflite_index_of(t)];
}

static tufa_status *make_cut(const tflite_graph *graph, const import_entry *entry, mem_arena *arena,
                             cut *c) {
    *c = (cut){0};
    TRY(find_ends(graph, entry->outputs, arena, c, &c->fetches));
    TRY(find_ends(graph, entry->inputs, arena, c, &c->feeds));
    const tflite_subgraph *g = c->subgraph = c->subgraph ? c->subgraph : graph->subgraphs;
    TRY_NEW(c->is_fed, arena, g->tensor_count);
    TRY_NEW(c->is_needed, arena, g->tensor_count);
    TRY_NEW(c->runs, arena, g->op_count);
    mark(c->is_fed, c->feeds);
    mark(c->is_needed, c->fetches);
    bool is_whole = true;
    for (int i = 0; i < g->in.count; i++) is_whole &= c->is_fed[tflite_index_of(g->in.items[i])];
    for (int i = g->op_count - 1; i >= 0; i--) {
        const tflite_op *op = &g->ops[i];
        c->runs[i] = is_whole;
        for (int k = 0; k < op->out.count; k++) c->runs[i] |= is_wanting(c, op->out.items[k]);
        if (c->runs[i]) mark(c->is_needed, op->in);
    }
    return NULL;
}

tufa_status *tflite_unfed(const tflite_graph *graph, const import_entry *entry, mem_arena *arena,
                          tflite_tensors *out) {
    cut c;
    TRY(make_cut(graph, entry, arena, &c));
    tflite_tensors inputs = c.subgraph->in;
    TRY_NEW(out->items, arena, inputs.count);
    for (int i = out->count = 0; i < inputs.count; i++)
        if (is_wanting(&c, inputs.items[i])) out->items[out->count++] = inputs.items[i];
    return NULL;
}

static tufa_status *start_node(lowering *l, const tflite_op *op, tflite_node *n) {
    *n = (tflite_node){.b = &l->builder,
                       .graph = l->graph,
                       .op = op,
                       .options = &op->options,
                       .scratch = &l->scratch,
                       .depth = l->depth};
    TRY_NEW(n->in, n->scratch, op->in.count);
    TRY_NEW(n->out, n->scratch, int_max(op->out.count, NODE_LEAST_RESULTS));
    for (int i = 0; i < op->in.count; i++)
        if (op->in.items[i]) n->in[i] = l->values[tflite_index_of(op->in.items[i])];
    return NULL;
}

static void stand_in(tflite_node *n, const char *name) {
    const tflite_op *op = n->op;
    unsupported_attrs attrs = {.is_counted = true, .is_partial = !op->custom_name};
    attrs.op = node_text(
        n, arena_printf(n->scratch, "%s%s%s", name, *n->declined ? " " : "", n->declined));
    if (op->custom_name) tflite_describe_custom(n, &attrs);
    tufa_dtype *dtypes = ir_alloc(n->b, op->out.count, sizeof *dtypes);
    for (int i = 0; dtypes && i < op->out.count; i++) dtypes[i] = op->out.items[i]->dtype;
    attrs.dtypes = (attr_dtypes){op->out.count, dtypes};
    int count = 0;
    for (int i = 0; i < op->in.count; i++) {
        ir_value *value = op->custom_name && op->in.items[i] ? node_in(n, i) : n->in[i];
        if (value) n->in[count++] = value;
    }
    node_give(n, ir_build(n->b, op->out.count ? &op_unsupported : &op_unsupported_effect, &attrs,
                          n->in, count));
}

static tufa_status *bind_results(lowering *l, const tflite_node *n) {
    for (int i = 0; i < n->op->out.count; i++) {
        const tflite_tensor *t = n->op->out.items[i];
        REQUIRE(n->out[i], "%d is the wrong number of outputs", n->op->out.count);
        tufa_dtype dtype = n->out[i]->type.dtype;
        /* Before the format had types for handles and lists, it called them int32. */
        bool is_untyped = t->dtype == TUFA_I32 && dtype_in(dtype, DTYPES_OBJECT);
        REQUIRE(!dtype || dtype == t->dtype || is_untyped, "gives %s, but tensor \"%s\" is %s",
                dtype_name(dtype), t->name, dtype_name(t->dtype));
        if (!l->is_fed[tflite_index_of(t)]) l->values[tflite_index_of(t)] = n->out[i];
    }
    return NULL;
}

/* An op has no name of its own, and goes by that of its first result. */
static tufa_status *lower_op(lowering *l, const tflite_op *op) {
    ir_builder *b = &l->builder;
    const char *kind = tflite_op_name(op, &l->scratch);
    TRY_ALLOC(kind);
    TRY_ALLOC(b->origin.node = arena_strdup(&b->block->func->arena,
                                            op->out.count ? op->out.items[0]->name : kind));
    tflite_node n;
    TRY(start_node(l, op, &n));
    tflite_convert(&n);
    if (n.declined) stand_in(&n, kind);
    TRY(ir_finish(b), "%s", kind);
    TRY(bind_results(l, &n), "%s \"%s\"", kind, b->origin.node);
    return NULL;
}

static tufa_status *lower_block(lowering *l, tflite_tensors in, tflite_tensors out,
                                const bool *runs, bool is_condition) {
    const tflite_subgraph *g = l->subgraph;
    ir_builder *b = &l->builder;
    ir_value **results;
    TRY_NEW(l->values, &l->scratch, g->tensor_count);
    TRY_NEW(l->is_fed, &l->scratch, g->tensor_count);
    TRY_NEW(results, &l->scratch, out.count);
    mark(l->is_fed, in);
    for (int i = 0; i < in.count; i++)
        l->values[tflite_index_of(in.items[i])] = b->block->params[i];
    for (int i = 0; i < g->op_count; i++)
        if (!g->ops[i].is_folded && (!runs || runs[i])) TRY(lower_op(l, &g->ops[i]));
    b->origin.node = NULL;
    for (int i = 0; i < out.count; i++) {
        results[i] = l->values[tflite_index_of(out.items[i])];
        if (!results[i]) results[i] = tflite_value_of(b, out.items[i]);
        if (is_condition) results[i] = tflite_scalar(b, results[i]);
    }
    ir_build(b, &op_return, NULL, results, out.count);
    return ir_finish(b);
}

static tufa_status *finish(lowering *l, tufa_status *error) {
    tufa_status_free(ir_finish(&l->builder));
    arena_free(&l->scratch);
    return error;
}

tufa_status *tflite_lower_entry(const tflite_graph *graph, const import_entry *entry,
                                ir_func *func) {
    lowering l = {.graph = graph, .builder = ir_builder_at_end(func->body)};
    cut c;
    tufa_status *error = make_cut(graph, entry, &l.scratch, &c);
    l.subgraph = c.subgraph;
    return finish(&l, error ? error : lower_block(&l, c.feeds, c.fetches, c.runs, false));
}

static tufa_status *make_region(const tflite_node *n, int64_t index, bool is_condition,
                                ir_block **out) {
    REQUIRE(index >= 0 && index < n->graph->subgraph_count, "there is no subgraph %" PRId64, index);
    REQUIRE(n->depth < LIMIT_NESTING, "subgraphs are nested deeper than %d, or call themselves",
            LIMIT_NESTING);
    const tflite_subgraph *g = &n->graph->subgraphs[index];
    TRY(ir_block_new(n->b->block->func, out));
    for (int i = 0; i < g->in.count; i++) {
        ir_value *param;
        TRY(ir_add_param(*out, (ir_type){.dtype = g->in.items[i]->dtype, .shape = SHAPE_UNKNOWN},
                         &param));
    }
    lowering l = {n->graph, g, ir_builder_at_end(*out), .depth = n->depth + 1};
    return finish(&l, lower_block(&l, g->in, g->out, NULL, is_condition));
}

ir_block *tflite_lower_region(tflite_node *n, int64_t index, bool is_condition) {
    ir_block *region = NULL;
    return !n->b->error && ir_check(n->b, make_region(n, index, is_condition, &region)) ? region
                                                                                        : NULL;
}

static void zero_state(ir_builder *b, const tflite_tensor *t) {
    bool is_offset = t->dtype == TUFA_I8 && t->zero_points.count;
    ir_value *shape = ir_ints(b, TUFA_I64, SHAPE(t->shape.rank), t->shape.dims);
    ir_value *zero = ir_scalar(b, t->dtype, is_offset ? (double)t->zero_points.items[0] : 0);
    tflite_write_state(b, t, IR_BUILD(b, &op_fill, NULL, shape, zero));
}

static tufa_status *lower_setup(lowering *l) {
    const tflite_graph *graph = l->graph;
    tflite_node n = {.b = &l->builder, .graph = graph};
    bool *has_run;
    TRY_NEW(has_run, &l->scratch, graph->subgraph_count);
    for (const tflite_subgraph *g = graph->subgraphs; g < graph->subgraphs + graph->subgraph_count;
         g++) {
        for (int i = 0; i < g->tensor_count; i++)
            if (g->tensors[i].is_variable) zero_state(n.b, &g->tensors[i]);
        for (const tflite_op *op = g->ops; op < g->ops + g->op_count; op++) {
            int64_t index = op->options.subgraph;
            if (op->code != TFLITE_CALL_ONCE ||
                (index >= 0 && index < graph->subgraph_count && has_run[index]))
                continue;
            ir_block *region = tflite_lower_region(&n, index, false);
            if (!region) return ir_finish(n.b);
            has_run[index] = true;
            ir_build_with_regions(n.b, &op_call_function, NULL, NULL, 0, &region, 1);
        }
    }
    ir_build(n.b, &op_return, NULL, NULL, 0);
    return ir_finish(n.b);
}

tufa_status *tflite_lower_setup(const tflite_graph *graph, ir_func *func) {
    lowering l = {.graph = graph, .builder = ir_builder_at_end(func->body)};
    return finish(&l, lower_setup(&l));
}
