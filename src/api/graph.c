#include "api/graph.h"

#include "api/handles.h"
#include "base/map.h"
#include "ir/print.h"
#include "ops/control/unsupported.h"
#include "ops/ops.h"
#include "plan/step.h"
#include "runtime/executor.h"

enum { LONGEST_TEXT = 400 }; /* an attribute may be a whole vocabulary */

/* What makes a value, once clusters are seen through. */
typedef struct {
    int node;
    const ir_value *value;
} maker;

typedef struct {
    tooling_graph *graph;
    const executor *executor; /* NULL for the source */
    bool has_inputs; /* without any, everything would count as a weight */
    mem_arena scratch;
    map makers; /* by the address of a value, an op or a constant's elements */
    map namesakes; /* an op's node, by the op's kind and name; none if several have those */
    text words;
} describer;

typedef struct {
    int parent, region;
} scope;

static tooling_node *node_at(const describer *d, int index) {
    return &d->graph->nodes.items[index];
}

static const maker *maker_of(const describer *d, const void *address) {
    return map_get(&d->makers, (str){(const char *)&address, sizeof address});
}

static tufa_status *remember(describer *d, const void *address, maker made) {
    str key = {arena_copy(&d->scratch, &address, sizeof address), sizeof address};
    maker *copy = arena_copy(&d->scratch, &made, sizeof made);
    if (!key.data || !copy) return status_no_memory();
    return map_put(&d->makers, &d->scratch, key, copy);
}

static const char *namesake_key(describer *d, const char *op, const char *name) {
    return arena_printf(&d->scratch, "%s %s", op, name);
}

/* A profile's step is found by its op's address; or by name, if it is from another plan. */
static tufa_status *remember_op(describer *d, const ir_op *op, int index) {
    if (!d->executor) return NULL;
    TRY(remember(d, op, (maker){index, NULL}));
    if (!op->origin.node) return NULL;
    const char *key;
    TRY_ALLOC(key = namesake_key(d, op->def->name, op->origin.node));
    int *known = map_get(&d->namesakes, str_of(key));
    if (known && *known != index) *known = TOOLING_NO_NODE;
    if (known) return NULL;
    TRY_ALLOC(known = arena_copy(&d->scratch, &index, sizeof index));
    return map_put(&d->namesakes, &d->scratch, str_of(key), known);
}

/* ---- Words ---- */

static tufa_status *take_words(describer *d, const char **out) {
    TRY(text_status(&d->words));
    *out = arena_printf(d->graph->arena, "%.*s%s", LONGEST_TEXT, text_cstr(&d->words),
                        d->words.size > LONGEST_TEXT ? "..." : "");
    text_free(&d->words);
    return *out ? NULL : status_no_memory();
}

static void add_type(describer *d, const ir_type *type) {
    tensor_shape shape = type->shape;
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) shape.dims[i] = DIM_UNKNOWN;
    text_printf(&d->words, "%s%s%s", d->words.size ? ", " : "",
                type->dtype ? dtype_name(type->dtype) : "?", SHAPE_TEXT(&shape));
}

static int64_t bytes_of(const ir_type *type) {
    if (!dtype_in(type->dtype, DTYPES_PLAIN) || !shape_is_static(&type->shape)) return 0;
    return dim_mul(shape_count(&type->shape), (int64_t)dtype_size(type->dtype));
}

static tufa_status *describe_op(describer *d, const ir_op *op, tooling_op *out) {
    const unsupported_attrs *stand_in = unsupported_attrs_of(op);
    TRY_ALLOC(out->op =
                  arena_strdup(d->graph->arena, stand_in ? stand_in->op.data : op->def->name));
    TRY_ALLOC(out->name = arena_strdup(d->graph->arena, op->origin.node ?: ""));
    if (!stand_in) ir_print_attrs(op, "", &d->words);
    return take_words(d, &out->attributes);
}

/* ---- Nodes ---- */

static tufa_status *add_node(describer *d, scope in, tooling_node_kind kind, int *out) {
    *out = (int)d->graph->nodes.count;
    return LIST_PUSH(
        d->graph->arena, &d->graph->nodes,
        (tooling_node){
            kind, {"", "", ""}, .parent = in.parent, .region = in.region, .results = ""});
}

