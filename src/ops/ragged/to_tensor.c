/* A ragged tensor as a dense one, padded with a default value and cut to a shape. Each ragged axis
 * is given by row splits, or by the row of each item; the number of rows may come first. */
#include "ops/array/box.h"
#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/ragged/ragged.h"

typedef struct {
    attr_strings row_partition_types;
} to_tensor_attrs;

enum { SHAPE_OPERAND, VALUES, DEFAULT_VALUE, PARTITIONS };
typedef enum { FIRST_DIM_SIZE, ROW_SPLITS, VALUE_ROWIDS } partition_kind;

static int kind_of(const to_tensor_attrs *attrs, int partition) {
    return str_find_word("FIRST_DIM_SIZE ROW_SPLITS VALUE_ROWIDS",
                         attrs->row_partition_types.items[partition]);
}

/* The number of partitions before the first ragged axis. */
static int first_level(const to_tensor_attrs *attrs) { return kind_of(attrs, 0) == FIRST_DIM_SIZE; }

static tufa_status *check_partitions(const op_types *t) {
    const to_tensor_attrs *attrs = t->attrs;
    int count = t->in_count - PARTITIONS;
    REQUIRE(count > 0 && count > first_level(attrs), "there is no ragged axis");
    for (int i = 0; i < count; i++) {
        int kind = kind_of(attrs, i);
        REQUIRE(kind == ROW_SPLITS || kind == (i ? VALUE_ROWIDS : FIRST_DIM_SIZE),
                "row_partition_types[%d] cannot be \"%.*s\"", i,
                STR_ARGS(attrs->row_partition_types.items[i]));
        TRY(op_expect_shape(t, PARTITIONS + i,
                            kind == FIRST_DIM_SIZE ? &SHAPE_SCALAR : &SHAPE(DIM_UNKNOWN)));
    }
    return NULL;
}

/* The shape that was asked for, unknown where the data decides. A scalar asks for nothing. */
static tufa_status *asked_shape(const ir_type *asked, const tensor_shape *values, int depth,
                                tensor_shape *out) {
    TRY(shape_of_rank(depth + 1, out));
    TRY(shape_append_range(out, values, 1, values->rank));
    if (asked->shape.rank == 0) return NULL;
    tensor_shape stated;
    TRY(ir_type_as_shape(asked, &stated));
    for (int axis = 0; axis < stated.rank; axis++)
        if (stated.dims[axis] == -1) stated.dims[axis] = DIM_UNKNOWN;
    TRY(shape_merge(out, &stated, out), "shape does not suit the ragged tensor");
    return NULL;
}

static tufa_status *to_tensor_shape(const op_types *t) {
    TRY(check_partitions(t));
    int depth = t->in_count - PARTITIONS - first_level(t->attrs);
    return asked_shape(&t->in[SHAPE_OPERAND], &t->in[VALUES].shape, depth, &t->out[0].shape);
}

/* The items along one ragged axis: the row that each is in, and its column there. */
typedef struct {
    int64_t count, widest;
    int64_t *rows, *columns;
} ragged_level;

static tufa_status *read_level(const op_call *call, int partition, int64_t row_count,
                               ragged_level *out) {
    const tensor *given = &call->in[PARTITIONS + partition];
    int64_t *splits = NULL;
    if (kind_of(call->attrs, partition) == ROW_SPLITS)
        TRY(ragged_splits(given, call->scratch, &splits));
    int64_t count = splits ? splits[given->count - 1] : given->count;
    tensor room;
    TRY(op_scratch_tensor(call, TUFA_I64, &SHAPE(2, count), &room));
    *out = (ragged_level){count, 0, room.data, tensor_at(&room, count)};
    if (!splits) tensor_load_ints(given, 0, count, out->rows);
    for (int64_t row = 0; splits && row < given->count - 1; row++)
        for (int64_t i = splits[row]; i < splits[row + 1]; i++) out->rows[i] = row;
    for (int64_t i = 0; i < count; i++) {
        REQUIRE(out->rows[i] >= 0 && out->rows[i] < row_count,
                "row %" PRId64 " is not in [0, %" PRId64 ")", out->rows[i], row_count);
        out->columns[i] = i && out->rows[i] == out->rows[i - 1] ? out->columns[i - 1] + 1 : 0;
        out->widest = int_max(out->widest, out->columns[i] + 1);
    }
    return NULL;
}

