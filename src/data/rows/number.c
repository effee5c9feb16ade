#include "data/rows/number.h"

#include <math.h>

#include "base/decimal.h"
#include "tensor/element.h"

enum { SHOWN = 60, GROUP = 3 };

/* A number in the form that C reads. */
typedef struct {
    char chars[LIMIT_NUMBER_BYTES + 1];
    size_t size;
} plain_number;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

str number_trim(str s) {
    while (s.size && is_blank(s.data[0])) s = str_slice(s, 1, s.size);
    while (s.size && is_blank(s.data[s.size - 1])) s.size--;
    return s;
}

/* As str_find_word, in any case. */
static int find_word(const char *words, str s) {
    char lower[16];
    if (s.size > sizeof lower) return -1;
    for (size_t i = 0; i < s.size; i++)
        lower[i] = (char)(s.data[i] >= 'A' && s.data[i] <= 'Z' ? s.data[i] | 0x20 : s.data[i]);
    return str_find_word(words, (str){lower, s.size});
}

bool number_is_missing(str s) {
    s = number_trim(s);
    return !s.size || (!is_digit(s.data[s.size - 1]) &&
                       find_word("na n/a #n/a <na> nan -nan null none \\n ?", s) >= 0);
}

/* Takes one of the alternatives, which are separated by bars, off the front. */
static bool take(str *rest, const char *alternatives) {
    for (str list = str_of(alternatives), one; str_next(&list, '|', &one);) {
        if (!str_starts_with(*rest, one)) continue;
        *rest = str_slice(*rest, one.size, rest->size);
        return true;
    }
    return false;
}

static size_t copy_digits(str *rest, plain_number *out) {
    size_t count = 0;
    for (; count < rest->size && is_digit(rest->data[count]); count++)
        out->chars[out->size++] = rest->data[count];
    *rest = str_slice(*rest, count, rest->size);
    return count;
}

static void copy_sign(str *rest, plain_number *out) {
    if (take(rest, "-|\u2212")) out->chars[out->size++] = '-';
    else take(rest, "+");
}

/* The digits before the fraction. Thousands come in threes, after a first group with no zero. */
static bool copy_whole(str *rest, decimal_mark mark, plain_number *out) {
    bool has_zero = str_starts_with(*rest, str_of("0"));
    size_t first = copy_digits(rest, out);
    while (take(rest, mark == MARK_POINT ? "," : ".") || take(rest, " |'|\u00A0|\u202F|\u2019"))
        if (has_zero || !first || first > GROUP || copy_digits(rest, out) != GROUP) return false;
    return true;
}

static bool make_plain(str s, decimal_mark mark, plain_number *out) {
    out->size = 0;
    s = number_trim(s);
    if (s.size > LIMIT_NUMBER_BYTES) return false;
    int truth = find_word("false true no yes", s);
    if (truth >= 0) s = str_of(truth % 2 ? "1" : "0");
    copy_sign(&s, out);
    if (find_word("inf infinity nan", s) >= 0) {
        memcpy(out->chars + out->size, s.data, s.size);
        out->size += s.size;
        return true;
    }
    size_t start = out->size;
    if (!copy_whole(&s, mark, out)) return false;
    size_t digits = out->size - start;
    if (take(&s, mark == MARK_POINT ? "." : ",")) {
        out->chars[out->size++] = '.';
        digits += copy_digits(&s, out);
    }
    if (take(&s, "e|E")) {
        out->chars[out->size++] = 'e';
        copy_sign(&s, out);
        if (!copy_digits(&s, out)) return false;
    }
    return digits && !s.size;
}

bool number_is_written(str s, decimal_mark mark) {
    plain_number plain;
    return make_plain(s, mark, &plain);
}

/* Each of these gives what is wrong with the number, or NULL. */
static const char *store_real(str s, const tensor *to) {
    double wide = 0;
    float narrow = 0;
    if (to->dtype == TUFA_F32 && str_to_float(s, &narrow)) wide = narrow;
    else str_to_double(s, &wide);
    tensor_set_real(to, 0, wide);
    bool is_word = !is_digit(s.data[s.size - 1]) && s.data[s.size - 1] != '.';
    return isinf(tensor_real(to, 0)) && !is_word ? "is too large for" : NULL;
}

