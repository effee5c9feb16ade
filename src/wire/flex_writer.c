#include "wire/flex_writer.h"

enum { WIDTH = 8, LOG_WIDTH = 3 };

flex_ref flex_of_real(double x) {
    flex_ref ref = {.type = FLEX_FLOAT};
    memcpy(&ref.bits, &x, sizeof x);
    return ref;
}

static void put_slot(text *out, flex_ref ref) {
    static const char padding[WIDTH];
    text_append(out, padding, -out->size % WIDTH);
    bool is_inline = ref.type <= FLEX_FLOAT || ref.type == FLEX_BOOL;
    text_append(out, &(uint64_t){is_inline ? ref.bits : out->size - ref.bits}, WIDTH);
}

static void put_type(text *out, int type) {
    text_append(out, &(uint8_t){(uint8_t)(type << 2 | LOG_WIDTH)}, 1);
}

static flex_ref put_terminated(text *out, int type, str s) {
    flex_ref ref = {type, out->size};
    if (s.size) text_append(out, s.data, s.size);
    text_append(out, "", 1);
    return ref;
}

flex_ref flex_put_string(text *out, str s) {
    put_slot(out, flex_of_int((int64_t)s.size));
    return put_terminated(out, FLEX_STRING, s);
}

flex_ref flex_put_key(text *out, const char *key) {
    return put_terminated(out, FLEX_KEY, str_of(key));
}

flex_ref flex_put_vector(text *out, int type, const flex_ref *items, size_t count) {
    put_slot(out, flex_of_int((int64_t)count));
    flex_ref ref = {FLEX_VECTOR + type, out->size};
    for (size_t i = 0; i < count; i++) put_slot(out, items[i]);
    for (size_t i = 0; i < count && !type; i++) put_type(out, items[i].type);
    return ref;
}

flex_ref flex_put_map(text *out, const flex_ref *keys, const flex_ref *values, size_t count) {
    put_slot(out, flex_put_vector(out, FLEX_KEY, keys, count));
    put_slot(out, flex_of_int(WIDTH));
    return (flex_ref){FLEX_MAP, flex_put_vector(out, 0, values, count).bits};
}

void flex_put_root(text *out, flex_ref root) {
    put_slot(out, root);
    put_type(out, root.type);
    text_append(out, &(uint8_t){WIDTH}, 1);
}
