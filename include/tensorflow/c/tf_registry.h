/* Which ops there are. */
#pragma once

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_status.h"

TF_BEGIN_DECLS

/* A serialized OpList. */
TF_CAPI_EXPORT TF_Buffer *TF_GetAllOpList(void);
/* Serialized KernelLists. */
TF_CAPI_EXPORT TF_Buffer *TF_GetAllRegisteredKernels(TF_Status *status);
TF_CAPI_EXPORT TF_Buffer *TF_GetRegisteredKernelsForOp(const char *name, TF_Status *status);

/* A shared library of custom ops. */
typedef struct TF_Library TF_Library;

TF_CAPI_EXPORT TF_Library *TF_LoadLibrary(const char *library_filename, TF_Status *status);
TF_CAPI_EXPORT TF_Buffer TF_GetOpList(TF_Library *lib_handle);
TF_CAPI_EXPORT void TF_DeleteLibraryHandle(TF_Library *lib_handle);

/* What generators of bindings know about each op of an OpList. */
typedef struct TF_ApiDefMap TF_ApiDefMap;

TF_CAPI_EXPORT TF_ApiDefMap *TF_NewApiDefMap(TF_Buffer *op_list_buffer, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteApiDefMap(TF_ApiDefMap *api_def_map);
/* From ApiDefs in text format. */
TF_CAPI_EXPORT void TF_ApiDefMapPut(TF_ApiDefMap *api_def_map, const char *text, size_t text_len,
                                    TF_Status *status);
/* A serialized ApiDef. */
TF_CAPI_EXPORT TF_Buffer *TF_ApiDefMapGet(TF_ApiDefMap *api_def_map, const char *name,
                                          size_t name_len, TF_Status *status);

TF_END_DECLS
