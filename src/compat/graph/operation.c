/* Questions about an operation, its edges and its arguments. */
#include "compat/graph/graph.h"

static bool has_output(TF_Output output) {
    return output.oper && output.index >= 0 && output.index < output.oper->output_count;
}

static bool has_input(TF_Input input) {
    return input.oper && input.index >= 0 && input.index < input.oper->input_count;
}

/* Gives the whole count, however many fit. */
static int copy_out(void *to, int room, const void *from, size_t count, size_t item_size) {
    mem_copy(to, from, (size_t)int_clamp(room, 0, (int64_t)count) * item_size);
    return (int)count;
}

#define COPY_OUT(to, room, list) copy_out(to, room, (list).items, (list).count, sizeof *(to))

const char *TF_OperationName(TF_Operation *op) { return op->def->name; }
const char *TF_OperationOpType(TF_Operation *op) { return op->def->op; }
const char *TF_OperationDevice(TF_Operation *op) { return op->def->device; }
int TF_OperationNumOutputs(TF_Operation *op) { return op->output_count; }
int TF_OperationNumInputs(TF_Operation *op) { return op->input_count; }

TF_DataType TF_OperationOutputType(TF_Output output) {
    return has_output(output) ? output_at(output)->dtype : (TF_DataType)TUFA_NO_DTYPE;
}

TF_DataType TF_OperationInputType(TF_Input input) {
    return has_input(input) ? input.oper->input_dtypes[input.index] : (TF_DataType)TUFA_NO_DTYPE;
}

TF_Output TF_OperationInput(TF_Input input) {
    return has_input(input) ? input.oper->inputs[input.index] : (TF_Output){NULL, -1};
}

void TF_OperationAllInputs(TF_Operation *op, TF_Output *inputs, int max_inputs) {
    copy_out(inputs, max_inputs, op->inputs, (size_t)op->input_count, sizeof *inputs);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int max_consumers) {
    return has_output(output) ? COPY_OUT(consumers, max_consumers, output_at(output)->consumers)
                              : 0;
}

int TF_OperationOutputNumConsumers(TF_Output output) {
    return has_output(output) ? (int)output_at(output)->consumers.count : 0;
}

int TF_OperationNumControlInputs(TF_Operation *op) { return (int)op->control_inputs.count; }
int TF_OperationNumControlOutputs(TF_Operation *op) { return (int)op->control_outputs.count; }

int TF_OperationGetControlInputs(TF_Operation *op, TF_Operation **inputs, int max_inputs) {
    return COPY_OUT(inputs, max_inputs, op->control_inputs);
}

int TF_OperationGetControlOutputs(TF_Operation *op, TF_Operation **outputs, int max_outputs) {
    return COPY_OUT(outputs, max_outputs, op->control_outputs);
}

static int arg_length(const TF_Operation *op, Tf__Argument *const *args, size_t count,
                      const char *name, TF_Status *status) {
    compat_report(status, NULL);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(args[i]->name, name)) return (int)node_arg_length(op->def, args[i]);
    compat_report(status, status_invalid("%s has no such argument as \"%s\"", op->def->op, name));
    return -1;
}

int TF_OperationOutputListLength(TF_Operation *op, const char *name, TF_Status *status) {
    const Tf__OpDef *s = op->signature;
    return arg_length(op, s ? s->output_arg : NULL, s ? s->n_output_arg : 0, name, status);
}

int TF_OperationInputListLength(TF_Operation *op, const char *name, TF_Status *status) {
    const Tf__OpDef *s = op->signature;
    return arg_length(op, s ? s->input_arg : NULL, s ? s->n_input_arg : 0, name, status);
}
