/* The attributes of a source graph's nodes. */
#include "import/source.h"
#include "tensor/weight.h"
#include "wire/tensor_proto.h"

/* ---- Reading ---- */

typedef struct {
    mem_budget *budget;
    mem_arena *arena;
} reader;

tufa_status *source_tensor_read(const Tf__Tensor *proto, mem_budget *budget, mem_arena *arena,
                                const tensor **out) {
    tensor read, settled = {0};
    TRY(wire_tensor(proto, budget, &read));
    tufa_status *error = NULL;
    if (tensor_is_deferred(&read)) settled = tensor_move(&read); /* until something reaches it */
    else error = weight_settle(budget, &read, &settled);
    if (!error) error = arena_hold(arena, settled.owner);
    if (!error && !(*out = arena_copy(arena, &settled, sizeof settled))) error = status_no_memory();
    tensor_release(&read);
    tensor_release(&settled);
    return error;
}

/* One protobuf value as the C type of its kind. */
static tufa_status *convert(const reader *r, attr_kind kind, const void *from, void *to) {
    if (kind == ATTR_DTYPE) return wire_dtype(*(const Tf__DataType *)from, to);
    if (kind == ATTR_SHAPE) return wire_shape(*(Tf__Shape *const *)from, to);
    if (kind == ATTR_STRING) {
        str *copy = to, bytes = wire_str(*(const ProtobufCBinaryData *)from);
        *copy = (str){arena_copy(r->arena, bytes.data, bytes.size), bytes.size};
        TRY_ALLOC(copy->data);
    } else if (kind == ATTR_BOOL) *(bool *)to = *(const protobuf_c_boolean *)from;
    else memcpy(to, from, attr_size(kind));
    return NULL;
}

static tufa_status *read_single(const reader *r, attr_kind kind, const void *from,
                                attr_value *out) {
    void *to;
    TRY_ALLOC(to = arena_alloc(r->arena, 1, attr_size(kind)));
    *out = (attr_value){kind, to};
    return convert(r, kind, from, to);
}

static tufa_status *read_items(const reader *r, attr_kind kind, const void *from, size_t count,
                               size_t from_size, attr_value *out) {
    attr_list *list;
    char *items;
    TRY_NEW(list, r->arena, 1);
    TRY_ALLOC(items = arena_alloc(r->arena, count, attr_size(kind)));
    for (size_t i = 0; i < count; i++)
        TRY(convert(r, kind, (const char *)from + i * from_size, items + i * attr_size(kind)));
    *list = (attr_list){(int64_t)count, items};
    *out = (attr_value){attr_list_kind(kind), list};
    return NULL;
}

static tufa_status *read_calls(const reader *r, Tf__Call *const *protos, size_t count,
                               source_attr *out) {
    source_call *calls;
    TRY_NEW(calls, r->arena, count);
    for (size_t i = 0; i < count; i++) {
        const Tf__Call *proto = protos[i];
        TRY_ALLOC(calls[i].name = arena_strdup(r->arena, proto->name));
        TRY(source_attrs_read(proto->attr, proto->n_attr, false, r->budget, r->arena,
                              &calls[i].attrs));
    }
    out->form = SOURCE_CALLS;
    out->calls = (source_calls){(int64_t)count, calls};
    return NULL;
}

