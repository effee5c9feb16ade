/* Rules for variables and tables, which are only read; and for tensor lists and TF1's tensor
 * arrays, whose contents are a fact of the list or of the array's flow. */
#include "analysis/facts.h"
#include "ops/state/variable.h"

static bool names_variable(const site *s) {
    s->out->items = ((const variable_attrs *)s->op->attrs)->shape;
    return true;
}

static bool names_table_of_scalars(const site *s) {
    s->out->items = SHAPE_SCALAR;
    return true;
}

static bool reads_variable(const site *s) {
    *site_result(s, 0) = site_fact(s, 0)->items;
    return site_is(s, 0, FACT_SHARED);
}

/* The result has a value, or a variable's slice, for each key. */
static bool looks_up(const site *s) {
    const tensor_shape *items = &site_fact(s, 0)->items;
    tensor_shape shape = *site_shape(s, 1);
    bool is_table = s->detail;
    if (!site_is(s, 0, FACT_SHARED) || !site_is(s, 1, s->out->kind) || shape.rank == RANK_UNKNOWN ||
        (is_table ? items->rank || site_shape(s, 2)->rank || !site_is(s, 2, FACT_SHARED)
                  : items->rank < 1 || site_attr(s, "batch_dims")))
        return false;
    tufa_status *error = is_table ? NULL : shape_append_range(&shape, items, 1, items->rank);
    tufa_status_free(error);
    if (!error) *site_result(s, 0) = shape;
    return !error;
}

/* A tensor array's ops take a handle first and the flow last; a list's take the list first. */
enum { OF_LIST, OF_ARRAY };

static const fact *list_of(const site *s) {
    return site_fact(s, s->detail == OF_ARRAY ? s->op->in_count - 1 : 0);
}

static bool make_list(const site *s, const tensor_shape *items) {
    s->out[0] = (fact){.kind = FACT_LIST, .items = *items};
    return true;
}

static bool reserves(const site *s) {
    int size = s->detail == OF_LIST;
    fact_kind kind = site_shares_from(s, 0) ? FACT_SHARED : FACT_MIXED;
    s->out[0].kind = FACT_SHARED;
    s->out[s->detail == OF_ARRAY] =
        (fact){.kind = kind, .is_blank = true, .items = SHAPE(site_element(s, size, 0))};
    return true;
}

static bool lists_tensor(const site *s) {
    return site_is(s, 0, FACT_ROWS) && make_list(s, site_shape(s, 0));
}

/* Whether a vector of indices suits a list of this length: all of the rows in order, or else any
 * that are shared. */
static bool spans(const site *s, int operand, int64_t length) {
    if (size_class_of(s->sizes, length) == SIZE_FIXED) return site_is(s, operand, FACT_SHARED);
    return ir_defined_by(s->op->in[operand], &op_range) && site_is(s, operand, FACT_POSITIONS) &&
           site_fact(s, operand)->target == length;
}

static bool scatters(const site *s) {
    const fact *list = list_of(s);
    if (!list->is_blank || !site_is(s, 2, FACT_ROWS)) return false;
    tensor_shape items = *site_shape(s, 2);
    if (!spans(s, 1, items.dims[0]) || !spans(s, 1, list->items.dims[0])) return false;
    items.dims[0] = list->items.dims[0];
    return make_list(s, &items);
}

static bool takes_each_row(const site *s, const fact *list) {
    return site_is(s, 1, FACT_COUNTER) && site_fact(s, 1)->target == list->items.dims[0];
}

static bool sets_item(const site *s) {
    const fact *list = list_of(s);
    if (!list->is_blank && list->kind != FACT_LIST) return false;
    tensor_shape items = *site_shape(s, 2);
    bool is_row = takes_each_row(s, list);
    if (is_row ? !site_is(s, 2, FACT_ONE_ROW) && !site_is(s, 2, FACT_SHARED)
               : !site_is(s, 1, FACT_SHARED) || !site_is(s, 2, FACT_ROWS))
        return false;
    if (items.rank == RANK_UNKNOWN || items.rank == LIMIT_RANK) return false;
    tufa_status_free(shape_insert(&items, 0, list->items.dims[0]));
    /* Whatever one row's item has is the same for all, or they could not be stacked. */
    for (int axis = 1; is_row && axis < items.rank; axis++)
        if (!dim_is_known(items.dims[axis])) items.dims[axis] = size_new(s->sizes, SIZE_FIXED);
    int axis = rowwise_axis(s->sizes, &items);
    return axis >= 0 && make_list(s, &items) &&
           (list->is_blank ||
            (list->items.rank == items.rank && list->items.dims[axis] == items.dims[axis]));
}

static bool gets_item(const site *s) {
    const fact *list = list_of(s);
    if (list->kind != FACT_LIST) return false;
    *site_result(s, 0) = list->items;
    shape_remove(site_result(s, 0), 0);
    if (takes_each_row(s, list)) s->out->kind = FACT_ONE_ROW;
    return s->out->kind == FACT_ONE_ROW || site_is(s, 1, FACT_SHARED);
}

static bool stacks(const site *s) {
    const fact *list = list_of(s);
    if (list->kind != FACT_LIST) return false;
    *site_result(s, 0) = list->items;
    if (s->detail == OF_LIST) return true;
    if (site_is(s, 1, FACT_SHARED)) site_result(s, 0)->dims[0] = DIM_UNKNOWN;
    return spans(s, 1, list->items.dims[0]);
}

/* An array may have grown, so a length that is fixed is not taken to be the one it began with. */
static bool measures(const site *s) {
    const fact *list = list_of(s);
    if (list->kind != FACT_LIST) return false;
    int64_t length = list->items.dims[0];
    if (size_class_of(s->sizes, length) == SIZE_FIXED) length = size_new(s->sizes, SIZE_FIXED);
    return site_set_sizes(s, 0, &SHAPE(length));
}

const rowwise_rule rowwise_state_rules[] = {
    {"VarHandleOp VariableV2", names_variable, 0, true},
    {"HashTableV2 MutableHashTableV2", names_table_of_scalars, 0, true},
    {"ReadVariableOp", reads_variable, 0, true},
    {"ResourceGather", looks_up, false, true},
    {"LookupTableFindV2", looks_up, true, true},
    {"TensorListReserve", reserves, OF_LIST, true},
    {"TensorArrayV3", reserves, OF_ARRAY, true},
    {"TensorListFromTensor", lists_tensor, OF_LIST, false},
    {"TensorArrayScatterV3", scatters, OF_ARRAY, false},
    {"TensorListSetItem", sets_item, OF_LIST, false},
    {"TensorArrayWriteV3", sets_item, OF_ARRAY, false},
    {"TensorListGetItem", gets_item, OF_LIST, false},
    {"TensorArrayReadV3", gets_item, OF_ARRAY, false},
    {"TensorListStack", stacks, OF_LIST, false},
    {"TensorArrayGatherV3", stacks, OF_ARRAY, false},
    {"TensorListLength", measures, OF_LIST, false},
    {"TensorArraySizeV3", measures, OF_ARRAY, false},
    {0},
};
