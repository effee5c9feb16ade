/* Turns each tensor list whose items have one shape into a tensor with a row for each item, for
 * runtimes that have no lists.
 *
 * A new list is zeros. A dimension of its items that is not yet known then, as the batch in a Keras
 * RNN may not be, starts as one, and each write broadcasts the rows to the item's shape. Lists are
 * taken in rounds, since one that is dense tells the shapes of the next. */
#include "ops/array/attrs.h"
#include "ops/math/cast.h"
#include "passes/dead_code.h"
#include "passes/passes.h"
#include "passes/support/list_family.h"
#include "passes/support/region.h"

typedef struct {
    ir_builder *b;
    const list_family *family;
    bool is_sized; /* every list starts with rows of the right shape */
    bool has_one_row;
} rewriter;

#define OP(name, ...) IR_BUILD(r->b, &op_##name, NULL, __VA_ARGS__)

static ir_value *number(const rewriter *r, int64_t x) {
    return ir_ints(r->b, TUFA_I32, SHAPE_SCALAR, &x);
}
static ir_value *vector(const rewriter *r, int64_t x) {
    return ir_ints(r->b, TUFA_I32, SHAPE(1), &x);
}

static ir_value *dimension(const rewriter *r, ir_value *x, int axis) {
    return IR_BUILD(r->b, &op_strided_slice, &(strided_slice_attrs){.shrink_axis_mask = 1},
                    OP(shape, x), vector(r, axis), vector(r, axis + 1), vector(r, 1));
}

/* x[begin:end], where either may be NULL. */
static ir_value *between(const rewriter *r, ir_value *x, ir_value *begin, ir_value *end) {
    strided_slice_attrs attrs = {.begin_mask = !begin, .end_mask = !end};
    return IR_BUILD(r->b, &op_strided_slice, &attrs, x, begin ? OP(pack, begin) : vector(r, 0),
                    end ? OP(pack, end) : vector(r, 0), vector(r, 1));
}

static ir_value *join(const rewriter *r, ir_value *first, ir_value *second) {
    return OP(concat, first, second, number(r, 0));
}

/* A parameter of the block that has this symbol as a dimension, or NULL. */
static ir_value *holder_of(const ir_block *block, int64_t symbol, int *axis) {
    for (int i = 0; i < block->param_count && dim_is_symbol(symbol); i++)
        for (*axis = 0; *axis < block->params[i]->type.shape.rank; ++*axis)
            if (block->params[i]->type.shape.dims[*axis] == symbol) return block->params[i];
    return NULL;
}

static ir_value *zeros(const rewriter *r, ir_value *shape) {
    return OP(fill, shape, ir_scalar(r->b, r->family->dtype, 0));
}

/* `declared` may be NULL. In it, -1 stands for a dimension that is not known. */
static ir_value *reserve(const rewriter *r, ir_value *size, ir_value *declared) {
    const tensor_shape *item = &r->family->item;
    ir_value *dims[LIMIT_RANK] = {size ?: number(r, 0)}, *holder;
    for (int i = 0, axis; i < item->rank; i++)
        if (dim_is_known(item->dims[i])) dims[i + 1] = number(r, item->dims[i]);
        else if ((holder = holder_of(r->b->block, item->dims[i], &axis)))
            dims[i + 1] = dimension(r, holder, axis);
        else if (!declared || declared->type.shape.rank != 1) dims[i + 1] = number(r, 1);
        else
            dims[i + 1] = OP(
                abs, OP(gather, cast_build(r->b, declared, TUFA_I32), number(r, i), number(r, 0)));
    return zeros(r, ir_result(ir_build(r->b, &op_pack, NULL, dims, item->rank + 1), 0));
}

/* The shape of `count` rows like those of `rows`. */
static ir_value *shape_of_rows(const rewriter *r, ir_value *count, ir_value *rows) {
    return join(r, OP(pack, count), between(r, OP(shape, rows), number(r, 1), NULL));
}

static ir_value *fit(const rewriter *r, ir_value *list, ir_value *rows) {
    return r->is_sized ? list
                       : OP(broadcast_to, list, shape_of_rows(r, dimension(r, list, 0), rows));
}

static ir_value *at_least(const rewriter *r, ir_value *list, ir_value *count) {
    ir_value *missing = OP(maximum, OP(sub, count, dimension(r, list, 0)), number(r, 0));
    return join(r, list, zeros(r, shape_of_rows(r, missing, list)));
}

