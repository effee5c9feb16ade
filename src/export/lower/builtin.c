#include "export/lower/builtin.h"

static tufa_status *builtin_shape(const op_types *t) {
    for (int i = 0; i < t->out_count; i++)
        t->out[i] = ((const builtin_attrs *)t->attrs)->results[i];
    return NULL;
}

/* Even a pure one claims to read state, so that nothing tries to fold or merge it. */
#define OPAQUE(effect)                                                                         \
    .inputs = OP_ARGS(ARG("inputs", 0, ARG_LIST)),                                             \
    .outputs = OP_ARGS(ARG("outputs", 0, ARG_LIST, ARG_DTYPES(builtin_attrs, dtypes))),        \
    .attrs =                                                                                   \
        OP_ATTRS(builtin_attrs, OP_ATTR(builtin_attrs, name), OP_ATTR(builtin_attrs, dtypes)), \
    .traits = OP_ANY_RANK | (effect), .shape = builtin_shape

static const op_def op_builtin = {.name = "_Builtin", OPAQUE(OP_READS_STATE)};
static const op_def op_builtin_effect = {.name = "_BuiltinEffect", OPAQUE(OP_WRITES_STATE)};

ir_op *builtin_build(ir_builder *b, const builtin_attrs *attrs, ir_value *const *in, int in_count,
                     const ir_type *results, int result_count) {
    ir_type *types = ir_alloc(b, result_count, sizeof *types);
    tufa_dtype *dtypes = ir_alloc(b, result_count, sizeof *dtypes);
    if (b->error) return NULL;
    for (int i = 0; i < result_count; i++) {
        types[i] = results[i], types[i].value = NULL;
        dtypes[i] = results[i].dtype;
    }
    builtin_attrs whole = *attrs;
    whole.name = str_of(attrs->custom_name ?: tflite_builtin_name(attrs->code) ?: "alias");
    whole.dtypes = (attr_dtypes){result_count, dtypes};
    whole.results = types;
    return ir_build(b, attrs->writes_state ? &op_builtin_effect : &op_builtin, &whole, in,
                    in_count);
}

const builtin_attrs *builtin_attrs_of(const ir_op *op) {
    return op && (op->def == &op_builtin || op->def == &op_builtin_effect) ? op->attrs : NULL;
}

ir_value *builtin_unaliased(ir_value *value) {
    for (const builtin_attrs *attrs;
         (attrs = builtin_attrs_of(value->op)) && attrs->code == BUILTIN_ALIAS;)
        value = value->op->in[0];
    return value;
}

bool builtin_is_view(const ir_op *op) {
    const builtin_attrs *attrs = builtin_attrs_of(op);
    return attrs && (attrs->code == TFLITE_RESHAPE || attrs->code == TFLITE_SQUEEZE ||
                     attrs->code == TFLITE_EXPAND_DIMS || attrs->code == BUILTIN_ALIAS);
}

ir_value *builtin_beneath_views(ir_value *x) {
    while (builtin_is_view(x->op)) x = x->op->in[0];
    return x;
}
