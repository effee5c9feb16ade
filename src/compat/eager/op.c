/* An eager op: its inputs, and the attributes that they imply. */
#include "compat/eager/eager.h"

static tufa_status *find_signature(TFE_Context *ctx, const char *name, const Tf__OpDef **out) {
    REQUIRE(ctx && name, "the context or the name is NULL");
    return GRAPH_LOCKED(ctx->graph, graph_known_signature(ctx->graph, name, out));
}

static tufa_status *begin(TFE_Op *op, TFE_Context *ctx, const char *name) {
    TRY_ALLOC(op);
    op->context = object_retain(ctx);
    TRY(find_signature(ctx, name, &op->signature));
    TRY_ALLOC(op->description = TF_NewOperation(ctx->graph, name, name));
    return op->description->error ? status_no_memory() : NULL;
}

TFE_Op *TFE_NewOp(TFE_Context *ctx, const char *op_or_function_name, TF_Status *status) {
    TFE_Op *op = mem_zalloc(sizeof *op);
    if (compat_report(status, begin(op, ctx, op_or_function_name))) return op;
    TFE_DeleteOp(op);
    return NULL;
}

void eager_drop_inputs(TFE_Op *op) {
    LIST_EACH(input, &op->inputs) object_release(*input);
    op->inputs.count = op->next_argument = 0;
}

void TFE_DeleteOp(TFE_Op *op) {
    if (!op) return;
    eager_drop_inputs(op);
    tufa_status_free(description_free(op->description));
    object_release(op->context);
    mem_free(op);
}

const char *TFE_OpGetName(const TFE_Op *op, TF_Status *status) {
    compat_report(status, NULL);
    return op->signature->name;
}

TFE_Context *TFE_OpGetContext(const TFE_Op *op, TF_Status *status) {
    compat_report(status, NULL);
    return op->context;
}

/* Any device that is named falls back to the one that there is. */
void TFE_OpSetDevice(TFE_Op *op, const char *device_name, TF_Status *status) {
    const char *name = device_name ? device_name : "";
    bool is_valid = !name[0] || name[0] == '/';
    if (is_valid) TF_SetDevice(op->description, name);
    compat_report(status, is_valid ? NULL : status_invalid("\"%s\" is not a device's name", name));
}

const char *TFE_OpGetDevice(const TFE_Op *op, TF_Status *status) {
    compat_report(status, NULL);
    return op->description->draft.def->device;
}

/* ---- Inputs ---- */

static tufa_status *imply(TFE_Op *op, const char *name, attr_value value) {
    if (!name[0] || node_attr(op->description->draft.def, name)) return NULL;
    return description_set_value(op->description, name, value);
}

static tufa_status *imply_attrs(TFE_Op *op, const Tf__Argument *arg, TFE_TensorHandle **inputs,
                                int count) {
    tufa_dtype *dtypes;
    TRY_NEW(dtypes, &op->description->arena, count);
    for (int i = 0; i < count; i++) dtypes[i] = inputs[i]->value.dtype;
    attr_dtypes all = {count, dtypes};
    TRY(imply(op, arg->number_attr, (attr_value){ATTR_INT, &all.count}));
    TRY(imply(op, arg->type_list_attr, (attr_value){ATTR_DTYPES, &all}));
    return count ? imply(op, arg->type_attr, (attr_value){ATTR_DTYPE, dtypes}) : NULL;
}

static tufa_status *add_inputs(TFE_Op *op, TFE_TensorHandle **inputs, int count, bool is_list) {
    for (int i = 0; i < count; i++) {
        REQUIRE(inputs[i], "Invalid handle");
        TRY(LIST_PUSH(&op->description->arena, &op->inputs, inputs[i]));
        object_retain(inputs[i]);
    }
    if (op->next_argument >= op->signature->n_input_arg) return NULL;
    const Tf__Argument *arg = op->signature->input_arg[op->next_argument++];
    if (is_list == (arg->number_attr[0] || arg->type_list_attr[0]))
        return imply_attrs(op, arg, inputs, count);
    /* A list is being given an item at a time, so its end cannot be told. The program must set the
     * remaining attributes itself. */
    op->next_argument = op->signature->n_input_arg;
    bool is_function = TFE_ContextHasFunction(op->context, op->signature->name);
    REQUIRE(!is_list || is_function, "input %s of %s is not a list", arg->name,
            op->signature->name);
    return NULL;
}

void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status) {
    compat_report(status, add_inputs(op, &input, 1, false));
}

void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int num_inputs, TF_Status *status) {
    compat_report(status, add_inputs(op, inputs, (int)int_max(num_inputs, 0), true));
}

int TFE_OpGetFlatInputCount(const TFE_Op *op, TF_Status *status) {
    compat_report(status, NULL);
    return (int)op->inputs.count;
}

TFE_TensorHandle *TFE_OpGetFlatInput(const TFE_Op *op, int index, TF_Status *status) {
    bool exists = index >= 0 && (size_t)index < op->inputs.count;
    compat_report(status, exists ? NULL : status_invalid("there is no input %d", index));
    return exists ? op->inputs.items[index] : NULL;
}

/* ---- What the signature says ---- */

static tufa_status *find_length(const TFE_Op *op, Tf__Argument *const *args, size_t count,
                                const char *name, int *out) {
    *out = -1;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(args[i]->name, name)) continue;
        *out = (int)node_arg_length(op->description->draft.def, args[i]);
        if (*out >= 0) return NULL;
        return status_new(TUFA_NOT_FOUND, "no attribute gives the length of %s yet", name);
    }
    return status_invalid("%s has no argument \"%s\"", op->signature->name, name);
}

int TFE_OpGetInputLength(TFE_Op *op, const char *input_name, TF_Status *status) {
    const Tf__OpDef *def = op->signature;
    int length;
    compat_report(status, find_length(op, def->input_arg, def->n_input_arg, input_name, &length));
    return length;
}

int TFE_OpGetOutputLength(TFE_Op *op, const char *output_name, TF_Status *status) {
    const Tf__OpDef *def = op->signature;
    int length;
    compat_report(status,
                  find_length(op, def->output_arg, def->n_output_arg, output_name, &length));
    return length;
}

static tufa_status *find_attr_type(const Tf__OpDef *signature, const char *name,
                                   unsigned char *is_list, TF_AttrType *out) {
    const Tf__AttrDef *attr = signature_attr(signature, name);
    REQUIRE(attr, "%s has no attribute \"%s\"", signature->name, name);
    str kind = str_of(attr->type), list = str_of("list(");
    if ((*is_list = str_starts_with(kind, list))) kind = str_slice(kind, list.size, kind.size - 1);
    int found = str_find_word("string int float bool type shape tensor placeholder func", kind);
    REQUIRE(found >= 0, "attribute %s has the unknown type %s", name, attr->type);
    *out = (TF_AttrType)found;
    return NULL;
}

TF_AttrType TFE_OpGetAttrType(TFE_Op *op, const char *attr_name, unsigned char *is_list,
                              TF_Status *status) {
    return TFE_OpNameGetAttrType(op->context, op->signature->name, attr_name, is_list, status);
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context *ctx, const char *op_or_function_name,
                                  const char *attr_name, unsigned char *is_list,
                                  TF_Status *status) {
    const Tf__OpDef *signature;
    TF_AttrType type = TF_ATTR_INT;
    compat_report(status, find_signature(ctx, op_or_function_name, &signature)
                              ?: find_attr_type(signature, attr_name, is_list, &type));
    return type;
}
