#include <errno.h>

#include "compat/values.h"

bool compat_report(TF_Status *status, tufa_status *error) {
    if (!status) {
        tufa_status_free(error);
        return !error;
    }
    if (status->error) {
        tufa_status_free(status->error);
        arena_free(&status->arena);
    }
    *status = (TF_Status){.error = error};
    return !error;
}

TF_Status *TF_NewStatus(void) { return mem_zalloc(sizeof(TF_Status)); }

void TF_DeleteStatus(TF_Status *status) {
    compat_report(status, NULL);
    mem_free(status);
}

TF_Code TF_GetCode(const TF_Status *status) { return (TF_Code)tufa_status_code(status->error); }

const char *TF_Message(const TF_Status *status) { return tufa_status_message(status->error); }

void TF_SetStatus(TF_Status *status, TF_Code code, const char *message) {
    compat_report(status, code == TF_OK ? NULL : status_verbatim((tufa_code)code, message ?: ""));
}

/* Zero ends a row. */
static const struct {
    TF_Code code;
    int numbers[16];
} errno_codes[] = {
    {TF_INVALID_ARGUMENT,
     {EINVAL, ENAMETOOLONG, E2BIG, EDESTADDRREQ, EDOM, EFAULT, EILSEQ, ENOPROTOOPT, ENOSTR,
      ENOTSOCK, ENOTTY, EPROTOTYPE, ESPIPE}},
    {TF_DEADLINE_EXCEEDED, {ETIMEDOUT, ETIME}},
    {TF_NOT_FOUND, {ENODEV, ENOENT, ENXIO, ESRCH}},
    {TF_ALREADY_EXISTS, {EEXIST, EADDRNOTAVAIL, EALREADY}},
    {TF_PERMISSION_DENIED, {EPERM, EACCES, EROFS}},
    {TF_FAILED_PRECONDITION,
     {ENOTEMPTY, EISDIR, ENOTDIR, EADDRINUSE, EBADF, EBUSY, ECHILD, EISCONN, ENOTBLK, ENOTCONN,
      EPIPE, ESHUTDOWN, ETXTBSY}},
    {TF_RESOURCE_EXHAUSTED,
     {ENOSPC, EDQUOT, EMFILE, EMLINK, ENFILE, ENOBUFS, ENODATA, ENOMEM, ENOSR, EUSERS}},
    {TF_OUT_OF_RANGE, {EFBIG, EOVERFLOW, ERANGE}},
    {TF_UNIMPLEMENTED,
     {ENOSYS, ENOTSUP, EAFNOSUPPORT, EPFNOSUPPORT, EPROTONOSUPPORT, ESOCKTNOSUPPORT, EXDEV}},
    {TF_UNAVAILABLE,
     {EAGAIN, ECONNREFUSED, ECONNABORTED, ECONNRESET, EINTR, EHOSTDOWN, EHOSTUNREACH, ENETDOWN,
      ENETRESET, ENETUNREACH, ENOLCK, ENOLINK, ENONET}},
    {TF_ABORTED, {EDEADLK, ESTALE}},
    {TF_CANCELLED, {ECANCELED}},
};

static TF_Code code_of_errno(int number) {
    for (size_t i = 0; i < COUNT_OF(errno_codes); i++)
        for (const int *listed = errno_codes[i].numbers; *listed; listed++)
            if (*listed == number) return errno_codes[i].code;
    return number ? TF_UNKNOWN : TF_OK;
}

void TF_SetStatusFromIOError(TF_Status *status, int error_code, const char *context) {
    char buffer[128];
    const char *cause = strerror_r(error_code, buffer, sizeof buffer);
    TF_Code code = code_of_errno(error_code);
    compat_report(status, code == TF_OK ? NULL : compat_error(code, "%s; %s", context, cause));
}

static tufa_status *set_payload(TF_Status *status, const char *key, const char *value) {
    compat_payload fresh = {arena_strdup(&status->arena, key), arena_strdup(&status->arena, value)};
    if (!fresh.key || !fresh.value) return status_no_memory();
    LIST_EACH(payload, &status->payloads) {
        if (strcmp(payload->key, key)) continue;
        *payload = fresh;
        return NULL;
    }
    return LIST_PUSH(&status->arena, &status->payloads, fresh);
}

void TF_SetPayload(TF_Status *status, const char *key, const char *value) {
    /* The error matters more than a note on it that there is no memory for. */
    if (status->error) tufa_status_free(set_payload(status, key, value));
}

void TF_ForEachPayload(const TF_Status *status, TF_PayloadVisitor visitor, void *capture) {
    LIST_EACH(payload, &status->payloads) visitor(payload->key, payload->value, capture);
}
