#include "compat/eager/eager.h"
#include "ops/interpret.h"
#include "ops/io/files.h"
#include "wire/encode.h"

/* Every op's node has this name, so state that belongs to a node, such as a seeded random stream,
 * carries on between ops with the same attributes, as in TensorFlow. */
#define NODE_NAME "eager"

typedef struct {
    program *program;
    int output_count;
} compiled_op;

/* ---- Compiling ---- */

static tufa_status *add_placeholder(TF_Graph *graph, const tensor *like, size_t index,
                                    mem_arena *scratch, TF_Output *out, import_port *port) {
    const char *name;
    TRY_ALLOC(name = arena_printf(scratch, "input_%zu", index));
    *port = (import_port){.key = name, .tensor = name, .dtype = like->dtype};
    TRY(shape_of_rank(like->shape.rank, &port->shape));
    TF_OperationDescription *d = TF_NewOperation(graph, "Placeholder", name);
    TF_SetAttrType(d, "dtype", (TF_DataType)like->dtype);
    return description_finish(d, &out->oper);
}

static tufa_status *add_node(const TFE_Op *op, mem_arena *scratch, import_ports *ports,
                             TF_Operation **out) {
    TF_Graph *graph = op->context->graph;
    operation_draft draft = {.arena = scratch};
    const Tf__OpDef *signature; /* a function may have been removed */
    TRY(graph_known_signature(graph, op->signature->name, &signature));
    TRY(wire_clone(&op->description->draft.def->base, scratch, &draft.def));
    draft.def->name = NODE_NAME;
    import_port *items;
    TRY_NEW(items, scratch, op->inputs.count);
    TRY_NEW(draft.inputs.items, scratch, draft.inputs.count = op->inputs.count);
    for (size_t i = 0; i < op->inputs.count; i++)
        TRY(add_placeholder(graph, &op->inputs.items[i]->value, i, scratch, &draft.inputs.items[i],
                            &items[i]));
    *ports = (import_ports){items, (int)op->inputs.count};
    return graph_add(graph, &draft, out);
}

static tufa_status *compile(const TFE_Op *op, mem_arena *scratch, compiled_op *out) {
    import_entry ends = {.name = op->signature->name,
                         .targets = (const char *const[]){NODE_NAME},
                         .target_count = 1};
    TF_Operation *node;
    import_port *outputs;
    TRY(add_node(op, scratch, &ends.inputs, &node));
    TRY_NEW(outputs, scratch, out->output_count = node->output_count);
    for (int i = 0; i < node->output_count; i++) {
        TRY_ALLOC(outputs[i].key = outputs[i].tensor = arena_printf(scratch, NODE_NAME ":%d", i));
        outputs[i].shape = SHAPE_UNKNOWN;
    }
    ends.outputs = (import_ports){outputs, node->output_count};
    TRY(program_compile(op->context->session->model, &(program_spec){.ends = ends}, &out->program));
    return arena_adopt(&op->context->cache, out->program);
}

/* Needs the graph's lock. The caller releases out->program. */
static tufa_status *find_or_compile(const TFE_Op *op, str key, mem_arena *scratch,
                                    compiled_op *out) {
    TFE_Context *ctx = op->context;
    compiled_op *found = map_get(&ctx->compiled, key), fresh;
    if (!found || !program_is_current(found->program)) {
        tufa_status *error = compile(op, scratch, &fresh);
        graph_truncate(ctx->graph, 0);
        TRY(error);
        TRY_ALLOC(found = arena_copy(&ctx->cache, &fresh, sizeof fresh));
        TRY_ALLOC(key.data = arena_copy(&ctx->cache, key.data, key.size));
        TRY(map_put(&ctx->compiled, &ctx->cache, key, found));
    }
    *out = (compiled_op){object_retain(found->program), found->output_count};
    return NULL;
}

static tufa_status *find_compiled(const TFE_Op *op, compiled_op *out) {
    text key = {0};
    text_append(&key, &op->inputs.count, sizeof op->inputs.count);
    LIST_EACH(input, &op->inputs) {
        const tensor *t = &(*input)->value;
        text_append(&key, (uint8_t[]){(uint8_t)t->dtype, (uint8_t)t->shape.rank}, 2);
    }
    wire_put_message(&key, &op->description->draft.def->base);
    tufa_status *error = text_status(&key);
    if (!error)
        error = GRAPH_LOCKED(op->context->graph, find_or_compile(op, text_str(&key), scratch, out));
    text_free(&key);
    return error;
}

/* ---- Running ---- */

/* The only node outside a function is the one that the program asked for. */
static bool is_own(const void *context, const char *node) {
    (void)context, (void)node;
    return true;
}

/* Takes over the values. */
static tufa_status *make_handles(TFE_Context *ctx, tensor *values, int count,
                                 TFE_TensorHandle **out) {
    for (int i = 0; i < count; i++) {
        tufa_status *error = handle_new(&values[i], ctx, &out[i]);
        if (!error) continue;
        op_release_all(values, count);
        for (; i > 0; out[i] = NULL) object_release(out[--i]);
        return error;
    }
    return NULL;
}

static tufa_status *run(const TFE_Op *op, TFE_TensorHandle **results, int *room,
                        mem_arena *scratch) {
    const tufa_status *earlier = op->description->error;
    if (earlier) return status_verbatim(tufa_status_code(earlier), tufa_status_message(earlier));
    compiled_op compiled = {0};
    TRY(find_compiled(op, &compiled));
    TRY(arena_adopt(scratch, compiled.program));
    int in_count = (int)op->inputs.count, out_count = compiled.output_count;
    REQUIRE(out_count <= *room, "%s has %d results, but there is room for %d", op->signature->name,
            out_count, *room);
    tensor *in, *out;
    TRY_NEW(in, scratch, in_count);
    TRY_NEW(out, scratch, out_count);
    for (int i = 0; i < in_count; i++) in[i] = op->inputs.items[i]->value;
    file_grant grant = {.is_own = is_own};
    TRY(file_grant_feeds(&grant, in, in_count, scratch));
    for (int i = 0; i < in_count; i++) object_retain(in[i].owner);
    TRY(program_run_under(compiled.program, (run_terms){.grant = &grant}, in, out));
    TRY(make_handles(op->context, out, out_count, results));
    *room = out_count;
    return NULL;
}

void TFE_Execute(TFE_Op *op, TFE_TensorHandle **retvals, int *num_retvals, TF_Status *status) {
    compat_report(status, WITH_SCRATCH(run(op, retvals, num_retvals, scratch)));
    eager_drop_inputs(op);
}
