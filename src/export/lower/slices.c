/* Slices. LiteRT's kernel misplaces an ellipsis that stands for no axes and counts new axes against
 * its limit, and delegates take neither, so both are spelled out. */
#include "export/lower/algebra.h"

#define SLICEABLE \
    (DTYPE(F32) | DTYPES_SIGNED | DTYPE(U8) | DTYPE(U32) | DTYPE(BOOL) | DTYPE(STRING))

enum { FARTHEST = 1 << 30 }; /* the kernel adds a step to a position */
enum { MOST_RANK = 5, WHOLE = -1, BEGIN = 1, END, STEP };

static bool is_whole(const ir_op *op, int entry) {
    const strided_slice_attrs *attrs = op->attrs;
    return !(attrs->shrink_axis_mask >> entry & 1) && attrs->end_mask >> entry & 1 &&
           (attrs->begin_mask >> entry & 1 || !ir_type_element(&op->in[BEGIN]->type, entry)) &&
           ir_type_element(&op->in[STEP]->type, entry) == 1;
}

/* Gives each axis its place in the operands and masks, or WHOLE. The op has no new axes. */
static bool resolve(const ir_op *op, int entries[LIMIT_RANK]) {
    const int64_t ellipsis = ((const strided_slice_attrs *)op->attrs)->ellipsis_mask;
    int64_t count = shape_count(&op->in[BEGIN]->type.shape);
    int rank = lower_rank(op->in[0]), spare = rank, axis = 0;
    if (!dim_is_known(count) || count > 2 * LIMIT_RANK) return false;
    for (int i = 0; i < rank; i++) entries[i] = WHOLE;
    for (int i = 0; i < count; i++) spare -= !(ellipsis >> i & 1);
    for (int i = 0; i < count && spare >= 0; i++)
        if (ellipsis >> i & 1) axis += spare;
        else if (axis >= rank) return false;
        else entries[axis++] = is_whole(op, i) ? WHOLE : i;
    return spare >= 0;
}

/* They may be as large as an int64 can be. */
static ir_value *bounds_of(ir_builder *b, ir_value *x) {
    if (x->type.dtype == TUFA_I64 && !lower_fits_int32(x))
        x = OP(b, clip_by_value, x, ir_scalar(b, TUFA_I64, -FARTHEST),
               ir_scalar(b, TUFA_I64, FARTHEST));
    return cast_build(b, x, TUFA_I32);
}

/* Slices `x` by those of the op's entries, one for each axis. */
static ir_value *slice_by(ir_builder *b, const ir_op *op, ir_value *x, const int *entries,
                          int rank) {
    const strided_slice_attrs *from = op->attrs;
    strided_slice_attrs attrs = {0};
    int64_t places[LIMIT_RANK], count = shape_count(&op->in[BEGIN]->type.shape);
    bool is_as_given = count == rank;
    for (int axis = 0; axis < rank; axis++) {
        int at = entries[axis];
        places[axis] = at == WHOLE ? count : at;
        is_as_given &= at == WHOLE ? is_whole(op, axis) && !from->ellipsis_mask : at == axis;
        attrs.begin_mask |= (at == WHOLE ? 1 : from->begin_mask >> at & 1) << axis;
        attrs.end_mask |= (at == WHOLE ? 1 : from->end_mask >> at & 1) << axis;
        attrs.shrink_axis_mask |= (at == WHOLE ? 0 : from->shrink_axis_mask >> at & 1) << axis;
    }
    /* TensorFlow lets an index override the masks, and LiteRT does not. */
    attrs.begin_mask &= ~attrs.shrink_axis_mask, attrs.end_mask &= ~attrs.shrink_axis_mask;
    ir_value *in[] = {x, NULL, NULL, NULL};
    for (int i = BEGIN; i <= STEP; i++) {
        in[i] = bounds_of(b, op->in[i]);
        if (!is_as_given)
            in[i] = OP(b, gather, LOWER_JOIN(b, in[i], LOWER_INTS(b, i == STEP)),
                       ir_ints(b, TUFA_I32, SHAPE(rank), places), INT(0));
    }
    return ir_result(ir_build(b, &op_strided_slice, &attrs, in, COUNT_OF(in)), 0);
}

/* For any rank: `x` as three axes, of which that one is the second. */
static ir_value *slice_one_axis(ir_builder *b, const ir_op *op, ir_value *x, int rank, int axis,
                                int entry) {
    ir_value *y = slice_by(b, op, lower_around(b, x, rank, axis), (int[]){WHOLE, entry, WHOLE}, 3);
    bool shrinks = ((const strided_slice_attrs *)op->attrs)->shrink_axis_mask >> entry & 1;
    return lower_put_back(b, x, rank, axis, y, lower_dims(b, y, 1, shrinks ? 1 : 2));
}

static ir_value *spell_out(ir_builder *b, const ir_op *op) {
    const strided_slice_attrs *attrs = op->attrs;
    ir_value *x = op->in[0];
    int rank = lower_rank(x), left = rank, entries[LIMIT_RANK];
    if (!resolve(op, entries)) return NULL;
    bool cuts = false;
    for (int axis = 0; axis < rank; axis++) cuts |= entries[axis] != WHOLE;
    if (cuts && rank <= MOST_RANK) {
        if (!attrs->ellipsis_mask && !attrs->new_axis_mask &&
            !((attrs->begin_mask | attrs->end_mask) & attrs->shrink_axis_mask) &&
            shape_count(&op->in[BEGIN]->type.shape) == rank)
            return NULL;
        x = slice_by(b, op, x, entries, rank);
    }
    for (int axis = rank - 1; axis >= 0 && rank > MOST_RANK; axis--) {
        if (entries[axis] == WHOLE) continue;
        x = slice_one_axis(b, op, x, left, axis, entries[axis]);
        left -= (int)(attrs->shrink_axis_mask >> entries[axis] & 1);
    }
    return x;
}

