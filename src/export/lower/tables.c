#include "export/lower/tables.h"

#include "base/sort.h"
#include "export/lower/build.h"
#include "ops/control/flow.h"
#include "ops/interpret.h"
#include "ops/lookup/table.h"
#include "passes/support/pointer_map.h"

/* ---- LiteRT's own tables ---- */

static tufa_status *lookup_shape(const op_types *t) {
    t->out->shape = t->in[2].shape;
    return NULL;
}

/* It claims to read state, so that nothing tries to fold it. */
static const op_def op_lookup = {
    .name = "_Lookup",
    .inputs = OP_ARGS(ARG("keys", 0, ARG_U), ARG("values", 0, ARG_T), ARG("wanted", 0, ARG_U),
                      ARG("fallback", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("found", 0, ARG_T)),
    .traits = OP_READS_STATE | OP_ANY_RANK,
    .shape = lookup_shape,
};

/* initialise.h numbers the table, and moves the filling of it to where that happens once. */
static ir_value *lookup(ir_builder *b, const ir_op *op) {
    builtin_attrs named = builtin_of(TFLITE_HASHTABLE), fill = builtin_of(TFLITE_HASHTABLE_IMPORT),
                  find = builtin_of(TFLITE_HASHTABLE_FIND);
    named.options.key_type = tflite_type_of(op->in[0]->type.dtype);
    named.options.value_type = tflite_type_of(op->in[1]->type.dtype);
    fill.writes_state = true;
    ir_type type = {.dtype = TUFA_RESOURCE, .shape = SHAPE(1)};
    ir_value *handle = ir_result(builtin_build(b, &named, NULL, 0, &type, 1), 0);
    builtin_build(b, &fill, (ir_value *[]){handle, op->in[0], op->in[1]}, 3, NULL, 0);
    return BUILTIN_OP(b, &find, &op->out->type, handle, op->in[2], op->in[3]);
}

static const lower_rule rules[] = {{&op_lookup, .rewrite = lookup}};

LOWER_FAMILY(tables, rules);

/* ---- Any table, in terms of those or of none ---- */

/* Constants, in order of key. */
typedef struct {
    ir_value *keys, *values;
    int64_t count;
} entries;

/* These two give each wanted key's position among the entries, or else their count. */
static ir_value *hash_positions(ir_builder *b, const entries *e, ir_value *wanted) {
    int64_t *positions = ir_alloc(b, e->count, sizeof *positions);
    for (int64_t i = 0; positions && i < e->count; i++) positions[i] = i;
    return OP(b, lookup, e->keys, ir_ints(b, TUFA_I64, SHAPE(e->count), positions), wanted,
              ir_ints(b, TUFA_I64, SHAPE_SCALAR, &e->count));
}

static ir_value *search_positions(ir_builder *b, const entries *e, ir_value *wanted) {
    ir_value *zero = lower_int(b, 0), *low = zero;
    for (int64_t left = e->count; left > 1; left -= left / 2) {
        ir_value *middle = OP(b, add, low, lower_int(b, left / 2));
        low = OP(b, select_v2, OP(b, less_equal, OP(b, gather, e->keys, middle, zero), wanted),
                 middle, low);
    }
    return OP(b, select_v2, OP(b, equal, OP(b, gather, e->keys, low, zero), wanted), low,
              lower_int(b, e->count));
}

static ir_value *find_by_position(ir_builder *b, const entries *e, ir_value *wanted,
                                  ir_value *fallback) {
    ir_value *zero = lower_int(b, 0), *flat = OP(b, reshape, wanted, LOWER_INTS(b, -1));
    ir_value *positions = !e->count ? OP(b, fill, OP(b, shape, flat), zero)
                          : wanted->type.dtype == TUFA_STRING ? hash_positions(b, e, flat)
                                                              : search_positions(b, e, flat);
    ir_value *choices = OP(b, concat, e->values, OP(b, expand_dims, fallback, zero), zero);
    return OP(b, gather, choices, OP(b, reshape, positions, OP(b, shape, wanted)), zero);
}

static ir_value *find(ir_builder *b, const entries *e, ir_value *wanted, ir_value *fallback) {
    tufa_dtype key = wanted->type.dtype, value = fallback->type.dtype;
    bool is_plain = e->count && fallback->type.shape.rank == 0;
    if (is_plain && key == TUFA_STRING && value == TUFA_I64)
        return OP(b, lookup, e->keys, e->values, wanted, fallback);
    if (is_plain && key != TUFA_STRING && value == TUFA_STRING)
        return OP(b, lookup, cast_build(b, e->keys, TUFA_I64), e->values,
                  cast_build(b, wanted, TUFA_I64), fallback);
    return find_by_position(b, e, wanted, fallback);
}

static bool key_precedes(const void *context, int64_t a, int64_t b) {
    const tensor *keys = context;
    const str *strings = keys->data;
    return keys->dtype == TUFA_STRING ? str_compare(strings[a], strings[b]) < 0
                                      : tensor_int(keys, a) < tensor_int(keys, b);
}

static ir_value *find_among(ir_builder *b, const ir_op *op, const tensor *keys,
                            const tensor *values) {
    tensor_shape row = values->shape;
    int64_t *order;
    shape_remove(&row, 0);
    /* A fallback for each key is left alone, and so is whatever would fail. */
    if (!shape_same(&op->in[2]->type.shape, &row) || op->in[1]->type.dtype != keys->dtype ||
        op->in[2]->type.dtype != values->dtype ||
        !dtype_in(keys->dtype, DTYPES_INDEX | DTYPE(STRING)) ||
        !ir_check(b, sort_order(keys->count, key_precedes, keys, &b->block->func->arena, &order)))
        return NULL;
    ir_value *sorted = ir_ints(b, TUFA_I64, SHAPE(keys->count), order), *zero = lower_int(b, 0);
    entries e = {OP(b, gather, ir_constant(b, keys), sorted, zero),
                 OP(b, gather, ir_constant(b, values), sorted, zero), keys->count};
    return b->error ? NULL : find(b, &e, op->in[1], op->in[2]);
}

/* ---- Which tables are only read ---- */

typedef struct {
    pass_context *context;
    pointer_map written;
    bool any_may_be_written;
} write_set;

/* The op that gives a handle, seen through the regions that it is passed into; or NULL. */
static const ir_op *source_of(const ir_value *handle) {
    while (!handle->op) {
        const ir_op *parent = handle->block->parent;
        if (!parent || (parent->def == &op_while && !flow_is_invariant(parent, handle->index)))
            return NULL;
        handle = parent->in[parent->in_count - handle->block->param_count + handle->index];
    }
    const ir_op *op = handle->op;
    if (op->def == &op_while && flow_is_invariant(op, handle->index))
        return source_of(op->in[handle->index]);
    return op;
}

/* *out is NULL unless the handle is sure to be one of the model's tables of rows. */
static tufa_status *table_behind(const write_set *set, const ir_value *handle, table **out) {
    const ir_op *op = source_of(handle);
    *out = NULL;
    if (!op || (op->def != &op_hash_table && op->def != &op_mutable_hash_table &&
                op->def != &op_mutable_hash_table_of_tensors))
        return NULL;
    op_env env = {.resources = set->context->resources, .budget = set->context->func->budget};
    tensor made;
    TRY(op_run(&env, op, NULL, &made));
    tufa_status *error = table_of(&made, out);
    tensor_release(&made);
    return error;
}

static bool writes_table(const ir_op *op) {
    return op->def->traits & OP_WRITES_STATE && op->in_count &&
           !strcmp(op->def->inputs.args->name, "table_handle");
}

static tufa_status *find_writes(write_set *set, const ir_block *block) {
    IR_EACH_OP(op, block) {
        table *t;
        for (int r = 0; r < op->region_count; r++) TRY(find_writes(set, op->regions[r]));
        if (!writes_table(op)) continue;
        TRY(table_behind(set, op->in[0], &t));
        set->any_may_be_written |= !t;
        if (t) TRY(pointer_map_put(&set->written, t, t));
    }
    return NULL;
}

static bool freeze(pass_context *context, ir_builder *b, ir_op *op) {
    const write_set *set = context->state;
    table *t;
    if ((op->def != &op_lookup_table_find && op->def != &op_lookup_table_size) ||
        !ir_check(b, table_behind(set, op->in[0], &t)) || !t || pointer_map_get(&set->written, t))
        return false;
    tensor contents[2] = {0};
    ir_value *result = NULL;
    if (ir_check(b,
                 ir_blame(op, table_export(t, context->func->budget, &contents[0], &contents[1]))))
        result = op->def == &op_lookup_table_size
                     ? ir_ints(b, TUFA_I64, SHAPE_SCALAR, &contents->count)
                     : find_among(b, op, &contents[0], &contents[1]);
    op_release_all(contents, 2);
    if (result) ir_replace(op->out, result);
    return result;
}

static tufa_status *run(pass_context *context) {
    write_set set = {.context = context};
    tufa_status *error = NULL;
    for (ir_func *const *peer = context->peers; *peer && !error; peer++)
        error = find_writes(&set, (*peer)->body);
    if (!error && !set.any_may_be_written) error = pass_sweep(&lower_freeze_tables, context, &set);
    arena_free(&set.written.arena);
    return error;
}

const pass_def lower_freeze_tables = {.name = "freeze-tables", .visit = freeze, .run = run};
