/* Summing up a model from the IR of its entries, with nothing restored or run. */
#include <stdlib.h>

#include "api/handles.h"
#include "api/tooling.h"
#include "base/map.h"
#include "ops/control/unsupported.h"
#include "ops/ops.h"
#include "ops/state/variable.h"
#include "runtime/unsupported.h"

/* Wider integers are shapes, indices and counters. */
#define DTYPES_PARAMETER (DTYPES_INEXACT | DTYPES_QUANTIZED | DTYPE(I8) | DTYPE(U8) | DTYPE(I16))

typedef struct {
    map tallies; /* by name */
    map nodes; /* those already counted */
} census;

typedef struct inspector {
    mem_arena arena;
    import_model *model;
    tooling_summary *summary;
    census ops, unsupported, devices;
    map weights;
    /* A node may become several ops in a row, such as a product and its constants. */
    const char *last_node;
    int part;
} inspector;

static tufa_status *remember(inspector *in, map *seen, const char *key, bool *is_new) {
    *is_new = false;
    TRY_ALLOC(key);
    *is_new = !map_get(seen, str_of(key));
    return map_put(seen, &in->arena, str_of(key), in);
}

static const char *unsupported_name(const ir_op *op) {
    return unsupported_attrs_of(op) ? unsupported_attrs_of(op)->op.data : NULL;
}

/* Adds the op's node to the tally of that name, unless it is there. */
static tufa_status *count_node(inspector *in, census *c, const char *name, const ir_op *op,
                               bool *is_new) {
    const char *node = op->origin.node;
    int part = op->def == &op_const ? in->part : 0;
    const char *key = arena_printf(&in->arena, "%s\n%s\n%s\n%d", name, op->origin.function ?: "",
                                   node ?: "", part);
    TRY(remember(in, &c->nodes, key, is_new));
    *is_new |= !node;
    tooling_tally *tally = map_get(&c->tallies, str_of(name));
    if (!tally) {
        TRY_NEW(tally, &in->arena, 1);
        TRY_ALLOC(tally->name = arena_strdup(&in->arena, name));
        if (node) TRY_ALLOC(tally->node = arena_strdup(&in->arena, node));
        if (c == &in->unsupported) tally->reason = unsupported_reason(name);
        TRY(map_put(&c->tallies, &in->arena, str_of(tally->name), tally));
    }
    tally->count += *is_new;
    return NULL;
}

static void add_parameters(tooling_summary *summary, tufa_dtype dtype, const tensor_shape *shape) {
    if (!dtype_in(dtype, DTYPES_PARAMETER) || !shape_is_static(shape)) return;
    int64_t count = shape_count(shape);
    summary->parameters = dim_add(summary->parameters, count);
    summary->parameter_bytes =
        dim_add(summary->parameter_bytes, dim_mul(count, (int64_t)dtype_size(dtype)));
}

/* A file may give several nodes one weight. Holding it keeps its address its own. */
static tufa_status *count_constant(inspector *in, const tensor *value) {
    bool is_new = true;
    if (value->owner) {
        TRY(arena_hold(&in->arena, value->owner));
        TRY(remember(in, &in->weights, arena_printf(&in->arena, "%p", (void *)value->owner),
                     &is_new));
    }
    if (is_new && value->shape.rank) add_parameters(in->summary, value->dtype, &value->shape);
    return NULL;
}

static tufa_status *count_parameters(inspector *in, const ir_op *op) {
    const tensor *value = op->def == &op_const ? ir_constant_of(op->out) : NULL;
    if (value) return count_constant(in, value);
    if (op->def != &op_var_handle && op->def != &op_ref_variable) return NULL;
    const variable_attrs *attrs = op->attrs;
    bool is_new = true;
    if (attrs->shared_name.size) {
        const char *key = arena_printf(&in->arena, "%.*s\n%.*s", STR_ARGS(attrs->container),
                                       STR_ARGS(attrs->shared_name));
        TRY(remember(in, &in->weights, key, &is_new));
    }
    if (is_new) add_parameters(in->summary, attrs->dtype, &attrs->shape);
    return NULL;
}

typedef tufa_status *op_visitor(inspector *in, const ir_op *op);

static tufa_status *count_op(inspector *in, const ir_op *op) {
    bool is_new;
    in->part = op->origin.node == in->last_node ? in->part + 1 : 0;
    in->last_node = op->origin.node;
    if (op->origin.device) TRY(count_node(in, &in->devices, op->origin.device, op, &is_new));
    TRY(count_node(in, &in->ops, unsupported_name(op) ?: op->def->name, op, &is_new));
    return is_new ? count_parameters(in, op) : NULL;
}

static tufa_status *count_unsupported(inspector *in, const ir_op *op) {
    bool is_new;
    const char *name = unsupported_name(op);
    return name ? count_node(in, &in->unsupported, name, op, &is_new) : NULL;
}

