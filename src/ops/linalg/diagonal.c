/* Ops that read and write bands of diagonals. Diagonal 0 is the main one and those above it count
 * up. A band is packed with its highest diagonal first, each padded to the length of the longest.
 */
#include "ops/array/box.h"
#include "ops/grad.h"
#include "ops/linalg/matrix.h"

/* Where a short diagonal sits in its row: first for those above the main one, then below. */
typedef struct {
    enum { LEFT_LEFT, LEFT_RIGHT, RIGHT_LEFT, RIGHT_RIGHT } align;
} band_attrs;

typedef struct {
    int64_t lowest, highest;
} band;

/* `k` is NULL in the first version of each op, which has only the main diagonal. */
static tufa_status *band_of(const tensor *k, band *out) {
    *out = (band){0};
    if (!k) return NULL;
    REQUIRE(k->shape.rank <= 1 && (k->count == 1 || k->count == 2),
            "k has shape %s, but must have one or two elements", SHAPE_TEXT(&k->shape));
    *out = (band){tensor_int(k, 0), tensor_int(k, k->count - 1)};
    REQUIRE(out->lowest <= out->highest, "k must not fall");
    return NULL;
}

/* The rows and columns that the longest diagonal of the band does not touch. */
static int64_t rows_skipped(band b) { return -int_min(b.highest, 0); }
static int64_t columns_skipped(band b) { return int_max(b.lowest, 0); }

static int64_t longest_of(band b, const tensor_shape *matrices) {
    return int_min(matrix_rows(matrices) - rows_skipped(b),
                   shape_last(matrices) - columns_skipped(b));
}

static tufa_status *packed_shape(const tensor_shape *matrices, const tensor *k, tensor_shape *out) {
    band b;
    TRY(band_of(k, &b));
    bool is_known = dim_is_known(matrix_rows(matrices)) && dim_is_known(shape_last(matrices));
    REQUIRE(!is_known ||
                ((!b.lowest || -b.lowest < matrix_rows(matrices)) &&
                 (!b.highest || b.highest < shape_last(matrices)) && longest_of(b, matrices) >= 0),
            "k is out of range for matrices of shape %s", SHAPE_TEXT(matrices));
    *out = matrix_batch(*matrices);
    if (b.lowest != b.highest) TRY(shape_append(out, b.highest - b.lowest + 1));
    return shape_append(out, is_known ? longest_of(b, matrices) : DIM_UNKNOWN);
}

static tufa_status *copy_band(const op_call *call, const tensor *k, const tensor *matrices,
                              const tensor *packed, bool packs) {
    int align = call->attrs ? (int)((const band_attrs *)call->attrs)->align : LEFT_LEFT;
    band b;
    TRY(band_of(k, &b));
    if (packed->count == 0) return NULL;
    int64_t columns = shape_last(&matrices->shape), area = matrix_rows(&matrices->shape) * columns;
    int64_t longest = shape_last(&packed->shape), diagonals = b.highest - b.lowest + 1;
    int64_t batch = matrices->count / area, size = (int64_t)dtype_size(packed->dtype);
    for (int64_t d = b.lowest; d <= b.highest; d++) {
        band one = {d, d};
        int64_t length = longest_of(one, &matrices->shape);
        bool right = align == RIGHT_RIGHT || align == (d > 0 ? RIGHT_LEFT : LEFT_RIGHT);
        if (length <= 0) continue;
        tensor_box spread = {
            tensor_at(matrices, rows_skipped(one) * columns + columns_skipped(one)),
            size,
            SHAPE(batch, length),
            {area, columns + 1}};
        tensor_box row = {
            tensor_at(packed, (b.highest - d) * longest + (right ? longest - length : 0)),
            size,
            SHAPE(batch, length),
            {diagonals * longest, 1}};
        box_copy(packs ? row : spread, packs ? spread : row);
    }
    return NULL;
}

static const tensor *known_operand(const op_types *t, int index) {
    return index < t->in_count ? t->in[index].value : NULL;
}
static const tensor *given_operand(const op_call *call, int index) {
    return index < call->in_count ? &call->in[index] : NULL;
}

static void fill_with_padding(const op_call *call) {
    box_fill(box_of(&call->out[0]), call->in_count > 1 ? call->in[call->in_count - 1].data : NULL);
}

static tufa_status *diag_part_shape(const op_types *t) {
    return packed_shape(&t->in[0].shape, known_operand(t, 1), &t->out[0].shape);
}

static tufa_status *diag_part_eval(op_call *call) {
    fill_with_padding(call);
    return copy_band(call, given_operand(call, 1), &call->in[0], &call->out[0], true);
}

static tufa_status *set_diag_shape(const op_types *t) {
    tensor_shape packed;
    TRY(packed_shape(&t->in[0].shape, known_operand(t, 2), &packed));
    TRY(op_expect_shape(t, 1, &packed));
    return op_same_shape(t);
}

static tufa_status *set_diag_eval(op_call *call) {
    box_copy(box_of(&call->out[0]), box_of(&call->in[0]));
    return copy_band(call, given_operand(call, 2), &call->out[0], &call->in[1], false);
}

