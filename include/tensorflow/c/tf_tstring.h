/* The inline TF_TString functions, for languages that cannot call those. */
#pragma once

#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/core/platform/ctstring.h"

TF_BEGIN_DECLS

TF_CAPI_EXPORT void TF_StringInit(TF_TString *s);
TF_CAPI_EXPORT void TF_StringDealloc(TF_TString *s);
TF_CAPI_EXPORT void TF_StringCopy(TF_TString *s, const char *data, size_t size);
TF_CAPI_EXPORT void TF_StringAssignView(TF_TString *s, const char *data, size_t size);
TF_CAPI_EXPORT TF_TString_Type TF_StringGetType(const TF_TString *s);
TF_CAPI_EXPORT const char *TF_StringGetDataPointer(const TF_TString *s);
TF_CAPI_EXPORT size_t TF_StringGetSize(const TF_TString *s);
TF_CAPI_EXPORT size_t TF_StringGetCapacity(const TF_TString *s);

TF_END_DECLS
