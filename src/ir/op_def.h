/* What an op is. One op_def holds all of it: arguments, attributes, shape rule, reference kernel
 * and gradient. Import, the parser, the verifier, the passes, the planner and the interpreter read
 * it. */
#pragma once

#include "ir/attr.h"
#include "ir/type.h"

typedef struct ir_op ir_op;
typedef struct ir_value ir_value;
typedef struct ir_builder ir_builder;
typedef struct op_def op_def;
typedef struct op_call op_call; /* ops/call.h */
typedef struct op_grad op_grad; /* ops/grad.h */

enum {
    /* Inputs marked ARG_T share one dtype, which outputs marked ARG_T take. Likewise ARG_U. */
    ARG_T = 1 << 0,
    ARG_U = 1 << 1,
    /* Several tensors. Without ARG_LENGTH or ARG_DTYPES, an input list takes the operands that the
     * other inputs leave, and an output list has as many results as the last region returns. */
    ARG_LIST = 1 << 2,
    /* A TF1 reference. In the IR it is a resource handle, and import reads the variable wherever a
     * reference meets an input that is not one. */
    ARG_REF = 1 << 3,
    /* The input's elements decide a result's shape. The shape rule is called only once it has
     * `value` (ARG_STATIC), or also copes with partly known elements (ARG_PARTIAL). */
    ARG_STATIC = 1 << 4,
    ARG_PARTIAL = 1 << 5,
    ARG_DECIDES_SHAPE = ARG_STATIC | ARG_PARTIAL,
    ARG_MAYBE_TYPED = 1 << 6, /* an output whose attribute may leave its dtype open */
};
#define ARG_RANK(rank) (((rank) + 1) << 8)
#define ARG_MIN_RANK(rank) ((rank) << 16)

typedef struct {
    const char *name; /* TensorFlow's: function bodies refer to outputs by name */
    dtype_set dtypes; /* those allowed, 0 for any; an output with just one has that dtype */
    unsigned flags;
    size_t length_at, dtype_at, dtypes_at; /* 1 + the offset of an attribute, or 0 */
} op_arg;

/* ARG(name, dtypes, flags, and any of the three below). */
#define ARG(...) \
    { .name = __VA_ARGS__ }
/* For a list whose length is an integer attribute, or the `.count` of a list attribute. */
#define ARG_LENGTH(attrs, field) .length_at = offsetof(attrs, field) + 1
/* The dtype is an attribute; or a list's length and dtypes are a list attribute. */
#define ARG_DTYPE(attrs, field) .dtype_at = offsetof(attrs, field) + 1
#define ARG_DTYPES(attrs, field) ARG_LENGTH(attrs, field), .dtypes_at = offsetof(attrs, field) + 1

typedef struct {
    const op_arg *args;
    int count;
} op_args;

#define OP_ARGS(...) \
    { (const op_arg[]){__VA_ARGS__}, COUNT_OF(((const op_arg[]){__VA_ARGS__})) }

/* An op with neither of the first two traits is pure: it may be folded, merged, moved or dropped.
 * Ops with either keep their order in a block, which is the only ordering of side effects. */
enum {
    OP_READS_STATE = 1 << 0, /* results may differ between runs; dropped if they are unused */
    OP_WRITES_STATE = 1 << 1, /* must run even if its results are unused */
    OP_EFFECTS = OP_READS_STATE | OP_WRITES_STATE,

    /* The kernel sets every output itself, since their shapes depend on data or it passes on
     * tensors that exist. Such ops run between clusters. Other kernels find theirs allocated. */
    OP_DYNAMIC = 1 << 2,
    /* The shape rule copes with symbols and unknown dimensions. Other rules see static shapes. */
    OP_SYMBOLIC = 1 << 3,
    OP_ANY_RANK = 1 << 4 | OP_SYMBOLIC, /* and with unknown ranks too */

    OP_ELEMENTWISE = 1 << 5, /* operands broadcast to the result; needs no shape rule */
    OP_COMMUTATIVE = 1 << 6,
    OP_VIEW = 1 << 7, /* the result is operand 0 under another shape; needs no kernel */
    OP_MOVES = 1 << 8, /* only rearranges the elements of its ARG_T inputs, whatever their dtype */
    OP_SHAPE_ONLY = 1 << 9, /* looks at operand 0's shape and not at its elements */
    OP_TAKES_DEFERRED = 1 << 10, /* the kernel only passes operands on, so they need not be read */
    OP_CONDITIONAL = 1 << 11, /* a region may not run, so a fault in it is no fault until it does */
};

/* What a shape rule sees. Dtypes and ranks that the arguments state are checked, and the outputs'
 * dtypes set, before it is called. It runs again on concrete shapes before the kernel does, so it
 * makes every check of shapes and attributes and the kernel makes none. */
typedef struct {
    const op_def *def;
    const void *attrs;
    const ir_type *in;
    ir_type *out;
    int in_count, out_count;
} op_types;

struct op_def {
    const char *name;
    op_args inputs, outputs;
    attr_table attrs;
    const char *regions; /* attributes that name a function, or a list of them, by spaces */
    unsigned traits;
    const void *row; /* for a family of ops that share their functions */

    tufa_status *(*shape)(const op_types *types);
    /* Instead of `shape`, for an op with regions: types their parameters, infers them and types the
     * results. It is not called while running. */
    tufa_status *(*infer_regions)(ir_op *op);
    /* Shape arithmetic: sets the elements of a short integer result that it can tell from partly
     * known operands. They start as DIM_UNKNOWN. OP_VIEW and OP_MOVES need none. */
    void (*contents)(const op_types *types, int64_t *elements);

    /* The reference kernel, or else a decomposition that must not depend on known shapes. */
    tufa_status *(*eval)(op_call *call);
    void (*expand)(ir_builder *b, const ir_op *op, ir_value **results);

    /* Builds the operands' gradients from the results'. An op with `expand` needs none. */
    void (*grad)(op_grad *g);
};

/* How many tensors an argument stands for. `rest` is the length of a list that states none. */
int64_t op_arg_length(const op_arg *arg, const void *attrs, int64_t rest);

/* The argument that tensor `index` of `total` belongs to, or NULL if there is none. */
const op_arg *op_arg_at(const op_args *args, const void *attrs, int total, int index);

/* The dtype of that tensor if its argument allows only one, or an attribute gives it; else none. */
tufa_dtype op_stated_dtype(const op_args *args, const void *attrs, int total, int index);

/* Checks the number and dtypes of operands and results, and gives the results their dtypes. */
tufa_status *op_infer_dtypes(const op_types *types);

/* Then gives each operand of unknown rank the rank that its argument states. The op fails on any
 * other, so its results may be typed on that assumption. */
tufa_status *op_assume_ranks(const op_def *def, const void *attrs, ir_type *in, int in_count);

/* Then checks shapes, and gives the results theirs as far as they can be known. */
tufa_status *op_infer_shapes(const op_types *types);
