/* One op of a .tflite file on its way into IR, and the vocabulary for writing it. As with any
 * builder, a failure is remembered and NULL values pass through, so converters check nothing. */
#pragma once

#include "import/tflite/graph.h"
#include "ops/lite/quant.h"
#include "ops/ops.h"

enum { NODE_LEAST_RESULTS = 2 };

typedef struct {
    ir_builder *b;
    const tflite_graph *graph;
    const tflite_op *op;
    const tflite_options *options;
    const struct tflite_rule *rule;
    mem_arena *scratch;
    int depth; /* of subgraphs within subgraphs */
    ir_value *
        *in; /* read through node_in, which fills in constants and state as they are asked for */
    ir_value **out; /* for the converter to set; there is room for NODE_LEAST_RESULTS */
    /* Set instead, if tufa cannot run this op: words to follow its name, which may be none. */
    const char *declined;
} tflite_node;

static inline bool node_has(const tflite_node *n, int index) {
    return tflite_tensor_at(n->op->in, index);
}

/* An operand or a result that is missing is an error, and then a tensor of no dtype stands in. */
ir_value *node_in(tflite_node *n, int index);
const tflite_tensor *node_operand(const tflite_node *n, int index);
const tflite_tensor *node_result(const tflite_node *n, int index);

/* NULL for an operand that is left out. */
static inline ir_value *node_optional(tflite_node *n, int index) {
    return node_has(n, index) ? node_in(n, index) : NULL;
}

/* Every operand, with room for one more. */
ir_value **node_all_in(tflite_node *n);

/* Makes the op's results the node's. */
void node_give(tflite_node *n, ir_op *op);

static inline bool tflite_is_quantized(const tflite_tensor *t) {
    return t->scales.count && dtype_in(t->dtype, DTYPES_LITE);
}

/* A tensor's one scale and zero point. It is an error to have none, or several. */
lite_quant node_quant(const tflite_node *n, const tflite_tensor *t);

/* Text that was just allocated; NULL is noted as a lack of memory. */
static inline str node_text(const tflite_node *n, const char *allocated) {
    if (!allocated) ir_check(n->b, status_no_memory());
    return str_of(allocated ? allocated : "");
}

/* Attributes by name, for ops that keep their struct to themselves. */
typedef struct {
    const char *name;
    attr_value value;
} node_setting;

#define ATTRS(...) ((const node_setting[]){__VA_ARGS__, {0}})
#define ATTR(name, type, ...)                                       \
    {                                                               \
        name, {                                                     \
            ATTR_KIND_OF((type){0}), (const type[]) { __VA_ARGS__ } \
        }                                                           \
    }

/* The struct of an op: its defaults, then if `with_options` the node's options that bear the names
 * of its attributes, then the list, which may be NULL. */
void *node_attrs(const tflite_node *n, const op_def *def, bool with_options,
                 const node_setting *list);

/* EMIT(n, mul, x, y) gives the first result of op_mul. */
#define EMIT(n, op, ...) IR_BUILD((n)->b, &op_##op, NULL, __VA_ARGS__)
#define EMIT_WITH(n, op, attrs, ...) \
    IR_BUILD((n)->b, &op_##op, node_attrs(n, &op_##op, false, attrs), __VA_ARGS__)
#define EMIT_WITH_OPTIONS(n, op, ...) \
    IR_BUILD((n)->b, &op_##op, node_attrs(n, &op_##op, true, NULL), __VA_ARGS__)

/* Constants: a float32 or int32 scalar, and an int32 vector. */
static inline ir_value *node_real(const tflite_node *n, double x) {
    return ir_scalar(n->b, TUFA_F32, x);
}
static inline ir_value *node_int(const tflite_node *n, int64_t x) {
    return ir_ints(n->b, TUFA_I32, SHAPE_SCALAR, &x);
}
#define NODE_INTS(n, ...) \
    ir_ints((n)->b, TUFA_I32, SHAPE(COUNT_OF(((int64_t[]){__VA_ARGS__}))), (int64_t[]){__VA_ARGS__})

/* One dimension of a value, as an int32 scalar. */
ir_value *node_dim(const tflite_node *n, ir_value *x, int axis);

/* Reshapes to a list of int32 scalars. */
#define NODE_RESHAPE(n, x, ...) EMIT(n, reshape, x, EMIT(n, pack, __VA_ARGS__))

static inline ir_value *node_cast(const tflite_node *n, ir_value *x, tufa_dtype dtype) {
    return EMIT_WITH(n, cast, ATTRS(ATTR("DstT", tufa_dtype, dtype)), x);
}

/* Clamps between two numbers. */
ir_value *node_clamp(const tflite_node *n, ir_value *x, double low, double high);

/* Applies the activation that the node's options name. */
ir_value *node_activate(const tflite_node *n, ir_value *x);

/* A quantized tensor as float32; any other as it is. */
ir_value *node_dequantized(tflite_node *n, int index);

/* What a tensor holds that no op computes: a constant, or the present value of a state tensor. */
ir_value *tflite_value_of(ir_builder *b, const tflite_tensor *t);
void tflite_write_state(ir_builder *b, const tflite_tensor *t, ir_value *value);

/* LiteRT takes any tensor of one element where TensorFlow asks for a scalar. */
ir_value *tflite_scalar(ir_builder *b, ir_value *x);
