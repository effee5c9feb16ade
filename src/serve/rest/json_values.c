#include "serve/rest/json_values.h"

#include <math.h>

#include "base/decimal.h"
#include "data/base64.h"

static void put_slowly(text *out, double value, bool is_float) {
    const size_t start = out->size;
    double back = 0;
    text_printf(out, "%g", value);
    if (out->failed) return;
    if (str_to_double(str_slice(text_str(out), start, out->size), &back) &&
        (is_float ? (float)back : back) == value)
        return;
    out->size = start;
    text_printf(out, "%.*g", is_float ? 9 : 17, value);
}

void json_put_real(text *out, double value, bool is_float) {
    if (!isfinite(value)) {
        text_add(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    const size_t start = out->size;
    char digits[DECIMAL_ROOM];
    const char *end = is_float ? decimal_write_six_or_nine((float)value, digits) : NULL;
    if (end) text_append(out, digits, (size_t)(end - digits));
    else put_slowly(out, value, is_float);
    size_t at = start;
    while (at < out->size && out->data[at] != '.' && out->data[at] != 'e') at++;
    if (at == out->size) text_add(out, ".0");
}

void json_put_base64(text *out, str bytes) {
    enum { GROUPS = 256 };
    text_add(out, "\"");
    for (size_t at = 0; at < bytes.size; at += (size_t)3 * GROUPS) {
        char digits[4 * GROUPS];
        const str part = str_slice(
            bytes, at, (size_t)int_min((int64_t)at + 3 * (int64_t)GROUPS, (int64_t)bytes.size));
        base64_encode(part, BASE64_STANDARD, true, digits);
        text_append(out, digits, base64_size(part.size, true));
    }
    text_add(out, "\"");
}
