/* A sparse tensor boxed as a row of three strings or variants: its indices, values and shape. */
#include "ops/array/indices.h"
#include "ops/ops.h"
#include "ops/parse/serialized.h"
#include "ops/sparse/sparse.h"
#include "ops/string/strings.h"

enum { INDICES, VALUES, DENSE_SHAPE, PARTS };

typedef struct {
    tufa_dtype out_type, dtype;
} serialize_attrs;

typedef struct {
    object base;
    tensor contents;
} tensor_box;

static void box_destroy(object *self) {
    tensor_release(&((tensor_box *)self)->contents);
    mem_free(self);
}

static const object_class box_class = {"part of a sparse tensor", box_destroy};

/* An empty box that lasts at least for the call. */
static tufa_status *box_new(const op_call *call, tensor_box **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    object_init(&(*out)->base, &box_class);
    return arena_adopt(call->scratch, *out);
}

static tufa_status *write_row(const op_call *call, int64_t row, const tensor parts[PARTS]) {
    for (int i = 0; i < PARTS; i++) {
        void *element = tensor_at(&call->out[0], row * PARTS + i);
        if (call->out[0].dtype == TUFA_STRING) {
            TRY(serialized_write(call, &parts[i], true, element));
            continue;
        }
        tensor_box **box = element;
        TRY(box_new(call, box));
        TRY(tensor_keep(call->env->budget, &parts[i], &(*box)->contents));
    }
    return NULL;
}

static tufa_status *serialize_shape(const op_types *t) {
    t->out[0].shape = SHAPE(PARTS);
    return NULL;
}

static tufa_status *serialize_eval(op_call *call) { return write_row(call, 0, call->in); }

static tufa_status *serialize_many_shape(const op_types *t) {
    int64_t rank = t->in[DENSE_SHAPE].shape.dims[0];
    REQUIRE(!dim_is_known(rank) || rank > 1, "the sparse tensor must have at least two axes");
    t->out[0].shape = SHAPE(DIM_UNKNOWN, PARTS);
    return sparse_expect(t, 0);
}

static tufa_status *serialize_many_eval(op_call *call) {
    sparse_tensor s;
    int64_t *inner;
    TRY(sparse_at(call->in, &s));
    TRY(sparse_check_bounds(&s));
    TRY(sparse_check_order(&s));
    TRY(op_allocate(call, 0, &SHAPE(s.dims[0], PARTS)));
    int rank = s.rank - 1;
    TRY_NEW(inner, call->scratch, s.count * rank);
    for (int64_t row = 0, end = 0; row < s.dims[0]; row++) {
        int64_t begin = end;
        for (; end < s.count && *sparse_index(&s, end) == row; end++)
            memcpy(inner + end * rank, sparse_index(&s, end) + 1, (size_t)rank * sizeof *inner);
        tensor parts[PARTS] = {
            tensor_borrow(TUFA_I64, SHAPE(end - begin, rank), inner + begin * rank),
            tensor_borrow(s.values.dtype, SHAPE(end - begin), tensor_at(&s.values, begin)),
            tensor_borrow(TUFA_I64, SHAPE(rank), s.dims + 1)};
        TRY(write_row(call, row, parts));
    }
    return NULL;
}

#define BOXED(...) ARG("serialized_sparse", DTYPE(STRING) | DTYPE(VARIANT), __VA_ARGS__)
#define SERIALIZE                                                       \
    .inputs = OP_ARGS(SPARSE_ARGS("sparse_", DTYPES_SPARSE)),           \
    .outputs = OP_ARGS(BOXED(0, ARG_DTYPE(serialize_attrs, out_type))), \
    .attrs = OP_ATTRS(serialize_attrs, OP_ATTR(serialize_attrs, out_type, TUFA_STRING))

const op_def op_serialize_sparse = {
    .name = "SerializeSparse",
    SERIALIZE,
    .traits = OP_SYMBOLIC,
    .shape = serialize_shape,
    .eval = serialize_eval,
};

const op_def op_serialize_many_sparse = {
    .name = "SerializeManySparse",
    SERIALIZE,
    .traits = OP_SYMBOLIC | OP_DYNAMIC,
    .shape = serialize_many_shape,
    .eval = serialize_many_eval,
};

