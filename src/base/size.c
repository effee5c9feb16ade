#include "base/size.h"

#include <math.h>
#include <stdio.h>

tufa_status *size_parse(const char *text, int64_t *out) {
    size_t digits = strspn(text, "0123456789.");
    const char *suffix = text + digits, *units = "KkMmGgTt";
    const char *unit = *suffix ? strchr(units, *suffix) : NULL;
    if (unit) suffix += suffix[1] == 'i' ? 2 : 1;
    double size = 0;
    bool well_formed = str_to_double((str){text, digits}, &size) && !suffix[*suffix == 'B'];
    if (unit) size = ldexp(size, 10 * (int)((unit - units) / 2 + 1));
    REQUIRE(well_formed && size >= 1 && size < 0x1p62, "expected a size such as 512M or 4G");
    *out = (int64_t)size;
    return NULL;
}

bool size_parse_share(const char *text, double *out) {
    const str number = str_of(text);
    const bool is_percent = str_ends_with(number, str_of("%"));
    if (!str_to_double(str_slice(number, 0, number.size - is_percent), out)) return false;
    if (is_percent) *out /= 100;
    return true;
}

size_text size_format(int64_t bytes) {
    size_text out;
    int power = 1;
    while (power < 4 && bytes >> 10 * (power + 1)) power++;
    const int64_t tenths = llround(ldexp((double)bytes * 10, -10 * power));
    snprintf(out.text, sizeof out.text, "%" PRId64 ".%d %ciB", tenths / 10, (int)(tenths % 10),
             " KMGT"[power]);
    return out;
}
