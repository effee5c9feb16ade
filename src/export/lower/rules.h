/* How TensorFlow's ops become LiteRT's. One sweep offers each op to the rules in order, and the
 * first that applies replaces it: with _Builtin ops, or with other TensorFlow ops, which are folded
 * if they can be and otherwise offered in their turn. An op's operands are lowered before it is. */
#pragma once

#include "export/lower/builtin.h"
#include "passes/pass.h"
#include "passes/support/match.h"

typedef struct {
    const op_def *op; /* NULL for any */

    /* Where it applies. A field left at zero sets no condition. */
    dtype_set dtypes; /* of the operands that share the op's main dtype, or else of the first */
    int most_rank; /* of every operand and result whose rank is known */
    bool (*when)(const ir_op *op);

    /* Each gives NULL or false, having built nothing, if it does not apply after all. */
    ir_value *(*rewrite)(ir_builder *b, const ir_op *op); /* for an op of one result */
    bool (*rewrite_all)(ir_builder *b, const ir_op *op, ir_value **results);

    /* With neither function: the built-in op that has the same operands and results, and options
     * named as the attributes are. */
    int code;
    unsigned as_int32; /* a bit for each operand that it takes only as int32 */
    dtype_set gives; /* for its last result; any other is cast from int32 */

    bool needs_ranks; /* a further condition: every operand's is known */
} lower_rule;

typedef struct {
    const lower_rule *rules;
    size_t count;
} lower_family;

#define LOWER_FAMILY(name, table) const lower_family lower_rules_##name = {table, COUNT_OF(table)}

#define FAMILY(name) extern const lower_family lower_rules_##name;
#include "export/lower/families.def"
#undef FAMILY

/* The sweep, and the passes that go just before and after it. */
extern const pass_def lower_recognise_idioms, lower_pass, lower_merge_repeats;

/* True for what follows an op that tufa does not know. It has no rule, and is not to blame. */
bool lower_lacks_dtype(const ir_op *op);

/* The dtype that a rule's `dtypes` is matched with. */
tufa_dtype lower_main_dtype(const ir_op *op);

/* Of the rules for this very op on that dtype, the one that states the most axes; or NULL. */
const lower_rule *lower_rule_for(const op_def *def, tufa_dtype dtype);

/* The attributes of that built-in op, as a rule with no function would set them. */
builtin_attrs lower_attrs_like(const ir_op *op, int code);

/* Builds it over these operands, with the op's result types. True unless that fails. */
bool lower_as(ir_builder *b, const ir_op *op, const builtin_attrs *attrs, ir_value *const *in,
              int in_count, ir_value **results);
