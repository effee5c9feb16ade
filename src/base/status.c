#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/caps.h"
#include "base/text.h"

struct tufa_status {
    tufa_code code;
    char *message;
};

static const tufa_status no_memory = {TUFA_RESOURCE_EXHAUSTED, "out of memory"};
static const tufa_status over_the_cap = {TUFA_RESOURCE_EXHAUSTED, "it would pass the memory limit"};

static bool is_shared(const tufa_status *status) {
    return status == &no_memory || status == &over_the_cap;
}

tufa_status *status_no_memory(void) {
    const caps *c = caps_current();
    while (c && !c->has_refused_memory) c = c->outer;
    return (tufa_status *)(c ? &over_the_cap : &no_memory);
}

/* Takes over the text. Messages are made outside the caps, so that work which has used those up can
 * still say where. This puts back `own`. */
static tufa_status *make(tufa_code code, text message, caps *own) {
    tufa_status *status = message.failed ? NULL : mem_alloc(sizeof *status);
    caps_swap(own);
    if (!status) {
        text_free(&message);
        return status_no_memory();
    }
    *status = (tufa_status){code, message.data};
    return status;
}

/* The cause matters more than what there was no memory to add. */
static tufa_status *replace(tufa_status *status, tufa_status *fuller) {
    if (is_shared(fuller)) return status;
    tufa_status_free(status);
    return fuller;
}

tufa_status *status_new(tufa_code code, const char *format, ...) {
    caps *own = caps_swap(NULL);
    text message = {0};
    va_list args;
    va_start(args, format);
    text_vsay(&message, format, args);
    va_end(args);
    return make(code, message, own);
}

tufa_status *status_wrap(tufa_status *status, const char *format, ...) {
    caps *own = caps_swap(NULL);
    text message = {0};
    va_list args;
    va_start(args, format);
    text_vsay(&message, format, args);
    va_end(args);
    text_printf(&message, ": %s", status->message);
    return replace(status, make(status->code, message, own));
}

tufa_status *status_locate_no_memory(tufa_status *status, const char *where) {
    return is_shared(status) ? status_wrap(status, "%s", where) : status;
}

static tufa_status *join(tufa_code code, const char *first, const char *second) {
    caps *own = caps_swap(NULL);
    text message = {0};
    text_printf(&message, "%s%s", first, second);
    return make(code, message, own);
}

tufa_status *status_verbatim(tufa_code code, const char *message) {
    return join(code, message, "");
}

tufa_status *status_append(tufa_status *status, const char *more) {
    return is_shared(status) ? status : replace(status, join(status->code, status->message, more));
}

tufa_status *status_from_errno(int number) {
    tufa_code code = TUFA_FAILED_PRECONDITION;
    if (number == ENOENT || number == ENOTDIR) code = TUFA_NOT_FOUND;
    if (number == EACCES || number == EPERM) code = TUFA_PERMISSION_DENIED;
    if (number == ENOMEM || number == ENOSPC) code = TUFA_RESOURCE_EXHAUSTED;
    char buffer[128];
    return status_new(code, "%s", strerror_r(number, buffer, sizeof buffer));
}

bool status_is_halt(const tufa_status *status) {
    const tufa_code code = tufa_status_code(status);
    return code == TUFA_DEADLINE_EXCEEDED || code == TUFA_CANCELLED;
}

tufa_status *status_unless_harmless(tufa_status *status) {
    tufa_code code = tufa_status_code(status);
    if (code == TUFA_RESOURCE_EXHAUSTED || code == TUFA_DATA_LOSS || status_is_halt(status))
        return status;
    tufa_status_free(status);
    return NULL;
}

tufa_code tufa_status_code(const tufa_status *status) { return status ? status->code : TUFA_OK; }

const char *tufa_status_message(const tufa_status *status) { return status ? status->message : ""; }

void tufa_status_free(tufa_status *status) {
    if (!status || is_shared(status)) return;
    mem_free(status->message);
    mem_free(status);
}

tufa_status *status_of_input(tufa_status *status) {
    if (!status || tufa_status_code(status) != TUFA_DATA_LOSS) return status;
    tufa_status *invalid = status_verbatim(TUFA_INVALID_ARGUMENT, tufa_status_message(status));
    tufa_status_free(status);
    return invalid;
}
