/* What a tokenizer makes of its strings: a row of tokens for each. */
#pragma once

#include "base/list.h"
#include "ops/call.h"

typedef struct {
    str text;
    int64_t id, begin, end; /* each tokenizer sets those that it gives */
} token;
typedef LIST(token) token_list;

typedef struct {
    token_list tokens;
    int64_t count, *splits; /* row i runs from token splits[i] up to splits[i + 1] */
} token_rows;

/* Appends the tokens of one string, in the call's scratch. */
typedef tufa_status *tokenizer(const op_call *call, const void *context, str in, token_list *out);

tufa_status *tokens_of(const op_call *call, const tensor *strings, tokenizer *tokenize,
                       const void *context, token_rows *out);

/* Each of these sets output `index`. The values are texts or ids, as its dtype has it. */
tufa_status *tokens_give_values(op_call *call, int index, const token_rows *rows);
tufa_status *tokens_give_splits(op_call *call, int index, const token_rows *rows);
tufa_status *tokens_give_lengths(op_call *call, int index, const token_rows *rows);

/* The beginnings, and in the next output the ends. */
tufa_status *tokens_give_offsets(op_call *call, int index, const token_rows *rows);

#define TOKENS_ARG(name, dtype) ARG(name, DTYPE(dtype), ARG_RANK(1))
