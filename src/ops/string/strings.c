#include "ops/string/strings.h"

#include "ops/pace.h"
#include "ops/ragged/ragged.h"

str string_skip_spaces(str s) {
    size_t begin = 0;
    while (begin < s.size && string_is_space(s.data[begin])) begin++;
    return str_slice(s, begin, s.size);
}

str string_strip(str s) {
    while (s.size && string_is_space(s.data[s.size - 1])) s.size--;
    return string_skip_spaces(s);
}

tufa_status *string_fail(str subject, const char *complaint, ...) {
    enum { SHOWN = 80 };
    text message = {0};
    text_quote(&message, subject.size > SHOWN ? str_slice(subject, 0, SHOWN) : subject);
    text_add(&message, subject.size > SHOWN ? "... " : " ");
    va_list args;
    va_start(args, complaint);
    text_vprintf(&message, complaint, args);
    va_end(args);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

tufa_status *string_keep(const op_call *call, text *built, str *out) {
    TRY(text_status(built));
    char *copy;
    TRY(op_scratch(call, (int64_t)built->size, 1, &copy));
    mem_copy(copy, built->data, built->size);
    *out = (str){copy, built->size};
    built->size = 0;
    return NULL;
}

tufa_status *string_join(const op_call *call, const str *parts, int64_t count, str separator,
                         str *out) {
    if (count <= 1) {
        *out = count ? parts[0] : (str){0};
        return NULL;
    }
    int64_t size = dim_mul(count - 1, (int64_t)separator.size);
    for (int64_t i = 0; i < count && size <= LIMIT_ELEMENTS; i++) size += (int64_t)parts[i].size;
    char *at;
    TRY(op_scratch(call, size, 1, &at));
    *out = (str){at, (size_t)size};
    for (int64_t i = 0; i < count; at += parts[i++].size) {
        if (i) {
            mem_copy(at, separator.data, separator.size);
            at += separator.size;
        }
        mem_copy(at, parts[i].data, parts[i].size);
    }
    return op_pace(call, 10 * count + size);
}

tufa_status *string_fill(const op_call *call, string_writer *write, const void *context) {
    text built = {0};
    tufa_status *error = NULL;
    for (int64_t i = 0; i < call->out[0].count && !error; i++) {
        error = write(call, context, i, &built);
        if (!error) error = string_keep(call, &built, &strings_of(&call->out[0])[i]);
        if (!error) error = op_pace(call, 200 + 10 * (int64_t)strings_of(&call->out[0])[i].size);
    }
    text_free(&built);
    return error;
}

tufa_status *string_row_splits(const op_call *call, const tensor *splits, int64_t count,
                               int64_t **out) {
    TRY(ragged_splits(splits, call->scratch, out));
    REQUIRE(splits->count && (*out)[splits->count - 1] == count,
            "row splits must end at %" PRId64 ", the number of values", count);
    return NULL;
}
