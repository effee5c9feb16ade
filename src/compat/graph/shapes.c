/* What is known of a graph's tensors before it runs. Most nodes are typed by the shape rules of
 * the IR. Those that the IR types by more than their operands, or does not have, are here. */
#include "compat/graph/graph.h"
#include "import/ports.h"
#include "ir/infer.h"
#include "ops/contents.h"
#include "ops/ops.h"
#include "wire/tensor_proto.h"

/* The back edge of a loop tells nothing. */
static const operation_output *operand(const TF_Operation *op, int index) {
    static const operation_output unknown = {.type.shape.rank = RANK_UNKNOWN};
    TF_Output from = index < op->input_count ? op->inputs[index] : (TF_Output){0};
    return from.oper && from.oper->position < op->position ? output_at(from) : &unknown;
}

static const tensor_shape *shape_attr(const TF_Operation *op, const char *name) {
    return source_attr_value(op->node->attrs, name, ATTR_SHAPE);
}

static bool flag_attr(const TF_Operation *op, const char *name) {
    const bool *flag = source_attr_value(op->node->attrs, name, ATTR_BOOL);
    return flag && *flag;
}

/* ---- By the IR ---- */

static tufa_status *decompose(ir_builder *b, ir_op *op, ir_value **results) {
    op->def->expand(b, op, results);
    TRY(ir_finish(b));
    for (ir_op *part = op->next; part; part = part->next) {
        TRY(op_infer(part));
        if (part->faulty) return ir_fault(part);
    }
    return NULL;
}

static tufa_status *add_operands(const TF_Operation *op, const op_def *def, const void *attrs,
                                 ir_block *block) {
    for (int i = 0; i < op->input_count; i++) {
        const op_arg *arg = op_arg_at(&def->inputs, attrs, op->input_count, i);
        ir_type type = operand(op, i)->type;
        if (arg && arg->flags & ARG_REF) type = (ir_type){.dtype = TUFA_RESOURCE};
        ir_value *param;
        TRY(ir_add_param(block, type, &param));
        param->type = type;
    }
    return NULL;
}

/* Only operands of the wrong shapes are an error. What else the IR refuses waits for a run. */
static tufa_status *apply_rule(TF_Operation *op, const op_def *def, const void *attrs,
                               ir_block *block, mem_arena *scratch) {
    ir_builder b = ir_builder_at_end(block);
    ir_op *made = ir_build(&b, def, attrs, block->params, block->param_count);
    if (!made || made->out_count != op->output_count) return status_unless_harmless(ir_finish(&b));
    if (made->faulty) return ir_fault(made);
    TRY(op_infer(made));
    ir_value **results;
    TRY_NEW(results, scratch, made->out_count);
    if (def->expand && !def->shape) TRY(decompose(&b, made, results));
    for (int i = 0; i < made->out_count; i++) {
        ir_type type = (results[i] ? results[i] : &made->out[i])->type;
        if (type.dtype == op->outputs[i].type.dtype) op->outputs[i].type = type;
    }
    return NULL;
}

static tufa_status *by_rule_of(TF_Operation *op, const op_def *def, const ir_type *first,
                               mem_arena *scratch) {
    void *attrs;
    ir_block *block;
    tufa_status *refusal = source_attrs_to_struct(op->node->attrs, &def->attrs, scratch, &attrs);
    if (refusal) return status_unless_harmless(refusal);
    TRY(ir_block_new(op->graph->typing, &block));
    TRY(add_operands(op, def, attrs, block));
    if (first) block->params[0]->type = *first;
    return apply_rule(op, def, attrs, block, scratch);
}

/* ---- Rules of their own ---- */

static tufa_status *type_constant(TF_Operation *op) {
    const tensor *value = source_attr_value(op->node->attrs, "value", ATTR_TENSOR);
    if (value && value->dtype == op->outputs->type.dtype)
        op->outputs->type = ir_type_of_tensor(value);
    else if (value) op->outputs->type.shape = value->shape;
    return NULL;
}

/* Open dimensions become symbols, so that arithmetic on shapes can cancel them. */
static tufa_status *type_placeholder(TF_Operation *op) {
    import_port port;
    tensor_shape *shape = &op->outputs->type.shape;
    TRY(WITH_SCRATCH(ports_of_output(op->graph->source, op->node, 0, scratch, &port)));
    TRY(shape_check(&port.shape));
    *shape = port.shape;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] == DIM_UNKNOWN) shape->dims[i] = dim_symbol(op->graph->symbol_count++);
    return NULL;
}

static tufa_status *type_default(TF_Operation *op) {
    tensor_shape both;
    if (!op->declared) return NULL;
    op->outputs->type.shape = *op->declared;
    return shape_merge(op->declared, &operand(op, 0)->type.shape, &both);
}

