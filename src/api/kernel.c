/* What a program's own kernel may ask of its call. */
#include "api/handles.h"
#include "ops/control/unsupported.h"
#include "tensor/convert.h"
#include "wire/flexbuffer.h"

tufa_status *tufa_options_add_kernel(tufa_options *options, const char *op, tufa_kernel *kernel,
                                     void *context) {
    REQUIRE(options && op && *op && kernel, "tufa_options_add_kernel needs a name and a kernel");
    REQUIRE(!user_kernel_named(options->model.kernels, op), "op %s has a kernel already", op);
    return user_kernel_add(&options->model.kernels, (user_kernel){op, kernel, context, NULL},
                           &options->arena);
}

const tufa_tensor *tufa_call_input(const tufa_call *call, size_t index) {
    return index < (size_t)call->call->in_count ? &call->inputs[index] : NULL;
}

tufa_status *tufa_call_error(const tufa_call *call, const char *message) {
    const unsupported_attrs *attrs = call->call->attrs;
    return status_wrap(status_verbatim(TUFA_INVALID_ARGUMENT, message ?: "its kernel failed"), "%s",
                       attrs->op.data);
}

/* ---- Attributes ---- */

static tufa_status *read_items(const op_call *call, flex_value value, tufa_dtype dtype,
                               tensor *out) {
    bool is_list = flex_is_vector(value);
    tufa_dtype wide = dtype == TUFA_STRING              ? TUFA_STRING
                      : dtype_in(dtype, DTYPES_INEXACT) ? TUFA_F64
                                                        : TUFA_I64;
    tensor_shape shape = is_list ? SHAPE((int64_t)flex_length(value)) : SHAPE_SCALAR;
    TRY(op_scratch_tensor(call, wide, &shape, out));
    for (int64_t i = 0; i < out->count; i++) {
        flex_value item = is_list ? flex_item(value, (size_t)i) : value;
        if (wide == TUFA_STRING) ((str *)out->data)[i] = flex_string(item);
        else if (wide == TUFA_F64) tensor_set_real(out, i, flex_number(item));
        else tensor_set_int(out, i, flex_integer(item));
    }
    return NULL;
}

static tufa_status *read_attribute(const op_call *call, const char *name, tufa_dtype dtype,
                                   tensor *out) {
    str options = ((const unsupported_attrs *)call->attrs)->options;
    if (!name) {
        *out = tensor_borrow(TUFA_U8, SHAPE((int64_t)options.size), options.data);
        return NULL;
    }
    flat_reader reader = flat_reader_over(options);
    flex_value value = options.size ? flex_find(flex_root(&reader), name) : (flex_value){0};
    TRY(flat_finish(&reader));
    if (flex_is_null(value)) return status_new(TUFA_NOT_FOUND, "the node does not have it");
    tufa_status *error = read_items(call, value, dtype, out);
    tufa_status *misread = status_of_input(flat_finish(&reader));
    if (error) tufa_status_free(misread);
    return error ?: misread;
}

static tufa_status *lend_attribute(const op_call *call, const char *name, tufa_dtype dtype,
                                   const tufa_tensor **out) {
    tensor read = {0}, *lent;
    REQUIRE(dtype_in(dtype, DTYPES_REAL | DTYPE(BOOL) | DTYPE(STRING)), "it cannot be read as %s",
            dtype_name(dtype));
    TRY(read_attribute(call, name, dtype, &read));
    TRY_ALLOC(lent = arena_copy(call->scratch, &read, sizeof read));
    if (read.dtype != dtype) {
        TRY(tensor_convert(call->env->budget, &read, dtype, lent));
        TRY(arena_adopt(call->scratch, lent->owner));
    }
    tufa_tensor view = {name, dtype, lent->shape.rank, lent->shape.dims, lent->data};
    TRY_ALLOC(*out = arena_copy(call->scratch, &view, sizeof view));
    return NULL;
}

tufa_status *tufa_call_attribute(tufa_call *call, const char *name, tufa_dtype dtype,
                                 const tufa_tensor **out) {
    *out = NULL;
    caps *own = caps_swap(call->caps);
    tufa_status *error = lend_attribute(call->call, name, dtype, out);
    caps_swap(own);
    TRY(error, "attribute %s", name ?: "bytes");
    return NULL;
}

/* ---- Outputs ---- */

/* What follows the op was compiled on the file's word. */
static tufa_status *check_output(const op_call *call, size_t index, const tensor *t) {
    const unsupported_attrs *attrs = call->attrs;
    if (index >= (size_t)call->out_count) {
        REQUIRE(!attrs->is_counted, "the node has %d", call->out_count);
        return NULL;
    }
    tufa_dtype dtype = attrs->dtypes.items[index];
    tensor_shape shape =
        index < (size_t)attrs->shapes.count ? attrs->shapes.items[index] : SHAPE_UNKNOWN;
    REQUIRE(!call->out[index].data, "it is set twice");
    REQUIRE((!dtype || dtype == t->dtype) && shape_compatible(&shape, &t->shape),
            "the kernel gives %s%s, but the model has %s%s", dtype_name(t->dtype),
            SHAPE_TEXT(&t->shape), dtype_name(dtype ?: t->dtype), SHAPE_TEXT(&shape));
    return NULL;
}

static tufa_status *make_output(op_call *call, size_t index, const tufa_tensor *like, void **data) {
    tensor given, made;
    REQUIRE(like, "its dtype and shape are NULL");
    tufa_tensor view = *like;
    if (data) view.data = data; /* it is not read */
    TRY(tensor_of_view(&view, &given));
    REQUIRE(!data || given.dtype != TUFA_STRING, "strings are copied, and not filled in");
    TRY(check_output(call, index, &given));
    TRY(data ? tensor_alloc(call->env->budget, given.dtype, &given.shape, &made)
             : tensor_copy(call->env->budget, &given, &made));
    if (index < (size_t)call->out_count) call->out[index] = made;
    else TRY(arena_adopt(call->scratch, made.owner));
    if (data) tensor_zero(&made), *data = made.data;
    return NULL;
}

tufa_status *tufa_call_output(tufa_call *call, size_t index, const tufa_tensor *like, void **data) {
    if (data) *data = NULL;
    caps *own = caps_swap(call->caps);
    tufa_status *error = make_output(call->call, index, like, data);
    caps_swap(own);
    TRY(error, "output %zu", index);
    return NULL;
}
