/* The n-grams of each row of a ragged tensor of tokens. */
#include "ops/ops.h"
#include "ops/pace.h"
#include "ops/string/strings.h"

typedef struct {
    str separator, left_pad, right_pad;
    attr_ints ngram_widths;
    int64_t pad_width; /* negative for as much as each width can use */
    bool preserve_short_sequences;
} ngram_attrs;

static tufa_status *ngrams_shape(const op_types *t) {
    const ngram_attrs *attrs = t->attrs;
    for (int64_t i = 0; i < attrs->ngram_widths.count; i++) {
        int64_t width = attrs->ngram_widths.items[i];
        REQUIRE(width > 0 && width <= INT32_MAX, "%" PRId64 " is not an n-gram's width", width);
    }
    REQUIRE(attrs->pad_width <= INT32_MAX, "pad_width is too large");
    REQUIRE(attrs->pad_width >= 0 || attrs->ngram_widths.count || !attrs->preserve_short_sequences,
            "pad_width must not be negative when there are no widths");
    t->out[1].shape = t->in[1].shape;
    return NULL;
}

/* The windows of one width over a padded row. */
typedef struct {
    int64_t width, padding, count;
} windows;

/* `index` runs over the widths, and then one more for the row that was too short for them all. */
static windows windows_of(const ngram_attrs *attrs, int64_t index, int64_t length, bool is_short) {
    if (index == attrs->ngram_widths.count)
        return (windows){length + 2 * attrs->pad_width, attrs->pad_width,
                         attrs->preserve_short_sequences && length && is_short};
    int64_t width = attrs->ngram_widths.items[index];
    int64_t padding = attrs->pad_width < 0 ? width - 1 : int_min(attrs->pad_width, width - 1);
    return (windows){width, padding, int_max(length + 2 * padding - width + 1, 0)};
}

static int64_t count_ngrams(const ngram_attrs *attrs, int64_t length) {
    int64_t count = 0;
    for (int64_t i = 0; i <= attrs->ngram_widths.count; i++)
        count = dim_add(count, windows_of(attrs, i, length, !count).count);
    return count;
}

static tufa_status *write_windows(op_call *call, windows w, const str *tokens, int64_t length,
                                  str *out) {
    const ngram_attrs *attrs = call->attrs;
    if (w.padding) {
        str *padded;
        TRY(op_scratch(call, length + 2 * w.padding, sizeof *padded, &padded));
        mem_copy(padded + w.padding, tokens, (size_t)length * sizeof *tokens);
        for (int64_t i = 0; i < w.padding; i++)
            padded[i] = attrs->left_pad, padded[w.padding + length + i] = attrs->right_pad;
        tokens = padded;
    }
    for (int64_t i = 0; i < w.count; i++)
        TRY(string_join(call, tokens + i, w.width, attrs->separator, &out[i]));
    return NULL;
}

static tufa_status *write_row(op_call *call, const str *tokens, int64_t length, str *out) {
    const ngram_attrs *attrs = call->attrs;
    for (int64_t i = 0, written = 0; i <= attrs->ngram_widths.count; i++) {
        windows w = windows_of(attrs, i, length, !written);
        if (w.count) TRY(write_windows(call, w, tokens, length, out + written));
        written += w.count;
    }
    return op_pace(call, 10 * attrs->ngram_widths.count);
}

static tufa_status *ngrams_eval(op_call *call) {
    const tensor *data = &call->in[0], *bounds = &call->out[1];
    TRY(op_allocate(call, 1, &call->in[1].shape));
    tensor_zero(bounds);
    int64_t *splits = NULL, total = 0;
    if (bounds->count) TRY(string_row_splits(call, &call->in[1], data->count, &splits));
    if (!splits || !data->count) return op_allocate(call, 0, &data->shape);

    for (int64_t row = 1; row < bounds->count; row++) {
        total = dim_add(total, count_ngrams(call->attrs, splits[row] - splits[row - 1]));
        tensor_set_int(bounds, row, total);
        TRY(op_pace(call, 10 * ((const ngram_attrs *)call->attrs)->ngram_widths.count));
    }
    REQUIRE(bounds->dtype == TUFA_I64 || total <= INT32_MAX, "too many n-grams for int32 splits");
    TRY(op_allocate(call, 0, &SHAPE(total)));
    for (int64_t row = 0; row + 1 < bounds->count; row++)
        TRY(write_row(call, strings_of(data) + splits[row], splits[row + 1] - splits[row],
                      strings_of(&call->out[0]) + tensor_int(bounds, row)));
    return NULL;
}

const op_def op_string_ngrams = {
    .name = "StringNGrams",
    .inputs = OP_ARGS(ARG("data", DTYPE(STRING), ARG_RANK(1)),
                      ARG("data_splits", DTYPES_INDEX, ARG_T | ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("ngrams", DTYPE(STRING), ARG_RANK(1)),
                       ARG("ngrams_splits", DTYPES_INDEX, ARG_T | ARG_RANK(1))),
    .attrs =
        OP_ATTRS(ngram_attrs, OP_ATTR(ngram_attrs, separator), OP_ATTR(ngram_attrs, ngram_widths),
                 OP_ATTR(ngram_attrs, left_pad), OP_ATTR(ngram_attrs, right_pad),
                 OP_ATTR(ngram_attrs, pad_width), OP_ATTR(ngram_attrs, preserve_short_sequences)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = ngrams_shape,
    .eval = ngrams_eval,
};