static tufa_status *type_reference(TF_Operation *op) {
    const tensor_shape *shape = shape_attr(op, "shape");
    bool means_any = shape && !shape->rank && !strcmp(op->def->op, "Variable");
    if (shape && !means_any) op->outputs->type.shape = *shape;
    return NULL;
}

static tufa_status *type_handle(TF_Operation *op) {
    op->outputs->type.shape = SHAPE_SCALAR;
    op->outputs->held = shape_attr(op, "shape");
    return NULL;
}

static tufa_status *type_read(TF_Operation *op) {
    if (operand(op, 0)->held) op->outputs->type.shape = *operand(op, 0)->held;
    return NULL;
}

static tufa_status *type_like_first(TF_Operation *op) {
    for (int i = 0; i < op->output_count; i++) {
        op->outputs[i].type.shape = operand(op, 0)->type.shape;
        op->outputs[i].held = operand(op, 0)->held;
    }
    return NULL;
}

static tufa_status *type_like_both(TF_Operation *op) {
    const tensor_shape *value = &operand(op, 1)->type.shape;
    if (strcmp(op->def->op, "Assign") || flag_attr(op, "validate_shape"))
        return shape_merge(&operand(op, 0)->type.shape, value, &op->outputs->type.shape);
    op->outputs->type.shape = *value;
    return NULL;
}

static tufa_status *check_like_held(TF_Operation *op) {
    tensor_shape both;
    const tensor_shape *held = operand(op, 0)->held;
    return held ? shape_merge(held, &operand(op, 1)->type.shape, &both) : NULL;
}

static tufa_status *type_gather(TF_Operation *op) {
    const int64_t *batch_dims = source_attr_value(op->node->attrs, "batch_dims", ATTR_INT);
    const tensor_shape *held = operand(op, 0)->held, *indices = &operand(op, 1)->type.shape;
    if (!held || held->rank < 1 || indices->rank < 0 || (batch_dims && *batch_dims)) return NULL;
    op->outputs->type.shape = *indices;
    return shape_append_range(&op->outputs->type.shape, held, 1, held->rank);
}

static tufa_status *type_variable_shape(TF_Operation *op) {
    const tensor_shape *held = operand(op, 0)->held;
    ir_type value = {.dtype = TUFA_F32, .shape = held ? *held : SHAPE_UNKNOWN};
    return WITH_SCRATCH(by_rule_of(op, &op_shape, &value, scratch));
}

static tufa_status *type_scalars(TF_Operation *op) {
    for (int i = 0; i < op->output_count; i++) op->outputs[i].type.shape = SHAPE_SCALAR;
    return NULL;
}

static tufa_status *type_tensor_array(TF_Operation *op) {
    TRY(type_scalars(op));
    op->outputs->type.shape = SHAPE(2);
    return NULL;
}

static tufa_status *type_merge(TF_Operation *op) {
    tensor_shape shape = operand(op, 0)->type.shape;
    for (int i = 1; i < op->input_count; i++)
        shape = shape_either(&shape, &operand(op, i)->type.shape);
    op->outputs[0].type.shape = shape;
    op->outputs[1].type.shape = SHAPE_SCALAR;
    return NULL;
}

static tufa_status *type_enter(TF_Operation *op) {
    op->outputs->held = operand(op, 0)->held;
    return flag_attr(op, "is_constant") ? type_like_first(op) : NULL;
}

/* A loop that does not list its shapes keeps those of its operands. */
static tufa_status *type_listed(TF_Operation *op) {
    const attr_shapes *listed = source_attr_value(op->node->attrs, "output_shapes", ATTR_SHAPES);
    for (int i = 0; i < op->output_count; i++) {
        if (listed && listed->count == op->output_count)
            op->outputs[i].type.shape = listed->items[i];
        else if (op->node->op->def == &op_while)
            op->outputs[i].type.shape = operand(op, i)->type.shape;
    }
    return NULL;
}

static const struct {
    const char *names;
    tufa_status *(*apply)(TF_Operation *op);
} rules[] = {
    {"Const HostConst", type_constant},
    {"Placeholder PlaceholderV2", type_placeholder},
    {"PlaceholderWithDefault", type_default},
    {"Variable VariableV2 TemporaryVariable", type_reference},
    {"VarHandleOp", type_handle},
    {"ReadVariableOp", type_read},
    {"ResourceGather", type_gather},
    {"VariableShape", type_variable_shape},
    {"Assign AssignAdd AssignSub", type_like_both},
    {"AssignVariableOp AssignAddVariableOp AssignSubVariableOp", check_like_held},
    {"Switch RefSwitch _SwitchN Exit RefExit NextIteration RefNextIteration RefIdentity "
     "DestroyTemporaryVariable XlaSharding TPUReplicatedInput TPUReplicatedOutput",
     type_like_first},
    {"Merge RefMerge", type_merge},
    {"Enter RefEnter", type_enter},
    {"LoopCond", type_scalars},
    {"TensorArrayV3 TensorArrayGradV3", type_tensor_array},
};

