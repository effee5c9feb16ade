/* Reporting the ops that tufa cannot run. */
#pragma once

#include "ops/control/unsupported.h"

/* An error that names every op in the function that neither tufa nor the list has a kernel for,
 * each with one of its nodes; or NULL. */
tufa_status *unsupported_refuse(const ir_func *func, const user_kernel *kernels);

/* Why an op will not be supported, or where it comes from; NULL if there is nothing to add. */
const char *unsupported_reason(const char *op);
