#include "tensor/convert.h"

#include <math.h>

#include "tensor/element.h"
#include "tensor/measure.h"

static bool is_finite(double complex z) { return isfinite(creal(z)) && isfinite(cimag(z)); }

static bool survives(const tensor *from, const tensor *to, int64_t i) {
    if (dtype_in(to->dtype, DTYPES_INEXACT))
        return is_finite(tensor_complex(to, i)) || !is_finite(tensor_complex(from, i));
    /* Doubles tell the sign and any fraction; the bits tell large integers apart. */
    return tensor_real(from, i) == tensor_real(to, i) &&
           (dtype_in(from->dtype, DTYPES_FLOAT) || tensor_int(from, i) == tensor_int(to, i));
}

static tufa_status *check_converted(const tensor *from, const tensor *to) {
    for (int64_t i = 0; i < from->count; i++) {
        if (survives(from, to, i)) continue;
        double value = tensor_real(from, i);
        bool fraction = !dtype_in(to->dtype, DTYPES_INEXACT) && value != trunc(value);
        text message = {0};
        text_printf(&message, "element %" PRId64 " is ", i);
        tensor_format_element(from, i, &message);
        text_printf(&message, fraction ? ", but %s needs a whole number" : ", out of range for %s",
                    dtype_name(to->dtype));
        return text_to_error(&message, TUFA_INVALID_ARGUMENT);
    }
    return NULL;
}

tufa_status *tensor_convert(mem_budget *budget, const tensor *from, tufa_dtype dtype, tensor *out) {
    dtype_set sources = DTYPES_PLAIN & ~(dtype_in(dtype, DTYPES_COMPLEX) ? 0 : DTYPES_COMPLEX);
    REQUIRE(dtype_in(from->dtype, sources) && dtype_in(dtype, DTYPES_PLAIN),
            "%s was given, but %s is needed", dtype_name(from->dtype), dtype_name(dtype));
    TRY(tensor_alloc(budget, dtype, &from->shape, out));
    tensor_cast(from, out);
    tufa_status *error = check_converted(from, out);
    if (error) tensor_release(out);
    return error;
}

static str trim(str s, const char *dropped) {
    while (s.size && strchr(dropped, s.data[0])) s = str_slice(s, 1, s.size);
    while (s.size && strchr(dropped, s.data[s.size - 1])) s.size--;
    return s;
}

static tufa_status *parse_element(str word, const tensor *into, int64_t index) {
    int64_t whole = str_find_word("false true False True", word) % 2;
    double real;
    tensor parsed = tensor_borrow(TUFA_I64, SHAPE_SCALAR, &whole), converted = {0};
    if (whole < 0 && !str_to_int(word, &whole)) {
        REQUIRE(str_to_double(word, &real), "\"%.*s\" is not a number, true or false",
                STR_ARGS(word));
        parsed = tensor_borrow(TUFA_F64, SHAPE_SCALAR, &real);
    }
    TRY(tensor_convert(NULL, &parsed, into->dtype, &converted));
    mem_copy(tensor_at(into, index), converted.data, tensor_bytes(&converted));
    tensor_release(&converted);
    return NULL;
}

tufa_status *tensor_from_text(str written, tufa_dtype dtype, tensor *out) {
    if (dtype == TUFA_STRING) {
        tensor borrowed = tensor_borrow(dtype, SHAPE_SCALAR, &written);
        return tensor_copy(NULL, &borrowed, out);
    }
    str items = trim(written, "[] "), word;
    int64_t count = 0;
    for (str rest = items; str_next(&rest, ',', &word);) count++;
    bool is_vector = count > 1 || str_starts_with(written, str_of("["));
    REQUIRE(count || is_vector, "the value is empty");
    TRY(tensor_alloc(NULL, dtype, is_vector ? &SHAPE(count) : &SHAPE_SCALAR, out));
    tufa_status *error = NULL;
    for (int64_t i = 0; !error && str_next(&items, ',', &word); i++)
        error = parse_element(trim(word, " "), out, i);
    if (error) tensor_release(out);
    return error;
}

tufa_status *tensor_of_view(const tufa_tensor *given, tensor *out) {
    static const max_align_t nothing;
    REQUIRE(dtype_in(given->dtype, DTYPES_PLAIN | DTYPE(STRING)), "%s cannot be fed",
            dtype_name(given->dtype));
    REQUIRE(given->shape || given->rank <= 0, "its shape is NULL");
    TRY(shape_from_dims(given->shape, given->rank, &out->shape));
    TRY(shape_measure(&out->shape, &out->count));
    out->dtype = given->dtype, out->owner = NULL;
    out->data = (void *)(given->data ?: &nothing);
    REQUIRE(given->data || out->count == 0, "its data is NULL");
    return NULL;
}

void tensor_swap_bytes(void *data, size_t size, size_t word) {
    for (size_t at = 0; at < size; at += word)
        for (char *low = (char *)data + at, *high = low + word - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high, *high = byte;
        }
}
