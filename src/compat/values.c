/* Tensors crossing between a program and the runtime. Numbers need no copy, but strings do. */
#include "compat/values.h"

#include "tensor/weight.h"
#include "wire/tensor_proto.h"

/* What the program sees of a value whose elements point at something. */
typedef struct {
    object base;
    tensor objects; /* resources or variants */
    int64_t string_count;
    TF_TString strings[];
} shown;

static void shown_destroy(object *self) {
    shown *s = (shown *)self;
    for (int64_t i = 0; i < s->string_count; i++) TF_TString_Dealloc(&s->strings[i]);
    tensor_release(&s->objects);
    mem_free(s);
}

static const object_class shown_class = {"fetched tensor", shown_destroy};

static tufa_status *check(const TF_Tensor *t) {
    REQUIRE(t, "the tensor is NULL");
    const tensor *v = &t->value;
    if (!dtype_size(v->dtype)) return status_unimplemented("dtype %d is not supported", v->dtype);
    size_t needed =
        v->dtype == TUFA_STRING ? (size_t)v->count * sizeof(TF_TString) : tensor_bytes(v);
    size_t held = v->data ? t->size : 0;
    REQUIRE(held >= needed, "%s%s takes %zu bytes, but the tensor has %zu", dtype_name(v->dtype),
            SHAPE_TEXT(&v->shape), needed, held);
    return NULL;
}

static tufa_status *write_strings(const tensor *from, TF_TString *to) {
    const str *strings = from->data;
    for (int64_t i = 0; i < from->count; i++) {
        char *bytes;
        TRY_ALLOC(bytes = TF_TString_ResizeUninitialized(&to[i], strings[i].size));
        mem_copy(bytes, strings[i].data, strings[i].size);
    }
    return NULL;
}

static tufa_status *read_strings(const tensor *from, tensor *out) {
    TRY(tensor_alloc(NULL, TUFA_STRING, &from->shape, out));
    const TF_TString *strings = from->data;
    for (int64_t i = 0; i < from->count; i++)
        ((str *)out->data)[i] =
            (str){TF_TString_GetDataPointer(&strings[i]), TF_TString_GetSize(&strings[i])};
    tufa_status *error = tensor_seal(out);
    if (error) tensor_release(out);
    return error;
}

/* They are pointers, so only those that a run gave can be trusted. */
static tufa_status *read_objects(const tensor *from, tensor *out) {
    REQUIRE(from->owner->kind == &shown_class, "a %s tensor must be one that was fetched",
            dtype_name(from->dtype));
    *out = tensor_share(&((shown *)from->owner)->objects);
    return NULL;
}

tufa_status *compat_tensor_lend(const TF_Tensor *t, tensor *out) {
    TRY(check(t));
    const tensor *v = &t->value;
    if (!v->count) return tensor_alloc(NULL, v->dtype, &v->shape, out); /* its data may be NULL */
    if (v->dtype == TUFA_STRING) return read_strings(v, out);
    if (dtype_in(v->dtype, DTYPES_OBJECT)) return read_objects(v, out);
    *out = *v;
    out->owner = NULL;
    return NULL;
}

tufa_status *compat_tensor_share(const TF_Tensor *t, tensor *out) {
    TRY(compat_tensor_lend(t, out));
    if (!out->owner) out->owner = object_retain(t->value.owner);
    return NULL;
}

/* The caller releases out->value, even on failure. */
static tufa_status *show(const tensor *value, TF_Tensor *out) {
    *out = (TF_Tensor){*value, tensor_bytes(value)};
    out->value.owner = NULL;
    if (dtype_in(value->dtype, DTYPES_PLAIN)) return tensor_keep(NULL, value, &out->value);

    int64_t count = value->dtype == TUFA_STRING ? value->count : 0;
    shown *s;
    TRY_ALLOC(s = mem_zalloc(sizeof *s + (size_t)count * sizeof(TF_TString)));
    object_init(&s->base, &shown_class);
    out->value.owner = &s->base;
    if (value->dtype != TUFA_STRING) {
        TRY(tensor_keep(NULL, value, &s->objects));
        out->value.data = s->objects.data;
        return NULL;
    }
    s->string_count = count;
    out->value.data = s->strings;
    out->size = (size_t)count * sizeof(TF_TString);
    return write_strings(value, s->strings);
}

tufa_status *compat_tensor_show(const tensor *value, TF_Tensor **out) {
    TRY_ALLOC(*out = mem_alloc(sizeof **out));
    tufa_status *error = show(value, *out);
    if (error) {
        TF_DeleteTensor(*out);
        *out = NULL;
    }
    return error;
}

tufa_status *compat_tensor_give(tensor *value, TF_Tensor **out) {
    *out = NULL;
    tufa_status *error = weight_force(value);
    tensor view = *value;
    if (dtype_in(value->dtype, DTYPES_PLAIN) && !tensor_is_unique(value)) view.owner = NULL;
    if (!error) error = compat_tensor_show(&view, out);
    tensor_release(value);
    return error;
}

/* The caller frees `arena` and releases *value, even on failure. */
static tufa_status *fill_from_proto(str bytes, TF_Tensor *to, mem_arena *arena, tensor *value) {
    Tf__Tensor *proto;
    TRY(check(to));
    TRY(wire_decode(wire_over(&tf__tensor__descriptor, bytes), arena, &proto));
    TRY(wire_tensor(proto, NULL, value));
    REQUIRE(value->dtype == to->value.dtype && value->count == to->value.count,
            "the TensorProto is %s%s, but the tensor to fill is %s%s", dtype_name(value->dtype),
            SHAPE_TEXT(&value->shape), dtype_name(to->value.dtype), SHAPE_TEXT(&to->value.shape));
    REQUIRE(!dtype_in(value->dtype, DTYPES_OBJECT), "a %s cannot be read",
            dtype_name(value->dtype));
    TRY(weight_force(value));
    to->value.shape = value->shape;
    if (value->dtype == TUFA_STRING) return write_strings(value, to->value.data);
    mem_copy(to->value.data, value->data, tensor_bytes(value));
    return NULL;
}

void TF_TensorFromProto(const TF_Buffer *from, TF_Tensor *to, TF_Status *status) {
    mem_arena arena = {0};
    tensor value = {0};
    tufa_status *error = fill_from_proto(compat_buffer_bytes(from), to, &arena, &value);
    compat_report(status, status_of_input(error));
    tensor_release(&value);
    arena_free(&arena);
}
