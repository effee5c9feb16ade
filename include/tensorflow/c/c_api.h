/* libtensorflow's C API, as tufa declares it. Every TF_Delete function accepts NULL. */
#pragma once

#include "tensorflow/c/tf_function.h"
#include "tensorflow/c/tf_graph.h"
#include "tensorflow/c/tf_registry.h"
#include "tensorflow/c/tf_session.h"
#include "tensorflow/c/tf_tstring.h"

TF_BEGIN_DECLS

/* The release of TensorFlow whose API this is. */
TF_CAPI_EXPORT const char *TF_Version(void);

/* Sets the elements of `to` from a serialized TensorProto of its type and size. */
TF_CAPI_EXPORT void TF_TensorFromProto(const TF_Buffer *from, TF_Tensor *to, TF_Status *status);

typedef struct TF_StringView {
    const char *data;
    size_t len;
} TF_StringView;

/* Few programs call what follows. docs/libtensorflow.md lists those that are unimplemented. */

/* ---- Sessions that take tensors by name ---- */

typedef struct TF_DeprecatedSession TF_DeprecatedSession;

TF_CAPI_EXPORT TF_DeprecatedSession *TF_NewDeprecatedSession(const TF_SessionOptions *opts,
                                                             TF_Status *status);
TF_CAPI_EXPORT void TF_CloseDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
TF_CAPI_EXPORT TF_DeviceList *TF_DeprecatedSessionListDevices(TF_DeprecatedSession *session,
                                                              TF_Status *status);
TF_CAPI_EXPORT void TF_Reset(const TF_SessionOptions *opts, const char **containers,
                             int ncontainers, TF_Status *status);
TF_CAPI_EXPORT void TF_ExtendGraph(TF_DeprecatedSession *session, const void *proto,
                                   size_t proto_len, TF_Status *status);
TF_CAPI_EXPORT void TF_Run(TF_DeprecatedSession *session, const TF_Buffer *run_options,
                           const char **input_names, TF_Tensor **inputs, int ninputs,
                           const char **output_names, TF_Tensor **outputs, int noutputs,
                           const char **target_oper_names, int ntargets, TF_Buffer *run_metadata,
                           TF_Status *status);
TF_CAPI_EXPORT void TF_PRunSetup(TF_DeprecatedSession *session, const char **input_names,
                                 int ninputs, const char **output_names, int noutputs,
                                 const char **target_oper_names, int ntargets, const char **handle,
                                 TF_Status *status);
TF_CAPI_EXPORT void TF_PRun(TF_DeprecatedSession *session, const char *handle,
                            const char **input_names, TF_Tensor **inputs, int ninputs,
                            const char **output_names, TF_Tensor **outputs, int noutputs,
                            const char **target_oper_names, int ntargets, TF_Status *status);

/* ---- Servers and plug-ins ---- */

typedef struct TF_Server TF_Server;

TF_CAPI_EXPORT TF_Server *TF_NewServer(const void *proto, size_t proto_len, TF_Status *status);
TF_CAPI_EXPORT void TF_ServerStart(TF_Server *server, TF_Status *status);
TF_CAPI_EXPORT void TF_ServerStop(TF_Server *server, TF_Status *status);
TF_CAPI_EXPORT void TF_ServerJoin(TF_Server *server, TF_Status *status);
TF_CAPI_EXPORT const char *TF_ServerTarget(TF_Server *server);
TF_CAPI_EXPORT void TF_DeleteServer(TF_Server *server);
TF_CAPI_EXPORT void TF_RegisterLogListener(void (*listener)(const char *));
TF_CAPI_EXPORT void TF_RegisterFilesystemPlugin(const char *plugin_filename, TF_Status *status);

/* ---- What TensorFlow's Python package changes graphs with ---- */

TF_CAPI_EXPORT void TF_UpdateEdge(TF_Graph *graph, TF_Output new_src, TF_Input dst,
                                  TF_Status *status);
TF_CAPI_EXPORT void TF_AddOperationControlInput(TF_Graph *graph, TF_Operation *op,
                                                TF_Operation *input);
TF_CAPI_EXPORT void TF_RemoveAllControlInputs(TF_Graph *graph, TF_Operation *op);
TF_CAPI_EXPORT void TF_AddWhileInputHack(TF_Graph *graph, TF_Output new_src, TF_Operation *dst,
                                         TF_Status *status);
TF_CAPI_EXPORT void TF_SetAttr(TF_Graph *graph, TF_Operation *op, const char *attr_name,
                               TF_Buffer *attr_value_proto, TF_Status *status);
TF_CAPI_EXPORT void TF_ClearAttr(TF_Graph *graph, TF_Operation *op, const char *attr_name,
                                 TF_Status *status);
TF_CAPI_EXPORT void TF_SetFullType(TF_Graph *graph, TF_Operation *op,
                                   const TF_Buffer *full_type_proto);
TF_CAPI_EXPORT void TF_SetRequestedDevice(TF_Graph *graph, TF_Operation *op, const char *device);
TF_CAPI_EXPORT void TF_SetRequireShapeInferenceFns(TF_Graph *graph, bool require);
TF_CAPI_EXPORT TF_Buffer *TF_GetHandleShapeAndType(TF_Graph *graph, TF_Output output);
TF_CAPI_EXPORT void TF_SetHandleShapeAndType(TF_Graph *graph, TF_Output output, const void *proto,
                                             size_t proto_len, TF_Status *status);
TF_CAPI_EXPORT void TF_ExtendSession(TF_Session *session, TF_Status *status);
TF_CAPI_EXPORT TF_ImportGraphDefResults *
TF_GraphImportGraphDefWithResultsNoSerialization(TF_Graph *graph, const TF_Buffer *graph_def,
                                                 const TF_ImportGraphDefOptions *options,
                                                 TF_Status *status);

TF_END_DECLS
