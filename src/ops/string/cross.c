/* The ops that cross features. */
#include "ops/ops.h"
#include "ops/string/crosser.h"
#include "ops/string/strings.h"

#define FEATURE_DTYPES (DTYPE(I64) | DTYPE(STRING))
#define USUAL_SEPARATOR "_X_"

typedef struct {
    int64_t N, num_buckets, hash_key;
    attr_dtypes dense_types;
    tufa_dtype out_type;
} sparse_cross_attrs;

static tufa_status *sparse_cross_shape(const op_types *t) {
    t->out[0].shape = SHAPE(DIM_UNKNOWN, 2);
    t->out[2].shape = SHAPE(2);
    return NULL;
}

static tufa_status *run_sparse(op_call *call, crosser c) {
    const sparse_cross_attrs *attrs = call->attrs;
    const tensor *in = call->in;
    int64_t n = attrs->N, *splits, widest = 0;
    TRY_NEW(c.columns, call->scratch, n + attrs->dense_types.count);
    for (int64_t i = 0; i < n; i++)
        TRY(crosser_add_sparse(&c, call, &in[i], &in[n + i], &in[2 * n + i]));
    for (int64_t i = 0; i < attrs->dense_types.count; i++)
        TRY(crosser_add_dense(&c, call, &in[3 * n + i]));
    TRY(crosser_run(&c, call, 1, &splits));

    TRY(op_allocate(call, 0, &SHAPE(splits[c.rows], 2)));
    TRY(op_allocate(call, 2, &SHAPE(2)));
    int64_t *index = call->out[0].data;
    for (int64_t row = 0; row < c.rows; row++) {
        int64_t width = splits[row + 1] - splits[row];
        for (int64_t column = 0; column < width; column++) *index++ = row, *index++ = column;
        widest = int_max(widest, width);
    }
    tensor_store_ints(&call->out[2], 0, 2, (int64_t[]){c.rows, widest});
    return NULL;
}

static tufa_status *sparse_cross_eval(op_call *call) {
    const sparse_cross_attrs *attrs = call->attrs;
    return run_sparse(call, (crosser){.separator = str_of(USUAL_SEPARATOR),
                                      .buckets = attrs->num_buckets,
                                      .seed = &attrs->hash_key});
}

static tufa_status *sparse_cross_v2_eval(op_call *call) {
    return run_sparse(call, (crosser){.separator = strings_of(&call->in[call->in_count - 1])[0]});
}

static tufa_status *sparse_cross_hashed_eval(op_call *call) {
    const tensor *buckets = &call->in[call->in_count - 3], *strong = buckets + 1,
                 *salt = strong + 1;
    REQUIRE(salt->count == 2, "salt must have 2 elements");
    return run_sparse(call, (crosser){.buckets = tensor_int(buckets, 0),
                                      .sip_key = tensor_int(strong, 0) ? salt->data : NULL});
}

#define SPARSE_LIST(name, dtypes, rank) \
    ARG(name, dtypes, ARG_RANK(rank), ARG_LENGTH(sparse_cross_attrs, N))
#define COLUMNS                                                                      \
    SPARSE_LIST("indices", DTYPE(I64), 2), SPARSE_LIST("values", FEATURE_DTYPES, 1), \
        SPARSE_LIST("shapes", DTYPE(I64), 1),                                        \
        ARG("dense_inputs", FEATURE_DTYPES, ARG_RANK(2),                             \
            ARG_DTYPES(sparse_cross_attrs, dense_types))
#define COLUMN_ATTRS OP_ATTR(sparse_cross_attrs, N), OP_ATTR(sparse_cross_attrs, dense_types)
#define GIVES_SPARSE(dtypes, ...)                                              \
    .outputs = OP_ARGS(ARG("output_indices", DTYPE(I64)),                      \
                       ARG("output_values", dtypes, ARG_RANK(1), __VA_ARGS__), \
                       ARG("output_shape", DTYPE(I64))),                       \
    .traits = OP_DYNAMIC | OP_ANY_RANK, .shape = sparse_cross_shape

const op_def op_sparse_cross = {
    .name = "SparseCross",
    .inputs = OP_ARGS(COLUMNS),
    GIVES_SPARSE(FEATURE_DTYPES, ARG_DTYPE(sparse_cross_attrs, out_type)),
    .attrs = OP_ATTRS(sparse_cross_attrs, COLUMN_ATTRS, OP_ATTR(sparse_cross_attrs, num_buckets),
                      OP_ATTR(sparse_cross_attrs, hash_key), OP_ATTR(sparse_cross_attrs, out_type)),
    .eval = sparse_cross_eval,
};

const op_def op_sparse_cross_v2 = {
    .name = "SparseCrossV2",
    .inputs = OP_ARGS(COLUMNS, ARG("sep", DTYPE(STRING), ARG_RANK(0))),
    GIVES_SPARSE(DTYPE(STRING)),
    .attrs = OP_ATTRS(sparse_cross_attrs, COLUMN_ATTRS),
    .eval = sparse_cross_v2_eval,
};

