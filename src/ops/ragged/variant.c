/* Ragged tensors boxed in variants, which is how tf.map_fn takes one apart and builds another. */
#include "ops/interpret.h"
#include "ops/ops.h"
#include "ops/ragged/ragged.h"

typedef struct {
    object base;
    int depth;
    tensor parts[]; /* the splits, then the values */
} ragged_variant;

static void variant_destroy(object *self) {
    ragged_variant *v = (ragged_variant *)self;
    op_release_all(v->parts, v->depth + 1);
    mem_free(v);
}

static const object_class variant_class = {"ragged tensor", variant_destroy};

typedef struct {
    int64_t RAGGED_RANK;
    bool batched_input;
} to_variant_attrs;

/* Element `index` of the result, for the last `depth` ragged axes of the operands. Only the dtypes
 * of its parts are set. */
static tufa_status *add_variant(const op_call *call, int64_t index, int depth,
                                ragged_variant **out) {
    ragged_variant *v;
    TRY_ALLOC(v = mem_zalloc(sizeof *v + (size_t)(depth + 1) * sizeof *v->parts));
    object_init(&v->base, &variant_class);
    v->depth = depth;
    for (int i = 0; i <= depth; i++)
        v->parts[i].dtype = call->in[call->in_count - 1 - depth + i].dtype;
    *out = ((ragged_variant **)call->out[0].data)[index] = v;
    return arena_adopt(call->scratch, v);
}

static tufa_status *to_variant_shape(const op_types *t) {
    bool batched = ((const to_variant_attrs *)t->attrs)->batched_input;
    t->out[0].shape = batched ? SHAPE(DIM_UNKNOWN) : SHAPE_SCALAR;
    return NULL;
}

static tufa_status *to_variant_eval(op_call *call) {
    int depth = call->in_count - 1;
    ragged_variant *v;
    if (!((const to_variant_attrs *)call->attrs)->batched_input) {
        TRY(op_allocate(call, 0, &SHAPE_SCALAR));
        TRY(add_variant(call, 0, depth, &v));
        for (int i = 0; i <= depth; i++)
            TRY(tensor_keep(call->env->budget, &call->in[i], &v->parts[i]));
        return NULL;
    }
    ragged_tensor batch;
    TRY(ragged_of(call->in, depth, call->scratch, &batch));
    TRY(op_allocate(call, 0, &SHAPE(batch.rows[0])));
    for (int64_t row = 0; row < batch.rows[0]; row++) {
        TRY(add_variant(call, row, depth ? depth - 1 : 0, &v));
        TRY(ragged_take_row(call->env->budget, &batch, row, v->parts));
        TRY(tensor_seal(&v->parts[v->depth]));
    }
    return NULL;
}

const op_def op_ragged_tensor_to_variant = {
    .name = "RaggedTensorToVariant",
    .inputs = OP_ARGS(RAGGED_SPLITS("rt_nested_splits", to_variant_attrs, RAGGED_RANK),
                      ARG("rt_dense_values", DTYPES_RAGGED)),
    .outputs = OP_ARGS(ARG("encoded_ragged", DTYPE(VARIANT))),
    .attrs = OP_ATTRS(to_variant_attrs, OP_ATTR(to_variant_attrs, RAGGED_RANK),
                      OP_ATTR(to_variant_attrs, batched_input)),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = to_variant_shape,
    .eval = to_variant_eval,
};

typedef struct {
    int64_t input_ragged_rank, output_ragged_rank;
    tufa_dtype Tvalues, Tsplits;
} from_variant_attrs;

/* The parts of one element, which must suit the last outputs. */
static tufa_status *open_variant(const op_call *call, int64_t index, int depth,
                                 const tensor **parts) {
    tensor element = tensor_borrow(TUFA_VARIANT, SHAPE_SCALAR, tensor_at(&call->in[0], index));
    ragged_variant *v;
    TRY(tensor_object(&element, &variant_class, (void **)&v));
    REQUIRE(v->depth == depth, "it has %d ragged axes, not %d", v->depth, depth);
    for (int i = 0; i <= depth; i++) {
        tufa_dtype expected = call->out[call->out_count - 1 - depth + i].dtype;
        REQUIRE(v->parts[i].dtype == expected, "it holds %s, not %s", dtype_name(v->parts[i].dtype),
                dtype_name(expected));
    }
    *parts = v->parts;
    return NULL;
}

