#include "kube/document.h"

#include "base/limits.h"
#include "data/utf8.h"

static tufa_status *check_scalar(str value) {
    if (*value.data != '"') {
        REQUIRE(str_find_word("true false null", value) >= 0 || str_to_double(value, &(double){0}),
                "this is not JSON: `%.*s`", (int)int_min((int64_t)value.size, 20), value.data);
        return NULL;
    }
    for (size_t i = 0; i < value.size; i++)
        REQUIRE((uint8_t)value.data[i] >= ' ', "a string holds a control character");
    mem_arena scratch = {0};
    tufa_status *error = json_unquote(value, &scratch, &value);
    arena_free(&scratch);
    return error;
}

static tufa_status *check_value(str *rest, int depth) {
    str taken;
    char first = json_peek(rest);
    if (first != '[' && first != '{') return json_take_value(rest, &taken) ?: check_scalar(taken);
    REQUIRE(depth < LIMIT_NESTING, "the JSON is nested deeper than %d", LIMIT_NESTING);
    for (json_items items = json_enter(rest);;) {
        bool more;
        TRY(json_more(rest, &items, &more));
        if (!more) return NULL;
        if (first == '{') TRY(json_take_key(rest, &taken) ?: check_scalar(taken));
        TRY(check_value(rest, depth + 1));
    }
}

tufa_status *doc_check(str json) {
    REQUIRE(utf8_is_valid(json), "the JSON is not UTF-8");
    REQUIRE(json_peek(&json) == '{', "expected a JSON object");
    TRY(check_value(&json, 0));
    json_peek(&json);
    REQUIRE(!json.size, "something follows the JSON object");
    return NULL;
}

doc_cursor doc_enter(str value) {
    doc_cursor c = {.index = SIZE_MAX, .rest = value};
    char first = json_peek(&c.rest);
    if (first == '[' || first == '{') c.items = json_enter(&c.rest);
    return c;
}

bool doc_next(doc_cursor *c) {
    bool more = false;
    tufa_status *error = c->items.closer ? json_more(&c->rest, &c->items, &more) : NULL;
    if (!error && more && c->items.closer == '}') error = json_take_key(&c->rest, &c->key);
    if (!error && more) error = json_take_value(&c->rest, &c->value);
    tufa_status_free(error);
    c->key = doc_name(c->key);
    c->index++;
    return more && !error;
}

str doc_find(str owner, str key) {
    for (doc_cursor c = doc_enter(owner); c.items.closer == '}' && doc_next(&c);)
        if (str_equal(c.key, key)) return str_is(c.value, "null") ? (str){0} : c.value;
    return (str){0};
}

str doc_at(str owner, const char *path) {
    for (str rest = str_of(path), key; str_next(&rest, '.', &key);) owner = doc_find(owner, key);
    return owner;
}

str doc_name(str value) {
    return value.size && *value.data == '"' ? str_slice(value, 1, value.size - 1) : (str){0};
}

tufa_status *doc_text(str value, mem_arena *arena, const char **out) {
    *out = NULL;
    if (!value.size || *value.data != '"') return NULL;
    TRY(json_unquote(value, arena, &value));
    REQUIRE(!memchr(value.data, 0, value.size), "a string holds a NUL byte");
    TRY_ALLOC(*out = arena_copy(arena, value.data, value.size));
    return NULL;
}

tufa_status *doc_index(str value, mem_arena *arena, map *out) {
    *out = (map){0};
    for (doc_cursor c = doc_enter(value); doc_next(&c);) {
        const str key = doc_is_list(value) ? doc_name(doc_member(c.value, "name")) : c.key;
        str *kept;
        TRY_ALLOC(kept = arena_copy(arena, &c.value, sizeof c.value));
        TRY(map_put(out, arena, key, kept));
    }
    return NULL;
}
