#include "compat/gradient/nodes.h"

#include "ops/control/unsupported.h"
#include "ops/ops.h"
#include "tensor/weight.h"
#include "wire/encode.h"

static const TF_Output *output_of(const node_writer *w, const ir_value *value) {
    return pointer_map_get(&w->outputs, value);
}

tufa_status *writer_bind(node_writer *w, const ir_value *value, TF_Output output) {
    if (output_of(w, value)) return NULL;
    const TF_Output *kept;
    TRY_ALLOC(kept = arena_copy(&w->outputs.arena, &output, sizeof output));
    return pointer_map_put(&w->outputs, value, kept);
}

TF_OperationDescription *writer_describe(node_writer *w, const char *node, const char *op) {
    mem_arena *arena = &w->outputs.arena;
    const char *name = node ? arena_printf(arena, "%s/%s_grad/%s", w->prefix, node, op)
                            : arena_printf(arena, "%s/%s", w->prefix, op);
    if (!name || !compat_report(NULL, names_make_unique(&w->names, arena, &name))) return NULL;
    return TF_NewOperation(w->graph, op, name);
}

/* ---- What may be done again ---- */

static bool is_written(const ir_value *handle) {
    IR_EACH_USE(use, handle) {
        const ir_op *op = use->op;
        if (op->def->traits & OP_WRITES_STATE) return true;
        for (int r = 0; r < op->region_count; r++) {
            int param = use->index - (op->in_count - op->regions[r]->param_count);
            if (param >= 0 && is_written(op->regions[r]->params[param])) return true;
        }
    }
    return false;
}

static tufa_status *check_repeatable(const ir_op *op) {
    bool has_handle = false;
    if (op->def == &op_unsupported || op->def == &op_unsupported_effect)
        return status_unimplemented("op %s is not supported",
                                    ((const unsupported_attrs *)op->attrs)->op.data);
    for (int i = 0; i < op->in_count; i++) {
        if (op->in[i]->type.dtype != TUFA_RESOURCE) continue;
        has_handle = true;
        if (is_written(op->in[i]))
            return status_unimplemented(
                "the gradient would have to run it again, but the state that it uses changes");
    }
    if (has_handle || !(op->def->traits & OP_EFFECTS)) return NULL;
    return status_unimplemented(
        "the gradient would have to run it again, and it would not give the same values");
}

/* ---- Regions ---- */

static tufa_status *fill_function(node_writer *w, const ir_block *block, TF_Function **out) {
    int in_count = block->param_count, out_count = block->last->in_count;
    TF_Output *in, *results;
    TRY_NEW(in, &w->outputs.arena, in_count);
    TRY_NEW(results, &w->outputs.arena, out_count);
    for (int i = 0; i < in_count; i++) {
        const char *name;
        TRY_ALLOC(name = arena_printf(&w->outputs.arena, "input_%d", i));
        TF_OperationDescription *d = TF_NewOperation(w->graph, "Placeholder", name);
        TF_SetAttrType(d, "dtype", (TF_DataType)block->params[i]->type.dtype);
        TRY(description_finish(d, &in[i].oper));
        TRY(writer_bind(w, block->params[i], in[i]));
    }
    TRY(writer_write(w, block, out_count, results));
    TF_Status status = {0};
    *out = TF_GraphToFunction(w->graph, "gradient", true, -1, NULL, in_count, in, out_count,
                              results, NULL, NULL, NULL, &status);
    if (*out) TF_GraphCopyFunction(w->library, *out, NULL, &status);
    return status.error;
}

/* The function's name holds a hash of it, so equal regions share one. */
static tufa_status *write_function(TF_Graph *library, const ir_block *block, mem_arena *arena,
                                   Tf__Call *out) {
    node_writer w = {.graph = TF_NewGraph(), .library = library, .prefix = "body"};
    TF_Function *function = NULL;
    TRY_ALLOC(w.graph);
    tufa_status *error = fill_function(&w, block, &function);
    if (!error && !(out->name = arena_strdup(arena, TF_FunctionName(function))))
        error = status_no_memory();
    TF_DeleteFunction(function);
    TF_DeleteGraph(w.graph);
    arena_free(&w.outputs.arena);
    return error;
}

static tufa_status *set_regions(const node_writer *w, TF_OperationDescription *d,
                                const Tf__OpDef *signature, const ir_op *op) {
    Tf__Call **calls;
    TRY_NEW(calls, &d->arena, op->region_count);
    for (int r = 0; r < op->region_count; r++) {
        TRY(wire_new(&tf__call__descriptor, &d->arena, &calls[r]));
        TRY(write_function(w->library, op->regions[r], &d->arena, calls[r]));
    }
    for (str names = str_of(op->def->regions), word; str_next(&names, ' ', &word); calls++) {
        const char *name;
        TRY_ALLOC(name = arena_copy(&d->arena, word.data, word.size));
        bool is_list = strcmp(signature_attr(signature, name)->type, "func");
        TRY(description_set_calls(d, name, is_list, calls, is_list ? (size_t)op->region_count : 1));
    }
    return NULL;
}

