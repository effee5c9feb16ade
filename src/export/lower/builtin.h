/* LiteRT's ops within the IR. A _Builtin op is opaque: it has a code and options, and its results
 * have the types that it was made with. */
#pragma once

#include "import/tflite/builtins.h"

/* No op in the file: the result is the operand, of which more is known. */
enum { BUILTIN_ALIAS = -1 };

typedef struct {
    int code;
    tflite_options options;
    const char *custom_name; /* with TFLITE_CUSTOM */
    str custom_options;
    unsigned omitted; /* a bit for each of the file's operands that is left out */
    bool writes_state;
    tensor_shape variable_shape; /* as a VAR_HANDLE's source declares it */

    /* Set as it is built. */
    str name;
    attr_dtypes dtypes;
    const ir_type *results;
} builtin_attrs;

static inline builtin_attrs builtin_of(int code) {
    return (builtin_attrs){.code = code, .options = tflite_options_for(code)};
}

/* What the attributes point at must last as long as the function. The types are copied. */
ir_op *builtin_build(ir_builder *b, const builtin_attrs *attrs, ir_value *const *in, int in_count,
                     const ir_type *results, int result_count);

/* BUILTIN_OP(b, attrs, type, x, y) gives the one result. */
#define BUILTIN_OP(b, attrs, type, ...)                                                           \
    ir_result(builtin_build(b, attrs, (ir_value *const[]){__VA_ARGS__},                           \
                            (int)(sizeof((ir_value *const[]){__VA_ARGS__}) / sizeof(ir_value *)), \
                            type, 1),                                                             \
              0)

/* NULL unless this is such an op. It accepts NULL. */
const builtin_attrs *builtin_attrs_of(const ir_op *op);

/* Looks through aliases. */
ir_value *builtin_unaliased(ir_value *value);

/* True for one whose result is operand 0 under some shape. It accepts NULL. */
bool builtin_is_view(const ir_op *op);
ir_value *builtin_beneath_views(ir_value *x);

static inline bool builtin_is_random(int code) {
    return code == TFLITE_RANDOM_UNIFORM || code == TFLITE_RANDOM_STANDARD_NORMAL ||
           code == TFLITE_MULTINOMIAL;
}