/* With `as_one_row`, the element is a dense tensor that gains an axis in front. */
static tufa_status *whole_element(const op_call *call, int64_t index, int depth, bool as_one_row,
                                  ragged_range *out) {
    const tensor *parts;
    TRY(open_variant(call, index, depth, &parts));
    if (as_one_row) {
        tensor *row;
        TRY_ALLOC(parts = row = arena_copy(call->scratch, parts, sizeof *row));
        TRY(shape_insert(&row->shape, 0, 1));
    }
    ragged_tensor *r;
    TRY_NEW(r, call->scratch, 1);
    TRY(ragged_of(parts, depth, call->scratch, r));
    *out = (ragged_range){r, 0, r->rows[0]};
    return NULL;
}

static bool same_inner_shape(const tensor *a, const tensor *b) {
    tensor_shape shape = a->shape;
    shape.dims[0] = b->shape.dims[0];
    return shape_same(&shape, &b->shape);
}

static tufa_status *stack_elements(op_call *call, int depth, bool dense) {
    const tensor *encoded = &call->in[0];
    ragged_range *ranges;
    int64_t *splits;
    TRY_NEW(ranges, call->scratch, encoded->count);
    TRY_NEW(splits, call->scratch, encoded->count + 1);
    for (int64_t i = 0; i < encoded->count; i++) {
        TRY(whole_element(call, i, depth, dense, &ranges[i]), "element %" PRId64, i);
        REQUIRE(same_inner_shape(ranges[i].of->values, ranges[0].of->values),
                "the values of elements 0 and %" PRId64 " differ in shape", i);
        splits[i + 1] = dim_add(splits[i], ranges[i].end);
    }
    if (!dense) {
        tensor *lengths = &call->out[encoded->shape.rank - 1];
        TRY(ragged_output_uniform(call, &encoded->shape));
        TRY(ragged_alloc_splits(call->env->budget, encoded->count, splits[encoded->count],
                                lengths));
        tensor_store_ints(lengths, 0, lengths->count, splits);
    }
    ragged_tensor none = {.depth = depth, .values = &(tensor){.shape = SHAPE(0)}};
    return ragged_join(call->env->budget, encoded->count ? ranges[0].of : &none, ranges,
                       encoded->count, &call->out[call->out_count - 1 - depth]);
}

static tufa_status *from_variant_eval(op_call *call) {
    const from_variant_attrs *attrs = call->attrs;
    int rank = call->in[0].shape.rank;
    if (rank == 1 && attrs->output_ragged_rank == 0 && attrs->input_ragged_rank <= 0)
        return stack_elements(call, 0, true);
    int depth = call->out_count - 1 - rank;
    REQUIRE(depth >= 0 && (attrs->input_ragged_rank == -1 || attrs->input_ragged_rank == depth),
            "output_ragged_rank must be input_ragged_rank plus %d, the rank of encoded_ragged",
            rank);
    REQUIRE(depth < LIMIT_RANK, "%d ragged axes are over the limit of %d", depth, LIMIT_RANK - 1);
    if (rank > 0) return stack_elements(call, depth, false);
    const tensor *parts;
    TRY(open_variant(call, 0, depth, &parts));
    for (int i = 0; i <= depth; i++) call->out[i] = tensor_share(&parts[i]);
    return NULL;
}

const op_def op_ragged_tensor_from_variant = {
    .name = "RaggedTensorFromVariant",
    .inputs = OP_ARGS(ARG("encoded_ragged", DTYPE(VARIANT))),
    .outputs = OP_ARGS(
        RAGGED_SPLITS("output_nested_splits", from_variant_attrs, output_ragged_rank,
                      ARG_DTYPE(from_variant_attrs, Tsplits)),
        ARG("output_dense_values", DTYPES_RAGGED, 0, ARG_DTYPE(from_variant_attrs, Tvalues))),
    .attrs = OP_ATTRS(from_variant_attrs, OP_ATTR(from_variant_attrs, input_ragged_rank),
                      OP_ATTR(from_variant_attrs, output_ragged_rank),
                      OP_ATTR(from_variant_attrs, Tvalues),
                      OP_ATTR(from_variant_attrs, Tsplits, TUFA_I64)),
    .traits = OP_DYNAMIC,
    .eval = from_variant_eval,
};