static tufa_status *visit_ops(inspector *in, const ir_block *block, op_visitor *visit) {
    IR_EACH_OP(op, block) {
        for (int r = 0; r < op->region_count; r++) TRY(visit_ops(in, op->regions[r], visit));
        if (op->def != &op_return) TRY(visit(in, op));
    }
    return NULL;
}

/* The passes may fold an unsupported op away with its branch, so they have the last word. */
static tufa_status *judge(inspector *in, ir_func *func, const pass_def *const *pipeline) {
    tufa_status *suspicion = unsupported_refuse(func, NULL);
    if (!suspicion) return NULL;
    tufa_status_free(suspicion);
    tufa_status *error = pass_run_pipeline(pipeline, &(pass_context){.func = func});
    tufa_status *counting = visit_ops(in, func->body, count_unsupported);
    if (!counting) return error ?: unsupported_refuse(func, NULL);
    tufa_status_free(error);
    return counting;
}

/* A fault of the entry becomes *problem. Only a signature has `inputs`. */
static tufa_status *examine(inspector *in, const import_entry *ends, field **inputs,
                            const char **problem) {
    bool is_signature = inputs;
    ir_func *func = NULL;
    tufa_status *error = import_to_ir(in->model, ends, &func);
    if (!error && is_signature) error = visit_ops(in, func->body, count_op);
    if (!error)
        error = judge(in, func, is_signature ? pass_pipeline_entry : pass_pipeline_reference);
    if (!error && is_signature) error = api_input_fields(ends->inputs, func, &in->arena, inputs);
    in->last_node = NULL;
    ir_func_free(func);
    if (!error || tufa_status_code(error) == TUFA_RESOURCE_EXHAUSTED || status_is_halt(error))
        return error;
    if (!is_signature) error = status_wrap(error, "%s", ends->name);
    *problem = arena_strdup(&in->arena, tufa_status_message(error));
    tufa_status_free(error);
    return *problem ? NULL : status_no_memory();
}

static int by_frequency(const void *left, const void *right) {
    const tooling_tally *a = left, *b = right;
    return a->count == b->count ? strcmp(a->name, b->name) : a->count < b->count ? 1 : -1;
}

static tufa_status *list_tallies(inspector *in, const census *c, tooling_tallies *out) {
    for (size_t i = 0; i < c->tallies.capacity; i++) {
        const tooling_tally *tally = c->tallies.slots[i].value;
        if (tally) TRY(LIST_PUSH(&in->arena, out, *tally));
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, by_frequency);
    return NULL;
}

static tufa_status *list_quantizations(import_ports ports, mem_arena *arena,
                                       const tooling_quantization **out) {
    tooling_quantization *each;
    TRY_NEW(each, arena, ports.count);
    for (int i = 0; i < ports.count; i++)
        each[i] = (tooling_quantization){ports.items[i].scale, ports.items[i].zero_point};
    *out = each;
    return NULL;
}

static tufa_status *summarise(inspector *in) {
    const import_model *source = in->model;
    tooling_summary *summary = in->summary;
    summary->format = source->format;
    summary->tags = source->tags ?: "";
    for (int i = 0; i < source->setup_count; i++)
        TRY(examine(in, &source->setup[i], NULL, &summary->problem));
    for (int i = 0; i < source->signature_count; i++) {
        const import_entry *ends = &source->signatures[i];
        tooling_signature found = {0};
        TRY(api_describe(ends->name, ends->inputs, ends->outputs, &in->arena, &found.signature));
        TRY(list_quantizations(ends->inputs, &in->arena, &found.input_quantizations));
        TRY(list_quantizations(ends->outputs, &in->arena, &found.output_quantizations));
        TRY(examine(in, ends, &found.inputs, &found.problem));
        TRY(LIST_PUSH(&in->arena, &summary->signatures, found));
    }
    TRY(list_tallies(in, &in->ops, &summary->ops));
    TRY(list_tallies(in, &in->devices, &summary->devices));
    return list_tallies(in, &in->unsupported, &summary->unsupported);
}

tufa_status *tooling_inspect(const char *path, const tufa_options *options, tooling_summary *out) {
    *out = (tooling_summary){.owner = mem_zalloc(sizeof(inspector))};
    TRY_ALLOC(out->owner);
    out->owner->summary = out;
    const model_options *given = &options->model;
    mem_budget *budget = NULL;
    if (given->max_memory) TRY(mem_budget_new(given->max_memory, &budget));
    TRY(arena_adopt(&out->owner->arena, budget));
    return CAPS_UNDER(model_caps_from(given, budget, "loading"),
                      import_open(path, &given->import, budget, &out->owner->model)
                          ?: summarise(out->owner));
}

void tooling_summary_free(tooling_summary *summary) {
    if (!summary->owner) return;
    import_free(summary->owner->model);
    arena_free(&summary->owner->arena);
    mem_free(summary->owner);
}
