/* Bytes going in or out, usually a serialized protobuf message. */
#pragma once

#include "tensorflow/c/c_api_macros.h"

TF_BEGIN_DECLS

/* A program may fill the fields itself. The deallocator may be NULL. */
typedef struct TF_Buffer {
    const void *data;
    size_t length;
    void (*data_deallocator)(void *data, size_t length);
} TF_Buffer;

/* An empty buffer, as a function that fills one expects. */
TF_CAPI_EXPORT TF_Buffer *TF_NewBuffer(void);
/* Holds a copy of the bytes. */
TF_CAPI_EXPORT TF_Buffer *TF_NewBufferFromString(const void *proto, size_t proto_len);
TF_CAPI_EXPORT void TF_DeleteBuffer(TF_Buffer *buffer);
TF_CAPI_EXPORT TF_Buffer TF_GetBuffer(TF_Buffer *buffer);

TF_END_DECLS
