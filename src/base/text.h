/* A growing byte string. It remembers a failed allocation, so callers check once, at the end.
 * `text t = {0}` is empty. Numbers are written as in the "C" locale. */
#pragma once

#include <stdarg.h>

#include "base/str.h"

typedef struct {
    char *data; /* NUL-terminated once anything is added */
    size_t size, capacity;
    bool failed;
} text;

void text_append(text *t, const void *data, size_t size);
static inline void text_add(text *t, const char *string) { text_append(t, string, strlen(string)); }
PRINTF_LIKE(2) void text_printf(text *t, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vprintf(text *t, const char *format, va_list args);

/* The same for a message, in which only the format starts lines: a newline that an argument brings,
 * as a model's name for a node may, is written as \n. */
PRINTF_LIKE(2) void text_say(text *t, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vsay(text *t, const char *format, va_list args);

/* In double quotes, with C escapes for everything but printable ASCII. */
void text_quote(text *t, str s);

/* The fewest digits that read back as the same double, or float. */
void text_real(text *t, double value, bool is_float);

static inline const char *text_cstr(const text *t) { return t->data ? t->data : ""; }
static inline str text_str(const text *t) { return (str){text_cstr(t), t->size}; }
static inline tufa_status *text_status(const text *t) {
    return t->failed ? status_no_memory() : NULL;
}

/* Makes an error of the text, on one line, and frees the text. */
STATUS_MAKER tufa_status *text_to_error(text *t, tufa_code code);

/* The same for text of several lines, whose names were added by text_say. */
STATUS_MAKER tufa_status *text_to_long_error(text *t, tufa_code code);

void text_free(text *t);
