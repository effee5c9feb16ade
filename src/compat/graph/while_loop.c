/* Loops, as TF1's frames. The program builds the condition and the body as graphs of their own,
 * which are then imported among nodes that have the names that TensorFlow gives them. */
#include "compat/graph/description.h"
#include "compat/graph/import.h"

/* The condition's graph holds it. */
struct loop_draft {
    TF_Graph *parent;
    TF_Output *first_values, *cond_inputs, *body_inputs, *body_outputs;
};

static tufa_status *add_placeholders(TF_Graph *graph, const char *stem, const TF_Output *like,
                                     int count, TF_Output *out) {
    for (int i = 0; i < count; i++) {
        const char *name;
        TRY_ALLOC(name = arena_printf(&graph->arena, "%s%d", stem, i));
        TF_OperationDescription *d = TF_NewOperation(graph, "Placeholder", name);
        TF_SetAttrType(d, "dtype", dtype_referred_to(output_at(like[i])->dtype));
        TRY(description_finish(d, &out[i].oper));
    }
    return NULL;
}

static tufa_status *begin(TF_Graph *parent, const TF_Output *inputs, int count, TF_Graph *cond,
                          TF_Graph *body) {
    REQUIRE(count > 0, "a loop needs at least one input");
    TRY_ALLOC(cond);
    TRY_ALLOC(body);
    for (int i = 0; i < count; i++) TRY(graph_check_output(parent, inputs[i]), "input %d", i);
    struct loop_draft *loop;
    TF_Output *lists;
    size_t n = (size_t)count;
    TRY_NEW(loop, &cond->arena, 1);
    TRY_NEW(lists, &cond->arena, 4 * n);
    TRY(arena_hold(&cond->arena, parent));
    *loop = (struct loop_draft){parent, lists, lists + n, lists + 2 * n, lists + 3 * n};
    cond->loop = loop;
    for (int i = 0; i < count; i++)
        loop->first_values[i] = inputs[i], loop->body_outputs[i].index = -1;
    TRY(add_placeholders(cond, "cond_input", inputs, count, loop->cond_inputs));
    return add_placeholders(body, "body_input", inputs, count, loop->body_inputs);
}

TF_WhileParams TF_NewWhile(TF_Graph *graph, TF_Output *inputs, int count, TF_Status *status) {
    TF_Graph *cond = TF_NewGraph(), *body = TF_NewGraph();
    const struct loop_draft *loop =
        compat_report(status, begin(graph, inputs, count, cond, body)) && cond ? cond->loop : NULL;
    if (loop)
        return (TF_WhileParams){
            count, cond, loop->cond_inputs, {NULL, -1}, body, loop->body_inputs, loop->body_outputs,
            NULL};
    TF_DeleteGraph(cond);
    TF_DeleteGraph(body);
    return (TF_WhileParams){0};
}

void TF_AbortWhile(const TF_WhileParams *params) {
    TF_DeleteGraph(params->cond_graph);
    TF_DeleteGraph(params->body_graph);
}

/* ---- Finishing ---- */

typedef struct {
    const TF_WhileParams *params;
    TF_Graph *graph;
    const char *name;
    mem_arena *scratch;
} builder;

/* "loop/Enter", "loop/Enter_1" and so on. */
static TF_OperationDescription *describe(const builder *b, const char *op, int i) {
    const char *name = i ? arena_printf(b->scratch, "%s/%s_%d", b->name, op, i)
                         : arena_printf(b->scratch, "%s/%s", b->name, op);
    return name ? TF_NewOperation(b->graph, op, name) : NULL;
}

/* One node for each variable, with one input from it and any that all share. */
static tufa_status *add_each(const builder *b, const char *op, const TF_Output *in,
                             const TF_Output *shared, int count, TF_Output **out) {
    TRY_NEW(*out, b->scratch, count);
    for (int i = 0; i < count; i++) {
        TF_OperationDescription *d = describe(b, op, i);
        if (strcmp(op, "Merge")) TF_AddInput(d, in[i]);
        else TF_AddInputList(d, (TF_Output[]){in[i], in[i]}, 2); /* until there is a back edge */
        if (shared) TF_AddInput(d, *shared);
        if (!strcmp(op, "Enter")) TF_SetAttrString(d, "frame_name", b->name, strlen(b->name));
        TRY(description_finish(d, &(*out)[i].oper));
    }
    return NULL;
}