const op_def op_sparse_cross_hashed = {
    .name = "SparseCrossHashed",
    .inputs = OP_ARGS(COLUMNS, ARG("num_buckets", DTYPE(I64), ARG_RANK(0)),
                      ARG("strong_hash", DTYPE(BOOL), ARG_RANK(0)), ARG("salt", DTYPE(I64))),
    GIVES_SPARSE(DTYPE(I64)),
    .attrs = OP_ATTRS(sparse_cross_attrs, COLUMN_ATTRS),
    .eval = sparse_cross_hashed_eval,
};

typedef struct {
    str input_order; /* R, S or D for each column */
    int64_t Nsparse, num_buckets, hash_key;
    attr_dtypes ragged_values_types, dense_types;
    tufa_dtype out_values_type, out_row_splits_type;
} ragged_cross_attrs;

static int64_t count_of(str s, char letter) {
    int64_t count = 0;
    for (size_t i = 0; i < s.size; i++) count += s.data[i] == letter;
    return count;
}

static tufa_status *ragged_cross_shape(const op_types *t) {
    const ragged_cross_attrs *attrs = t->attrs;
    str order = attrs->input_order;
    int64_t ragged = count_of(order, 'R'), sparse = count_of(order, 'S'),
            dense = count_of(order, 'D');
    REQUIRE(ragged == attrs->ragged_values_types.count && sparse == attrs->Nsparse &&
                dense == attrs->dense_types.count && ragged + sparse + dense == (int64_t)order.size,
            "input_order \"%.*s\" does not describe the inputs", STR_ARGS(order));
    return NULL;
}

static tufa_status *ragged_cross_eval(op_call *call) {
    const ragged_cross_attrs *attrs = call->attrs;
    crosser c = {.separator = str_of(USUAL_SEPARATOR),
                 .buckets = attrs->num_buckets,
                 .seed = &attrs->hash_key};
    TRY_NEW(c.columns, call->scratch, attrs->input_order.size);
    int64_t r = attrs->ragged_values_types.count, s = attrs->Nsparse, *splits;
    const tensor *ragged = call->in, *sparse = ragged + 2 * r, *dense = sparse + 3 * s;
    for (size_t i = 0; i < attrs->input_order.size; i++) {
        char kind = attrs->input_order.data[i];
        TRY(kind == 'R'   ? crosser_add_ragged(&c, call, ragged, ragged + r)
            : kind == 'S' ? crosser_add_sparse(&c, call, sparse, sparse + s, sparse + 2 * s)
                          : crosser_add_dense(&c, call, dense));
        ragged += kind == 'R', sparse += kind == 'S', dense += kind == 'D';
    }
    TRY(crosser_run(&c, call, 0, &splits));
    REQUIRE(attrs->out_row_splits_type == TUFA_I64 || splits[c.rows] <= INT32_MAX,
            "too many crosses for int32 splits");
    TRY(op_allocate(call, 1, &SHAPE(c.rows + 1)));
    tensor_store_ints(&call->out[1], 0, c.rows + 1, splits);
    return NULL;
}

#define RAGGED_LIST(name, dtypes, rank, length) \
    ARG(name, dtypes, ARG_RANK(rank), ARG_LENGTH(ragged_cross_attrs, length))

const op_def op_ragged_cross = {
    .name = "RaggedCross",
    .inputs = OP_ARGS(RAGGED_LIST("ragged_values", FEATURE_DTYPES, 1, ragged_values_types.count),
                      RAGGED_LIST("ragged_row_splits", DTYPES_INDEX, 1, ragged_values_types.count),
                      RAGGED_LIST("sparse_indices", DTYPE(I64), 2, Nsparse),
                      RAGGED_LIST("sparse_values", FEATURE_DTYPES, 1, Nsparse),
                      RAGGED_LIST("sparse_shape", DTYPE(I64), 1, Nsparse),
                      RAGGED_LIST("dense_inputs", FEATURE_DTYPES, 2, dense_types.count)),
    .outputs = OP_ARGS(ARG("output_values", FEATURE_DTYPES, ARG_RANK(1),
                           ARG_DTYPE(ragged_cross_attrs, out_values_type)),
                       ARG("output_row_splits", DTYPES_INDEX, ARG_RANK(1),
                           ARG_DTYPE(ragged_cross_attrs, out_row_splits_type))),
    .attrs = OP_ATTRS(
        ragged_cross_attrs, OP_ATTR(ragged_cross_attrs, input_order),
        OP_ATTR(ragged_cross_attrs, Nsparse), OP_ATTR(ragged_cross_attrs, num_buckets),
        OP_ATTR(ragged_cross_attrs, hash_key), OP_ATTR(ragged_cross_attrs, ragged_values_types),
        OP_ATTR(ragged_cross_attrs, dense_types), OP_ATTR(ragged_cross_attrs, out_values_type),
        OP_ATTR(ragged_cross_attrs, out_row_splits_type)),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = ragged_cross_shape,
    .eval = ragged_cross_eval,
};
