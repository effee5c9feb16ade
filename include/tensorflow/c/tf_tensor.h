/* Dense, row-major arrays. */
#pragma once

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

TF_BEGIN_DECLS

typedef struct TF_Tensor TF_Tensor;

/* Takes over `data`. Numbers that are not aligned to TF_TensorDefaultAlignment are copied, and then
 * the deallocator runs at once. NULL if `len` is too small for the shape. */
TF_CAPI_EXPORT TF_Tensor *TF_NewTensor(TF_DataType type, const int64_t *dims, int num_dims,
                                       void *data, size_t len,
                                       void (*deallocator)(void *data, size_t len, void *arg),
                                       void *deallocator_arg);
/* Room for `len` bytes, to be filled through TF_TensorData. Strings put there stay the caller's. */
TF_CAPI_EXPORT TF_Tensor *TF_AllocateTensor(TF_DataType type, const int64_t *dims, int num_dims,
                                            size_t len);
TF_CAPI_EXPORT void TF_DeleteTensor(TF_Tensor *t);

TF_CAPI_EXPORT TF_DataType TF_TensorType(const TF_Tensor *t);
TF_CAPI_EXPORT int TF_NumDims(const TF_Tensor *t);
TF_CAPI_EXPORT int64_t TF_Dim(const TF_Tensor *t, int dim_index);
TF_CAPI_EXPORT int64_t TF_TensorElementCount(const TF_Tensor *t);
TF_CAPI_EXPORT size_t TF_TensorByteSize(const TF_Tensor *t);
TF_CAPI_EXPORT void *TF_TensorData(const TF_Tensor *t);

TF_CAPI_EXPORT size_t TF_TensorDefaultAlignment(void);
TF_CAPI_EXPORT bool TF_TensorIsAligned(const TF_Tensor *t);

/* `t` if the library allocated its elements and nothing else shares them; otherwise NULL. */
TF_CAPI_EXPORT TF_Tensor *TF_TensorMaybeMove(TF_Tensor *t);
/* Leaves the elements as they are. */
TF_CAPI_EXPORT void TF_SetShape(TF_Tensor *t, const int64_t *dims, int num_dims);
/* Makes `to` share the bytes of `from`, as another type and shape of the same size. */
TF_CAPI_EXPORT void TF_TensorBitcastFrom(const TF_Tensor *from, TF_DataType type, TF_Tensor *to,
                                         const int64_t *new_dims, int num_new_dims,
                                         TF_Status *status);

TF_END_DECLS
