/* The shapes that a call gives. The node is imported alone, as an entry from its inputs to its
 * outputs, and the passes type its function. */
#include "compat/graph/graph.h"
#include "import/ports.h"
#include "passes/passes.h"

static const pass_def *const pipeline[] = {&pass_inline, &pass_decompose, &pass_fold_constants,
                                           NULL};

/* The entry's symbols are not the graph's. */
static tensor_shape without_symbols(tensor_shape shape) {
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) shape.dims[i] = DIM_UNKNOWN;
    return shape;
}

static tufa_status *add_port(TF_Output output, mem_arena *arena, map *seen, port_list *ports) {
    import_port port = {.dtype = TUFA_BOOL, .shape = SHAPE_SCALAR};
    TRY(output_name(output, arena, &port.tensor));
    if (map_get(seen, str_of(port.key = port.tensor))) return NULL;
    if (output.index != CONTROL_EDGE) {
        port.dtype = output_dtype(output);
        port.shape = without_symbols(output_at(output)->type.shape);
    }
    TRY(map_put(seen, arena, str_of(port.key), seen));
    return LIST_PUSH(arena, ports, port);
}

static tufa_status *find_ends(TF_Operation *op, mem_arena *arena, import_entry *out) {
    port_list inputs = {0}, outputs = {0};
    map seen = {0};
    for (int i = 0; i < op->input_count; i++) TRY(add_port(op->inputs[i], arena, &seen, &inputs));
    LIST_EACH(from, &op->control_inputs)
        TRY(add_port((TF_Output){*from, CONTROL_EDGE}, arena, &seen, &inputs));
    for (int i = 0; i < op->output_count; i++)
        TRY(add_port((TF_Output){op, i}, arena, &seen, &outputs));
    *out = (import_entry){.name = "call",
                          .inputs = {inputs.items, (int)inputs.count},
                          .outputs = {outputs.items, (int)outputs.count}};
    return NULL;
}

tufa_status *operation_type_call(TF_Operation *op) {
    import_model *model = NULL;
    import_entry ends;
    pass_context context = {0};
    tufa_status *error = import_of_graph(op->graph->source, &model)
                             ?: find_ends(op, &model->arena, &ends)
                             ?: import_to_ir(model, &ends, &context.func)
                             ?: pass_run_pipeline(pipeline, &context);
    for (int i = 0; i < op->output_count && !error; i++)
        op->outputs[i].type.shape =
            without_symbols(ir_return_of(context.func->body)->in[i]->type.shape);
    ir_func_free(context.func);
    import_free(model);
    return status_unless_harmless(error);
}
