/* Reporting the ops that tufa cannot run. */
#pragma once

#include "ir/ir.h"

/* An error that names every unsupported op in the function, each with one of its nodes; or NULL. */
tufa_status *unsupported_refuse(const ir_func *func);

/* Why an op will not be supported, or where it comes from; NULL if there is nothing to add. */
const char *unsupported_reason(const char *op);
