/* Building an operation: its inputs, and the attributes that they imply. */
#include "compat/graph/description.h"

#include <stdlib.h>

#include "wire/encode.h"

static tufa_status *begin(TF_OperationDescription *d, const char *op, const char *name) {
    d->draft.arena = &d->arena;
    TRY(wire_new(&tf__node__descriptor, &d->arena, &d->draft.def));
    REQUIRE(op && name, "the op or the name is NULL");
    TRY_ALLOC(d->draft.def->op = arena_strdup(&d->arena, op));
    TRY_ALLOC(d->draft.def->name = arena_strdup(&d->arena, name));
    return NULL;
}

TF_OperationDescription *TF_NewOperation(TF_Graph *graph, const char *op, const char *name) {
    TF_OperationDescription *d = mem_zalloc(sizeof *d);
    if (d) d->graph = graph;
    DESCRIBE(d, begin(d, op, name));
    return d;
}

TF_OperationDescription *TF_NewOperationLocked(TF_Graph *graph, const char *op, const char *name) {
    return TF_NewOperation(graph, op, name);
}

static tufa_status *set_device(TF_OperationDescription *d, const char *device) {
    TRY_ALLOC(d->draft.def->device = arena_strdup(&d->arena, device));
    return NULL;
}

void TF_SetDevice(TF_OperationDescription *d, const char *device) {
    DESCRIBE(d, set_device(d, device));
}

static tufa_status *colocate(TF_OperationDescription *d, const TF_Operation *op) {
    const char *group;
    TRY(graph_check_operation(d->graph, op));
    TRY_ALLOC(group = arena_printf(&d->arena, "loc:@%s", op->def->name));
    return LIST_PUSH(&d->arena, &d->colocations, str_of(group));
}

void TF_ColocateWith(TF_OperationDescription *d, TF_Operation *op) { DESCRIBE(d, colocate(d, op)); }

/* ---- Inputs ---- */

static tufa_status *add_group(TF_OperationDescription *d, const TF_Output *inputs, int64_t count,
                              bool is_list) {
    for (int64_t i = 0; i < count; i++) {
        TRY(graph_check_operation(d->graph, inputs[i].oper));
        REQUIRE(inputs[i].index >= 0 && inputs[i].index < inputs[i].oper->output_count,
                "node \"%s\" has no output %d", inputs[i].oper->def->name, inputs[i].index);
        TRY(LIST_PUSH(&d->arena, &d->draft.inputs, inputs[i]));
    }
    return LIST_PUSH(&d->arena, &d->groups, (input_group){(size_t)int_max(count, 0), is_list});
}

void TF_AddInput(TF_OperationDescription *d, TF_Output input) {
    DESCRIBE(d, add_group(d, &input, 1, false));
}

void TF_AddInputList(TF_OperationDescription *d, const TF_Output *inputs, int count) {
    DESCRIBE(d, add_group(d, inputs, count, true));
}

void TF_AddControlInput(TF_OperationDescription *d, TF_Operation *input) {
    DESCRIBE(d, LIST_PUSH(&d->arena, &d->draft.control_inputs, input));
}

static bool is_list(const Tf__Argument *arg) {
    return arg->number_attr[0] || arg->type_list_attr[0];
}

static tufa_status *imply_attrs(TF_OperationDescription *d, const Tf__Argument *arg,
                                input_group group, const TF_Output *inputs) {
    REQUIRE(group.is_list == is_list(arg), "it must be %s", is_list(arg) ? "a list" : "one tensor");
    tufa_dtype *dtypes;
    TRY_NEW(dtypes, &d->arena, group.count);
    for (size_t i = 0; i < group.count; i++)
        dtypes[i] = (tufa_dtype)dtype_referred_to(output_at(inputs[i])->dtype);
    attr_dtypes all = {(int64_t)group.count, dtypes};
    if (arg->number_attr[0])
        TRY(description_set_value(d, arg->number_attr, (attr_value){ATTR_INT, &all.count}));
    if (arg->type_list_attr[0])
        TRY(description_set_value(d, arg->type_list_attr, (attr_value){ATTR_DTYPES, &all}));
    if (arg->type_attr[0] && group.count && dtypes[0])
        TRY(description_set_value(d, arg->type_attr, (attr_value){ATTR_DTYPE, dtypes}));
    return NULL;
}

/* ---- Finishing ---- */

static int compare_strings(const void *a, const void *b) {
    return str_compare(*(const str *)a, *(const str *)b);
}

static tufa_status *set_colocations(TF_OperationDescription *d) {
    str *groups = d->colocations.items;
    attr_strings distinct = {1, groups};
    qsort(groups, d->colocations.count, sizeof *groups, compare_strings);
    LIST_EACH(group, &d->colocations)
        if (!str_equal(*group, groups[distinct.count - 1])) groups[distinct.count++] = *group;
    return description_set_value(d, "_class", (attr_value){ATTR_STRINGS, &distinct});
}

static tufa_status *complete(TF_OperationDescription *d) {
    const Tf__OpDef *signature;
    TRY(graph_signature(d->graph, d->draft.def->op, &signature));
    REQUIRE(signature, "Op type not registered '%s'", d->draft.def->op);
    REQUIRE(d->groups.count == signature->n_input_arg, "%zu inputs were given, but it takes %zu",
            d->groups.count, signature->n_input_arg);
    for (size_t i = 0, first = 0; i < d->groups.count; first += d->groups.items[i++].count) {
        const Tf__Argument *arg = signature->input_arg[i];
        input_group group = d->groups.items[i];
        TRY(imply_attrs(d, arg, group, group.count ? &d->draft.inputs.items[first] : NULL),
            "input %s", arg->name);
    }
    return d->colocations.count ? set_colocations(d) : NULL;
}

static tufa_status *add_described(TF_OperationDescription *d, TF_Operation **out) {
    TF_Graph *graph = d->graph;
    size_t count = graph->operations.count;
    TRY(complete(d), "node \"%s\" (%s)", d->draft.def->name, d->draft.def->op);
    tufa_status *error = graph_add(graph, &d->draft, out);
    if (!error) error = graph_infer(graph, count);
    if (error) graph_truncate(graph, count);
    return error;
}

tufa_status *description_free(TF_OperationDescription *d) {
    if (!d) return NULL;
    tufa_status *error = d->error;
    arena_free(&d->arena);
    mem_free(d);
    return error;
}

tufa_status *description_finish(TF_OperationDescription *d, TF_Operation **out) {
    *out = NULL;
    TRY_ALLOC(d);
    DESCRIBE(d, GRAPH_LOCKED(d->graph, add_described(d, out)));
    if (d->error) *out = NULL;
    return description_free(d);
}

TF_Operation *TF_FinishOperation(TF_OperationDescription *d, TF_Status *status) {
    TF_Operation *op;
    compat_report(status, description_finish(d, &op));
    return op;
}

TF_Operation *TF_FinishOperationLocked(TF_OperationDescription *d, TF_Status *status) {
    return TF_FinishOperation(d, status);
}