static ir_value *set_row(const rewriter *r, ir_value *list, ir_value *index, ir_value *row) {
    if (r->has_one_row) return row;
    ir_value *corner[LIMIT_RANK] = {index};
    for (int i = 0; i < r->family->item.rank; i++) corner[i + 1] = number(r, 0);
    list = fit(r, list, row);
    if (r->family->may_grow) list = at_least(r, list, OP(add, index, number(r, 1)));
    return OP(xla_dynamic_update_slice, list, row,
              ir_result(ir_build(r->b, &op_pack, NULL, corner, r->family->item.rank + 1), 0));
}

static bool counts_from_zero(const ir_value *indices) {
    const ir_op *range = ir_defined_by(indices, &op_range);
    if (range) return match_splat(range->in[0], 0) && match_splat(range->in[2], 1);
    const tensor *known = indices->type.value;
    for (int64_t i = 0; known && i < known->count; i++)
        if (tensor_int(known, i) != i) return false;
    return known;
}

static ir_value *scatter(const rewriter *r, ir_value *list, ir_value *indices, ir_value *rows) {
    list = fit(r, list, rows);
    if (counts_from_zero(indices))
        return join(r, rows, between(r, list, dimension(r, rows, 0), NULL));
    indices = OP(reshape, indices, vector(r, -1));
    ir_value *highest = OP(max, join(r, indices, vector(r, -1)), number(r, 0));
    if (r->family->may_grow) list = at_least(r, list, OP(add, highest, number(r, 1)));
    return OP(tensor_scatter_update, list, OP(expand_dims, indices, number(r, 1)), rows);
}

static void concatenate(const rewriter *r, ir_value *list, ir_value **results) {
    ir_value *count = dimension(r, list, 0), *each = dimension(r, list, 1);
    results[0] = OP(
        reshape, list,
        join(r, OP(pack, OP(mul, count, each)), between(r, OP(shape, list), number(r, 2), NULL)));
    results[1] = cast_build(r->b, OP(fill, OP(pack, count), each), TUFA_I64);
}

static void express(const rewriter *r, const ir_op *op, const list_op *kind, ir_value **results) {
    ir_value *list = list_operand_at(op, kind->list), *index = list_operand_at(op, kind->index);
    ir_value *size = list_operand_at(op, kind->size), *rows = list_operand_at(op, kind->rows);
    ir_value *declared = list_operand_at(op, kind->shape),
             **out = &results[int_max(kind->result - 1, 0)];
    if (kind->item) rows = OP(expand_dims, list_operand_at(op, kind->item), number(r, 0));
    if (kind->role == ROLE_SCATTER && !list)
        list = reserve(r, size ? OP(maximum, size, number(r, 0)) : NULL, declared);
    switch (kind->role) {
    case ROLE_RESERVE: *out = reserve(r, size, declared); break;
    case ROLE_FROM_ROWS: *out = rows; break;
    case ROLE_SCATTER: *out = scatter(r, list, index, rows); break;
    case ROLE_SET: *out = set_row(r, list, index, rows); break;
    case ROLE_PUSH: *out = join(r, fit(r, list, rows), rows); break;
    case ROLE_RESIZE: *out = between(r, at_least(r, list, size), NULL, size); break;
    case ROLE_GET:
    case ROLE_GATHER: *out = OP(gather, list, index, number(r, 0)); break;
    case ROLE_STACK: *out = list; break;
    case ROLE_CONCAT: concatenate(r, list, results); break;
    case ROLE_LENGTH: *out = dimension(r, list, 0); break;
    case ROLE_POP:
        size = OP(sub, dimension(r, list, 0), number(r, 1));
        results[0] = between(r, list, NULL, size);
        results[1] = OP(gather, list, size, number(r, 0));
        break;
    }
}

/* What the op told of a result's shape must not be lost. */
static ir_value *as_declared(ir_builder *b, ir_value *value, const ir_value *old) {
    ensure_shape_attrs attrs = {old->type.shape};
    for (int i = 0; i < attrs.shape.rank; i++)
        if (!dim_is_known(attrs.shape.dims[i])) attrs.shape.dims[i] = DIM_UNKNOWN;
    return attrs.shape.rank > 0 ? IR_BUILD(b, &op_ensure_shape, &attrs, value) : value;
}

