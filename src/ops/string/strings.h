/* What the string ops share. New strings live in the call's scratch until the output is sealed. */
#pragma once

#include "ops/call.h"

static inline str *strings_of(const tensor *t) { return t->data; }

/* ASCII white space, whatever the locale. */
static inline bool string_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
str string_skip_spaces(str s);
str string_strip(str s);

/* An invalid-argument error of the form `"subject" complaint`, with a long subject cut short. */
STATUS_MAKER PRINTF_LIKE(2) tufa_status *string_fail(str subject, const char *complaint, ...);

/* Copies what was built into scratch, and empties it for the next string. */
tufa_status *string_keep(const op_call *call, text *built, str *out);

tufa_status *string_join(const op_call *call, const str *parts, int64_t count, str separator,
                         str *out);

/* Appends element `index` of a result. */
typedef tufa_status *string_writer(const op_call *call, const void *context, int64_t index,
                                   text *out);

/* Fills output 0 with what `write` gives for each element. */
tufa_status *string_fill(const op_call *call, string_writer *write, const void *context);

/* The bounds of a ragged tensor's rows, which must run from 0 to `count` in order. */
tufa_status *string_row_splits(const op_call *call, const tensor *splits, int64_t count,
                               int64_t **out);

/* Of an op that turns each string into one element of `dtypes`. */
#define STRING_MAP(dtypes)                                                                     \
    .inputs = OP_ARGS(ARG("input", DTYPE(STRING))), .outputs = OP_ARGS(ARG("output", dtypes)), \
    .traits = OP_ANY_RANK
