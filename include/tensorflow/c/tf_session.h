/* Sessions, which run a graph and hold its variables. Threads may share one. */
#pragma once

#include "tensorflow/c/tf_operation.h"

TF_BEGIN_DECLS

typedef struct TF_SessionOptions TF_SessionOptions;

TF_CAPI_EXPORT TF_SessionOptions *TF_NewSessionOptions(void);
TF_CAPI_EXPORT void TF_DeleteSessionOptions(TF_SessionOptions *options);
TF_CAPI_EXPORT void TF_SetTarget(TF_SessionOptions *options, const char *target);
/* From a serialized ConfigProto. */
TF_CAPI_EXPORT void TF_SetConfig(TF_SessionOptions *options, const void *proto, size_t proto_len,
                                 TF_Status *status);

typedef struct TF_Session TF_Session;

TF_CAPI_EXPORT TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *opts,
                                         TF_Status *status);
/* Fills `graph`, which must be empty. The two buffers may be NULL. */
TF_CAPI_EXPORT TF_Session *
TF_LoadSessionFromSavedModel(const TF_SessionOptions *session_options, const TF_Buffer *run_options,
                             const char *export_dir, const char *const *tags, int tags_len,
                             TF_Graph *graph, TF_Buffer *meta_graph_def, TF_Status *status);
TF_CAPI_EXPORT void TF_CloseSession(TF_Session *session, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteSession(TF_Session *session, TF_Status *status);

/* Any tensor may be fed or fetched. The caller keeps the inputs, and deletes the outputs, which are
 * NULL after an error. The two buffers may be NULL. */
TF_CAPI_EXPORT void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options,
                                  const TF_Output *inputs, TF_Tensor *const *input_values,
                                  int ninputs, const TF_Output *outputs, TF_Tensor **output_values,
                                  int noutputs, const TF_Operation *const *target_opers,
                                  int ntargets, TF_Buffer *run_metadata, TF_Status *status);

/* One run in several calls. The first names everything that the others will feed and fetch. */
TF_CAPI_EXPORT void TF_SessionPRunSetup(TF_Session *session, const TF_Output *inputs, int ninputs,
                                        const TF_Output *outputs, int noutputs,
                                        const TF_Operation *const *target_opers, int ntargets,
                                        const char **handle, TF_Status *status);
TF_CAPI_EXPORT void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *inputs,
                                   TF_Tensor *const *input_values, int ninputs,
                                   const TF_Output *outputs, TF_Tensor **output_values,
                                   int noutputs, const TF_Operation *const *target_opers,
                                   int ntargets, TF_Status *status);
TF_CAPI_EXPORT void TF_DeletePRunHandle(const char *handle);

/* ---- Devices ---- */

typedef struct TF_DeviceList TF_DeviceList;

TF_CAPI_EXPORT TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteDeviceList(TF_DeviceList *list);
TF_CAPI_EXPORT int TF_DeviceListCount(const TF_DeviceList *list);
TF_CAPI_EXPORT const char *TF_DeviceListName(const TF_DeviceList *list, int index,
                                             TF_Status *status);
TF_CAPI_EXPORT const char *TF_DeviceListType(const TF_DeviceList *list, int index,
                                             TF_Status *status);
TF_CAPI_EXPORT int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index,
                                                TF_Status *status);
TF_CAPI_EXPORT uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index,
                                                 TF_Status *status);

TF_END_DECLS