/* A TensorArray's handle is left for prune-regions, and then for drop_handles. */
static tufa_status *rewrite_op(rewriter *r, ir_op *op) {
    const list_op *kind = list_op_of(op);
    ir_builder b = ir_builder_before(op);
    ir_value *results[2] = {0};
    r->b = &b;
    express(r, op, kind, results);
    if (!kind->result) results[0] = as_declared(&b, results[0], op->out);
    r->b = NULL;
    TRY(ir_finish(&b));
    if (op->def == &op_tensor_array) ir_replace(&op->out[1], results[1]);
    else pass_replace_op(op, results);
    return NULL;
}

static bool starts_sized(const list_family *f, const ir_op *op) {
    for (int i = 0, axis; i < f->item.rank; i++)
        if (!dim_is_known(f->item.dims[i]) && !holder_of(op->block, f->item.dims[i], &axis))
            return false;
    return true;
}

static rewriter plan_for(const list_family *f) {
    rewriter r = {.family = f, .is_sized = true, .has_one_row = !f->may_grow};
    LIST_EACH(op, &f->ops) {
        const list_op *kind = list_op_of(*op);
        if (kind->list) continue;
        r.is_sized &= kind->role == ROLE_FROM_ROWS || starts_sized(f, *op);
        r.has_one_row &= kind->size && match_splat(list_operand_at(*op, kind->size), 1);
    }
    return r;
}

static tufa_status *rewrite_family(rewriter *r) {
    const list_family *f = r->family;
    ir_type dense = {.dtype = f->dtype, .shape = SHAPE_UNKNOWN};
    LIST_EACH(value, &f->values) (*value)->type = dense;
    LIST_EACH(op, &f->ops) TRY(rewrite_op(r, *op));
    return NULL;
}

typedef struct {
    pointer_map seen;
    LIST(rewriter) ready, waiting; /* the second are not sized, but may be later */
} round_state;

static tufa_status *consider(round_state *s, ir_value *list) {
    list_family *f;
    TRY_NEW(f, &s->seen.arena, 1);
    TRY(list_find_family(list, &s->seen, f));
    if (!f->is_dense ||
        (f->is_written && (f->item.rank == RANK_UNKNOWN || f->item.rank == LIMIT_RANK)))
        return NULL;
    rewriter r = plan_for(f);
    return LIST_PUSH(&s->seen.arena, r.is_sized ? &s->ready : &s->waiting, r);
}

static tufa_status *survey(round_state *s, const ir_block *block) {
    IR_EACH_OP(op, block) {
        const list_op *kind = list_op_of(op);
        ir_value *made = kind && !kind->list ? &op->out[kind->result - 1] : NULL;
        if (made && made->uses && !pointer_map_get(&s->seen, made)) TRY(consider(s, made));
        for (int r = 0; r < op->region_count; r++) TRY(survey(s, op->regions[r]));
    }
    return NULL;
}

static tufa_status *run_round(pass_context *context, round_state *s, bool *changed) {
    TRY(survey(s, context->func->body));
    *changed = s->ready.count || s->waiting.count;
    LIST_EACH(r, s->ready.count ? &s->ready : &s->waiting) TRY(rewrite_family(r));
    pass_erase_dead_ops(context->func->body);
    return *changed ? pass_sweep(&pass_fold_constants, context, NULL) : NULL;
}

static bool drop_handles(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context, (void)b;
    ir_op *array =
        op->def == &op_tensor_array_close ? ir_defined_by(op->in[0], &op_tensor_array) : op;
    if (!array || array->def != &op_tensor_array || array->out[1].uses) return false;
    IR_EACH_USE(use, array->out)
        if (use->op->def != &op_tensor_array_close) return false;
    return (op != array || !array->out->uses) && pass_replace_op(op, (ir_value *[2]){0});
}

static tufa_status *run(pass_context *context) {
    for (bool changed = true; changed;) {
        round_state s = {0};
        tufa_status *error = run_round(context, &s, &changed);
        arena_free(&s.seen.arena);
        TRY(error);
    }
    TRY(pass_sweep(&pass_prune_regions, context, NULL));
    /* The first drops what closes an array, and the second the array. */
    TRY(pass_sweep(&pass_dense_lists, context, NULL));
    return pass_sweep(&pass_dense_lists, context, NULL);
}

const pass_def pass_dense_lists = {.name = "dense-lists", .visit = drop_handles, .run = run};
