/* What the analysis of rows knows of a value, and the rules that carry that through ops.
 *
 * The rows' number is a symbol, so a value's type tells where its rows are: along the one axis
 * whose size is an extent. A sparse tensor's entries have an extent of their own. A value that no
 * rule explains is mixed, which matters only if a result depends on it. Even then, its type may
 * know the elements as sizes, as that of Shape does. */
#pragma once

#include "analysis/sizes.h"
#include "ops/ops.h"

typedef enum {
    FACT_MIXED,
    FACT_SHARED, /* the same for every batch */
    FACT_ROWS, /* each slice along its extent follows from one row, and has a fixed shape */
    FACT_POSITIONS, /* likewise, but each element is a position along `target`, in its own row */
    FACT_INDICES, /* a matrix whose first column is such positions, and whose others are rows */
    FACT_SPLITS, /* a ragged tensor's: where each item along items.dims[0] starts along `target` */
    FACT_LIST, /* a tensor list that would stack to rows of shape `items` */
    FACT_COUNTER, /* of a loop that takes each position along `target` in turn */
    FACT_ONE_ROW, /* within such a loop, it follows from that turn's row */
} fact_kind;

typedef struct {
    fact_kind kind;
    int64_t target;
    bool covers; /* every position along the target is there */
    bool is_pooled; /* rows share the target's items, as after Unique; they may only read them */
    bool is_blank; /* a list with nothing in it yet, of length items.dims[0] */
    tensor_shape items; /* also a variable's shape, or that of a table's values */
    const ir_op *cause; /* of being mixed */
} fact;

/* SpaceToBatchND lists every row's first block, then every row's second, so its axis is an extent
 * of its own until BatchToSpaceND undoes that. */
typedef struct {
    int64_t extent, rows, blocks;
} blocked_rows;

typedef struct {
    mem_arena arena;
    sizes sizes;
    int64_t rows; /* their symbol */
    int64_t fixed_batch; /* the number that the model has in its place, or 0 */
    int64_t row_bytes, steps_left;
    LIST(blocked_rows) blocked;
    const ir_op *stray_write; /* to a tensor array, which no fact would show */
} analysis;

/* An op, freshly typed. A rule may correct the results' types, and finds their facts set to rows.
 */
typedef struct {
    analysis *analysis;
    sizes *sizes;
    ir_op *op;
    const fact *facts; /* of its block's values */
    fact *out;
    int detail; /* from the rule's row */
} site;

/* `apply` gives false if the results are mixed. It is not asked when every operand is shared,
 * unless it is `eager`. */
typedef struct {
    const char *ops; /* names, separated by spaces */
    bool (*apply)(const site *s);
    int detail;
    bool eager;
} rowwise_rule;

/* Each ends with a row of zeros. */
extern const rowwise_rule rowwise_dense_rules[], rowwise_shape_rules[], rowwise_sparse_rules[],
    rowwise_state_rules[];

/* Parts of rules that others share. A reshape also resolves the -1 of `to`. */
bool rowwise_each_element(const site *s);
bool rowwise_reshape(const site *s, const tensor_shape *from, int axis, tensor_shape *to);
bool rowwise_makes_splits(const site *s);

/* Types an op afresh, whatever the analysis has made of its types and its operands'. */
tufa_status *rowwise_retype(ir_op *op);

/* Whether the op or its regions write state. Assertions and prints do not count. */
bool rowwise_writes(const ir_op *op);

/* Sets the facts of a block's results from those of its parameters, whose types are set too. */
tufa_status *rowwise_walk(analysis *a, ir_block *block, const fact *params, fact *results);

/* For an op with regions. */
tufa_status *rowwise_walk_regions(const site *s);

/* The axis that is an extent, if all the others are fixed; or else -1. */
int rowwise_axis(const sizes *z, const tensor_shape *shape);

/* Makes these the elements of result `index`, which is then mixed or shared as they are. */
bool site_set_sizes(const site *s, int index, const tensor_shape *elements);

/* Whether the operands from `first` on are shared. */
bool site_shares_from(const site *s, int first);

/* The value of an integer or boolean attribute, which the op must have. */
int64_t site_attr(const site *s, const char *name);

static inline const fact *site_fact(const site *s, int operand) {
    return &s->facts[s->op->in[operand]->id];
}
static inline bool site_is(const site *s, int operand, fact_kind kind) {
    return site_fact(s, operand)->kind == kind;
}
static inline const tensor_shape *site_shape(const site *s, int operand) {
    return &s->op->in[operand]->type.shape;
}
static inline tensor_shape *site_result(const site *s, int index) {
    return &s->op->out[index].type.shape;
}
static inline int64_t site_element(const site *s, int operand, int64_t index) {
    return ir_type_element(&s->op->in[operand]->type, index);
}
static inline bool fact_has_rows(const fact *f) {
    return f->kind >= FACT_ROWS && f->kind <= FACT_INDICES;
}

/* The axis of an operand that is plain rows; or else -1. */
static inline int site_axis(const site *s, int operand) {
    return site_is(s, operand, FACT_ROWS) ? rowwise_axis(s->sizes, site_shape(s, operand)) : -1;
}

/* An operand's elements as sizes; of unknown rank if they are not a short vector. */
static inline tensor_shape site_sizes(const site *s, int operand) {
    tensor_shape shape = SHAPE_UNKNOWN;
    tufa_status *error = ir_type_as_shape(&s->op->in[operand]->type, &shape);
    tufa_status_free(error);
    return error ? SHAPE_UNKNOWN : shape;
}
