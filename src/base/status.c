#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

struct tufa_status {
    tufa_code code;
    char *message;
};

static const tufa_status no_memory = {TUFA_RESOURCE_EXHAUSTED, "out of memory"};

tufa_status *status_no_memory(void) { return (tufa_status *)&no_memory; }

tufa_status *status_new(tufa_code code, const char *format, ...) {
    text message = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    tufa_status *status = message.failed ? NULL : mem_alloc(sizeof *status);
    if (!status) {
        text_free(&message);
        return status_no_memory();
    }
    *status = (tufa_status){code, message.data};
    return status;
}

tufa_status *status_wrap(tufa_status *status, const char *format, ...) {
    text context = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&context, format, args);
    va_end(args);
    tufa_status *wrapped =
        context.failed ? status_no_memory()
                       : status_new(status->code, "%s: %s", text_cstr(&context), status->message);
    text_free(&context);
    if (wrapped == &no_memory) return status; /* the cause matters more than its context */
    tufa_status_free(status);
    return wrapped;
}

tufa_status *status_from_errno(int number) {
    tufa_code code = TUFA_FAILED_PRECONDITION;
    if (number == ENOENT || number == ENOTDIR) code = TUFA_NOT_FOUND;
    if (number == EACCES || number == EPERM) code = TUFA_PERMISSION_DENIED;
    if (number == ENOMEM || number == ENOSPC) code = TUFA_RESOURCE_EXHAUSTED;
    char buffer[128];
    return status_new(code, "%s", strerror_r(number, buffer, sizeof buffer));
}

tufa_status *status_unless_harmless(tufa_status *status) {
    tufa_code code = tufa_status_code(status);
    if (code == TUFA_RESOURCE_EXHAUSTED || code == TUFA_DEADLINE_EXCEEDED || code == TUFA_DATA_LOSS)
        return status;
    tufa_status_free(status);
    return NULL;
}

tufa_code tufa_status_code(const tufa_status *status) { return status ? status->code : TUFA_OK; }

const char *tufa_status_message(const tufa_status *status) { return status ? status->message : ""; }

void tufa_status_free(tufa_status *status) {
    if (!status || status == &no_memory) return;
    mem_free(status->message);
    mem_free(status);
}

tufa_status *status_of_input(tufa_status *status) {
    if (!status || tufa_status_code(status) != TUFA_DATA_LOSS) return status;
    tufa_status *invalid = status_invalid("%s", tufa_status_message(status));
    tufa_status_free(status);
    return invalid;
}
