#include "import/tflite/builtins.h"

#include "import/tflite/converters.h"
#include "ops/lite/binary.h"
#include "ops/lite/normalize.h"
#include "ops/lite/reduce.h"
#include "ops/lite/unary.h"

#define AS(name) .op = &op_##name
#define RAW(name) AS(name), .any_operand = true
#define BY(name) .convert = tflite_##name
#define ALWAYS_BY(name) BY(name), .any_operand = true
#define RECURRENT(name) ALWAYS_BY(name), .recurrent = true
#define QUANTIZED(kind, name) .quantized = tflite_quantized_##kind, .function = LITE_##name
#define CLAMP(name) QUANTIZED(unary, CLAMP), .activation = LITE_##name
#define BIT(index) (1u << (index))

static const tflite_rule rules[] = {
#define BUILTIN(code, word, ...) [code] = {.name = #word, __VA_ARGS__},
#include "import/tflite/builtins.def"
#undef BUILTIN
};

enum { FIRST_STABLEHLO = 162, LAST_STABLEHLO = 209 };

static const tflite_rule *rule_of(const tflite_op *op) {
    static const tflite_rule unknown;
    return op->code >= 0 && op->code < (int64_t)COUNT_OF(rules) ? &rules[op->code] : &unknown;
}

const char *tflite_builtin_name(int64_t code) { return rule_of(&(tflite_op){.code = code})->name; }

const char *tflite_op_name(const tflite_op *op, mem_arena *arena) {
    if (op->custom_name) return op->custom_name;
    if (rule_of(op)->name) return rule_of(op)->name;
    bool is_stablehlo = op->code >= FIRST_STABLEHLO && op->code <= LAST_STABLEHLO;
    return arena_printf(arena, "%s op %" PRId64, is_stablehlo ? "StableHLO" : "built-in", op->code);
}

void tflite_convert_directly(tflite_node *n) {
    const tflite_rule *rule = n->rule;
    ir_value **in = node_all_in(n);
    if (!in) return;
    for (int i = 0; i < n->op->in.count && rule->scalars >> i; i++)
        if (rule->scalars & BIT(i)) in[i] = tflite_scalar(n->b, in[i]);
    tufa_dtype dtype =
        rule->dtype_attr ? node_result(n, n->op->out.count - 1)->dtype : TUFA_NO_DTYPE;
    void *attrs = node_attrs(n, rule->op, true,
                             dtype ? ATTRS(ATTR(rule->dtype_attr, tufa_dtype, dtype)) : NULL);
    node_give(n, ir_build(n->b, rule->op, attrs, in, n->op->in.count));
    n->out[0] = node_activate(n, n->out[0]);
}

void tflite_convert(tflite_node *n) {
    const tflite_rule *rule = n->rule = rule_of(n->op);
    const tflite_tensor *first = tflite_tensor_at(n->op->in, 0);
    int64_t activation = n->options->activation;
    if (!rule->op && !rule->convert) n->declined = "";
    else if (n->options->is_newer) n->declined = "with options from a newer schema";
    else if (activation < 0 || activation > (rule->recurrent ? TFLITE_TANH_ACTIVATION : LITE_RELU6))
        n->declined = "with this fused activation";
    else if (!first || !tflite_is_quantized(first) || rule->any_operand)
        (rule->convert ? rule->convert : tflite_convert_directly)(n);
    else if (rule->quantized) rule->quantized(n);
    else n->declined = "on quantized numbers";
}
