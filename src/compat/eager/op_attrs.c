/* An eager op's attributes are those of a node, except that a second value is ignored. Programs
 * count on that: some state a dtype, wrongly, after an input has implied it. */
#include "compat/eager/eager.h"
#include "wire/encode.h"

/* The setters do nothing with NULL. */
static TF_OperationDescription *unless_set(const TFE_Op *op, const char *name) {
    return node_attr(op->description->draft.def, name) ? NULL : op->description;
}

void TFE_OpSetAttrString(TFE_Op *op, const char *attr_name, const void *value, size_t length) {
    TF_SetAttrString(unless_set(op, attr_name), attr_name, value, length);
}

void TFE_OpSetAttrInt(TFE_Op *op, const char *attr_name, int64_t value) {
    TF_SetAttrInt(unless_set(op, attr_name), attr_name, value);
}

void TFE_OpSetAttrFloat(TFE_Op *op, const char *attr_name, float value) {
    TF_SetAttrFloat(unless_set(op, attr_name), attr_name, value);
}

void TFE_OpSetAttrBool(TFE_Op *op, const char *attr_name, unsigned char value) {
    TF_SetAttrBool(unless_set(op, attr_name), attr_name, value);
}

void TFE_OpSetAttrType(TFE_Op *op, const char *attr_name, TF_DataType value) {
    TF_SetAttrType(unless_set(op, attr_name), attr_name, value);
}

void TFE_OpSetAttrShape(TFE_Op *op, const char *attr_name, const int64_t *dims, int num_dims,
                        TF_Status *status) {
    TF_SetAttrShape(unless_set(op, attr_name), attr_name, dims, num_dims);
    compat_report(status, NULL);
}

void TFE_OpSetAttrTensor(TFE_Op *op, const char *attr_name, TF_Tensor *value, TF_Status *status) {
    TF_SetAttrTensor(unless_set(op, attr_name), attr_name, value, status);
}

void TFE_OpSetAttrFunctionName(TFE_Op *op, const char *attr_name, const char *data, size_t length) {
    TF_SetAttrFuncName(unless_set(op, attr_name), attr_name, data, length);
}

void TFE_OpSetAttrStringList(TFE_Op *op, const char *attr_name, const void *const *values,
                             const size_t *lengths, int num_values) {
    TF_SetAttrStringList(unless_set(op, attr_name), attr_name, values, lengths, num_values);
}

void TFE_OpSetAttrIntList(TFE_Op *op, const char *attr_name, const int64_t *values,
                          int num_values) {
    TF_SetAttrIntList(unless_set(op, attr_name), attr_name, values, num_values);
}

void TFE_OpSetAttrFloatList(TFE_Op *op, const char *attr_name, const float *values,
                            int num_values) {
    TF_SetAttrFloatList(unless_set(op, attr_name), attr_name, values, num_values);
}

void TFE_OpSetAttrBoolList(TFE_Op *op, const char *attr_name, const unsigned char *values,
                           int num_values) {
    TF_SetAttrBoolList(unless_set(op, attr_name), attr_name, values, num_values);
}

void TFE_OpSetAttrTypeList(TFE_Op *op, const char *attr_name, const TF_DataType *values,
                           int num_values) {
    TF_SetAttrTypeList(unless_set(op, attr_name), attr_name, values, num_values);
}

void TFE_OpSetAttrShapeList(TFE_Op *op, const char *attr_name, const int64_t **dims,
                            const int *num_dims, int num_values, TF_Status *status) {
    TF_SetAttrShapeList(unless_set(op, attr_name), attr_name, dims, num_dims, num_values);
    compat_report(status, NULL);
}

/* ---- Functions, each named by an op that also has its attributes ---- */

static tufa_status *set_calls(TF_OperationDescription *d, const char *name, bool is_list,
                              const TFE_Op *const *callees, size_t count) {
    Tf__Call **calls;
    TRY_NEW(calls, &d->arena, count);
    for (size_t i = 0; i < count; i++) {
        const Tf__Node *def = callees[i]->description->draft.def;
        TRY(wire_new(&tf__call__descriptor, &d->arena, &calls[i]));
        calls[i]->name = def->op;
        calls[i]->attr = def->attr, calls[i]->n_attr = def->n_attr;
    }
    return description_set_calls(d, name, is_list, calls, count);
}

void TFE_OpSetAttrFunction(TFE_Op *op, const char *attr_name, const TFE_Op *value) {
    TF_OperationDescription *d = unless_set(op, attr_name);
    DESCRIBE(d, set_calls(d, attr_name, false, &value, 1));
}

void TFE_OpSetAttrFunctionList(TFE_Op *op, const char *attr_name, const TFE_Op **values,
                               int num_values) {
    TF_OperationDescription *d = unless_set(op, attr_name);
    DESCRIBE(d, set_calls(d, attr_name, true, values, (size_t)int_max(num_values, 0)));
}
