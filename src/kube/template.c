#include "kube/template.h"

#include "base/embed.h"
#include "data/utf8.h"

#define TEMPLATES(X)        \
    X(agent)                \
    X(extender)             \
    X(install)              \
    X(job)                  \
    X(pod)                  \
    X(restricted_container) \
    X(restricted_pod) X(route) X(server) X(validator) X(volume) X(waypoint) X(webhook)

#define EMBED(name) EMBED_TEXT(yaml_##name, "kube/templates/" #name ".yaml");
TEMPLATES(EMBED)

static str template_named(str name) {
#define FIND(own) \
    if (str_is(name, #own)) return str_of(yaml_##own);
    TEMPLATES(FIND)
    return (str){0};
}

/* ---- Values ---- */

void template_add(template_values *v, const char *key, const char *value) {
    if (!value) return;
    const char *copy = arena_strdup(&v->arena, value);
    tufa_status *error = LIST_PUSH(&v->arena, &v->list, (template_value){key, copy});
    v->failed |= error || !copy;
    tufa_status_free(error);
}

static void add_text(template_values *v, const char *key, text *value) {
    v->failed |= value->failed;
    template_add(v, key, text_cstr(value));
    text_free(value);
}

void template_printf(template_values *v, const char *key, const char *format, ...) {
    text value = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&value, format, args);
    va_end(args);
    add_text(v, key, &value);
}

void template_argument(template_values *v, const char *key, const char *format, ...) {
    text plain = {0}, word = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&plain, format, args);
    va_end(args);
    for (const char *c = text_cstr(&plain); *c; c++)
        text_append(&word, *c == '$' ? "$$" : c, 1 + (*c == '$'));
    v->failed |= plain.failed;
    text_free(&plain);
    add_text(v, key, &word);
}

static const char *nth_value(const template_values *v, str key, size_t n) {
    LIST_EACH(item, &v->list)
        if (str_is(key, item->key) && !n--) return item->value;
    return NULL;
}

/* ---- Lines ---- */

/* Cuts `s` at the first `mark`, and gives what followed that; no data if there is none. */
static str cut(str *s, const char *mark) {
    const char *at = s->size ? memmem(s->data, s->size, mark, strlen(mark)) : NULL;
    if (!at) return (str){0};
    str after = {at + strlen(mark), (size_t)(s->data + s->size - at) - strlen(mark)};
    s->size = (size_t)(at - s->data);
    return after;
}

static tufa_status *put_escaped(str value, text *out) {
    for (size_t at = 0; at < value.size;) {
        int32_t code = utf8_read(value, &at);
        REQUIRE(code != UTF8_MALFORMED, "\"%.*s\" is not UTF-8, so YAML cannot hold it",
                STR_ARGS(value));
        if (code < ' ' || code > '~') text_printf(out, code >> 16 ? "\\U%08X" : "\\u%04X", code);
        else text_printf(out, "%s%c", code == '"' || code == '\\' ? "\\" : "", code);
    }
    return NULL;
}

/* The line with each key's nth value. It writes nothing if a key has none. */
static tufa_status *put_line(const template_values *v, str line, int indent, size_t n, text *out,
                             bool *is_put) {
    size_t start = out->size, quotes = 0;
    text_printf(out, "%*s", indent, "");
    for (*is_put = !n;;) {
        str key = cut(&line, "${");
        text_append(out, line.data, line.size);
        if (!key.data) break;
        for (size_t i = 0; i < line.size; i++) quotes += line.data[i] == '"';
        line = cut(&key, "}");
        const char *value = nth_value(v, key, n);
        *is_put = value;
        if (!value) break;
        if (quotes % 2 == 0 && !str_to_int(str_of(value), &(int64_t){0}))
            return status_internal("a template lacks quotes around ${%.*s}", STR_ARGS(key));
        TRY(put_escaped(str_of(value), out));
    }
    text_add(out, "\n");
    if (!*is_put && !out->failed) out->data[out->size = start] = 0;
    return NULL;
}

/* Takes any condition off the line. */
static bool is_wanted(const template_values *v, str *line) {
    str needed = cut(line, " # if "), barred = cut(line, " # unless ");
    return (!needed.data || nth_value(v, needed, 0)) && !(barred.data && nth_value(v, barred, 0));
}

static tufa_status *render(const template_values *v, str name, int indent, text *out) {
    enum { DOCUMENT = -1, NOTHING = INT32_MAX };
    str rest = template_named(name);
    if (!rest.size) return status_internal("there is no template %.*s", STR_ARGS(name));
    int dropped = NOTHING; /* the depth of a line that went, while those under it pass */
    for (str line; str_next(&rest, '\n', &line);) {
        int depth = str_starts_with(line, str_of("---")) ? DOCUMENT : (int)strspn(line.data, " ");
        if (depth > dropped) continue;
        dropped = depth;
        if (!is_wanted(v, &line)) continue;
        str included = cut(&line, "${>");
        cut(&included, "}");
        if (included.size) {
            TRY(render(v, included, indent + depth, out));
            dropped = NOTHING;
        }
        bool is_put = !included.size;
        for (size_t n = 0; is_put; n++) {
            TRY(put_line(v, line, indent, n, out, &is_put));
            if (is_put) dropped = NOTHING;
        }
    }
    return NULL;
}

tufa_status *template_render(const char *name, template_values *v, text *out) {
    tufa_status *error = v->failed ? status_no_memory() : render(v, str_of(name), 0, out);
    arena_free(&v->arena);
    *v = (template_values){0};
    return error ?: text_status(out);
}