/* Reads every level, and gives the shape the lengths that were left open. */
static tufa_status *read_levels(const op_call *call, int depth, ragged_level *levels,
                                tensor_shape *shape) {
    const tensor *outermost = &call->in[PARTITIONS];
    int first = first_level(call->attrs);
    int64_t rows = first ? tensor_int(outermost, 0) : outermost->count - 1;
    if (!dim_is_known(shape->dims[0])) shape->dims[0] = rows;
    for (int level = 0; level < depth; rows = levels[level++].count) {
        TRY(read_level(call, first + level, rows, &levels[level]), "partition %d", first + level);
        if (!dim_is_known(shape->dims[level + 1])) shape->dims[level + 1] = levels[level].widest;
    }
    REQUIRE(rows <= call->in[VALUES].shape.dims[0],
            "the partitions hold %" PRId64 " values, but values has shape %s", rows,
            SHAPE_TEXT(&call->in[VALUES].shape));
    return NULL;
}

/* Replaces each item's row with its position in the result, or ROW_IGNORED if it is cut off. */
static void place_items(const tensor_shape *shape, int depth, const ragged_level *levels) {
    for (int level = 0; level < depth; level++) {
        int64_t *rows = levels[level].rows, width = shape->dims[level + 1];
        for (int64_t i = 0; i < levels[level].count; i++) {
            int64_t column = levels[level].columns[i];
            int64_t parent = level                      ? levels[level - 1].rows[rows[i]]
                             : rows[i] < shape->dims[0] ? rows[i]
                                                        : ROW_IGNORED;
            rows[i] =
                parent == ROW_IGNORED || column >= width ? ROW_IGNORED : parent * width + column;
        }
    }
}

static tufa_status *to_tensor_eval(op_call *call) {
    const tensor *values = &call->in[VALUES], *fallback = &call->in[DEFAULT_VALUE],
                 *dense = &call->out[0];
    int depth = call->in_count - PARTITIONS - first_level(call->attrs);
    ir_type asked = ir_type_of_tensor(&call->in[SHAPE_OPERAND]);
    tensor_shape shape;
    ragged_level levels[LIMIT_RANK] = {0};
    tensor_box padding;
    REQUIRE(fallback->shape.rank < values->shape.rank,
            "default_value has shape %s, but values has %s", SHAPE_TEXT(&fallback->shape),
            SHAPE_TEXT(&values->shape));
    TRY(asked_shape(&asked, &values->shape, depth, &shape));
    TRY(read_levels(call, depth, levels, &shape));
    TRY(op_allocate(call, 0, &shape));
    TRY(box_broadcast(fallback, &shape, &padding), "default_value");
    box_copy(box_of(dense), padding);
    place_items(&shape, depth, levels);
    row_list list = {levels[depth - 1].count, shape_product(&shape, depth + 1, shape.rank),
                     levels[depth - 1].rows};
    return combine_rows(COMBINE_ASSIGN, dense, &list, values);
}

const op_def op_ragged_tensor_to_tensor = {
    .name = "RaggedTensorToTensor",
    .inputs = OP_ARGS(ARG("shape", DTYPES_INDEX, ARG_PARTIAL),
                      ARG("values", DTYPES_RAGGED, ARG_T | ARG_MIN_RANK(1)),
                      ARG("default_value", 0, ARG_T),
                      ARG("row_partition_tensors", DTYPES_INDEX, ARG_U | ARG_LIST,
                          ARG_LENGTH(to_tensor_attrs, row_partition_types))),
    .outputs = OP_ARGS(ARG("result", 0, ARG_T)),
    .attrs = OP_ATTRS(to_tensor_attrs, OP_ATTR(to_tensor_attrs, row_partition_types)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = to_tensor_shape,
    .eval = to_tensor_eval,
    .grad = grad_by_moves,
};
