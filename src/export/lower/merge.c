/* Just after lowering: rules measure and take apart the same values again and again, and each such
 * op is kept once. */
#include "export/lower/rules.h"
#include "passes/support/region.h"

enum { MOST_USERS_TRIED = 64, LARGEST_CONSTANT = 64 };

static bool is_pure(const ir_op *op) {
    const builtin_attrs *attrs = builtin_attrs_of(op);
    if (!attrs || attrs->writes_state || attrs->custom_name || attrs->code == BUILTIN_ALIAS ||
        builtin_is_random(attrs->code))
        return false;
    for (int i = 0; i < op->in_count; i++)
        if (dtype_in(op->in[i]->type.dtype, DTYPES_OBJECT)) return false;
    return true;
}

static bool same_value(const ir_value *x, const ir_value *y) {
    const tensor *first = x->type.value, *second = y->type.value;
    return x == y || (first && second && first->count <= LARGEST_CONSTANT &&
                      attr_field_equal(ATTR_TENSOR, first, second));
}

static bool same_op(const ir_op *op, const ir_op *other) {
    const builtin_attrs *a = builtin_attrs_of(op), *b = builtin_attrs_of(other);
    if (!b || a->code != b->code || a->omitted != b->omitted || op->in_count != other->in_count ||
        !attr_equal(&op->def->attrs, a, b))
        return false;
    for (int i = 0; i < op->in_count; i++)
        if (!same_value(op->in[i], other->in[i])) return false;
    for (int i = 0; a->options.kind && i < a->options.kind->count; i++) {
        const tflite_option *field = &a->options.kind->fields[i];
        if (field->name && !attr_field_equal(field->kind, (const char *)&a->options + field->offset,
                                             (const char *)&b->options + field->offset))
            return false;
    }
    return true;
}

static bool merge(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    int anchor = 0, tried = 0;
    while (anchor < op->in_count && op->in[anchor]->type.value) anchor++;
    if (anchor == op->in_count || !is_pure(op)) return false;
    IR_EACH_USE(use, op->in[anchor]) {
        if (++tried > MOST_USERS_TRIED) break;
        if (use->op->id >= op->id || !same_op(op, use->op)) continue;
        ir_value **results = ir_alloc(b, op->out_count, sizeof(ir_value *));
        for (int i = 0; results && i < op->out_count; i++) results[i] = &use->op->out[i];
        return results && pass_replace_op(op, results);
    }
    return false;
}

const pass_def lower_merge_repeats = {.name = "merge-repeats", .visit = merge};