/* Lends the tensor in one element of the operand. */
static tufa_status *read_part(const op_call *call, int64_t index, tufa_dtype dtype, int rank,
                              tensor *out) {
    tensor element = tensor_borrow(call->in[0].dtype, SHAPE_SCALAR, tensor_at(&call->in[0], index));
    tensor_box *box;
    if (element.dtype == TUFA_VARIANT) {
        TRY(tensor_object(&element, &box_class, (void **)&box));
    } else {
        TRY(box_new(call, &box));
        TRY(serialized_read(call, *strings_of(&element), &box->contents));
    }
    *out = box->contents;
    REQUIRE(out->dtype == dtype && out->shape.rank == rank,
            "it holds %s%s where %s of rank %d belongs", dtype_name(out->dtype),
            SHAPE_TEXT(&out->shape), dtype_name(dtype), rank);
    return NULL;
}

static tufa_status *read_row(const op_call *call, int64_t row, sparse_tensor *out) {
    tensor parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        TRY(read_part(call, row * PARTS + i, call->out[i].dtype, i == INDICES ? 2 : 1, &parts[i]));
    REQUIRE(
        shape_same(&parts[INDICES].shape, &SHAPE(parts[VALUES].count, parts[DENSE_SHAPE].count)),
        "its indices, values and shape disagree");
    return sparse_at(parts, out);
}

static tufa_status *deserialize_shape(const op_types *t) {
    REQUIRE(dim_compatible(shape_last(&t->in[0].shape), PARTS) && shape_count(&t->in[0].shape) != 0,
            "serialized_sparse has shape %s, but must hold rows of three",
            SHAPE_TEXT(&t->in[0].shape));
    return NULL;
}

/* The entries of each row in turn, with the row's place in the batch before their own indices. */
static void stack_rows(const op_call *call, const tensor_shape *batch, const sparse_tensor *rows) {
    int64_t *index = call->out[INDICES].data, done = 0, place[LIMIT_RANK] = {0};
    for (const sparse_tensor *s = rows; s < rows + shape_count(batch); done += s++->count) {
        mem_copy(tensor_at(&call->out[VALUES], done), s->values.data, tensor_bytes(&s->values));
        for (int64_t entry = 0; entry < s->count; entry++, index += batch->rank + s->rank) {
            mem_copy(index, place, (size_t)batch->rank * sizeof *index);
            mem_copy(index + batch->rank, sparse_index(s, entry), (size_t)s->rank * sizeof *index);
        }
        index_advance(batch, place);
    }
}

static tufa_status *deserialize_eval(op_call *call) {
    tensor_shape batch = call->in[0].shape;
    batch.rank--;
    tensor_shape dense = batch;
    int64_t count = shape_count(&batch), entries = 0;
    sparse_tensor *rows;
    TRY(op_scratch(call, count, sizeof *rows, &rows));
    for (int64_t i = 0; i < count; i++) {
        TRY(read_row(call, i, &rows[i]), "sparse tensor %" PRId64, i);
        REQUIRE(rows[i].rank == rows[0].rank, "sparse tensors 0 and %" PRId64 " differ in rank", i);
        for (int axis = 0; axis < rows[i].rank; axis++) {
            if (i == 0) TRY(shape_append(&dense, 0));
            int64_t *dim = &dense.dims[batch.rank + axis];
            *dim = int_max(*dim, rows[i].dims[axis]);
        }
        entries += rows[i].count;
    }
    TRY(op_allocate(call, INDICES, &SHAPE(entries, dense.rank)));
    TRY(op_allocate(call, VALUES, &SHAPE(entries)));
    TRY(op_allocate(call, DENSE_SHAPE, &SHAPE(dense.rank)));
    tensor_store_ints(&call->out[DENSE_SHAPE], 0, dense.rank, dense.dims);
    stack_rows(call, &batch, rows);
    return NULL;
}

const op_def op_deserialize_sparse = {
    .name = "DeserializeSparse",
    .inputs = OP_ARGS(BOXED(ARG_MIN_RANK(1))),
    .outputs =
        OP_ARGS(SPARSE_INDICES("sparse_indices"),
                ARG("sparse_values", DTYPES_SPARSE, ARG_RANK(1), ARG_DTYPE(serialize_attrs, dtype)),
                SPARSE_SHAPE("sparse_shape")),
    .attrs = OP_ATTRS(serialize_attrs, OP_ATTR(serialize_attrs, dtype)),
    .traits = OP_SYMBOLIC | OP_DYNAMIC,
    .shape = deserialize_shape,
    .eval = deserialize_eval,
};