/* The IR's rules for these wait for more than the rank of the first result needs. */
static tufa_status *complete_rank(TF_Operation *op) {
    static const char same_shape[] =
        "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4 QuantizeV2 "
        "Dequantize MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3";
    static const char same_rank[] =
        "ConcatV2 DenseBincount RFFT IRFFT RFFT2D IRFFT2D RFFT3D IRFFT3D";
    static const char rank_listed[] = "Tile Transpose ConjugateTranspose Slice Pad PadV2 MirrorPad";
    const tensor_shape *first = &operand(op, 0)->type.shape, *list = &operand(op, 1)->type.shape;
    str name = str_of(op->def->op);
    if (!op->output_count || op->outputs->type.shape.rank != RANK_UNKNOWN) return NULL;
    tensor_shape *shape = &op->outputs->type.shape;
    if (str_find_word(same_shape, name) >= 0) *shape = *first;
    if (str_find_word(same_rank, name) >= 0 && first->rank >= 0)
        return shape_of_rank(first->rank, shape);
    if (str_find_word(rank_listed, name) >= 0 && list->rank > 0 && dim_is_known(list->dims[0]))
        return status_unless_harmless(shape_of_rank(list->dims[0], shape));
    return NULL;
}

static bool gives_reference(const TF_Operation *op) {
    return op->output_count && dtype_referred_to(op->outputs->dtype) != op->outputs->dtype;
}

static tufa_status *apply_any_rule(TF_Operation *op) {
    const op_def *def = op->node->op->def;
    if (op->node->op->function || def == &op_call_function)
        return op->stated_shapes || !op->output_count ? NULL : operation_type_call(op);
    if (!op->signature) return NULL;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (str_find_word(rules[i].names, str_of(op->def->op)) >= 0) return rules[i].apply(op);
    if (!def || def->regions) return type_listed(op);
    if (gives_reference(op) && op->input_count) return type_like_first(op);
    if (def == &op_identity) op->outputs->held = operand(op, 0)->held;
    TRY(WITH_SCRATCH(by_rule_of(op, def, NULL, scratch)));
    return complete_rank(op);
}

/* ---- Every operation ---- */

/* A file's own word counts for more than a rule's. */
static tufa_status *apply_stated(TF_Operation *op, bool is_strict) {
    const Tf__AttrList *list = op->stated_shapes;
    for (size_t i = 0; list && i < list->n_shape && i < (size_t)op->output_count; i++) {
        ir_type *type = &op->outputs[i].type;
        tensor_shape stated;
        tufa_status *refusal = wire_shape(list->shape[i], &stated);
        if (!refusal) refusal = shape_check(&stated);
        if (refusal) TRY(status_unless_harmless(refusal));
        else if (shape_compatible(&type->shape, &stated))
            TRY(shape_merge(&type->shape, &stated, &type->shape));
        else if (!is_strict) *type = (ir_type){.dtype = type->dtype, .shape = stated};
        else
            return status_invalid("output %zu has shape %s, but _output_shapes says %s", i,
                                  SHAPE_TEXT(&type->shape), SHAPE_TEXT(&stated));
    }
    return NULL;
}

static void forget_types(TF_Operation *op) {
    for (int i = 0; i < op->output_count; i++)
        op->outputs[i].type =
            (ir_type){.dtype = output_dtype((TF_Output){op, i}), .shape = SHAPE_UNKNOWN};
}

/* A model may hold a misfit in a part that never runs, where TensorFlow's rule checks less. */
static bool is_checked_when_loaded(const TF_Operation *op) {
    const op_def *def = op->node->op->def;
    return def &&
           (def->traits & OP_ELEMENTWISE ||
            str_find_word("Const MatMul BiasAdd ConcatV2 Pack Reshape", str_of(def->name)) >= 0);
}

static tufa_status *infer_operation(TF_Operation *op, bool is_strict) {
    is_strict &= !op->is_loaded || is_checked_when_loaded(op);
    forget_types(op);
    tufa_status *misfit = apply_any_rule(op);
    if (is_strict && tufa_status_code(misfit) == TUFA_INVALID_ARGUMENT) return misfit;
    if (misfit) forget_types(op);
    TRY(status_unless_harmless(misfit));
    return apply_stated(op, is_strict);
}

tufa_status *graph_infer(TF_Graph *graph, size_t strict_from) {
    for (; graph->typed_count < graph->operations.count; graph->typed_count++) {
        TF_Operation *op = graph->operations.items[graph->typed_count];
        TRY(infer_operation(op, op->position >= strict_from), "node \"%s\"", op->def->name);
    }
    return NULL;
}
