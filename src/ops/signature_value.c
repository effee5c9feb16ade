/* Attributes in protobuf's form. */
#include "ops/signature.h"
#include "wire/encode.h"
#include "wire/tensor_proto.h"

const char *signature_kind_name(attr_kind kind) {
    static const char *const names[] = {
        [ATTR_INT] = "int",
        [ATTR_FLOAT] = "float",
        [ATTR_DTYPE] = "type",
        [ATTR_STRING] = "string",
        [ATTR_SHAPE] = "shape",
        [ATTR_INTS] = "list(int)",
        [ATTR_FLOATS] = "list(float)",
        [ATTR_DTYPES] = "list(type)",
        [ATTR_STRINGS] = "list(string)",
        [ATTR_SHAPES] = "list(shape)",
        [ATTR_BOOL] = "bool",
        [ATTR_TENSOR] = "tensor",
        [ATTR_ENUM] = "string",
    };
    return names[kind];
}

static tufa_status *shape_proto(const tensor_shape *shape, mem_arena *arena, Tf__Shape **out) {
    return wire_shape_proto(shape->dims, shape->rank, arena, out);
}

static tufa_status *list_proto(attr_kind item, const attr_list *list, mem_arena *arena,
                               Tf__AttrList *out) {
    size_t count = (size_t)list->count;
    void *items = (void *)list->items;
    if (item == ATTR_INT) out->n_i = count, out->i = items;
    if (item == ATTR_FLOAT) out->n_f = count, out->f = items;
    if (item == ATTR_DTYPE) out->n_type = count, out->type = items;
    if (item == ATTR_STRING) TRY_NEW(out->s, arena, out->n_s = count);
    if (item == ATTR_SHAPE) TRY_NEW(out->shape, arena, out->n_shape = count);
    for (size_t i = 0; i < out->n_s; i++) out->s[i] = wire_binary(((const str *)items)[i]);
    for (size_t i = 0; i < out->n_shape; i++)
        TRY(shape_proto((const tensor_shape *)items + i, arena, &out->shape[i]));
    return NULL;
}

tufa_status *signature_value(attr_value value, mem_arena *arena, Tf__AttrValue **out) {
    TRY(wire_new(&tf__attr_value__descriptor, arena, out));
    Tf__AttrValue *v = *out;
    const void *data = value.data;
    switch (value.kind) {
    case ATTR_INT: v->is_case = TF__ATTR_VALUE__IS_I, v->i = *(const int64_t *)data; return NULL;
    case ATTR_FLOAT: v->is_case = TF__ATTR_VALUE__IS_F, v->f = *(const float *)data; return NULL;
    case ATTR_BOOL: v->is_case = TF__ATTR_VALUE__IS_B, v->b = *(const bool *)data; return NULL;
    case ATTR_DTYPE:
        v->is_case = TF__ATTR_VALUE__IS_TYPE, v->type = (Tf__DataType) * (const tufa_dtype *)data;
        return NULL;
    case ATTR_STRING:
        v->is_case = TF__ATTR_VALUE__IS_S, v->s = wire_binary(*(const str *)data);
        return NULL;
    case ATTR_SHAPE:
        v->is_case = TF__ATTR_VALUE__IS_SHAPE;
        return shape_proto(data, arena, &v->shape);
    case ATTR_TENSOR:
        v->is_case = TF__ATTR_VALUE__IS_TENSOR;
        return wire_tensor_proto(data, arena, &v->tensor);
    default:
        v->is_case = TF__ATTR_VALUE__IS_LIST;
        TRY(wire_new(&tf__attr_list__descriptor, arena, &v->list));
        return list_proto(attr_item_kind(value.kind), data, arena, v->list);
    }
}

tufa_status *signature_field(const attr_def *row, const void *attrs, mem_arena *arena,
                             Tf__AttrValue **out) {
    const void *field = attr_field(row, attrs);
    if (row->kind != ATTR_ENUM) return signature_value((attr_value){row->kind, field}, arena, out);
    str rest = str_of(row->choices), word = {0};
    for (int i = 0; i <= *(const int *)field; i++) str_next(&rest, ' ', &word);
    return signature_value((attr_value){ATTR_STRING, &word}, arena, out);
}
