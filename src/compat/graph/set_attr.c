/* The attributes of an operation that is being described. Each value is made in scratch memory,
 * where it borrows from the caller, and then copied. */
#include "compat/graph/description.h"
#include "wire/encode.h"
#include "wire/tensor_proto.h"

static tufa_status *check_same(const Tf__AttrValue *first, const Tf__AttrValue *second) {
    text a = {0}, b = {0};
    wire_put_message(&a, &first->base);
    wire_put_message(&b, &second->base);
    bool failed = a.failed || b.failed, same = str_equal(text_str(&a), text_str(&b));
    text_free(&a);
    text_free(&b);
    if (failed) return status_no_memory();
    return same ? NULL : status_invalid("it is given two different values");
}

tufa_status *description_set(TF_OperationDescription *d, const char *name,
                             const Tf__AttrValue *value) {
    const Tf__AttrValue *first = node_attr(d->draft.def, name);
    TRY(first ? check_same(first, value) : node_add_attr(d->draft.def, name, value, &d->arena),
        "attribute %s", name);
    return NULL;
}

tufa_status *description_set_value(TF_OperationDescription *d, const char *name, attr_value value) {
    Tf__AttrValue *proto;
    TRY(signature_value(value, &d->arena, &proto));
    return description_set(d, name, proto);
}

/* These groups join those of TF_ColocateWith. */
static tufa_status *set_colocations(TF_OperationDescription *d, const Tf__AttrValue *value) {
    const Tf__AttrList *list = node_list_of(value);
    REQUIRE(list, "attribute _class must be a list");
    d->colocations.count = 0;
    for (size_t i = 0; i < list->n_s; i++)
        TRY(LIST_PUSH(&d->arena, &d->colocations, wire_str(list->s[i])));
    return NULL;
}

static tufa_status *set_kept(TF_OperationDescription *d, const char *name,
                             const Tf__AttrValue *value) {
    return strcmp(name, "_class") ? description_set(d, name, value) : set_colocations(d, value);
}

static tufa_status *set_copy(TF_OperationDescription *d, const char *name, Tf__AttrValue value) {
    Tf__AttrValue *kept;
    value.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&tf__attr_value__descriptor);
    TRY(wire_clone(&value.base, &d->arena, &kept));
    return set_kept(d, name, kept);
}

static tufa_status *set_list(TF_OperationDescription *d, const char *name, Tf__AttrList list) {
    list.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&tf__attr_list__descriptor);
    return set_copy(d, name, (Tf__AttrValue){.is_case = TF__ATTR_VALUE__IS_LIST, .list = &list});
}

