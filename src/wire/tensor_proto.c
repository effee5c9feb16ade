#include "wire/tensor_proto.h"

#include "tensor/weight.h"
#include "wire/encode.h"

enum { LARGEST_EXPANDED_SPLAT = 1024 }; /* elements */

tufa_status *wire_dtype(Tf__DataType type, tufa_dtype *out) {
    *out = (tufa_dtype)(type >= TF__DATA_TYPE__DT_FLOAT_REF ? type - 100 : type);
    if (*out == TUFA_NO_DTYPE || dtype_size(*out)) return NULL;
    *out = TUFA_NO_DTYPE;
    const ProtobufCEnumValue *named =
        protobuf_c_enum_descriptor_get_value(&tf__data_type__descriptor, type);
    return named ? status_unimplemented("dtype %s is not supported", named->name)
                 : status_unimplemented("dtype %d is not supported", type);
}

tufa_status *wire_shape(const Tf__Shape *shape, tensor_shape *out) {
    *out = shape && shape->unknown_rank ? SHAPE_UNKNOWN : SHAPE_SCALAR;
    if (!shape || shape->unknown_rank) return NULL;
    TRY(shape_of_rank((int64_t)shape->n_dim, out));
    for (int i = 0; i < out->rank; i++)
        if (shape->dim[i]->size >= 0) out->dims[i] = shape->dim[i]->size;
    return NULL;
}

void wire_normalize_bools(const tensor *t) {
    uint8_t *bools = t->data;
    for (int64_t i = 0; t->dtype == TUFA_BOOL && i < t->count; i++) bools[i] = bools[i] != 0;
}

/* The list of a tensor's values. Items may be wider than elements, whose bits are the low ones. */
typedef struct {
    const void *items;
    size_t count, item_size;
} value_list;

