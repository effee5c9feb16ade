#include "kube/spelling.h"

#include <math.h>

enum { LONGEST_LABEL = 63, LONGEST_NAME = 253 };

static bool is_letter(char c) { return c >= 'a' && c <= 'z'; }

static bool is_label(str s) {
    for (size_t i = 0; i < s.size; i++) {
        char c = s.data[i];
        if (!is_letter(c) && (c < '0' || c > '9') && (c != '-' || !i || i + 1 == s.size))
            return false;
    }
    return s.size;
}

tufa_status *spelling_check_name(name_kind kind, str name, size_t reserve) {
    size_t longest = (kind == NAME_OBJECT ? LONGEST_NAME : LONGEST_LABEL) - reserve;
    bool is_good = name.size && name.size <= longest && !str_ends_with(name, str_of("."));
    if (kind != NAME_OBJECT) is_good &= is_label(name);
    for (str rest = name, label; str_next(&rest, '.', &label);) is_good &= is_label(label);
    REQUIRE(is_good && (kind != NAME_SERVICE || is_letter(*name.data)),
            "Kubernetes needs 1 to %zu lower-case letters, digits%s and hyphens here, with %s",
            longest, kind == NAME_OBJECT ? ", dots" : "",
            kind == NAME_SERVICE ? "a letter first and no hyphen last"
                                 : "a letter or digit at each end");
    return NULL;
}

bool spelling_stays_within(const char *path) {
    for (str rest = str_of(path), part; str_next(&rest, '/', &part);)
        if (str_is(part, "..")) return false;
    return *path && *path != '/';
}

bool spelling_read_bytes(str quantity, int64_t *out) {
    static const struct {
        const char *suffix;
        double factor;
    } units[] = {{"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40},
                 {"Pi", 0x1p50}, {"Ei", 0x1p60}, {"n", 1e-9},    {"u", 1e-6},
                 {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},     {"G", 1e9},
                 {"T", 1e12},    {"P", 1e15},    {"E", 1e18},    {"", 1}};
    size_t unit = 0;
    while (!str_ends_with(quantity, str_of(units[unit].suffix))) unit++;
    double number;
    quantity.size -= strlen(units[unit].suffix);
    if (!str_to_double(quantity, &number) || !isfinite(number) || number < 0) return false;
    *out = (int64_t)fmin(ceil(number * units[unit].factor), 0x1p62);
    return true;
}