#define SET_ONE(KIND, field, value) \
    set_copy(d, name, (Tf__AttrValue){.is_case = TF__ATTR_VALUE__IS_##KIND, .field = (value)})
#define SET_LIST(field, items) \
    set_list(d, name,          \
             (Tf__AttrList){.n_##field = (size_t)int_max(count, 0), .field = (void *)(items)})

/* ---- Numbers, bools and dtypes ---- */

void TF_SetAttrInt(TF_OperationDescription *d, const char *name, int64_t value) {
    DESCRIBE(d, SET_ONE(I, i, value));
}

void TF_SetAttrFloat(TF_OperationDescription *d, const char *name, float value) {
    DESCRIBE(d, SET_ONE(F, f, value));
}

void TF_SetAttrBool(TF_OperationDescription *d, const char *name, unsigned char value) {
    DESCRIBE(d, SET_ONE(B, b, value != 0));
}

void TF_SetAttrType(TF_OperationDescription *d, const char *name, TF_DataType value) {
    DESCRIBE(d, SET_ONE(TYPE, type, (Tf__DataType)value));
}

void TF_SetAttrIntList(TF_OperationDescription *d, const char *name, const int64_t *values,
                       int count) {
    DESCRIBE(d, SET_LIST(i, values));
}

void TF_SetAttrFloatList(TF_OperationDescription *d, const char *name, const float *values,
                         int count) {
    DESCRIBE(d, SET_LIST(f, values));
}

void TF_SetAttrTypeList(TF_OperationDescription *d, const char *name, const TF_DataType *values,
                        int count) {
    DESCRIBE(d, SET_LIST(type, values));
}

static tufa_status *set_bools(TF_OperationDescription *d, const char *name,
                              const unsigned char *values, int count) {
    protobuf_c_boolean *items;
    TRY_NEW(items, &d->arena, int_max(count, 0));
    for (int i = 0; i < count; i++) items[i] = values[i] != 0;
    return SET_LIST(b, items);
}

void TF_SetAttrBoolList(TF_OperationDescription *d, const char *name, const unsigned char *values,
                        int count) {
    DESCRIBE(d, set_bools(d, name, values, count));
}

/* ---- Strings and names ---- */

void TF_SetAttrString(TF_OperationDescription *d, const char *name, const void *value,
                      size_t length) {
    DESCRIBE(d, SET_ONE(S, s, wire_binary((str){value, length})));
}

static tufa_status *set_strings(TF_OperationDescription *d, const char *name,
                                const void *const *values, const size_t *lengths, int count) {
    ProtobufCBinaryData *items;
    TRY_NEW(items, &d->arena, int_max(count, 0));
    for (int i = 0; i < count; i++) items[i] = wire_binary((str){values[i], lengths[i]});
    return SET_LIST(s, items);
}

void TF_SetAttrStringList(TF_OperationDescription *d, const char *name, const void *const *values,
                          const size_t *lengths, int count) {
    DESCRIBE(d, set_strings(d, name, values, lengths, count));
}

void TF_SetAttrPlaceholder(TF_OperationDescription *d, const char *name, const char *placeholder) {
    DESCRIBE(d, SET_ONE(PLACEHOLDER, placeholder, (char *)placeholder));
}

tufa_status *description_set_calls(TF_OperationDescription *d, const char *name, bool is_list,
                                   Tf__Call **calls, size_t count) {
    if (!is_list) return SET_ONE(FUNC, func, *calls);
    return set_list(d, name, (Tf__AttrList){.n_func = count, .func = calls});
}

static tufa_status *set_function(TF_OperationDescription *d, const char *name, str function) {
    Tf__Call call = TF__CALL__INIT;
    TRY_ALLOC(call.name = arena_copy(&d->arena, function.data, function.size));
    return SET_ONE(FUNC, func, &call);
}

void TF_SetAttrFuncName(TF_OperationDescription *d, const char *name, const char *value,
                        size_t length) {
    DESCRIBE(d, set_function(d, name, (str){value, length}));
}

/* ---- Shapes ---- */

static tufa_status *set_shapes(TF_OperationDescription *d, const char *name, bool is_list,
                               const int64_t *const *dims, const int *ranks, int count) {
    Tf__Shape **items;
    TRY_NEW(items, &d->arena, int_max(count, 0));
    for (int i = 0; i < count; i++) TRY(wire_shape_proto(dims[i], ranks[i], &d->arena, &items[i]));
    return is_list ? SET_LIST(shape, items) : SET_ONE(SHAPE, shape, items[0]);
}

void TF_SetAttrShape(TF_OperationDescription *d, const char *name, const int64_t *dims, int rank) {
    DESCRIBE(d, set_shapes(d, name, false, &dims, &rank, 1));
}

void TF_SetAttrShapeList(TF_OperationDescription *d, const char *name, const int64_t *const *dims,
                         const int *ranks, int count) {
    DESCRIBE(d, set_shapes(d, name, true, dims, ranks, count));
}

/* ---- Values that may be refused at once. Then the description is as it was. ---- */

static tufa_status *decode(TF_OperationDescription *d, const ProtobufCMessageDescriptor *type,
                           const void *proto, size_t size, void *out) {
    TRY_ALLOC(d);
    return status_of_input(wire_decode(wire_over(type, (str){proto, size}), &d->arena, out));
}

static tufa_status *set_shape_protos(TF_OperationDescription *d, const char *name, bool is_list,
                                     const void *const *protos, const size_t *sizes, int count) {
    Tf__Shape **items;
    TRY_ALLOC(d);
    TRY_NEW(items, &d->arena, int_max(count, 0));
    for (int i = 0; i < count; i++)
        TRY(decode(d, &tf__shape__descriptor, protos[i], sizes[i], &items[i]), "attribute %s",
            name);
    DESCRIBE(d, is_list ? SET_LIST(shape, items) : SET_ONE(SHAPE, shape, items[0]));
    return NULL;
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription *d, const char *name, const void *proto,
                                size_t size, TF_Status *status) {
    compat_report(status, set_shape_protos(d, name, false, &proto, &size, 1));
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription *d, const char *name,
                                    const void *const *protos, const size_t *sizes, int count,
                                    TF_Status *status) {
    compat_report(status, set_shape_protos(d, name, true, protos, sizes, count));
}

static tufa_status *set_tensors(TF_OperationDescription *d, const char *name, bool is_list,
                                TF_Tensor *const *values, int count, mem_arena *scratch) {
    Tf__Tensor **items;
    TRY_NEW(items, scratch, int_max(count, 0));
    for (int i = 0; i < count; i++) {
        tensor value;
        TRY(compat_tensor_lend(values[i], &value), "attribute %s", name);
        TRY(arena_adopt(scratch, value.owner));
        TRY(wire_tensor_proto(&value, scratch, &items[i]), "attribute %s", name);
    }
    DESCRIBE(d, is_list ? SET_LIST(tensor, items) : SET_ONE(TENSOR, tensor, items[0]));
    return NULL;
}

void TF_SetAttrTensor(TF_OperationDescription *d, const char *name, TF_Tensor *value,
                      TF_Status *status) {
    compat_report(status, WITH_SCRATCH(set_tensors(d, name, false, &value, 1, scratch)));
}

void TF_SetAttrTensorList(TF_OperationDescription *d, const char *name, TF_Tensor *const *values,
                          int count, TF_Status *status) {
    compat_report(status, WITH_SCRATCH(set_tensors(d, name, true, values, count, scratch)));
}

void TF_SetAttrValueProto(TF_OperationDescription *d, const char *name, const void *proto,
                          size_t size, TF_Status *status) {
    Tf__AttrValue *value = NULL;
    if (compat_report(status, decode(d, &tf__attr_value__descriptor, proto, size, &value)) && value)
        DESCRIBE(d, set_kept(d, name, value));
}