static tufa_status *set_result_types(TF_OperationDescription *d, const Tf__OpDef *signature,
                                     const ir_op *op) {
    tufa_dtype *dtypes;
    tensor_shape *shapes;
    TRY_NEW(dtypes, &d->arena, op->out_count);
    TRY_NEW(shapes, &d->arena, op->out_count);
    for (int i = 0; i < op->out_count; i++) {
        dtypes[i] = op->out[i].type.dtype, shapes[i] = op->out[i].type.shape;
        for (int k = 0; k < shapes[i].rank; k++)
            if (shapes[i].dims[k] < 0) shapes[i].dims[k] = DIM_UNKNOWN;
    }
    TRY(description_set_value(d, signature->output_arg[0]->type_list_attr,
                              (attr_value){ATTR_DTYPES, &(attr_dtypes){op->out_count, dtypes}}));
    return description_set_value(d, "output_shapes",
                                 (attr_value){ATTR_SHAPES, &(attr_shapes){op->out_count, shapes}});
}

/* ---- Nodes ---- */

static tufa_status *set_constant(TF_OperationDescription *d, const tensor *value) {
    tensor plain;
    TRY(weight_read(value, &plain));
    TRY(arena_adopt(&d->arena, plain.owner));
    TRY(description_set_value(d, "dtype", (attr_value){ATTR_DTYPE, &plain.dtype}));
    return description_set_value(d, "value", (attr_value){ATTR_TENSOR, &plain});
}

static tufa_status *set_attrs(TF_OperationDescription *d, const Tf__OpDef *signature,
                              const ir_op *op) {
    const attr_table *table = &op->def->attrs;
    if (op->def == &op_const) return set_constant(d, ir_constant_of(op->out));
    for (const attr_def *row = table->rows; row && row < table->rows + table->count; row++) {
        Tf__AttrValue *value;
        if (!signature_attr(signature, row->name)) continue;
        TRY(signature_field(row, op->attrs, &d->arena, &value));
        TRY(description_set(d, row->name, value));
    }
    return NULL;
}

/* Lists whose lengths no attribute gives share the operands that are left. */
static tufa_status *add_inputs(const node_writer *w, TF_OperationDescription *d,
                               const Tf__OpDef *signature, const ir_op *op) {
    TF_Output *in;
    TRY_NEW(in, &d->arena, op->in_count);
    for (int i = 0; i < op->in_count; i++) in[i] = *output_of(w, op->in[i]);
    int64_t left = op->in_count, open = 0;
    for (size_t i = 0; i < signature->n_input_arg; i++) {
        int64_t length = node_arg_length(d->draft.def, signature->input_arg[i]);
        if (length < 0) open++;
        else left -= length;
    }
    REQUIRE(left >= 0 && (open ? left % open == 0 : !left), "its operands do not suit TensorFlow");
    for (size_t i = 0; i < signature->n_input_arg; i++) {
        const Tf__Argument *arg = signature->input_arg[i];
        int64_t length = node_arg_length(d->draft.def, arg);
        if (length < 0) length = left / int_max(open, 1);
        if (arg->number_attr[0] || arg->type_list_attr[0]) TF_AddInputList(d, in, (int)length);
        else TF_AddInput(d, *in);
        in += length;
    }
    return NULL;
}

static tufa_status *describe(const node_writer *w, TF_OperationDescription *d, const ir_op *op) {
    const Tf__OpDef *signature;
    TRY(graph_known_signature(w->library, op->def->name, &signature));
    TRY(set_attrs(d, signature, op));
    if (op->region_count)
        TRY(set_regions(w, d, signature, op) ?: set_result_types(d, signature, op));
    if (ir_effects(op))
        LIST_EACH(earlier, &w->awaited) TF_AddControlInput(d, *earlier);
    return add_inputs(w, d, signature, op);
}

static tufa_status *write_op(node_writer *w, const ir_op *op) {
    TF_Operation *node;
    TRY(ir_blame(op, check_repeatable(op)));
    TF_OperationDescription *d = writer_describe(w, op->origin.node, op->def->name);
    tufa_status *error = d && !d->error ? describe(w, d, op) : NULL;
    if (error) tufa_status_free(description_free(d));
    TRY(error ?: description_finish(d, &node));
    for (int i = 0; i < op->out_count; i++) TRY(writer_bind(w, &op->out[i], (TF_Output){node, i}));
    return NULL;
}

/* The map of outputs also holds the ops that are needed. */
static tufa_status *need_operands(node_writer *w, const ir_op *op, int count) {
    for (int i = 0; i < count; i++)
        if (!output_of(w, op->in[i])) TRY(pointer_map_put(&w->outputs, op->in[i]->op, op));
    return NULL;
}

tufa_status *writer_write(node_writer *w, const ir_block *block, int count, TF_Output *out) {
    TRY(need_operands(w, block->last, count));
    for (const ir_op *op = block->last; (op = op->previous);)
        if (pointer_map_get(&w->outputs, op)) TRY(need_operands(w, op, op->in_count));
    IR_EACH_OP(op, block)
        if (pointer_map_get(&w->outputs, op)) TRY(write_op(w, op));
    for (int i = 0; i < count; i++) out[i] = *output_of(w, block->last->in[i]);
    return NULL;
}
