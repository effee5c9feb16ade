#include "ops/node_def.h"

#include "wire/encode.h"

const Tf__AttrValue *node_attr(const Tf__Node *def, const char *name) {
    static const Tf__AttrValue unset = TF__ATTR_VALUE__INIT;
    for (size_t i = def->n_attr; i-- > 0;)
        if (!strcmp(def->attr[i]->key, name))
            return def->attr[i]->value ? def->attr[i]->value : &unset;
    return NULL;
}

tufa_status *node_add_attr(Tf__Node *def, const char *name, const Tf__AttrValue *value,
                           mem_arena *arena) {
    Tf__Attr **attrs, *added;
    TRY(wire_new(&tf__attr__descriptor, arena, &added));
    TRY_ALLOC(added->key = arena_strdup(arena, name));
    added->value = (Tf__AttrValue *)value;
    TRY_NEW(attrs, arena, def->n_attr + 1);
    mem_copy(attrs, def->attr, def->n_attr * sizeof *attrs);
    attrs[def->n_attr++] = added;
    def->attr = attrs;
    return NULL;
}

/* ---- Attributes ---- */

/* By the numbers of the fields of a value. Those of a list are the same, but for functions. */
static const char *const kind_names[] = {"nothing", "list",        "string", "int",
                                         "float",   "bool",        "type",   "shape",
                                         "tensor",  "placeholder", "func"};

size_t node_list_size(const Tf__AttrList *list, const char **kind) {
    const size_t sizes[] = {0,
                            0,
                            list->n_s,
                            list->n_i,
                            list->n_f,
                            list->n_b,
                            list->n_type,
                            list->n_shape,
                            list->n_tensor,
                            0,
                            list->n_func};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        *kind = kind_names[i];
        if (sizes[i]) return sizes[i];
    }
    return 0;
}

const char *node_kind_of(const Tf__AttrValue *value) { return kind_names[value->is_case]; }

const Tf__AttrList *node_list_of(const Tf__AttrValue *value) {
    static const Tf__AttrList empty = TF__ATTR_LIST__INIT;
    return value->is_case == TF__ATTR_VALUE__IS_LIST ? value->list : value->is_case ? NULL : &empty;
}

tufa_status *node_check_kind(const Tf__AttrValue *value, const char *kind) {
    const Tf__AttrList *list = node_list_of(value);
    const char *found = node_kind_of(value);
    bool wants_list = str_starts_with(str_of(kind), str_of("list("));
    REQUIRE(list ? wants_list : !strcmp(found, kind), "it is of type %s, not %s", found, kind);
    if (!list || !node_list_size(list, &found)) return NULL;
    REQUIRE(str_is(str_slice(str_of(kind), strlen("list("), strlen(kind) - 1), found),
            "it is of type list(%s), not %s", found, kind);
    return NULL;
}

static tufa_status *check_dtype(Tf__DataType dtype, const Tf__AttrList *allowed) {
    REQUIRE((int)dtype > 0 && (int)dtype < REFERENCE_OFFSET, "%d is not the dtype of a value",
            dtype);
    bool found = !allowed || (int)dtype >= DTYPE_COUNT; /* signatures list only tufa's */
    for (size_t i = 0; !found && i < allowed->n_type; i++) found = allowed->type[i] == dtype;
    REQUIRE(found, "%s is not among the allowed values", dtype_name((tufa_dtype)dtype));
    return NULL;
}

static tufa_status *check_word(ProtobufCBinaryData word, const Tf__AttrList *allowed) {
    for (size_t i = 0; i < allowed->n_s; i++)
        if (str_equal(wire_str(allowed->s[i]), wire_str(word))) return NULL;
    return status_invalid("\"%.*s\" is not among the allowed values", STR_ARGS(wire_str(word)));
}

static tufa_status *check_attr(const Tf__AttrValue *value, const Tf__AttrDef *attr) {
    if (value->is_case == TF__ATTR_VALUE__IS_PLACEHOLDER) return NULL;
    TRY(node_check_kind(value, attr->type));
    const Tf__AttrList *list = node_list_of(value);
    const Tf__AttrList *allowed = attr->allowed_values ? node_list_of(attr->allowed_values) : NULL;
    const char *kind;
    if (attr->has_minimum) {
        int64_t amount = list ? (int64_t)node_list_size(list, &kind) : value->i;
        REQUIRE(amount >= attr->minimum, "its %s is %" PRId64 ", but must be at least %" PRId64,
                list ? "length" : "value", amount, attr->minimum);
    }
    for (size_t i = 0; list && i < list->n_type; i++) TRY(check_dtype(list->type[i], allowed));
    if (value->is_case == TF__ATTR_VALUE__IS_TYPE) return check_dtype(value->type, allowed);
    return value->is_case == TF__ATTR_VALUE__IS_S && allowed ? check_word(value->s, allowed) : NULL;
}

tufa_status *node_complete(Tf__Node *def, const Tf__OpDef *signature, mem_arena *arena) {
    for (size_t i = 0; i < signature->n_attr; i++) {
        const Tf__AttrDef *attr = signature->attr[i];
        const Tf__AttrValue *value = node_attr(def, attr->name);
        REQUIRE(value || attr->default_value, "attribute %s is missing", attr->name);
        TRY(value ? check_attr(value, attr)
                  : node_add_attr(def, attr->name, attr->default_value, arena),
            "attribute %s", attr->name);
    }
    return NULL;
}

/* ---- Arguments ---- */

int64_t node_arg_length(const Tf__Node *def, const Tf__Argument *arg) {
    if (!arg->number_attr[0] && !arg->type_list_attr[0]) return 1;
    const Tf__AttrValue *value =
        node_attr(def, arg->number_attr[0] ? arg->number_attr : arg->type_list_attr);
    if (!value) return -1;
    if (arg->number_attr[0]) return value->is_case == TF__ATTR_VALUE__IS_I ? value->i : -1;
    return node_list_of(value) ? (int64_t)node_list_of(value)->n_type : -1;
}

Tf__DataType node_arg_dtype(const Tf__Node *def, const Tf__Argument *arg, int64_t index) {
    if (arg->type_list_attr[0] && !arg->number_attr[0]) {
        const Tf__AttrList *list = node_list_of(node_attr(def, arg->type_list_attr));
        return list && list->type ? list->type[index] : TF__DATA_TYPE__DT_INVALID;
    }
    const Tf__AttrValue *value = arg->type_attr[0] ? node_attr(def, arg->type_attr) : NULL;
    return value && value->is_case == TF__ATTR_VALUE__IS_TYPE ? value->type : arg->type;
}