static tufa_status *count_constant(describer *d, const tensor *constant, int64_t bytes) {
    const void *elements = constant->data ?: (void *)constant->owner;
    if (maker_of(d, elements)) return NULL;
    d->graph->weight_bytes = dim_add(d->graph->weight_bytes, bytes);
    return remember(d, elements, (maker){TOOLING_NO_NODE, NULL});
}

static maker find_maker(const describer *d, const ir_value *value) {
    const maker *found = maker_of(d, value);
    return found ? *found : (maker){TOOLING_NO_NODE, value};
}

/* A plan knows a shape that the op before it may not. */
static const ir_type *best_type(const describer *d, const ir_value *value) {
    return shape_is_static(&value->type.shape) ? &value->type : &find_maker(d, value).value->type;
}

static tufa_status *add_operand(describer *d, int index, const ir_value *value) {
    maker from = find_maker(d, value);
    const tensor *constant = ir_constant_of(from.value);
    const ir_type *type = best_type(d, value);
    tooling_node *node = node_at(d, index);
    tooling_operand operand = {.node = from.node};
    add_type(d, type);
    TRY(take_words(d, &operand.type));
    if (constant && ir_is_short(constant)) ir_print_tensor(&d->words, constant);
    TRY(take_words(d, &operand.value));
    TRY(LIST_PUSH(d->graph->arena, &node->operands, operand));
    /* A few integers are a shape or an axis, and no weight. */
    if (constant && ir_is_short(constant) && dtype_in(type->dtype, DTYPES_INDEX)) return NULL;
    if (from.node == TOOLING_NO_NODE || node_at(d, from.node)->kind == TOOLING_WEIGHT)
        node->weight_bytes = dim_add(node->weight_bytes, bytes_of(type));
    return constant ? count_constant(d, constant, bytes_of(type)) : NULL;
}

static tufa_status *add_results(describer *d, int index, const ir_value *values, int count) {
    tooling_node *node = node_at(d, index);
    for (int i = 0; i < count; i++) {
        add_type(d, &values[i].type);
        node->result_bytes = dim_add(node->result_bytes, bytes_of(&values[i].type));
        TRY(remember(d, &values[i], (maker){index, &values[i]}));
    }
    return take_words(d, &node->results);
}

static bool is_weight(const describer *d, const ir_op *op) {
    if (api_is_variable(op)) return d->has_inputs;
    if (op->region_count || (ir_effects(op) && op->def != &op_read_variable)) return false;
    for (int i = 0; i < op->in_count; i++) {
        int from = find_maker(d, op->in[i]).node;
        if (from != TOOLING_NO_NODE && node_at(d, from)->kind != TOOLING_WEIGHT) return false;
    }
    return d->has_inputs;
}

/* The node takes its name from the first op that has one. */
static tufa_status *add_fused(describer *d, int index, const ir_block *block) {
    IR_EACH_OP(op, block) {
        tooling_node *node = node_at(d, index);
        tooling_op part;
        TRY(remember_op(d, op, index));
        for (int r = 0; r < op->region_count; r++) TRY(add_fused(d, index, op->regions[r]));
        if (op->def == &op_const) TRY(add_operand(d, index, op->out));
        if (op->def == &op_const || op->def == &op_return || op->region_count) continue;
        TRY(describe_op(d, op, &part));
        TRY(LIST_PUSH(d->graph->arena, &node->fused, part));
        if (!*node->what.name) node->what.name = part.name;
    }
    return NULL;
}

static tufa_status *add_block(describer *d, scope in, const ir_block *block);
static tufa_status *add_ops(describer *d, scope in, const ir_block *block);

