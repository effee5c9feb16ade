/* A request's JSON, as strictly as TensorFlow Serving takes it. One pass checks the whole body, so
 * that what reads it afterwards need only step from token to token. */
#pragma once

#include "data/json.h"

/* Of a digit in an escape, here or in a path; -1 for any other byte. */
static inline int hex_value(char c) {
    if ((unsigned)(c - '0') < 10) return c - '0';
    return (unsigned)((c | 0x20) - 'a') < 6 ? (c | 0x20) - 'a' + 10 : -1;
}

/* A value in JSON that has been checked. */
typedef struct {
    const char *start, *end; /* NULL if it is absent */
    int64_t items; /* directly within it */
    int64_t leaves; /* the numbers, strings and literals at any depth, but not the keys */
} json_span;

/* The body is followed by a NUL byte, and must begin with an object. For each of `count` keys,
 * `out` gets its first value there. */
tufa_status *strict_json_check(str body, const char *const *keys, size_t count, mem_arena *arena,
                               json_span *out);

/* ---- For JSON that has been checked ---- */

/* Steps to the next token, past commas and colons too, and gives its first byte. */
static inline char json_token(const char **at) {
    while ((uint8_t) * *at <= ' ' || **at == ',' || **at == ':') ++*at;
    return **at;
}

/* Steps into the list or object that is next. */
static inline void json_open(const char **at) { json_token(at), ++*at; }

/* Whether it has another item. If not, this steps out of it. */
static inline bool json_has_next(const char **at) {
    const char c = json_token(at);
    *at += c == ']' || c == '}';
    return c != ']' && c != '}';
}

json_span json_skip(const char **at);

/* A number or a literal, as it is written. */
static inline str json_word(const char **at) {
    const char *start = *at, *end = start;
    while (*end > ' ' && *end != ',' && (*end | 0x20) != '}') end++;
    *at = end;
    return (str){start, (size_t)(end - start)};
}

/* A string or a key. It may borrow from the JSON. */
tufa_status *json_text(const char **at, mem_arena *arena, str *out);

/* Whether the next value is {"b64": "..."}; and the bytes of that, or of a string. */
bool json_is_base64(const char *at);
tufa_status *json_bytes(const char **at, mem_arena *arena, str *out);

/* "Number", "Object" and so on. */
const char *json_type_name(const char *at);

/* "JSON Value: ", the start of this value, and then the message. */
STATUS_MAKER PRINTF_LIKE(2) tufa_status *json_refuse(const char *at, const char *format, ...);
