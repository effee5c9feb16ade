/* Tensors as serialized TensorProto messages. */
#pragma once

#include "ops/call.h"

/* The caller releases *out, on failure too. */
tufa_status *serialized_read(const op_call *call, str message, tensor *out);

/* The message lives in the call's scratch. Strings are a repeated field unless `packed`. */
tufa_status *serialized_write(const op_call *call, const tensor *t, bool packed, str *out);