static tufa_status *add_op(describer *d, scope in, const ir_op *op) {
    tooling_node_kind kind = unsupported_attrs_of(op) ? TOOLING_UNSUPPORTED
                             : is_weight(d, op)       ? TOOLING_WEIGHT
                                                      : TOOLING_OP;
    int index;
    TRY(add_node(d, in, kind, &index));
    TRY(remember_op(d, op, index));
    TRY(describe_op(d, op, &node_at(d, index)->what));
    for (int i = 0; i < op->in_count; i++) TRY(add_operand(d, index, op->in[i]));
    TRY(add_results(d, index, op->out, op->out_count));
    if (op->def == &op_fused || op->def == &op_attention)
        return add_fused(d, index, op->regions[0]);
    for (int r = 0; r < op->region_count; r++) TRY(add_block(d, (scope){index, r}, op->regions[r]));
    return NULL;
}

/* Its plan's ops, or without a plan its own, take its place. */
static tufa_status *add_cluster(describer *d, scope in, const ir_op *op) {
    const plan *p = executor_latest_plan(d->executor, op);
    const ir_block *body = p ? p->func->body : op->regions[0];
    if (p) d->graph->arena_bytes = int_max(d->graph->arena_bytes, plan_arena_size(p));
    for (int i = 0; i < op->in_count; i++)
        TRY(remember(d, body->params[i], find_maker(d, op->in[i])));
    TRY(add_ops(d, in, body));
    for (int i = 0; i < op->out_count; i++)
        TRY(remember(d, &op->out[i], find_maker(d, body->last->in[i])));
    return NULL;
}

static tufa_status *add_ops(describer *d, scope in, const ir_block *block) {
    IR_EACH_OP(op, block)
        if (op->def == &op_cluster) TRY(add_cluster(d, in, op));
        else if (op->def != &op_const && op->def != &op_return) TRY(add_op(d, in, op));
    return NULL;
}

static tufa_status *add_port(describer *d, scope in, bool is_input, int position,
                             const ir_value *value) {
    int index;
    TRY(add_node(d, in, is_input ? TOOLING_INPUT : TOOLING_OUTPUT, &index));
    tooling_node *node = node_at(d, index);
    node->what.op = is_input ? "Input" : "Output";
    if (value->name && is_input) text_add(&d->words, value->name);
    else text_printf(&d->words, "%d", position);
    TRY(take_words(d, &node->what.name));
    if (is_input) return add_results(d, index, value, 1);
    TRY(add_operand(d, index, value));
    node->results = node->operands.items[0].type;
    return NULL;
}

static tufa_status *add_block(describer *d, scope in, const ir_block *block) {
    for (int i = 0; i < block->param_count; i++) TRY(add_port(d, in, true, i, block->params[i]));
    TRY(add_ops(d, in, block));
    for (int i = 0; i < block->last->in_count; i++)
        TRY(add_port(d, in, false, i, block->last->in[i]));
    return NULL;
}

/* ---- The two graphs ---- */

static tufa_status *place_steps(describer *d, const tooling_profile *profile) {
    TRY_NEW(d->graph->step_nodes, d->graph->arena, profile->steps.count);
    for (size_t i = 0; i < profile->steps.count; i++) {
        const tooling_step *step = &profile->steps.items[i];
        const char *key;
        TRY_ALLOC(key = namesake_key(d, step->op, step->node));
        const maker *found = maker_of(d, step->address);
        const int *node = found ? &found->node : map_get(&d->namesakes, str_of(key));
        d->graph->step_nodes[i] = node ? *node : TOOLING_NO_NODE;
    }
    return NULL;
}

static tufa_status *describe(const ir_block *body, const executor *e,
                             const tooling_profile *profile, tooling_graph *out) {
    describer d = {.graph = out, .executor = e, .has_inputs = body->param_count};
    tufa_status *error =
        add_block(&d, (scope){TOOLING_NO_NODE, 0}, body) ?: place_steps(&d, profile);
    arena_free(&d.scratch);
    text_free(&d.words);
    return error;
}

tufa_status *api_describe_graph(const ir_block *body, tooling_graph *out) {
    return describe(body, NULL, &(tooling_profile){0}, out);
}

tufa_status *tooling_compiled_graph(const tufa_entry *handle, const tooling_profile *profile,
                                    tooling_graph *out) {
    const executor *e = program_executor(handle->entry->current);
    return describe(executor_body(e), e, profile, out);
}
