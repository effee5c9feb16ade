/* Questions about an operation's attributes. */
#include "compat/graph/graph.h"
#include "wire/tensor_proto.h"

/* TensorFlow has two ways to read an attribute. One is strict about the kind of a list's items,
 * and calls a missing attribute NOT_FOUND. The other takes any list. */
#define ANY_LIST "list"

static tufa_status *find(const TF_Operation *op, const char *name, const char *kind,
                         tufa_code if_missing, const Tf__AttrValue **out) {
    if (!(*out = node_attr(op->def, name)))
        RETURN_MADE(
            status_new(if_missing, "Operation '%s' has no attr named '%s'.", op->def->name, name));
    if (kind && !strcmp(kind, ANY_LIST))
        REQUIRE(node_list_of(*out), "attribute %s is no list", name);
    else if (kind) TRY(node_check_kind(*out, kind), "attribute %s", name);
    return NULL;
}

/* These report to the status, and give NULL on failure. */
static const Tf__AttrValue *strictly(TF_Operation *op, const char *name, const char *kind,
                                     TF_Status *status) {
    const Tf__AttrValue *value;
    return compat_report(status, find(op, name, kind, TUFA_NOT_FOUND, &value)) ? value : NULL;
}

static const Tf__AttrValue *loosely(TF_Operation *op, const char *name, const char *kind,
                                    TF_Status *status) {
    const Tf__AttrValue *value;
    return compat_report(status, find(op, name, kind, TUFA_INVALID_ARGUMENT, &value)) ? value
                                                                                      : NULL;
}

static size_t fitting(size_t count, int room) { return (size_t)int_clamp(room, 0, (int64_t)count); }

/* ---- Names and metadata ---- */

int TF_OperationGetNumAttrs(TF_Operation *op) { return (int)op->def->n_attr; }

int TF_OperationGetAttrNameLength(TF_Operation *op, int i) {
    return (size_t)i < op->def->n_attr ? (int)strlen(op->def->attr[i]->key) : -1;
}

void TF_OperationGetAttrName(TF_Operation *op, int i, char *out, TF_Status *status) {
    int length = TF_OperationGetAttrNameLength(op, i);
    if (length > 0) memcpy(out, op->def->attr[i]->key, (size_t)length);
    compat_report(status, length >= 0
                              ? NULL
                              : status_new(TUFA_OUT_OF_RANGE, "node \"%s\" has no attribute %d",
                                           op->def->name, i));
}

static TF_AttrType attr_type_named(str kind) {
    return (TF_AttrType)int_max(
        str_find_word("string int float bool type shape tensor placeholder func", kind), 0);
}

static int rank_of(const Tf__Shape *shape) { return shape->unknown_rank ? -1 : (int)shape->n_dim; }

static TF_AttrMetadata describe_list(const Tf__AttrList *list, const Tf__AttrDef *declared) {
    const char *name;
    TF_AttrMetadata facts = {.is_list = true, .list_size = (int64_t)node_list_size(list, &name)};
    str kind = str_of(name);
    if (!facts.list_size) {
        str whole = str_of(declared ? declared->type : "");
        kind = str_slice(whole, strlen("list("), whole.size ? whole.size - 1 : 0);
        if (!str_starts_with(whole, str_of("list("))) kind = str_of("int");
    }
    facts.type = attr_type_named(kind);
    bool has_size = facts.type == TF_ATTR_STRING || facts.type == TF_ATTR_SHAPE;
    facts.total_size = has_size && facts.list_size ? 0 : -1;
    for (size_t i = 0; i < list->n_s; i++) facts.total_size += (int64_t)list->s[i].len;
    for (size_t i = 0; i < list->n_shape; i++)
        facts.total_size += int_max(rank_of(list->shape[i]), 0);
    return facts;
}

static bool is_constant(const TF_Operation *op, const char *name) {
    return source_attr_value(op->node->attrs, name, ATTR_TENSOR);
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *op, const char *name, TF_Status *status) {
    TF_AttrMetadata facts = {.list_size = -1, .type = TF_ATTR_TENSOR, .total_size = -1};
    const Tf__AttrValue *value = loosely(op, name, NULL, status);
    if (!value || is_constant(op, name)) return facts;
    if (node_list_of(value))
        return describe_list(node_list_of(value),
                             op->signature ? signature_attr(op->signature, name) : NULL);
    facts.type = attr_type_named(str_of(node_kind_of(value)));
    if (facts.type == TF_ATTR_STRING) facts.total_size = (int64_t)value->s.len;
    if (facts.type == TF_ATTR_SHAPE) facts.total_size = rank_of(value->shape);
    return facts;
}

/* ---- Numbers, bools and dtypes ---- */

