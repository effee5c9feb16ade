#include "ops/linalg/einsum.h"

#include "ops/grad.h"
#include "ops/linalg/mat_mul.h"
#include "ops/math/totals.h"
#include "tensor/walk.h"

/* Labels below LIMIT_RANK are the axes of an ellipsis, counted from its end. */
typedef struct {
    char letters[EINSUM_LABELS];
    int label_count, ellipsis_rank;
} alphabet;

static int find_label(const alphabet *a, char letter) {
    for (int label = LIMIT_RANK; label < a->label_count; label++)
        if (a->letters[label] == letter) return label;
    return -1;
}

static const char *find_ellipsis(str subscripts) {
    return subscripts.size ? memmem(subscripts.data, subscripts.size, "...", 3) : NULL;
}

static int64_t count_letters(str subscripts) {
    return (int64_t)subscripts.size - (find_ellipsis(subscripts) ? 3 : 0);
}

/* The ellipsis takes the axes that the letters leave of `rank`. */
static tufa_status *parse_term(alphabet *a, str subscripts, int rank, bool may_add,
                               einsum_term *out) {
    const char *ellipsis = find_ellipsis(subscripts);
    int64_t spare = rank - count_letters(subscripts);
    REQUIRE(ellipsis ? spare >= 0 : spare == 0, "\"%.*s\" does not suit a rank of %d",
            STR_ARGS(subscripts), rank);
    a->ellipsis_rank = (int)int_max(a->ellipsis_rank, spare);
    out->rank = 0;
    for (size_t i = 0; i < subscripts.size; i++) {
        if (subscripts.data + i == ellipsis) {
            while (spare > 0) out->labels[out->rank++] = (int)--spare;
            i += 2;
            continue;
        }
        char letter = subscripts.data[i];
        int label = find_label(a, letter);
        REQUIRE(letter != '.', "a period is not part of the one ellipsis");
        REQUIRE(label >= 0 || may_add, "the result has a label that no operand has");
        if (label < 0) a->letters[label = a->label_count++] = letter;
        out->labels[out->rank++] = label;
    }
    return NULL;
}

static tufa_status *record_sizes(einsum_spec *spec, const alphabet *a, const einsum_term *term,
                                 const tensor_shape *shape) {
    for (int axis = 0; axis < term->rank; axis++) {
        int label = term->labels[axis];
        tensor_shape size = SHAPE(spec->sizes[label]), dim = SHAPE(shape->dims[axis]);
        if (label < LIMIT_RANK) TRY(shape_broadcast(&size, &dim, &size), "under the ellipsis");
        else TRY(shape_merge(&size, &dim, &size), "label %c", a->letters[label]);
        spec->sizes[label] = size.dims[0];
    }
    return NULL;
}

einsum_labels einsum_labels_of(const einsum_term *term) {
    einsum_labels set = 0;
    for (int axis = 0; axis < term->rank; axis++) set |= 1u << term->labels[axis];
    return set;
}

static void assign_parts(einsum_spec *spec) {
    einsum_labels kept = einsum_labels_of(&spec->out),
                  shared = einsum_labels_of(&spec->in[0]) & einsum_labels_of(&spec->in[1]);
    spec->batch = shared & kept;
    spec->contracted = shared & ~kept;
    for (int i = 0; i < 2; i++) {
        einsum_labels own = einsum_labels_of(&spec->in[i]) & ~shared;
        spec->free[i] = own & kept;
        spec->summed[i] = own & ~kept;
    }
}

static tufa_status *resolve(str equation, const ir_type *operands, einsum_spec *spec) {
    const char *arrow = equation.size ? memmem(equation.data, equation.size, "->", 2) : NULL;
    REQUIRE(arrow, "it has no \"->\"");
    size_t end = (size_t)(arrow - equation.data);
    const char *comma = memchr(equation.data, ',', end);
    size_t split = comma ? (size_t)(comma - equation.data) : end;
    REQUIRE(spec->operand_count == (comma ? 2 : 1), "it is given %d operands", spec->operand_count);

    alphabet a = {.label_count = LIMIT_RANK};
    for (int i = 0; i < spec->operand_count; i++) {
        str subscripts = i ? str_slice(equation, split + 1, end) : str_slice(equation, 0, split);
        TRY(parse_term(&a, subscripts, operands[i].shape.rank, true, &spec->in[i]));
        TRY(record_sizes(spec, &a, &spec->in[i], &operands[i].shape));
    }
    str result = str_slice(equation, end + 2, equation.size);
    tensor_shape shape;
    REQUIRE(a.ellipsis_rank == 0 || find_ellipsis(result), "the result lacks an ellipsis");
    TRY(shape_of_rank(count_letters(result) + a.ellipsis_rank, &shape));
    TRY(parse_term(&a, result, shape.rank, false, &spec->out));
    assign_parts(spec);
    return NULL;
}

tufa_status *einsum_resolve(const einsum_attrs *attrs, const ir_type *operands, int count,
                            einsum_spec *out) {
    *out = (einsum_spec){.operand_count = count};
    for (int label = 0; label < EINSUM_LABELS; label++)
        out->sizes[label] = label < LIMIT_RANK ? 1 : DIM_UNKNOWN;
    TRY(resolve(attrs->equation, operands, out), "equation \"%.*s\"", STR_ARGS(attrs->equation));
    return NULL;
}