#define READ_ITEMS(kind, field) \
    read_items(r, kind, list->field, list->n_##field, sizeof *list->field, &out->value)

static tufa_status *read_list(const reader *r, const Tf__AttrList *list, source_attr *out) {
    if (list->n_b || list->n_tensor)
        return status_unimplemented("a list of bools or tensors is not supported");
    if (list->n_func) return read_calls(r, list->func, list->n_func, out);
    if (list->n_s) return READ_ITEMS(ATTR_STRING, s);
    if (list->n_f) return READ_ITEMS(ATTR_FLOAT, f);
    if (list->n_type) return READ_ITEMS(ATTR_DTYPE, type);
    if (list->n_shape) return READ_ITEMS(ATTR_SHAPE, shape);
    return READ_ITEMS(ATTR_INT, i);
}

static tufa_status *read_value(const reader *r, const Tf__AttrValue *v, source_attr *out) {
    switch (v ? v->is_case : TF__ATTR_VALUE__IS__NOT_SET) {
    case TF__ATTR_VALUE__IS_LIST: return read_list(r, v->list, out);
    case TF__ATTR_VALUE__IS_S: return read_single(r, ATTR_STRING, &v->s, &out->value);
    case TF__ATTR_VALUE__IS_I: return read_single(r, ATTR_INT, &v->i, &out->value);
    case TF__ATTR_VALUE__IS_F: return read_single(r, ATTR_FLOAT, &v->f, &out->value);
    case TF__ATTR_VALUE__IS_B: return read_single(r, ATTR_BOOL, &v->b, &out->value);
    case TF__ATTR_VALUE__IS_TYPE: return read_single(r, ATTR_DTYPE, &v->type, &out->value);
    case TF__ATTR_VALUE__IS_SHAPE: return read_single(r, ATTR_SHAPE, &v->shape, &out->value);
    case TF__ATTR_VALUE__IS_FUNC: return read_calls(r, &v->func, 1, out);
    case TF__ATTR_VALUE__IS_TENSOR:
        out->value.kind = ATTR_TENSOR;
        return source_tensor_read(v->tensor, r->budget, r->arena,
                                  (const tensor **)&out->value.data);
    case TF__ATTR_VALUE__IS_PLACEHOLDER:
        out->form = SOURCE_PLACEHOLDER;
        TRY_ALLOC(out->placeholder = arena_strdup(r->arena, v->placeholder));
        return NULL;
    default: return read_items(r, ATTR_INT, NULL, 0, 0, &out->value); /* as an empty list */
    }
}

/* A value that cannot be read is no error until an op needs it. */
static tufa_status *read_attr(const reader *r, const Tf__Attr *proto, source_attr *out) {
    TRY_ALLOC(out->name = arena_strdup(r->arena, proto->key));
    tufa_status *fault = read_value(r, proto->value, out);
    if (!fault || tufa_status_code(fault) == TUFA_RESOURCE_EXHAUSTED) return fault;
    out->form = SOURCE_FAULT;
    out->fault.code = tufa_status_code(fault);
    out->fault.message = arena_strdup(r->arena, tufa_status_message(fault));
    tufa_status_free(fault);
    TRY_ALLOC(out->fault.message);
    return NULL;
}

tufa_status *source_attrs_read(Tf__Attr *const *protos, size_t count, bool with_shapes,
                               mem_budget *budget, mem_arena *arena, source_attrs *out) {
    source_attr *attrs;
    TRY_NEW(attrs, arena, count);
    *out = (source_attrs){0, attrs};
    for (size_t i = 0; i < count; i++)
        if (with_shapes || strcmp(protos[i]->key, "_output_shapes"))
            TRY(read_attr(&(reader){budget, arena}, protos[i], &attrs[out->count++]));
    return NULL;
}

/* ---- Using ---- */

const source_attr *source_attr_find(source_attrs attrs, str name) {
    for (int64_t i = attrs.count - 1; i >= 0; i--)
        if (str_is(name, attrs.items[i].name)) return &attrs.items[i];
    return NULL;
}

const void *source_attr_value(source_attrs attrs, const char *name, attr_kind kind) {
    const source_attr *attr = source_attr_find(attrs, str_of(name));
    return attr && attr->form == SOURCE_VALUE && attr->value.kind == kind ? attr->value.data : NULL;
}

static tufa_status *bind_attr(source_attr *attr, source_attrs bindings, mem_arena *arena) {
    if (attr->form == SOURCE_PLACEHOLDER) {
        const source_attr *bound = source_attr_find(bindings, str_of(attr->placeholder));
        const char *name = attr->name;
        if (bound) *attr = *bound;
        attr->name = name;
    } else if (attr->form == SOURCE_CALLS) {
        source_call *calls;
        size_t size = (size_t)attr->calls.count * sizeof *calls;
        TRY_ALLOC(attr->calls.items = calls = arena_copy(arena, attr->calls.items, size));
        for (int64_t i = 0; i < attr->calls.count; i++)
            TRY(source_attrs_bind(&calls[i].attrs, bindings, arena));
    }
    return NULL;
}

tufa_status *source_attrs_bind(source_attrs *attrs, source_attrs bindings, mem_arena *arena) {
    if (!bindings.count) return NULL;
    source_attr *copies;
    size_t size = (size_t)attrs->count * sizeof *copies;
    TRY_ALLOC(attrs->items = copies = arena_copy(arena, attrs->items, size));
    for (int64_t i = 0; i < attrs->count; i++) TRY(bind_attr(&copies[i], bindings, arena));
    return NULL;
}

static tufa_status *set_field(const attr_def *row, void *fields, const source_attr *attr) {
    if (attr->form == SOURCE_FAULT)
        return status_new(attr->fault.code, "attribute %s: %s", row->name, attr->fault.message);
    REQUIRE(attr->form != SOURCE_CALLS, "attribute %s must not be a function", row->name);
    REQUIRE(attr->form == SOURCE_VALUE, "the caller gives attribute %s no value", row->name);
    return attr_set(row, fields, attr->value);
}

tufa_status *source_attrs_to_struct(source_attrs attrs, const attr_table *table, mem_arena *arena,
                                    void **out) {
    *out = NULL;
    if (table->size) TRY(attr_defaults(table, arena, out));
    for (int i = 0; i < table->count; i++) {
        const attr_def *row = &table->rows[i];
        const source_attr *attr = source_attr_find(attrs, str_of(row->name));
        REQUIRE(attr || row->fallback, "attribute %s is missing", row->name);
        if (attr) TRY(set_field(row, *out, attr));
    }
    return NULL;
}