/* A size of -1 is the least that holds the band; if both are, the matrices are square. */
static tufa_status *fit_band(const op_types *t, band b, int64_t *rows, int64_t *columns) {
    const tensor_shape *packed = &t->in[0].shape;
    int64_t least_rows = shape_last(packed) + rows_skipped(b),
            least_columns = shape_last(packed) + columns_skipped(b);
    *rows = t->in_count > 1 ? tensor_int(t->in[2].value, 0) : -1;
    *columns = t->in_count > 1 ? tensor_int(t->in[3].value, 0) : -1;
    if (*rows == -1 && *columns == -1) *rows = *columns = int_max(least_rows, least_columns);
    if (*rows == -1) *rows = least_rows;
    if (*columns == -1) *columns = least_columns;
    REQUIRE(int_min(*rows - least_rows, *columns - least_columns) == 0,
            "diagonal of shape %s does not fit %" PRId64 " rows and %" PRId64 " columns",
            SHAPE_TEXT(packed), *rows, *columns);
    return NULL;
}

static tufa_status *diag_shape(const op_types *t) {
    tensor_shape packed = t->in[0].shape, *out = &t->out[0].shape;
    int64_t rows = DIM_UNKNOWN, columns = DIM_UNKNOWN;
    band b;
    TRY(band_of(known_operand(t, 1), &b));
    if (dim_is_known(shape_last(&packed))) TRY(fit_band(t, b, &rows, &columns));
    *out = packed;
    if (b.lowest == b.highest) TRY(shape_append(out, 0));
    else
        REQUIRE(packed.rank > 1 && dim_compatible(matrix_rows(&packed), b.highest - b.lowest + 1),
                "diagonal has shape %s, but k names %" PRId64 " diagonals", SHAPE_TEXT(&packed),
                b.highest - b.lowest + 1);
    *out = matrix_resized(*out, rows, columns);
    return NULL;
}

static tufa_status *diag_eval(op_call *call) {
    fill_with_padding(call);
    return copy_band(call, given_operand(call, 1), &call->out[0], &call->in[0], false);
}

/* Version 2 adds operands, and version 3 the choice of alignment. */
#define THREE_VERSIONS(id, op_name, result, first_operands, later_operands)           \
    const op_def op_matrix_##id##_v1 = {                                              \
        .name = op_name, .inputs = OP_ARGS first_operands, BAND_OP(id, result)};      \
    const op_def op_matrix_##id##_v2 = {                                              \
        .name = op_name "V2", .inputs = OP_ARGS later_operands, BAND_OP(id, result)}; \
    const op_def op_matrix_##id##_v3 = {                                              \
        .name = op_name "V3",                                                         \
        .inputs = OP_ARGS later_operands,                                             \
        BAND_OP(id, result),                                                          \
        .attrs = OP_ATTRS(band_attrs,                                                 \
                          OP_ENUM(band_attrs, align,                                  \
                                  "LEFT_LEFT LEFT_RIGHT RIGHT_LEFT RIGHT_RIGHT", RIGHT_LEFT))}
#define BAND_OP(id, result)                                                            \
    .outputs = OP_ARGS(ARG(result, 0, ARG_T)), .shape = id##_shape, .eval = id##_eval, \
    .traits = OP_SYMBOLIC, .grad = grad_by_moves

#define MATRICES ARG("input", DTYPES_PLAIN, ARG_T | ARG_MIN_RANK(2))
#define PACKED ARG("diagonal", DTYPES_PLAIN, ARG_T | ARG_MIN_RANK(1))
#define BAND ARG("k", DTYPE(I32), ARG_STATIC)
#define SIDE(name) ARG(name, DTYPE(I32), ARG_STATIC | ARG_RANK(0))
#define PADDING ARG("padding_value", 0, ARG_T | ARG_RANK(0))

THREE_VERSIONS(diag, "MatrixDiag", "output", (PACKED),
               (PACKED, BAND, SIDE("num_rows"), SIDE("num_cols"), PADDING));
THREE_VERSIONS(diag_part, "MatrixDiagPart", "diagonal", (MATRICES), (MATRICES, BAND, PADDING));
THREE_VERSIONS(set_diag, "MatrixSetDiag", "output", (MATRICES, PACKED), (MATRICES, PACKED, BAND));

/* How many diagonals to keep on one side of the main one; a negative number keeps all. */
static tufa_status *band_reach(const op_call *call, int operand, int64_t most, int64_t *out) {
    int64_t reach = tensor_int(&call->in[operand], 0);
    REQUIRE(reach <= most, "%s is %" PRId64 ", out of range for matrices of shape %s",
            ir_operand_arg(call->op, operand)->name, reach, SHAPE_TEXT(&call->in[0].shape));
    *out = reach < 0 ? most : reach;
    return NULL;
}

static tufa_status *band_part_eval(op_call *call) {
    const tensor *x = &call->in[0], *out = &call->out[0];
    int64_t rows = matrix_rows(&x->shape), columns = shape_last(&x->shape), below = 0, above = 0;
    TRY(band_reach(call, 1, rows, &below));
    TRY(band_reach(call, 2, columns, &above));
    tensor_zero(out);
    for (int64_t row = 0; row < x->count / columns; row++) {
        int64_t begin = int_max(row % rows - below, 0),
                end = int_min(row % rows + above + 1, columns);
        if (begin < end)
            memcpy(tensor_at(out, row * columns + begin), tensor_at(x, row * columns + begin),
                   (size_t)(end - begin) * dtype_size(x->dtype));
    }
    return NULL;
}

const op_def op_matrix_band_part = {
    .name = "MatrixBandPart",
    .inputs = OP_ARGS(MATRICES, ARG("num_lower", DTYPES_INDEX, ARG_U | ARG_RANK(0)),
                      ARG("num_upper", 0, ARG_U | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("band", 0, ARG_T)),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = band_part_eval,
    .grad = grad_self_adjoint,
};