#define GETTERS(Name, c_type, field, kind)                                                       \
    void TF_OperationGetAttr##Name(TF_Operation *op, const char *name, __typeof__(c_type) *out,  \
                                   TF_Status *status) {                                          \
        const Tf__AttrValue *value = strictly(op, name, kind, status);                           \
        if (value) *out = (c_type)value->field;                                                  \
    }                                                                                            \
    void TF_OperationGetAttr##Name##List(TF_Operation *op, const char *name,                     \
                                         __typeof__(c_type) *out, int room, TF_Status *status) { \
        const Tf__AttrValue *value = loosely(op, name, ANY_LIST, status);                        \
        for (size_t k = 0; value && k < fitting(node_list_of(value)->n_##field, room); k++)      \
            out[k] = (c_type)value->list->field[k];                                              \
    }

GETTERS(Int, int64_t, i, "int")
GETTERS(Float, float, f, "float")
GETTERS(Bool, unsigned char, b, "bool")
GETTERS(Type, TF_DataType, type, "type")

/* ---- Strings ---- */

static tufa_status *no_room(const char *name) {
    return status_invalid("there is not enough storage for attribute %s", name);
}

void TF_OperationGetAttrString(TF_Operation *op, const char *name, void *out, size_t room,
                               TF_Status *status) {
    const Tf__AttrValue *value = loosely(op, name, "string", status);
    if (value) mem_copy(out, value->s.data, value->s.len < room ? value->s.len : room);
}

void TF_OperationGetAttrStringList(TF_Operation *op, const char *name, void **values,
                                   size_t *lengths, int room, void *storage, size_t storage_size,
                                   TF_Status *status) {
    const Tf__AttrValue *value = loosely(op, name, ANY_LIST, status);
    size_t used = 0;
    for (size_t i = 0; value && i < fitting(node_list_of(value)->n_s, room); used += lengths[i++]) {
        values[i] = storage ? (char *)storage + used : NULL;
        if ((lengths[i] = value->list->s[i].len) > storage_size - used) {
            compat_report(status, no_room(name));
            return;
        }
        if (storage) mem_copy(values[i], value->list->s[i].data, lengths[i]);
    }
}

/* ---- Shapes ---- */

static void copy_dims(const Tf__Shape *shape, int64_t *out, int room) {
    for (int i = 0; i < int_min(rank_of(shape), room); i++) out[i] = shape->dim[i]->size;
}

void TF_OperationGetAttrShape(TF_Operation *op, const char *name, int64_t *out, int room,
                              TF_Status *status) {
    const Tf__AttrValue *value = strictly(op, name, "shape", status);
    if (value) copy_dims(value->shape, out, room);
}

void TF_OperationGetAttrShapeList(TF_Operation *op, const char *name, int64_t **dims, int *ranks,
                                  int room, int64_t *storage, int storage_size, TF_Status *status) {
    const Tf__AttrValue *value = strictly(op, name, "list(shape)", status);
    for (size_t i = 0; value && i < fitting(node_list_of(value)->n_shape, room); i++) {
        dims[i] = storage;
        if ((ranks[i] = rank_of(value->list->shape[i])) <= 0) continue;
        if ((storage_size -= ranks[i]) < 0) {
            compat_report(status, no_room(name));
            return;
        }
        copy_dims(value->list->shape[i], storage, ranks[i]);
        storage += ranks[i];
    }
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation *op, const char *name, TF_Buffer *out,
                                         TF_Status *status) {
    const Tf__AttrValue *value = loosely(op, name, "shape", status);
    if (value) compat_report(status, buffer_fill_message(out, &value->shape->base));
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation *op, const char *name, TF_Buffer **out,
                                             int room, TF_Status *status) {
    const Tf__AttrValue *value = loosely(op, name, ANY_LIST, status);
    for (size_t i = 0; value && i < fitting(node_list_of(value)->n_shape, room); i++) {
        out[i] = TF_NewBuffer();
        if (compat_report(status, out[i] ? buffer_fill_message(out[i], &value->list->shape[i]->base)
                                         : status_no_memory()))
            continue;
        for (size_t k = 0; k <= i; k++) TF_DeleteBuffer(out[k]);
        return;
    }
}

/* ---- Tensors and whole values ---- */

static tufa_status *give_tensor(const Tf__Tensor *proto, TF_Tensor **out) {
    tensor value;
    TRY(wire_tensor(proto, NULL, &value));
    return compat_tensor_give(&value, out);
}

void TF_OperationGetAttrTensor(TF_Operation *op, const char *name, TF_Tensor **out,
                               TF_Status *status) {
    *out = NULL;
    if (is_constant(op, name)) {
        tensor constant = tensor_share(source_attr_value(op->node->attrs, name, ATTR_TENSOR));
        compat_report(status, compat_tensor_give(&constant, out));
        return;
    }
    const Tf__AttrValue *value = strictly(op, name, "tensor", status);
    if (value) compat_report(status, give_tensor(value->tensor, out));
}

void TF_OperationGetAttrTensorList(TF_Operation *op, const char *name, TF_Tensor **out, int room,
                                   TF_Status *status) {
    const Tf__AttrValue *value = strictly(op, name, "list(tensor)", status);
    for (size_t i = 0; value && i < fitting(node_list_of(value)->n_tensor, room); i++) {
        if (compat_report(status, give_tensor(value->list->tensor[i], &out[i]))) continue;
        while (i-- > 0) TF_DeleteTensor(out[i]);
        return;
    }
}

static tufa_status *write_value(const TF_Operation *op, const char *name, mem_arena *scratch,
                                TF_Buffer *out) {
    const Tf__AttrValue *value;
    TRY(find(op, name, NULL, TUFA_INVALID_ARGUMENT, &value));
    TRY(operation_attr(op, name, scratch, &value));
    return buffer_fill_message(out, &value->base);
}

void TF_OperationGetAttrValueProto(TF_Operation *op, const char *name, TF_Buffer *out,
                                   TF_Status *status) {
    compat_report(status, WITH_SCRATCH(write_value(op, name, scratch, out)));
}
