/* Single diagonals of matrices, and bands. */
#include "export/lower/algebra.h"

#define DTYPES_HELD (DTYPES_NUMBER | DTYPE(BOOL))

/* The kernels would take any other dtype for float32. */
#define DTYPES_BUILT_IN (DTYPE(F32) | DTYPES_SIGNED | DTYPE(U8))

/* Which diagonal the operand at that place names; the main one if the op has no such operand. */
static bool match_diagonal(const ir_op *op, int place, int64_t *out) {
    int64_t both[2];
    *out = 0;
    if (op->in_count <= place || match_ints(op->in[place], 1, out)) return true;
    return match_ints(op->in[place], 2, both) && (*out = both[0]) == both[1];
}

/* For each element of a matrix, which diagonal it is on. */
static ir_value *diagonals_of(ir_builder *b, ir_value *x) {
    return SUB(lower_count(b, lower_dim(b, x, -1)),
               F2(expand_dims, lower_count(b, lower_dim(b, x, -2)), INT(1)));
}

static ir_value *diag_part(ir_builder *b, const ir_op *op) {
    int64_t k;
    if (!match_diagonal(op, 1, &k)) return NULL;
    ir_value *x = op->in[0], *rows = lower_dim(b, x, -2), *columns = lower_dim(b, x, -1);
    ir_value *length = F2(minimum, ADD(rows, INT(int_min(k, 0))), SUB(columns, INT(int_max(k, 0))));
    ir_value *first = k < 0 ? MUL(columns, INT(-k)) : INT(k);
    ir_value *places = ADD(MUL(lower_count(b, length), ADD(columns, INT(1))), first);
    x = F2(reshape, x, LOWER_JOIN(b, lower_dims(b, x, 0, -2), F1(pack, MUL(rows, columns))));
    return OP(b, gather, x, places, INT(-1));
}

static ir_value *set_diag(ir_builder *b, const ir_op *op) {
    int64_t k;
    if (!match_diagonal(op, 2, &k)) return NULL;
    ir_value *x = op->in[0], *values = op->in[1];
    builtin_attrs attrs = builtin_of(TFLITE_MATRIX_SET_DIAG);
    if (!k && dtype_in(x->type.dtype, DTYPES_BUILT_IN))
        return BUILTIN_OP(b, &attrs, &op->out->type, x, values);
    ir_value *before = INT(int_max(k, 0));
    ir_value *after = SUB(SUB(lower_dim(b, x, -1), lower_dim(b, values, -1)), before);
    values = lower_pad_axis(b, values, lower_rank(values) - 1, before, after);
    return SELECT(F2(equal, diagonals_of(b, x), INT(k)), F2(expand_dims, values, INT(-2)), x);
}

/* A size of -1 is the least that will do, or that of the square if both are. */
static ir_value *make_diag(ir_builder *b, const ir_op *op) {
    int64_t k, sizes[] = {-1, -1};
    bool is_plain = op->in_count == 1;
    if (!match_diagonal(op, 1, &k) ||
        !(is_plain || (match_ints(op->in[2], 1, &sizes[0]) && match_ints(op->in[3], 1, &sizes[1]))))
        return NULL;
    ir_value *x = op->in[0], *length = lower_dim(b, x, -1), *dims[2];
    bool is_square = sizes[0] < 0 && sizes[1] < 0;
    builtin_attrs attrs = builtin_of(TFLITE_MATRIX_DIAG);
    if (!k && is_square && (is_plain || match_splat(op->in[4], 0)) &&
        dtype_in(x->type.dtype, DTYPES_BUILT_IN))
        return BUILTIN_OP(b, &attrs, &op->out->type, x);
    for (int i = 0; i < 2; i++) {
        int64_t more = is_square ? int_max(k, -k) : int_max(i ? k : -k, 0);
        dims[i] = sizes[i] < 0 ? ADD(length, INT(more)) : INT(sizes[i]);
    }
    ir_value *blank = F2(fill, LOWER_JOIN(b, lower_dims(b, x, 0, -1), lower_pack(b, dims, 2)),
                         is_plain ? NUM(0) : op->in[4]);
    return OP(b, matrix_set_diag_v3, blank, x, INT(k));
}

static ir_value *band_part(ir_builder *b, const ir_op *op) {
    ir_value *k = diagonals_of(b, op->in[0]), *within[2];
    for (int i = 0; i < 2; i++) {
        ir_value *most = lower_to_int32(b, op->in[i + 1]);
        most = SELECT(F2(less, most, INT(0)), INT(INT32_MAX), most);
        within[i] = i ? F2(less_equal, k, most) : F2(greater_equal, k, F1(neg, most));
    }
    return SELECT(F2(logical_and, within[0], within[1]), op->in[0], NUM(0));
}

FORMULA(tensor_diag, F2(reshape, F1(matrix_diag_v1, lower_flat(b, x)),
                        LOWER_JOIN(b, F1(shape, x), F1(shape, x))))

static ir_value *tensor_diag_part(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *side = lower_extent(b, x, 0, lower_rank(x) / 2);
    return F2(reshape, F1(matrix_diag_part_v1, LOWER_RESHAPE(b, x, side, side)),
              lower_dims(b, x, 0, lower_rank(x) / 2));
}

#define VERSIONS(name, function)                                                        \
    RANKED(name##_v1, DTYPES_HELD, function), RANKED(name##_v2, DTYPES_HELD, function), \
        RANKED(name##_v3, DTYPES_HELD, function)

static const lower_rule rules[] = {
    VERSIONS(matrix_diag, make_diag),
    VERSIONS(matrix_diag_part, diag_part),
    VERSIONS(matrix_set_diag, set_diag),
    {&op_matrix_band_part, DTYPES_HELD, .rewrite = band_part},
    {&op_diag, DTYPES_HELD, .rewrite = tensor_diag},
    RANKED(diag_part, DTYPES_HELD, tensor_diag_part),
};

LOWER_FAMILY(diagonals, rules);
