#include "ops/text/tokens.h"

#include "ops/pace.h"
#include "ops/string/strings.h"

tufa_status *tokens_of(const op_call *call, const tensor *strings, tokenizer *tokenize,
                       const void *context, token_rows *out) {
    *out = (token_rows){.count = strings->count};
    TRY_NEW(out->splits, call->scratch, out->count + 1);
    for (int64_t i = 0; i < out->count; i++) {
        str in = strings_of(strings)[i];
        TRY(tokenize(call, context, in, &out->tokens));
        out->splits[i + 1] = (int64_t)out->tokens.count;
        TRY(op_pace(call, 200 + 100 * (int64_t)in.size));
    }
    return NULL;
}

tufa_status *tokens_give_values(op_call *call, int index, const token_rows *rows) {
    const tensor *out = &call->out[index];
    TRY(op_allocate(call, index, &SHAPE((int64_t)rows->tokens.count)));
    for (int64_t i = 0; i < out->count; i++)
        if (out->dtype == TUFA_STRING) strings_of(out)[i] = rows->tokens.items[i].text;
        else tensor_set_int(out, i, rows->tokens.items[i].id);
    return NULL;
}

tufa_status *tokens_give_splits(op_call *call, int index, const token_rows *rows) {
    TRY(op_allocate(call, index, &SHAPE(rows->count + 1)));
    tensor_store_ints(&call->out[index], 0, rows->count + 1, rows->splits);
    return NULL;
}

tufa_status *tokens_give_lengths(op_call *call, int index, const token_rows *rows) {
    TRY(op_allocate(call, index, &SHAPE(rows->count)));
    for (int64_t i = 0; i < rows->count; i++)
        tensor_set_int(&call->out[index], i, rows->splits[i + 1] - rows->splits[i]);
    return NULL;
}

tufa_status *tokens_give_offsets(op_call *call, int index, const token_rows *rows) {
    const int64_t count = (int64_t)rows->tokens.count;
    TRY(op_allocate(call, index, &SHAPE(count)));
    TRY(op_allocate(call, index + 1, &SHAPE(count)));
    for (int64_t i = 0; i < count; i++) {
        tensor_set_int(&call->out[index], i, rows->tokens.items[i].begin);
        tensor_set_int(&call->out[index + 1], i, rows->tokens.items[i].end);
    }
    return NULL;
}
