#include "serve/grpc/reply.h"

#include "base/limits.h"
#include "data/utf8.h"
#include "serve/codes.h"

void grpc_reply(net_call *call, tufa_status *error) {
    if (!error && call->reply.size > INT32_MAX)
        error = status_new(TUFA_RESOURCE_EXHAUSTED,
                           "The reply is larger than protobuf's limit of 2 GiB.");
    const str whole = str_of(error ? tufa_status_message(error) : "");
    text message = {0};
    utf8_append(&message,
                str_slice(whole, 0, (size_t)int_min((int64_t)whole.size, LIMIT_ERROR_BYTES)));
    if (whole.size > LIMIT_ERROR_BYTES) text_add(&message, "...TRUNCATED");
    net_reply_grpc(call, (int)tufa_status_code(error), text_str(&message));
    text_free(&message);
    tufa_status_free(error);
}

tufa_status *grpc_status_of_request(tufa_status *error) {
    if (tufa_status_code(error) != TUFA_DATA_LOSS) return error;
    return status_wrap(code_change(error, TUFA_INTERNAL), "The request cannot be parsed");
}
