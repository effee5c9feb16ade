/* The options and results of an import, and the ways to ask for one. */
#include "compat/graph/import.h"

typedef TF_ImportGraphDefOptions options;

options *TF_NewImportGraphDefOptions(void) { return mem_zalloc(sizeof(options)); }

void TF_DeleteImportGraphDefOptions(options *o) {
    if (o) arena_free(&o->arena);
    mem_free(o);
}

static const char *keep(options *o, const char *string) {
    const char *kept = arena_strdup(&o->arena, string ? string : "");
    o->failed |= !kept;
    return kept;
}

#define ADD(o, list, ...) \
    ((o)->failed |= !compat_report(NULL, LIST_PUSH(&(o)->arena, &(o)->list, __VA_ARGS__)))

void TF_ImportGraphDefOptionsSetPrefix(options *o, const char *prefix) {
    o->prefix = keep(o, prefix);
}

void TF_ImportGraphDefOptionsSetDefaultDevice(options *o, const char *device) {
    o->default_device = keep(o, device);
}

void TF_ImportGraphDefOptionsSetUniquifyNames(options *o, unsigned char yes) {
    o->uniquify_names = yes;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(options *o, unsigned char yes) {
    o->uniquify_prefix = yes;
}

void TF_ImportGraphDefOptionsAddInputMapping(options *o, const char *node, int index,
                                             TF_Output to) {
    input_mapping mapping = {{keep(o, node), index}, to};
    ADD(o, mappings, mapping);
}

void TF_ImportGraphDefOptionsRemapControlDependency(options *o, const char *node,
                                                    TF_Operation *to) {
    TF_ImportGraphDefOptionsAddInputMapping(o, node, CONTROL_EDGE, (TF_Output){to, CONTROL_EDGE});
}

void TF_ImportGraphDefOptionsAddControlDependency(options *o, TF_Operation *op) {
    ADD(o, control_inputs, op);
}

void TF_ImportGraphDefOptionsAddReturnOutput(options *o, const char *node, int index) {
    named_output wanted = {keep(o, node), index};
    ADD(o, wanted_outputs, wanted);
}

void TF_ImportGraphDefOptionsAddReturnOperation(options *o, const char *node) {
    named_output wanted = {keep(o, node), CONTROL_EDGE};
    ADD(o, wanted_operations, wanted);
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const options *o) {
    return (int)o->wanted_outputs.count;
}

int TF_ImportGraphDefOptionsNumReturnOperations(const options *o) {
    return (int)o->wanted_operations.count;
}

/* ---- Results ---- */

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results, int *count,
                                           TF_Output **outputs) {
    *count = (int)results->outputs.count;
    *outputs = results->outputs.items;
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results, int *count,
                                              TF_Operation ***operations) {
    *count = (int)results->operations.count;
    *operations = results->operations.items;
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults *results,
                                                        int *count, const char ***names,
                                                        int **indices) {
    *count = (int)results->unused_names.count;
    *names = results->unused_names.items;
    *indices = results->unused_indices.items;
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results) {
    if (results) arena_free(&results->arena);
    mem_free(results);
}

/* ---- Importing ---- */

static tufa_status *import_typed(TF_Graph *graph, const TF_Buffer *encoded, const options *o,
                                 mem_arena *scratch, TF_ImportGraphDefResults *results) {
    size_t count = graph->operations.count;
    TRY_ALLOC(results);
    TRY(graph_infer(graph, SIZE_MAX));
    tufa_status *error =
        graph_import(graph, compat_buffer_bytes(encoded), o ? o : &(options){0}, scratch, results);
    if (!error) error = graph_infer(graph, count);
    if (error) graph_truncate(graph, count);
    return error;
}

TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResults(TF_Graph *graph,
                                                            const TF_Buffer *encoded,
                                                            const options *o, TF_Status *status) {
    TF_ImportGraphDefResults *results = mem_zalloc(sizeof *results);
    if (compat_report(status,
                      GRAPH_LOCKED(graph, import_typed(graph, encoded, o, scratch, results))))
        return results;
    TF_DeleteImportGraphDefResults(results);
    return NULL;
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph, const TF_Buffer *encoded,
                                             const options *o, TF_Output *outputs, int count,
                                             TF_Status *status) {
    int wanted = o ? TF_ImportGraphDefOptionsNumReturnOutputs(o) : 0;
    if (count != wanted || (count && !outputs)) {
        compat_report(
            status,
            status_invalid("there must be room for the %d outputs that the options name", wanted));
        return;
    }
    TF_ImportGraphDefResults *results =
        TF_GraphImportGraphDefWithResults(graph, encoded, o, status);
    if (results) mem_copy(outputs, results->outputs.items, (size_t)count * sizeof *outputs);
    TF_DeleteImportGraphDefResults(results);
}

void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *encoded, const options *o,
                            TF_Status *status) {
    TF_DeleteImportGraphDefResults(TF_GraphImportGraphDefWithResults(graph, encoded, o, status));
}
