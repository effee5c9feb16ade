/* The graph of an entry as it was imported, made fit to read. */
#include "api/graph.h"
#include "api/handles.h"
#include "ir/clone.h"
#include "ops/state/variable.h"
#include "passes/passes.h"

/* The compiler trusts a variable's value and not its declared shape, but a reader wants shapes. */
static bool assume_declared_shape(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context, (void)b;
    const ir_op *handle = op->def == &op_read_variable ? op->in[0]->op : NULL;
    if (!api_is_variable(handle)) return false;
    op->out->type.shape = ((const variable_attrs *)handle->attrs)->shape;
    IR_EACH_USE(use, op->out) use->op->is_typed = false;
    return false;
}

static tufa_status *after_pass(void *context, const char *pass, const ir_func *func) {
    static const pass_def assume = {.name = "assume-shapes", .visit = assume_declared_shape};
    static const pass_def *const flatten[] = {&pass_inline, &assume, NULL};
    tooling_graph *graph = context;
    if (graph->nodes.count || strcmp(pass, "import")) return NULL;
    ir_func *copy;
    TRY(ir_clone_as_func(func->body, &copy));
    tufa_status *error = pass_run_pipeline(flatten, &(pass_context){.func = copy})
                             ?: api_describe_graph(copy->body, graph);
    ir_func_free(copy);
    if (error) graph->nodes.count = 0;
    return error;
}

void tooling_watch_source(tufa_options *options, tooling_graph *out) {
    options->model.observer = (pass_observer){after_pass, out};
}
