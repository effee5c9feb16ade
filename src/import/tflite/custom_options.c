#include "import/tflite/custom_options.h"

#include <stdlib.h>

#include "import/tflite/options.h"
#include "wire/flex_writer.h"

static tufa_status *encode(const Tf__Node *node, mem_arena *arena, str *out) {
    uint8_t *bytes;
    TRY_NEW(bytes, arena, tf__node__get_packed_size(node) + 1);
    *out = (str){(const char *)bytes, tf__node__pack(node, bytes)};
    return NULL;
}

/* Moves the finished buffer into the arena. */
static tufa_status *finish(text *buffer, flex_ref root, mem_arena *arena, str *out) {
    flex_put_root(buffer, root);
    tufa_status *error = text_status(buffer) ?: tflite_copy_string(text_str(buffer), arena, out);
    text_free(buffer);
    return error;
}

tufa_status *custom_read_flex(str options, mem_arena *arena, Tf__Node **out) {
    flat_reader reader = flat_reader_over(options);
    str encoded = options.size ? flex_string(flex_item(flex_root(&reader), 1)) : options;
    TRY(flat_finish(&reader));
    return wire_decode(wire_over(&tf__node__descriptor, encoded), arena, out);
}

tufa_status *custom_write_flex(const Tf__Node *node, mem_arena *arena, str *out) {
    str encoded;
    TRY(encode(node, arena, &encoded));
    text buffer = {0};
    flex_ref items[2];
    items[0] = flex_put_string(&buffer, str_of(node->op));
    items[1] = flex_put_string(&buffer, encoded);
    return finish(&buffer, flex_put_vector(&buffer, 0, items, 2), arena, out);
}

/* ---- Maps ---- */

typedef struct {
    text buffer;
    flex_ref *items; /* room for the longest list */
} map_writer;

bool custom_map_holds(const Tf__AttrValue *v) {
    switch (v ? v->is_case : TF__ATTR_VALUE__IS__NOT_SET) {
    case TF__ATTR_VALUE__IS_LIST: return !(v->list->n_shape + v->list->n_tensor + v->list->n_func);
    case TF__ATTR_VALUE__IS_TENSOR:
    case TF__ATTR_VALUE__IS_FUNC:
    case TF__ATTR_VALUE__IS_PLACEHOLDER: return false;
    default: return true;
    }
}

static size_t length_of(const Tf__AttrValue *v) {
    if (v && v->is_case == TF__ATTR_VALUE__IS_SHAPE) return v->shape->n_dim;
    const Tf__AttrList *list = v && v->is_case == TF__ATTR_VALUE__IS_LIST ? v->list : NULL;
    return list ? list->n_s + list->n_i + list->n_f + list->n_b + list->n_type : 0;
}

static flex_ref of_dtype(Tf__DataType type) {
    return flex_of_int(tflite_type_of((tufa_dtype)type));
}

static flex_ref put_item(map_writer *w, const Tf__AttrValue *v, size_t i) {
    if (v->is_case == TF__ATTR_VALUE__IS_SHAPE) return flex_of_int(v->shape->dim[i]->size);
    const Tf__AttrList *list = v->list;
    if (i < list->n_s) return flex_put_string(&w->buffer, wire_str(list->s[i]));
    if (i < list->n_i) return flex_of_int(list->i[i]);
    if (i < list->n_f) return flex_of_real(list->f[i]);
    if (i < list->n_b) return flex_of_bool(list->b[i]);
    return i < list->n_type ? of_dtype(list->type[i]) : flex_of_int(0);
}

/* Lists are vectors of one type, as TensorFlow's converter writes them. */
static flex_ref put_list(map_writer *w, const Tf__AttrValue *v) {
    size_t count = length_of(v);
    for (size_t i = 0; i < count; i++) w->items[i] = put_item(w, v, i);
    return flex_put_vector(&w->buffer, count ? w->items->type : FLEX_INT, w->items, count);
}

static flex_ref put_value(map_writer *w, const Tf__AttrValue *v) {
    switch (v ? v->is_case : TF__ATTR_VALUE__IS__NOT_SET) {
    case TF__ATTR_VALUE__IS_S: return flex_put_string(&w->buffer, wire_str(v->s));
    case TF__ATTR_VALUE__IS_I: return flex_of_int(v->i);
    case TF__ATTR_VALUE__IS_F: return flex_of_real(v->f);
    case TF__ATTR_VALUE__IS_B: return flex_of_bool(v->b);
    case TF__ATTR_VALUE__IS_TYPE: return of_dtype(v->type);
    case TF__ATTR_VALUE__IS_SHAPE: return v->shape->unknown_rank ? (flex_ref){0} : put_list(w, v);
    default: return put_list(w, v);
    }
}

static int by_key(const void *a, const void *b) {
    return strcmp((*(const Tf__Attr *const *)a)->key, (*(const Tf__Attr *const *)b)->key);
}

tufa_status *custom_write_map(const Tf__Node *node, mem_arena *arena, str *out) {
    const Tf__Attr **attrs;
    flex_ref *keys, *values;
    size_t count = 0, longest = 0;
    TRY_NEW(attrs, arena, node->n_attr);
    for (size_t i = 0; i < node->n_attr; i++) {
        if (custom_map_holds(node->attr[i]->value)) attrs[count++] = node->attr[i];
        if (length_of(node->attr[i]->value) > longest) longest = length_of(node->attr[i]->value);
    }
    qsort(attrs, count, sizeof(const Tf__Attr *), by_key);
    map_writer w = {0};
    TRY_NEW(w.items, arena, longest);
    TRY_NEW(keys, arena, count);
    TRY_NEW(values, arena, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = flex_put_key(&w.buffer, attrs[i]->key);
        values[i] = put_value(&w, attrs[i]->value);
    }
    return finish(&w.buffer, flex_put_map(&w.buffer, keys, values, count), arena, out);
}

tufa_status *custom_describe(const Tf__Node *node, mem_arena *arena, unsupported_attrs *attrs) {
    TRY(custom_write_map(node, arena, &attrs->options));
    return encode(node, arena, &attrs->node);
}
