/* Errors. A function that takes a status overwrites it, with TF_OK if all went well. */
#pragma once

#include "tensorflow/c/c_api_macros.h"

TF_BEGIN_DECLS

typedef enum TF_Code {
    TF_OK = 0,
    TF_CANCELLED = 1,
    TF_UNKNOWN = 2,
    TF_INVALID_ARGUMENT = 3,
    TF_DEADLINE_EXCEEDED = 4,
    TF_NOT_FOUND = 5,
    TF_ALREADY_EXISTS = 6,
    TF_PERMISSION_DENIED = 7,
    TF_RESOURCE_EXHAUSTED = 8,
    TF_FAILED_PRECONDITION = 9,
    TF_ABORTED = 10,
    TF_OUT_OF_RANGE = 11,
    TF_UNIMPLEMENTED = 12,
    TF_INTERNAL = 13,
    TF_UNAVAILABLE = 14,
    TF_DATA_LOSS = 15,
    TF_UNAUTHENTICATED = 16
} TF_Code;

typedef struct TF_Status TF_Status;

TF_CAPI_EXPORT TF_Status *TF_NewStatus(void);
TF_CAPI_EXPORT void TF_DeleteStatus(TF_Status *status);
TF_CAPI_EXPORT TF_Code TF_GetCode(const TF_Status *status);
/* Valid until the status changes. Empty with TF_OK. */
TF_CAPI_EXPORT const char *TF_Message(const TF_Status *status);

TF_CAPI_EXPORT void TF_SetStatus(TF_Status *status, TF_Code code, const char *message);
/* From an errno value. */
TF_CAPI_EXPORT void TF_SetStatusFromIOError(TF_Status *status, int error_code, const char *context);

/* Notes that go with an error, and last as long as it does. */
typedef void (*TF_PayloadVisitor)(const char *key, const char *value, void *capture);
TF_CAPI_EXPORT void TF_SetPayload(TF_Status *status, const char *key, const char *value);
TF_CAPI_EXPORT void TF_ForEachPayload(const TF_Status *status, TF_PayloadVisitor visitor,
                                      void *capture);

TF_END_DECLS
