#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "base/decimal.h"
#include "base/mem.h"

static bool reserve(text *t, size_t extra) {
    if (t->failed) return false;
    if (extra < t->capacity - t->size) return true;
    size_t capacity = 2 * t->size + extra + 64;
    char *data = extra < SIZE_MAX / 4 ? mem_realloc(t->data, capacity) : NULL;
    if (!data) {
        t->failed = true;
        return false;
    }
    t->data = data;
    t->capacity = capacity;
    return true;
}

void text_append(text *t, const void *data, size_t size) {
    if (!reserve(t, size)) return;
    mem_copy(t->data + t->size, data, size);
    t->size += size;
    t->data[t->size] = '\0';
}

__attribute__((format(printf, 3, 0))) static int format_plainly(char *buffer, size_t size,
                                                                const char *format, va_list args) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* built in: never allocated */
    locale_t host = uselocale(plain);
    va_list copy;
    va_copy(copy, args);
    int needed = vsnprintf(buffer, size, format, copy); // NOLINT(*-valist.*): copied just above
    va_end(copy);
    uselocale(host);
    freelocale(plain);
    return needed;
}

void text_vprintf(text *t, const char *format, va_list args) {
    for (size_t room = 32; reserve(t, room);) {
        int needed = format_plainly(t->data + t->size, t->capacity - t->size, format, args);
        if (needed >= 0 && (size_t)needed < t->capacity - t->size) {
            t->size += (size_t)needed;
            return;
        }
        t->data[t->size] = '\0';
        t->failed = needed < 0;
        room = (size_t)needed;
    }
}

void text_printf(text *t, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vprintf(t, format, args);
    va_end(args);
}

/* As text_vprintf, but with a space for each newline of the format's own. */
__attribute__((format(printf, 2, 0))) static void print_unbroken(text *t, const char *format,
                                                                 va_list args) {
    text unbroken = {0};
    for (const char *at = format; *at; at++) text_append(&unbroken, *at == '\n' ? " " : at, 1);
    t->failed |= unbroken.failed;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* it has the conversions of `format` */
    text_vprintf(t, text_cstr(&unbroken), args);
#pragma GCC diagnostic pop
    text_free(&unbroken);
}

void text_vsay(text *t, const char *format, va_list args) {
    const size_t start = t->size;
    text_vprintf(t, format, args);
    if (t->failed || !memchr(t->data + start, '\n', t->size - start)) return;
    text unbroken = {0}, said = {0};
    print_unbroken(&unbroken, format, args);
    for (size_t i = 0; i < unbroken.size; i++)
        if (unbroken.data[i] == '\n') text_add(&said, "\\n");
        else text_append(&said, t->data + start + i, 1);
    t->size = start;
    text_append(t, said.data, said.size);
    t->failed |= unbroken.failed || said.failed;
    text_free(&unbroken), text_free(&said);
}

void text_say(text *t, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vsay(t, format, args);
    va_end(args);
}

void text_quote(text *t, str s) {
    text_add(t, "\"");
    for (size_t i = 0; i < s.size; i++) {
        uint8_t c = (uint8_t)s.data[i];
        if (c == '"' || c == '\\') text_printf(t, "\\%c", c);
        else if (c == '\n') text_add(t, "\\n");
        else if (c == '\t') text_add(t, "\\t");
        else if (c < ' ' || c > '~') text_printf(t, "\\x%02x", c);
        else text_append(t, &c, 1);
    }
    text_add(t, "\"");
}

static void add_double(text *t, double value) {
    size_t start = t->size;
    for (int digits = 15; digits <= 17; digits++) {
        double back;
        t->size = start;
        text_printf(t, "%.*g", digits, value);
        if (str_to_double(str_slice(text_str(t), start, t->size), &back) && back == value) return;
    }
}

void text_real(text *t, double value, bool is_float) {
    char digits[DECIMAL_ROOM];
    if (isnan(value)) text_add(t, "nan");
    else if (!is_float || isinf((float)value)) add_double(t, value);
    else text_append(t, digits, (size_t)(decimal_write_float((float)value, digits) - digits));
}

tufa_status *text_to_error(text *t, tufa_code code) {
    tufa_status *error = t->failed ? status_no_memory() : status_new(code, "%s", text_cstr(t));
    text_free(t);
    return error;
}

tufa_status *text_to_long_error(text *t, tufa_code code) {
    tufa_status *error = t->failed ? status_no_memory() : status_verbatim(code, text_cstr(t));
    text_free(t);
    return error;
}

void text_free(text *t) {
    mem_free(t->data);
    *t = (text){0};
}