#define VALUES(field, per_element) \
    (value_list) { p->field, p->n_##field / (per_element), (per_element) * sizeof *p->field }

static value_list values_of(const Tf__Tensor *p, tufa_dtype dtype) {
    switch (dtype) {
    case TUFA_F32: return VALUES(float_val, 1);
    case TUFA_F64: return VALUES(double_val, 1);
    case TUFA_F16:
    case TUFA_BF16: return VALUES(half_val, 1);
    case TUFA_C64: return VALUES(scomplex_val, 2);
    case TUFA_C128: return VALUES(dcomplex_val, 2);
    case TUFA_I64: return VALUES(int64_val, 1);
    case TUFA_U32: return VALUES(uint32_val, 1);
    case TUFA_U64: return VALUES(uint64_val, 1);
    case TUFA_BOOL: return VALUES(bool_val, 1);
    case TUFA_STRING: return VALUES(string_val, 1);
    default: return VALUES(int_val, 1);
    }
}

/* Fills the tensor from `filled` on with the element before that, or else with zeros. */
static tufa_status *repeat_last_and_seal(const tensor *t, int64_t filled) {
    if (!filled) tensor_zero(t);
    for (int64_t at = filled, run; filled && at < t->count; at += run) {
        run = int_min(at - filled + 1, t->count - at);
        memcpy(tensor_at(t, at), tensor_at(t, filled - 1), (size_t)run * dtype_size(t->dtype));
    }
    return tensor_seal(t);
}

static tufa_status *fill_from_values(const tensor *t, value_list values) {
    int64_t count = int_min(t->count, (int64_t)values.count);
    size_t size = dtype_size(t->dtype);
    for (int64_t i = 0; i < count; i++) {
        const void *item = (const char *)values.items + (size_t)i * values.item_size;
        if (t->dtype == TUFA_STRING) ((str *)t->data)[i] = wire_str(*(ProtobufCBinaryData *)item);
        else memcpy((char *)t->data + (size_t)i * size, item, size);
    }
    return repeat_last_and_seal(t, count);
}

/* Every length as a varint, and then every string. */
static tufa_status *fill_strings(const tensor *t, str content) {
    bytes_reader r = bytes_over(content);
    str *strings = t->data;
    for (int64_t i = 0; i < t->count; i++) {
        uint64_t size;
        TRY(bytes_varint(&r, &size));
        strings[i].size = size;
    }
    for (int64_t i = 0; i < t->count; i++) TRY(bytes_take(&r, strings[i].size, &strings[i]));
    return tensor_seal(t);
}

static tufa_status *read_content(str content, mem_budget *budget, const tensor *like, tensor *out) {
    bool strings = like->dtype == TUFA_STRING;
    REQUIRE(strings ? (size_t)like->count <= content.size : tensor_bytes(like) == content.size,
            "%zu bytes are the wrong amount for %s%s", content.size, dtype_name(like->dtype),
            SHAPE_TEXT(&like->shape));
    TRY(tensor_alloc_lasting(budget, like->dtype, &like->shape, out));
    if (strings) return fill_strings(out, content);
    memcpy(out->data, content.data, content.size);
    wire_normalize_bools(out);
    return NULL;
}

typedef struct {
    weight_source base;
    tensor first; /* the values that the file gives */
} splat;

static void splat_destroy(object *self) {
    tensor_release(&((splat *)self)->first);
    mem_free(self);
}

static const object_class splat_class = {"splat", splat_destroy};

static tufa_status *splat_read(const weight_source *self, const tensor *into) {
    const tensor *first = &((const splat *)self)->first;
    mem_copy(into->data, first->data, tensor_bytes(first));
    return repeat_last_and_seal(into, first->count);
}

static tufa_status *defer_splat(value_list values, mem_budget *budget, const tensor *like,
                                tensor *out) {
    splat *s;
    TRY_ALLOC(s = mem_zalloc(sizeof *s));
    object_init(&s->base.base, &splat_class);
    s->base.read = splat_read;
    tufa_status *error = tensor_alloc(budget, like->dtype, &SHAPE(values.count), &s->first);
    if (!error) error = fill_from_values(&s->first, values);
    if (!error) error = weight_defer(budget, &s->base, like->dtype, &like->shape, out);
    object_release(s);
    return error;
}

static tufa_status *read_tensor(const Tf__Tensor *proto, mem_budget *budget, tensor *out) {
    tufa_dtype dtype;
    tensor_shape shape;
    TRY(wire_dtype(proto->dtype, &dtype));
    if (!dtype_in(dtype, DTYPES_PLAIN | DTYPE(STRING)))
        return status_unimplemented("a %s constant is not supported", dtype_name(dtype));
    TRY(wire_shape(proto->tensor_shape, &shape));
    REQUIRE(shape_is_static(&shape), "a constant's shape is %s", SHAPE_TEXT(&shape));
    TRY(shape_check(&shape));
    tensor like = tensor_borrow(dtype, shape, NULL);
    if (proto->tensor_content.len && like.count)
        return read_content(wire_str(proto->tensor_content), budget, &like, out);
    value_list values = values_of(proto, dtype);
    if (like.count - (int64_t)values.count > LARGEST_EXPANDED_SPLAT)
        return defer_splat(values, budget, &like, out);
    TRY(tensor_alloc_lasting(budget, dtype, &shape, out));
    return fill_from_values(out, values);
}

tufa_status *wire_tensor(const Tf__Tensor *proto, mem_budget *budget, tensor *out) {
    *out = (tensor){0};
    tufa_status *error = read_tensor(proto, budget, out);
    if (error) tensor_release(out);
    return error;
}

/* ---- Writing ---- */

tufa_status *wire_shape_proto(const int64_t *dims, int rank, mem_arena *arena, Tf__Shape **out) {
    TRY(wire_new(&tf__shape__descriptor, arena, out));
    Tf__Shape *shape = *out;
    shape->unknown_rank = rank < 0;
    TRY_NEW(shape->dim, arena, shape->n_dim = (size_t)int_max(rank, 0));
    for (int i = 0; i < rank; i++) {
        TRY(wire_new(&tf__shape__dim__descriptor, arena, &shape->dim[i]));
        shape->dim[i]->size = int_max(dims[i], -1);
    }
    return NULL;
}

tufa_status *wire_tensor_proto(const tensor *t, mem_arena *arena, Tf__Tensor **out) {
    REQUIRE(!dtype_in(t->dtype, DTYPES_OBJECT), "a %s cannot be a constant", dtype_name(t->dtype));
    TRY(wire_new(&tf__tensor__descriptor, arena, out));
    Tf__Tensor *proto = *out;
    proto->dtype = (Tf__DataType)t->dtype;
    if (t->dtype == TUFA_STRING) {
        TRY_NEW(proto->string_val, arena, proto->n_string_val = (size_t)t->count);
        for (int64_t i = 0; i < t->count; i++)
            proto->string_val[i] = wire_binary(((const str *)t->data)[i]);
    } else proto->tensor_content = wire_binary((str){t->data, tensor_bytes(t)});
    return wire_shape_proto(t->shape.dims, t->shape.rank, arena, &proto->tensor_shape);
}
