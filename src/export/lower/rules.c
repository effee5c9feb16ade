#include "export/lower/rules.h"

#include "export/lower/build.h"
#include "passes/passes.h"
#include "passes/support/region.h"

static const lower_family *const families[] = {
#define FAMILY(name) &lower_rules_##name,
#include "export/lower/families.def"
#undef FAMILY
};

tufa_dtype lower_main_dtype(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (ir_operand_arg(op, i)->flags & ARG_T) return op->in[i]->type.dtype;
    return op->in_count    ? op->in[0]->type.dtype
           : op->out_count ? op->out->type.dtype
                           : TUFA_NO_DTYPE;
}

builtin_attrs lower_attrs_like(const ir_op *op, int code) {
    builtin_attrs attrs = builtin_of(code);
    const tflite_options_kind *kind = attrs.options.kind;
    for (int i = 0; kind && i < kind->count; i++) {
        const tflite_option *field = &kind->fields[i];
        const attr_def *row = field->name ? attr_find(&op->def->attrs, str_of(field->name)) : NULL;
        if (row && row->kind == field->kind)
            memcpy((char *)&attrs.options + field->offset, attr_field(row, op->attrs),
                   attr_size(row->kind));
    }
    attrs.options.count = op->in_count;
    if (op->out_count)
        attrs.options.result_type = tflite_type_of(op->out[op->out_count - 1].type.dtype);
    attrs.writes_state = op->def->traits & OP_WRITES_STATE;
    return attrs;
}

bool lower_as(ir_builder *b, const ir_op *op, const builtin_attrs *attrs, ir_value *const *in,
              int in_count, ir_value **results) {
    ir_type *types = ir_alloc(b, op->out_count, sizeof *types);
    for (int i = 0; types && i < op->out_count; i++) types[i] = op->out[i].type;
    ir_op *built = builtin_build(b, attrs, in, in_count, types, op->out_count);
    for (int i = 0; i < op->out_count; i++) results[i] = ir_result(built, i);
    return built;
}

static bool lower_directly(ir_builder *b, const lower_rule *rule, const ir_op *op,
                           ir_value **results) {
    ir_value **in = lower_operands(b, op);
    for (int i = 0; in && i < op->in_count && rule->as_int32 >> i % 32; i++)
        if (rule->as_int32 >> i & 1) in[i] = lower_to_int32(b, in[i]);
    builtin_attrs attrs = lower_attrs_like(op, rule->code);
    int last = op->out_count - 1;
    if (!rule->gives || dtype_in(op->out[last].type.dtype, rule->gives))
        return in && lower_as(b, op, &attrs, in, op->in_count, results);
    ir_type types[] = {op->out[0].type, op->out[last].type};
    types[last].dtype = TUFA_I32, attrs.options.result_type = tflite_type_of(TUFA_I32);
    ir_op *built = builtin_build(b, &attrs, in, op->in_count, types, op->out_count);
    return lower_cast_results(b, op, built, results);
}

const lower_rule *lower_rule_for(const op_def *def, tufa_dtype dtype) {
    const lower_rule *found = NULL;
    for (size_t f = 0; f < COUNT_OF(families); f++)
        for (size_t i = 0; i < families[f]->count; i++) {
            const lower_rule *rule = &families[f]->rules[i];
            bool fits = rule->op == def && (!rule->dtypes || dtype_in(dtype, rule->dtypes));
            if (fits && (!found || rule->most_rank > found->most_rank)) found = rule;
        }
    return found;
}

static bool has_ranks(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (op->in[i]->type.shape.rank == RANK_UNKNOWN) return false;
    return true;
}

static int highest_rank(const ir_op *op) {
    int64_t rank = 0;
    for (int i = 0; i < op->in_count; i++) rank = int_max(rank, op->in[i]->type.shape.rank);
    for (int i = 0; i < op->out_count; i++) rank = int_max(rank, op->out[i].type.shape.rank);
    return (int)rank;
}

static bool apply(ir_builder *b, const lower_rule *rule, const ir_op *op, ir_value **results) {
    if ((rule->op && rule->op != op->def) ||
        (rule->dtypes && !dtype_in(lower_main_dtype(op), rule->dtypes)) ||
        (rule->most_rank && highest_rank(op) > rule->most_rank) ||
        (rule->needs_ranks && !has_ranks(op)) || (rule->when && !rule->when(op)))
        return false;
    if (rule->rewrite) return op->out_count == 1 && (results[0] = rule->rewrite(b, op));
    if (rule->rewrite_all) return rule->rewrite_all(b, op, results);
    return lower_directly(b, rule, op, results);
}

bool lower_lacks_dtype(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (!op->in[i]->type.dtype) return true;
    return false;
}

/* Less may be inferred about a decomposition's results than was known about the op's. */
static bool replace(ir_builder *b, ir_op *op, ir_value **results) {
    for (int i = 0; i < op->out_count && op->def != &op_ensure_shape; i++) {
        const ir_type *type = &op->out[i].type;
        if (results[i] && op->out[i].uses && !dtype_in(type->dtype, DTYPES_OBJECT) &&
            !builtin_attrs_of(results[i]->op) && lower_knows_more(&type->shape, results[i]))
            results[i] =
                IR_BUILD(b, &op_ensure_shape, &(ensure_shape_attrs){type->shape}, results[i]);
    }
    return !b->error && pass_replace_op(op, results);
}

static bool lower(pass_context *context, ir_builder *b, ir_op *op) {
    if (op->def == &op_const || op->def == &op_return || builtin_attrs_of(op) ||
        lower_lacks_dtype(op))
        return false;
    if (pass_fold_constants.visit(context, b, op) || pass_decompose.visit(context, b, op))
        return true;
    ir_value **results = ir_alloc(b, op->out_count, sizeof(ir_value *));
    for (size_t f = 0; f < COUNT_OF(families); f++)
        for (size_t i = 0; i < families[f]->count && !b->error; i++)
            if (apply(b, &families[f]->rules[i], op, results)) return replace(b, op, results);
    return false;
}

const pass_def lower_pass = {.name = "lower", .visit = lower};
