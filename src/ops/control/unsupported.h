/* Stand-ins for nodes that tufa has no definition of. The program may have a kernel for one, and
 * export may pass one on. They are judged only after the passes, since a branch that folds away
 * takes its ops with it. */
#pragma once

#include "ops/call.h"

typedef struct {
    str op; /* the node's op */
    attr_dtypes dtypes; /* of each result; none where the file does not tell */
    attr_shapes shapes; /* of the first few, or all */
    bool is_counted; /* false if it may have more results, which nothing uses */
    bool is_unordered; /* it has several results, and the file does not tell which is which */
    bool is_partial; /* the node has attributes or options that the next two lack */
    str options; /* the attributes, as a .tflite's custom op holds them */
    str node; /* the same as an encoded Node; empty unless it is an op of TensorFlow's */
} unsupported_attrs;

/* NULL unless this is a stand-in. */
const unsupported_attrs *unsupported_attrs_of(const ir_op *op);

/* ---- The program's own kernels ---- */

typedef struct user_kernel {
    const char *op;
    tufa_kernel *run;
    void *context;
    const struct user_kernel *next;
} user_kernel;

struct tufa_call {
    op_call *call;
    tufa_tensor *inputs;
    caps *caps; /* of the run. The kernel is outside them, except in what it asks of its call */
};

/* Puts a copy at the front of a list. */
tufa_status *user_kernel_add(const user_kernel **list, user_kernel kernel, mem_arena *arena);

/* NULL if there is none. The second also finds "Name" for a .tflite's "FlexName". */
const user_kernel *user_kernel_named(const user_kernel *list, const char *op);
const user_kernel *user_kernel_for(const user_kernel *list, const unsupported_attrs *attrs);

/* The name of a Flex op in TensorFlow; NULL if this custom op is not one. */
const char *unsupported_flex_name(const char *custom_name);