static tufa_status *import_part(const builder *b, TF_Graph *part, TF_ImportGraphDefOptions *options,
                                TF_ImportGraphDefResults *results) {
    text encoded = {0};
    tufa_status *error = graph_export(part, &encoded);
    if (!error) error = graph_import(b->graph, text_str(&encoded), options, b->scratch, results);
    text_free(&encoded);
    return error ? error : graph_infer(b->graph, SIZE_MAX);
}

/* The part's nodes that have no inputs wait for `pivot`, which puts them in the frame. */
static tufa_status *copy_part(const builder *b, const char *scope, TF_Graph *part,
                              const TF_Output *params, const TF_Output *args, TF_Operation *pivot,
                              const TF_Output *wanted, int wanted_count, TF_Output **out) {
    TF_ImportGraphDefOptions options = {.skips_mapped = true, .copy_of = part};
    TF_ImportGraphDefResults results = {0};
    TRY_ALLOC(options.prefix = arena_printf(b->scratch, "%s/%s", b->name, scope));
    TRY_NEW(*out, b->scratch, wanted_count);
    for (int i = 0; i < wanted_count; i++)
        TRY(graph_check_output(part, wanted[i]), "output %d of the %s", i, scope);
    for (int i = 0; i < wanted_count; i++)
        TF_ImportGraphDefOptionsAddReturnOutput(&options, wanted[i].oper->def->name,
                                                wanted[i].index);
    for (int i = 0; i < b->params->ninputs; i++) {
        TF_ImportGraphDefOptionsAddInputMapping(&options, params[i].oper->def->name, 0, args[i]);
        TF_ImportGraphDefOptionsRemapControlDependency(&options, params[i].oper->def->name,
                                                       args[i].oper);
    }
    TF_ImportGraphDefOptionsAddControlDependency(&options, pivot);
    tufa_status *error = import_part(b, part, &options, &results);
    if (!error) mem_copy(*out, results.outputs.items, results.outputs.count * sizeof **out);
    arena_free(&options.arena);
    arena_free(&results.arena);
    return error;
}

static tufa_status *add_loop(const builder *b, const TF_Output *first_values, TF_Output *outputs) {
    const TF_WhileParams *p = b->params;
    int count = p->ninputs;
    TF_Output *entered, *merged, *verdict, *cond, *switched, *taken, *results, *next, *exits;
    TRY(add_each(b, "Enter", first_values, NULL, count, &entered));
    TRY(add_each(b, "Merge", entered, NULL, count, &merged));
    TRY(copy_part(b, "cond", p->cond_graph, p->cond_inputs, merged, merged->oper, &p->cond_output,
                  1, &verdict));
    TRY(add_each(b, "LoopCond", verdict, NULL, 1, &cond));
    TRY(add_each(b, "Switch", merged, cond, count, &switched));
    TRY_NEW(taken, b->scratch, count);
    for (int i = 0; i < count; i++) taken[i] = (TF_Output){switched[i].oper, 1};
    TRY(copy_part(b, "body", p->body_graph, p->body_inputs, taken, taken->oper, p->body_outputs,
                  count, &results));
    TRY(add_each(b, "NextIteration", results, NULL, count, &next));
    for (int i = 0; i < count; i++) TRY(graph_connect(next[i], (TF_Input){merged[i].oper, 1}));
    TRY(add_each(b, "Exit", switched, NULL, count, &exits));
    mem_copy(outputs, exits, (size_t)count * sizeof *outputs);
    return NULL;
}

static tufa_status *finish(const TF_WhileParams *params, mem_arena *scratch, TF_Output *outputs) {
    const struct loop_draft *loop = params->cond_graph->loop;
    builder b = {params, loop->parent, params->name, scratch};
    map taken = {0};
    REQUIRE(params->name, "the loop has no name");
    TRY(graph_names(b.graph, scratch, &taken));
    TRY(names_make_unique(&taken, scratch, &b.name));
    size_t count = b.graph->operations.count;
    tufa_status *error = add_loop(&b, loop->first_values, outputs);
    if (error) graph_truncate(b.graph, count);
    TRY(error, "loop \"%s\"", params->name);
    return NULL;
}

void TF_FinishWhile(const TF_WhileParams *params, TF_Status *status, TF_Output *outputs) {
    if (!params->cond_graph || !params->cond_graph->loop) {
        compat_report(status, status_invalid("the parameters did not come from TF_NewWhile"));
        return;
    }
    compat_report(status,
                  GRAPH_LOCKED(params->cond_graph->loop->parent, finish(params, scratch, outputs)));
    TF_AbortWhile(params);
}
