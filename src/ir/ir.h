/* The IR: SSA values, and ops in TensorFlow's vocabulary, in blocks.
 *
 * A block lists its ops in an order in which they can run, and ends with a Return. An op may hold
 * blocks as regions. A region sees only its own parameters, never a value outside it. */
#pragma once

#include "ir/op_def.h"

typedef struct ir_block ir_block;
typedef struct ir_func ir_func;

typedef struct ir_use {
    ir_op *op;
    int index;
    bool is_last; /* set by ir_number */
    struct ir_use *next, **link;
} ir_use;

struct ir_value {
    ir_type type;
    ir_op *op; /* NULL for a parameter */
    ir_block *block;
    int index; /* among the op's results or the block's parameters */
    int id; /* dense within the block; set by ir_number */
    ir_use *uses;
    const char *name; /* for the text form; may be NULL */
};

/* Where an op came from, for messages. Any of these may be NULL. */
typedef struct {
    const char *node, *function;
    const char *device; /* where the model asked for it to run, which changes nothing */
} ir_origin;

struct ir_op {
    const op_def *def;
    const void *attrs;
    ir_origin origin;
    ir_value **in; /* change only through ir_set_operand */
    ir_value *out;
    ir_block **regions;
    int in_count, out_count, region_count;
    /* Its shape rule failed, as it will again if the op runs. Rewrites leave it alone. */
    bool faulty;
    bool is_typed; /* set by op_infer; cleared when an operand, or its type, changes */
    int id; /* position in the block; set by ir_number */
    ir_use *uses; /* one for each operand */
    ir_block *block; /* NULL once erased */
    ir_op *previous, *next;
};

struct ir_block {
    ir_func *func;
    ir_op *parent; /* NULL for a function's body */
    ir_value **params;
    int param_count, param_capacity;
    ir_op *first, *last;
    int value_count, op_count, widest; /* set by ir_number: the most operands plus results */
};

/* A function owns everything in it. Erased ops keep their memory and constants; a clone does not.
 */
struct ir_func {
    mem_arena arena;
    const char *name;
    ir_block *body;
    mem_budget *budget; /* borrowed; charged for constants that passes make */
    int64_t ops_built;
};

/* The two ops that the IR itself knows. */
typedef struct {
    tensor value;
} ir_const_attrs;
extern const op_def op_const, op_return;

tufa_status *ir_func_new(const char *name, mem_budget *budget, ir_func **out);
void ir_func_free(ir_func *func);

/* An empty block, to be given to an op as a region. */
tufa_status *ir_block_new(ir_func *func, ir_block **out);
tufa_status *ir_add_param(ir_block *block, ir_type type, ir_value **out);

/* The parameter must be unused. Later ones move down. */
void ir_remove_param(ir_block *block, int index);

/* The Return op, whose operands are the block's results; NULL until the block has one. */
static inline ir_op *ir_return_of(const ir_block *block) {
    return block->last && block->last->def == &op_return ? block->last : NULL;
}

/* Visits a block's ops, not those in their regions. The current op may be erased or moved. */
#define IR_EACH_OP(op, block)                                               \
    for (ir_op *op = (block)->first, *op##_next = op ? op->next : NULL; op; \
         op = op##_next, op##_next = op ? op->next : NULL)

#define IR_EACH_USE(use, value) for (const ir_use *use = (value)->uses; use; use = use->next)

void ir_set_operand(ir_op *op, int index, ir_value *value);

/* Points every use of `old` at `replacement`, which inherits the name if it has none. */
void ir_replace(ir_value *old, ir_value *replacement);

/* Moves the op before `before` in `block`, or to the end if that is NULL. */
void ir_move(ir_op *op, ir_block *block, ir_op *before);

/* The op's results must be unused. */
void ir_erase(ir_op *op);

bool ir_is_used(const ir_op *op);

/* The one op that uses the value, if it has exactly one use. */
static inline ir_op *ir_sole_user(const ir_value *value) {
    return value->uses && !value->uses->next ? value->uses->op : NULL;
}

/* The op that defines the value, if it is a sound op of this kind. */
static inline ir_op *ir_defined_by(const ir_value *value, const op_def *def) {
    return value->op && value->op->def == def && !value->op->faulty ? value->op : NULL;
}

/* The value of a Const, which may be deferred; `type.value` is the same if it is not. */
static inline const tensor *ir_constant_of(const ir_value *value) {
    const ir_op *op = ir_defined_by(value, &op_const);
    return op ? &((const ir_const_attrs *)op->attrs)->value : NULL;
}

/* The OP_EFFECTS traits of the op and of everything in its regions. */
unsigned ir_effects(const ir_op *op);

/* The argument that an operand belongs to. */
static inline const op_arg *ir_operand_arg(const ir_op *op, int index) {
    return op_arg_at(&op->def->inputs, op->attrs, op->in_count, index);
}

/* Sets the ids, counts and last uses of a block and its regions. They hold until the next change.
 */
void ir_number(ir_block *block);

/* Adds 'node "dense/MatMul" (MatMul)' to an error, if there is one. */
tufa_status *ir_blame(const ir_op *op, tufa_status *error);