static const char *store_whole(str s, const tensor *to) {
    const char *point = memchr(s.data, '.', s.size);
    if (point && !memchr(s.data, 'e', s.size)) {
        for (size_t at = (size_t)(point + 1 - s.data); at < s.size; at++)
            if (s.data[at] != '0') return "is not a whole number, as needed for";
        if (point > s.data && is_digit(point[-1])) s.size = (size_t)(point - s.data);
    }
    int64_t whole = 0;
    double real = 0;
    if (!(to->dtype == TUFA_U64 ? str_to_uint(s, (uint64_t *)&whole) : str_to_int(s, &whole))) {
        str_to_double(s, &real);
        if (real != trunc(real)) return "is not a whole number, as needed for";
        if (fabs(real) >= 0x1p53) return "is too large to be read exactly as";
        whole = (int64_t)real;
    }
    tensor_set_int(to, 0, whole);
    bool fits = tensor_int(to, 0) == whole && (real >= 0 || tensor_real(to, 0) < 0);
    return fits ? NULL : "is out of range for";
}

static const char *store(str s, decimal_mark mark, tufa_dtype dtype, void *to) {
    plain_number plain;
    if (!make_plain(s, mark, &plain)) return "is not a number, as needed for";
    tensor element = tensor_borrow(dtype, SHAPE_SCALAR, to);
    return (dtype_in(dtype, DTYPES_INEXACT) ? store_real : store_whole)(
        (str){plain.chars, plain.size}, &element);
}

static tufa_status *refuse_two_readings(str s) {
    plain_number point, comma;
    make_plain(s, MARK_POINT, &point);
    make_plain(s, MARK_COMMA, &comma);
    return status_invalid("\"%.*s\" is %.*s with a decimal point, or %.*s with a decimal comma; "
                          "choose with --decimal point or --decimal comma",
                          STR_ARGS(s), (int)point.size, point.chars, (int)comma.size, comma.chars);
}

tufa_status *number_read(str s, decimal_mark mark, tufa_dtype dtype, void *to) {
    bool has_comma = s.size && memchr(s.data, ',', s.size);
    const char *problem = store(s, mark == MARK_COMMA ? mark : MARK_POINT, dtype, to);
    double complex other = 0;
    if ((mark == MARK_UNKNOWN || (mark == MARK_LIKELY_POINT && has_comma)) &&
        !store(s, MARK_COMMA, dtype, &other)) {
        if (!problem && memcmp(to, &other, dtype_size(dtype))) return refuse_two_readings(s);
        memcpy(to, &other, dtype_size(dtype));
        return NULL;
    }
    bool is_other_mark = problem && mark >= MARK_POINT && !number_is_written(s, mark) &&
                         number_is_written(s, MARK_POINT + MARK_COMMA - mark);
    REQUIRE(!is_other_mark, "\"%.*s\" does not have the decimal %s of the other numbers",
            STR_ARGS(s), mark == MARK_POINT ? "point" : "comma");
    REQUIRE(!problem, "\"%.*s%s\" %s %s", (int)int_min((int64_t)s.size, SHOWN), s.data,
            s.size > SHOWN ? "..." : "", problem, dtype_name(dtype));
    return NULL;
}

static size_t read_plain_real(str s, bool is_float, void *to) {
    double real;
    if (!decimal_read(s, is_float, &real)) return 0;
    if (is_float) *(float *)to = (float)real;
    else *(double *)to = real;
    return is_float ? sizeof(float) : sizeof(double);
}

size_t number_read_plain(str s, decimal_mark mark, tufa_dtype dtype, void *to) {
    int64_t whole;
    if (dtype == TUFA_I64) return str_to_int(s, to) ? sizeof(int64_t) : 0;
    if (dtype == TUFA_I32)
        return str_to_int(s, &whole) && (*(int32_t *)to = (int32_t)whole) == whole ? sizeof(int32_t)
                                                                                   : 0;
    if (dtype != TUFA_F32 && dtype != TUFA_F64) return 0;
    if (mark == MARK_POINT || mark == MARK_LIKELY_POINT)
        return read_plain_real(s, dtype == TUFA_F32, to);
    char copy[32];
    if (s.size > sizeof copy) return 0;
    for (size_t i = 0; i < s.size; i++) {
        if (s.data[i] == '.') return 0;
        copy[i] = (char)(s.data[i] == ',' && mark == MARK_COMMA ? '.' : s.data[i]);
    }
    return read_plain_real((str){copy, s.size}, dtype == TUFA_F32, to);
}
