/* How each op of a .tflite file becomes IR. The rules are the rows of builtins.def. */
#pragma once

#include "import/tflite/node.h"

enum {
#define BUILTIN(code, name, ...) TFLITE_##name = code,
#include "import/tflite/builtins.def"
#undef BUILTIN
};

typedef void tflite_converter(tflite_node *n);

typedef struct tflite_rule {
    const char *name;
    /* TensorFlow's op of the same meaning. Without a converter it takes the node's operands in
     * order and its options by name, and the node's activation follows it. */
    const op_def *op;
    tflite_converter *convert;
    const char *dtype_attr; /* the attribute of `op` that is the last result's dtype */
    unsigned scalars; /* a bit for each operand that `op` needs as a scalar */
    int activation; /* what an op that is an activation stands for */

    /* When the first operand is quantized, this converter is used, with one of the functions of a
     * Lite op. With neither it nor `any_operand`, the op is then refused. */
    tflite_converter *quantized;
    int function;
    bool any_operand; /* the op only moves or orders numbers, or its converter looks for itself */
    bool recurrent; /* it may have tanh as its activation */
} tflite_rule;

/* Sets the node's results, or declines it. */
void tflite_convert(tflite_node *n);

/* What the rule's `op` alone makes of the node. */
void tflite_convert_directly(tflite_node *n);

/* NULL if the code is not known. */
const char *tflite_builtin_name(int64_t code);

/* NULL if memory ran out. */
const char *tflite_op_name(const tflite_op *op, mem_arena *arena);
