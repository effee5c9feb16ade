#include "serve/codes.h"

#include "serve/schema/error.pb-c.h"

const char *code_name(tufa_code code) {
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&tensorflow__error__code__descriptor, (int)code);
    return value ? value->name : "UNKNOWN";
}

int code_http_status(tufa_code code) {
    static const short statuses[CODE_COUNT] = {
        [TUFA_OK] = 200,
        [TUFA_CANCELLED] = 499,
        [TUFA_INVALID_ARGUMENT] = 400,
        [TUFA_DEADLINE_EXCEEDED] = 504,
        [TUFA_NOT_FOUND] = 404,
        [TUFA_PERMISSION_DENIED] = 403,
        [TUFA_RESOURCE_EXHAUSTED] = 429,
        [TUFA_FAILED_PRECONDITION] = 400,
        [TUFA_OUT_OF_RANGE] = 400,
        [TUFA_UNIMPLEMENTED] = 501,
        [CODE_UNAVAILABLE] = 503,
    };
    return (unsigned)code < CODE_COUNT && statuses[code] ? statuses[code] : 500;
}

tufa_status *code_change(tufa_status *status, tufa_code code) {
    if (!status || tufa_status_code(status) == TUFA_RESOURCE_EXHAUSTED) return status;
    tufa_status *changed = status_verbatim(code, tufa_status_message(status));
    tufa_status_free(status);
    return changed;
}