void einsum_append(einsum_term *term, const einsum_term *order, einsum_labels labels) {
    for (int axis = 0; axis < order->rank; axis++) {
        int label = order->labels[axis];
        if (einsum_has(labels, label)) term->labels[term->rank++] = label;
        labels &= ~(1u << label);
    }
}

tensor_shape einsum_shape(const einsum_spec *spec, const einsum_term *term) {
    tensor_shape shape = {.rank = term->rank};
    for (int axis = 0; axis < term->rank; axis++)
        shape.dims[axis] = spec->sizes[term->labels[axis]];
    return shape;
}

int64_t einsum_extent(const einsum_spec *spec, einsum_labels labels) {
    int64_t extent = 1;
    for (int label = 0; label < EINSUM_LABELS; label++)
        if (einsum_has(labels, label)) extent = dim_mul(extent, spec->sizes[label]);
    return extent;
}

static tufa_status *einsum_shape_rule(const op_types *t) {
    einsum_spec spec;
    TRY(einsum_resolve(t->attrs, t->in, t->in_count, &spec));
    t->out[0].shape = einsum_shape(&spec, &spec.out);
    return NULL;
}

/* How `view` steps through a tensor whose axes are `term`. A repeated label walks a diagonal. */
static void strides_of(const einsum_term *view, const einsum_term *term, const tensor_shape *shape,
                       int64_t *out) {
    int64_t strides[LIMIT_RANK];
    shape_broadcast_strides(shape, shape->rank, strides);
    for (int i = 0; i < view->rank; i++) {
        out[i] = 0;
        for (int axis = 0; axis < term->rank; axis++)
            if (term->labels[axis] == view->labels[i]) out[i] += strides[axis];
    }
}

/* Makes an operand into matrices of shape [batch, free, contracted], adding up the other axes. */
static tufa_status *arrange(op_call *call, const einsum_spec *spec, int operand, tensor *out) {
    const tensor *x = &call->in[operand];
    einsum_term view = {0};
    einsum_append(&view, &spec->in[operand], spec->summed[operand]);
    einsum_append(&view, &spec->out, spec->batch);
    einsum_append(&view, &spec->out, spec->free[operand]);
    einsum_append(&view, &spec->in[0], spec->contracted);
    int64_t strides[LIMIT_RANK], terms = einsum_extent(spec, spec->summed[operand]);
    strides_of(&view, &spec->in[operand], &x->shape, strides);
    tensor copy;
    tensor_shape whole = einsum_shape(spec, &view);
    TRY(op_scratch_tensor(call, x->dtype, &whole, &copy));
    walk_copy(&copy.shape, dtype_size(x->dtype), copy.data, NULL, x->data, strides);

    tensor_shape shape =
        SHAPE(einsum_extent(spec, spec->batch), einsum_extent(spec, spec->free[operand]),
              einsum_extent(spec, spec->contracted));
    *out = tensor_borrow(x->dtype, shape, copy.data);
    if (terms == 1) return NULL;
    totals sums;
    TRY(totals_new(call, TOTAL_SUM, x->dtype, out->count, &sums));
    for (int64_t i = 0; i < terms; i++)
        totals_add_each(&sums, 0, &copy, i * out->count, out->count);
    totals_store(&sums, out, 0);
    return NULL;
}

static tufa_status *contract(op_call *call, const einsum_spec *spec, tensor *out) {
    if (spec->operand_count == 1) return arrange(call, spec, 0, out);
    tensor x, y;
    TRY(arrange(call, spec, 0, &x));
    TRY(arrange(call, spec, 1, &y));
    TRY(op_scratch_tensor(call, x.dtype, &SHAPE(x.shape.dims[0], x.shape.dims[1], y.shape.dims[1]),
                          out));
    return mat_mul_into(call, (mat_mul_factor){.t = &x},
                        (mat_mul_factor){.t = &y, .transposed = true}, out);
}

static tufa_status *einsum_eval(op_call *call) {
    const tensor *out = &call->out[0];
    ir_type operands[2];
    tensor_zero(out); /* for sums of nothing, and around a diagonal */
    for (int i = 0; i < call->in_count; i++) {
        if (call->in[i].count == 0) return NULL;
        operands[i] = ir_type_of_tensor(&call->in[i]);
    }
    einsum_spec spec;
    tensor product;
    TRY(einsum_resolve(call->attrs, operands, call->in_count, &spec));
    TRY(contract(call, &spec, &product));

    einsum_term view = {0};
    einsum_append(&view, &spec.out, spec.batch);
    for (int i = 0; i < 2; i++) einsum_append(&view, &spec.out, spec.free[i]);
    tensor_shape shape = einsum_shape(&spec, &view);
    int64_t strides[LIMIT_RANK];
    strides_of(&view, &spec.out, &out->shape, strides);
    walk_copy(&shape, dtype_size(out->dtype), out->data, strides, product.data, NULL);
    return NULL;
}

const op_def op_einsum = {
    .name = "Einsum",
    .inputs = OP_ARGS(ARG("inputs", DTYPES_INEXACT | DTYPES_INDEX, ARG_T | ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(einsum_attrs, OP_ATTR(einsum_attrs, equation)),
    .traits = OP_SYMBOLIC,
    .shape = einsum_shape_rule,
    .eval = einsum_eval,
    .grad = einsum_grad,
};
