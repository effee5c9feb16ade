/* Ops that read and change a table. Shapes depend on the table, so it is the one to check them. */
#include "ops/lookup/table.h"
#include "ops/ops.h"

#define HANDLE ARG("table_handle", 0, ARG_REF)

static tufa_status *find_eval(op_call *call) {
    table *t;
    TRY(table_of(&call->in[0], &t));
    return table_find(t, call->env->budget, &call->in[1], &call->in[2], &call->out[0]);
}

const op_def op_lookup_table_find = {
    .name = "LookupTableFindV2",
    .inputs = OP_ARGS(HANDLE, ARG("keys"), ARG("default_value", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("values", 0, ARG_T)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = find_eval,
};

static tufa_status *size_eval(op_call *call) {
    table *t;
    TRY(table_of(&call->in[0], &t));
    tensor_set_int(&call->out[0], 0, table_size(t));
    return NULL;
}

const op_def op_lookup_table_size = {
    .name = "LookupTableSizeV2",
    .inputs = OP_ARGS(HANDLE),
    .outputs = OP_ARGS(ARG("size", DTYPE(I64), ARG_RANK(0))),
    .traits = OP_READS_STATE,
    .eval = size_eval,
};

static tufa_status *export_eval(op_call *call) {
    table *t;
    TRY(table_of(&call->in[0], &t));
    TRY(table_expect_dtypes(t, call->out[0].dtype, call->out[1].dtype));
    return table_export(t, call->env->budget, &call->out[0], &call->out[1]);
}

const op_def op_lookup_table_export = {
    .name = "LookupTableExportV2",
    .inputs = OP_ARGS(HANDLE),
    .outputs = OP_ARGS(ARG("keys", 0, 0, ARG_DTYPE(table_export_attrs, Tkeys)),
                       ARG("values", 0, 0, ARG_DTYPE(table_export_attrs, Tvalues))),
    .attrs = OP_ATTRS(table_export_attrs, OP_ATTR(table_export_attrs, Tkeys),
                      OP_ATTR(table_export_attrs, Tvalues)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .eval = export_eval,
};

static tufa_status *remove_eval(op_call *call) {
    table *t;
    TRY(table_of(&call->in[0], &t));
    return table_remove(t, &call->in[1]);
}

const op_def op_lookup_table_remove = {
    .name = "LookupTableRemoveV2",
    .inputs = OP_ARGS(HANDLE, ARG("keys")),
    .traits = OP_DYNAMIC | OP_WRITES_STATE,
    .eval = remove_eval,
};

typedef struct {
    tufa_status *(*write)(table *t, mem_budget *budget, const tensor *keys, const tensor *values);
} write_row;

static tufa_status *write_eval(op_call *call) {
    const write_row *row = call->op->def->row;
    table *t;
    TRY(table_of(&call->in[0], &t));
    return row->write(t, call->env->budget, &call->in[1], &call->in[2]);
}

#define WRITES(function, flags)                                                  \
    .inputs = OP_ARGS(HANDLE, ARG("keys", 0, flags), ARG("values", 0, flags)),   \
    .traits = OP_DYNAMIC | OP_WRITES_STATE, .row = &(const write_row){function}, \
    .eval = write_eval

const op_def op_lookup_table_insert = {
    .name = "LookupTableInsertV2",
    WRITES(table_insert, 0),
};

const op_def op_lookup_table_import = {
    .name = "LookupTableImportV2",
    WRITES(table_import, 0),
};

const op_def op_initialize_table = {
    .name = "InitializeTableV2",
    WRITES(table_initialize, ARG_RANK(1)),
};
