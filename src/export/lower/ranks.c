/* The last resort for an op with more axes than its kernel takes: axes merge. */
#include "export/lower/algebra.h"

enum { MOST_OPERANDS = 3 };

/* ---- Broadcasting ---- */

typedef enum { FULL, REPEATED, UNSURE } presence;

static presence presence_at(const ir_op *op, int operand, int axis) {
    const tensor_shape *own = &op->in[operand]->type.shape, *whole = &op->out->type.shape;
    int at = axis - (whole->rank - own->rank);
    if (at < 0 || own->dims[at] == 1) return REPEATED;
    if (dim_same(own->dims[at], whole->dims[axis])) return FULL;
    for (int i = 0; i < op->in_count; i++) {
        const tensor_shape *other = &op->in[i]->type.shape;
        int its = axis - (whole->rank - other->rank);
        if (i != operand && its >= 0 && other->dims[its] != 1) return UNSURE;
    }
    return FULL;
}

static bool joins_previous(const ir_op *op, int axis) {
    for (int i = 0; i < op->in_count; i++)
        if (presence_at(op, i, axis) == UNSURE ||
            presence_at(op, i, axis) != presence_at(op, i, axis - 1))
            return false;
    return true;
}

/* `starts` has the result's first axis in each group, and then its rank. */
static ir_value *grouped(ir_builder *b, ir_value *x, const int *starts, int count) {
    int missing = starts[count] - lower_rank(x);
    ir_value *dims[LIMIT_RANK];
    for (int i = 0; i < count; i++)
        dims[i] = lower_extent(b, x, (int)int_max(starts[i] - missing, 0), starts[i + 1] - missing);
    return lower_rank(x) ? F2(reshape, x, lower_pack(b, dims, count)) : x;
}

static ir_value *result_shape(ir_builder *b, const ir_op *op) {
    ir_value *shape = NULL;
    for (int i = 0; i < op->in_count; i++)
        if (lower_rank(op->in[i]))
            shape = shape ? F2(broadcast_args, shape, F1(shape, op->in[i])) : F1(shape, op->in[i]);
    return shape;
}

/* Neighbours merge where each operand has both or neither. Failing that, the operands are spread.
 */
static ir_value *elementwise(ir_builder *b, const ir_op *op) {
    bool broadcasts =
        op->def->traits & OP_ELEMENTWISE || op->def == &op_equal || op->def == &op_not_equal;
    const lower_rule *rule = broadcasts ? lower_rule_for(op->def, lower_main_dtype(op)) : NULL;
    int rank = lower_rank(op->out), starts[LIMIT_RANK + 1], count = 0;
    if (!rule || !rule->most_rank || rank <= rule->most_rank) return NULL;
    for (int axis = 0; axis < rank; axis++)
        if (!axis || !joins_previous(op, axis)) starts[count++] = axis;
    starts[count] = rank;
    ir_value *in[MOST_OPERANDS], *shape = result_shape(b, op);
    for (int i = 0; i < op->in_count; i++)
        in[i] = count <= rule->most_rank || !lower_rank(op->in[i])
                    ? grouped(b, op->in[i], starts, count)
                    : lower_flat(b, F2(broadcast_to, op->in[i], shape));
    return F2(reshape, ir_result(ir_build(b, op->def, op->attrs, in, op->in_count), 0), shape);
}

/* ---- Moves ---- */

/* Brings each run of axes to its place, past those that are still to be placed before it. */
static ir_value *transpose(ir_builder *b, const ir_op *op) {
    permutation wanted;
    ir_value *x = match_transpose(op->out, &wanted), *whole = x;
    if (!x) return NULL;
    int rank = wanted.rank;
    bool is_placed[LIMIT_RANK] = {false};
    for (int done = 0, length; done < rank; done += length) {
        int first = (int)wanted.axes[done];
        for (length = 1; done + length < rank && wanted.axes[done + length] == first + length;)
            length++;
        ir_value *sizes[] = {INT(1), INT(1), INT(1), INT(1)};
        bool moves = false;
        for (int axis = 0; axis < rank; axis++) {
            int group = is_placed[axis] ? 0 : axis < first ? 1 : axis < first + length ? 2 : 3;
            sizes[group] = MUL(sizes[group], lower_dim(b, whole, axis));
            moves |= group == 1, is_placed[axis] |= group == 2;
        }
        if (moves)
            x = F2(transpose, F2(reshape, x, lower_pack(b, sizes, 4)), LOWER_INTS(b, 0, 2, 1, 3));
    }
    return F2(
        reshape, x,
        OP(b, gather, F1(shape, whole), ir_ints(b, TUFA_I32, SHAPE(rank), wanted.axes), INT(0)));
}

static ir_value *pad(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *amounts = lower_to_int32(b, op->in[1]), *none = LOWER_INTS(b, 0, 0);
    int rank = lower_rank(x);
    for (int axis = 0; axis < rank; axis++) {
        if (!ir_type_element(&op->in[1]->type, 2 * axis) &&
            !ir_type_element(&op->in[1]->type, 2 * axis + 1))
            continue;
        ir_value *y = OP(b, pad_v2, lower_around(b, x, rank, axis),
                         OP(b, pack, none, lower_element(b, amounts, axis), none),
                         op->in_count > 2 ? op->in[2] : NUM(0));
        x = lower_put_back(b, x, rank, axis, y, lower_dims(b, y, 1, 2));
    }
    return x;
}

static ir_value *concat(ir_builder *b, const ir_op *op) {
    int count = op->in_count - 1, rank = lower_rank(op->out), axis;
    ir_value **parts =
        rank > 3 && lower_match_axis(op->in[count], rank, &axis) ? lower_operands(b, op) : NULL;
    if (!parts) return NULL;
    for (int i = 0; i < count; i++) parts[i] = lower_around(b, parts[i], rank, axis);
    ir_value *y = lower_join_list(b, parts, count, 1);
    return lower_put_back(b, op->in[0], rank, axis, y, lower_dims(b, y, 1, 2));
}

static ir_value *expand_dims(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0];
    int axis, rank = lower_rank(x);
    if (!lower_match_axis(op->in[1], rank + 1, &axis)) return NULL;
    return F2(
        reshape, x,
        LOWER_JOIN(b, lower_dims(b, x, 0, axis), LOWER_INTS(b, 1), lower_dims(b, x, axis, rank)));
}

static const lower_rule rules[] = {
    RANKED(concat, MOVABLE, concat),
    RANKED(expand_dims, 0, expand_dims),
    {NULL, .needs_ranks = true, .rewrite = elementwise},
    RANKED(transpose, MOVABLE, transpose),
    RANKED(pad, MOVABLE, pad),
    RANKED(pad_v2, MOVABLE, pad),
};

LOWER_FAMILY(ranks, rules);