static int bits_below(int64_t mask, int place) {
    return __builtin_popcountll((uint64_t)mask & ((1ULL << place) - 1));
}

/* Those after an ellipsis are counted from the end, so the rank may be unknown. */
static ir_value *new_axes_apart(ir_builder *b, const ir_op *op) {
    const strided_slice_attrs *from = op->attrs;
    int64_t count = shape_count(&op->in[BEGIN]->type.shape), places[2 * LIMIT_RANK];
    const int64_t fresh = from->new_axis_mask & ~from->ellipsis_mask;
    if (!dim_is_known(count) || count > 2 * LIMIT_RANK || !bits_below(fresh, (int)count))
        return NULL;
    strided_slice_attrs attrs = {0};
    int kept = 0, split = (int)count;
    for (int i = 0; i < count; i++) {
        if (from->ellipsis_mask >> i & 1) split = i;
        if (fresh >> i & 1) continue;
        attrs.begin_mask |= (from->begin_mask >> i & 1) << kept;
        attrs.end_mask |= (from->end_mask >> i & 1) << kept;
        attrs.ellipsis_mask |= (from->ellipsis_mask >> i & 1) << kept;
        attrs.shrink_axis_mask |= (from->shrink_axis_mask >> i & 1) << kept;
        places[kept++] = i;
    }
    ir_value *x = op->in[0];
    if (kept > !!attrs.ellipsis_mask) {
        ir_value *in[] = {x, NULL, NULL, NULL}, *which = ir_ints(b, TUFA_I32, SHAPE(kept), places);
        for (int i = BEGIN; i <= STEP; i++) in[i] = OP(b, gather, op->in[i], which, INT(0));
        x = ir_result(ir_build(b, &op_strided_slice, &attrs, in, COUNT_OF(in)), 0);
    }
    const int64_t staying = fresh | ~from->shrink_axis_mask;
    for (int i = 0; i < split; i++)
        if (fresh >> i & 1) x = F2(expand_dims, x, INT(bits_below(staying, i)));
    for (int i = (int)count - 1; i > split; i--)
        if (fresh >> i & 1) x = F2(expand_dims, x, INT(-bits_below(staying >> i, (int)count - i)));
    return x;
}

/* An ellipsis is left only where the rank is unknown. It is lent an axis, to be sure of one. */
static ir_value *built_in(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = lower_attrs_like(op, TFLITE_STRIDED_SLICE);
    tflite_options *o = &attrs.options;
    o->begin_mask &= ~o->shrink_axis_mask, o->end_mask &= ~o->shrink_axis_mask;
    int place = o->ellipsis_mask ? __builtin_ctzll((uint64_t)o->ellipsis_mask) : 0;
    int64_t lent = place - bits_below(o->shrink_axis_mask & ~o->new_axis_mask, place);
    ir_value *x = op->in[0];
    int added = !!o->ellipsis_mask + __builtin_popcountll((uint64_t)o->new_axis_mask);
    int rank = x->type.shape.rank;
    if (rank == RANK_UNKNOWN ? o->new_axis_mask : rank + added > MOST_RANK) return NULL;
    ir_type type = op->out->type;
    if (o->ellipsis_mask) {
        x = F2(expand_dims, x, INT(place - bits_below(o->new_axis_mask, place)));
        type = (ir_type){.dtype = type.dtype, .shape = SHAPE_UNKNOWN};
    }
    ir_value *begin = bounds_of(b, op->in[BEGIN]), *end = bounds_of(b, op->in[END]),
             *step = bounds_of(b, op->in[STEP]);
    x = BUILTIN_OP(b, &attrs, &type, x, begin, end, step);
    return o->ellipsis_mask ? IR_BUILD(b, &op_squeeze, &((squeeze_attrs){{1, &lent}}), x) : x;
}

/* A size of -1 means the rest, as it does for the built-in op. */
static ir_value *slice_axis_by_axis(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *begin = lower_to_int32(b, op->in[1]),
             *size = lower_to_int32(b, op->in[2]);
    int rank = lower_rank(x);
    for (int axis = 0; axis < rank; axis++) {
        if (dim_same(op->in[0]->type.shape.dims[axis], op->out->type.shape.dims[axis]) &&
            lower_rank(op->out) == rank)
            continue;
        ir_value *y = OP(b, slice, lower_around(b, x, rank, axis),
                         OP(b, pack, INT(0), lower_element(b, begin, axis), INT(0)),
                         OP(b, pack, INT(-1), lower_element(b, size, axis), INT(-1)));
        x = lower_put_back(b, x, rank, axis, y, lower_dims(b, y, 1, 2));
    }
    return x;
}

static const lower_rule rules[] = {
    {&op_strided_slice, SLICEABLE, .rewrite = new_axes_apart},
    {&op_strided_slice, SLICEABLE, .needs_ranks = true, .rewrite = spell_out},
    {&op_strided_slice, SLICEABLE, MOST_RANK, .rewrite = built_in},
    {&op_slice, SLICEABLE, MOST_RANK, .code = TFLITE_SLICE, .as_int32 = 6},
    {&op_slice, SLICEABLE, .needs_ranks = true, .rewrite = slice_axis_by_axis},
};

LOWER_FAMILY(slices, rules);
