/* Functions: graphs that a node, or an eager op, calls by name. */
#pragma once

#include "tensorflow/c/tf_operation.h"

TF_BEGIN_DECLS

typedef struct TF_Function TF_Function;
typedef struct TF_FunctionOptions TF_FunctionOptions; /* always NULL */

/* A num_opers of -1 takes every node but those of the inputs. Names and description may be NULL. */
TF_CAPI_EXPORT TF_Function *
TF_GraphToFunction(const TF_Graph *fn_body, const char *fn_name,
                   unsigned char append_hash_to_fn_name, int num_opers,
                   const TF_Operation *const *opers, int ninputs, const TF_Output *inputs,
                   int noutputs, const TF_Output *outputs, const char *const *output_names,
                   const TF_FunctionOptions *opts, const char *description, TF_Status *status);
/* Control outputs run on every call, even if no output needs them. */
TF_CAPI_EXPORT TF_Function *TF_GraphToFunctionWithControlOutputs(
    const TF_Graph *fn_body, const char *fn_name, unsigned char append_hash_to_fn_name,
    int num_opers, const TF_Operation *const *opers, int ninputs, const TF_Output *inputs,
    int noutputs, const TF_Output *outputs, const char *const *output_names, int ncontrol_outputs,
    const TF_Operation *const *control_outputs, const char *const *control_output_names,
    const TF_FunctionOptions *opts, const char *description, TF_Status *status);
TF_CAPI_EXPORT TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t proto_len,
                                                         TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteFunction(TF_Function *func);

TF_CAPI_EXPORT const char *TF_FunctionName(TF_Function *func);
TF_CAPI_EXPORT void TF_FunctionToFunctionDef(TF_Function *func, TF_Buffer *output_func_def,
                                             TF_Status *status);
TF_CAPI_EXPORT void TF_FunctionSetAttrValueProto(TF_Function *func, const char *attr_name,
                                                 const void *proto, size_t proto_len,
                                                 TF_Status *status);
TF_CAPI_EXPORT void TF_FunctionGetAttrValueProto(TF_Function *func, const char *attr_name,
                                                 TF_Buffer *output_attr_value, TF_Status *status);

/* Adds it to the graph's library. `grad` may be NULL. */
TF_CAPI_EXPORT void TF_GraphCopyFunction(TF_Graph *g, const TF_Function *func,
                                         const TF_Function *grad, TF_Status *status);
TF_CAPI_EXPORT int TF_GraphNumFunctions(TF_Graph *g);
/* Gives how many it wrote. The caller deletes them. */
TF_CAPI_EXPORT int TF_GraphGetFunctions(TF_Graph *g, TF_Function **funcs, int max_func,
                                        TF_Status *status);

TF_END_DECLS
