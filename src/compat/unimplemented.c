/* The stable functions that tufa lacks. They link, and report TF_UNIMPLEMENTED if they have a
 * status to report it in. docs/libtensorflow.md lists them. */
#include "compat/values.h"
#include "tensorflow/c/eager/c_api.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define REFUSE(status, name) \
    compat_report(status, status_unimplemented("tufa does not implement %s", name))

/* clang-format off */
#define FAILS(name, parameters)        void name parameters { REFUSE(status, #name); }
#define NO_NEW(type, name, parameters) type *name parameters { REFUSE(status, #name); return NULL; }
#define GIVES_NULL(type, name, parameters) type *name parameters { return NULL; }
#define IGNORED(name, parameters)      void name parameters {}

/* Sessions that take tensors by name. */
NO_NEW(TF_DeprecatedSession, TF_NewDeprecatedSession,
       (const TF_SessionOptions *opts, TF_Status *status))
NO_NEW(TF_DeviceList, TF_DeprecatedSessionListDevices,
       (TF_DeprecatedSession *session, TF_Status *status))
FAILS(TF_CloseDeprecatedSession, (TF_DeprecatedSession *session, TF_Status *status))
FAILS(TF_DeleteDeprecatedSession, (TF_DeprecatedSession *session, TF_Status *status))
FAILS(TF_Reset, (const TF_SessionOptions *opts, const char **containers, int ncontainers,
                 TF_Status *status))
FAILS(TF_ExtendGraph, (TF_DeprecatedSession *session, const void *proto, size_t proto_len,
                       TF_Status *status))
FAILS(TF_Run, (TF_DeprecatedSession *session, const TF_Buffer *run_options,
               const char **input_names, TF_Tensor **inputs, int ninputs,
               const char **output_names, TF_Tensor **outputs, int noutputs,
               const char **target_oper_names, int ntargets, TF_Buffer *run_metadata,
               TF_Status *status))
FAILS(TF_PRunSetup, (TF_DeprecatedSession *session, const char **input_names, int ninputs,
                     const char **output_names, int noutputs, const char **target_oper_names,
                     int ntargets, const char **handle, TF_Status *status))
FAILS(TF_PRun, (TF_DeprecatedSession *session, const char *handle, const char **input_names,
                TF_Tensor **inputs, int ninputs, const char **output_names, TF_Tensor **outputs,
                int noutputs, const char **target_oper_names, int ntargets, TF_Status *status))

/* Clusters of servers. */
NO_NEW(TF_Server, TF_NewServer, (const void *proto, size_t proto_len, TF_Status *status))
FAILS(TF_ServerStart, (TF_Server *server, TF_Status *status))
FAILS(TF_ServerStop, (TF_Server *server, TF_Status *status))
FAILS(TF_ServerJoin, (TF_Server *server, TF_Status *status))
GIVES_NULL(const char, TF_ServerTarget, (TF_Server *server))
IGNORED(TF_DeleteServer, (TF_Server *server))
FAILS(TFE_ContextSetServerDef, (TFE_Context *ctx, int keep_alive_secs, const void *proto,
                                size_t proto_len, TF_Status *status))

/* Plug-ins, logs and traces. */
FAILS(TF_RegisterFilesystemPlugin, (const char *plugin_filename, TF_Status *status))
IGNORED(TF_RegisterLogListener, (void (*listener)(const char *)))
IGNORED(TFE_ContextEnableRunMetadata, (TFE_Context *ctx))
IGNORED(TFE_ContextDisableRunMetadata, (TFE_Context *ctx))
FAILS(TFE_ContextExportRunMetadata, (TFE_Context *ctx, TF_Buffer *buf, TF_Status *status))

/* What TensorFlow's Python package changes graphs with. */
FAILS(TF_UpdateEdge, (TF_Graph *graph, TF_Output new_src, TF_Input dst, TF_Status *status))
IGNORED(TF_AddOperationControlInput, (TF_Graph *graph, TF_Operation *op, TF_Operation *input))
IGNORED(TF_RemoveAllControlInputs, (TF_Graph *graph, TF_Operation *op))
FAILS(TF_AddWhileInputHack, (TF_Graph *graph, TF_Output new_src, TF_Operation *dst,
                             TF_Status *status))
FAILS(TF_SetAttr, (TF_Graph *graph, TF_Operation *op, const char *attr_name,
                   TF_Buffer *attr_value_proto, TF_Status *status))
FAILS(TF_ClearAttr, (TF_Graph *graph, TF_Operation *op, const char *attr_name, TF_Status *status))
IGNORED(TF_SetFullType, (TF_Graph *graph, TF_Operation *op, const TF_Buffer *full_type_proto))
IGNORED(TF_SetRequestedDevice, (TF_Graph *graph, TF_Operation *op, const char *device))
IGNORED(TF_SetRequireShapeInferenceFns, (TF_Graph *graph, bool require))
GIVES_NULL(TF_Buffer, TF_GetHandleShapeAndType, (TF_Graph *graph, TF_Output output))
FAILS(TF_SetHandleShapeAndType, (TF_Graph *graph, TF_Output output, const void *proto,
                                 size_t proto_len, TF_Status *status))
NO_NEW(TF_ImportGraphDefResults, TF_GraphImportGraphDefWithResultsNoSerialization,
       (TF_Graph *graph, const TF_Buffer *graph_def, const TF_ImportGraphDefOptions *options,
        TF_Status *status))
/* clang-format on */

// NOLINTEND(misc-unused-parameters)
