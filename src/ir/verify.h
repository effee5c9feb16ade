/* Checking that a function is well formed. */
#pragma once

#include "ir/ir.h"

/* Checks order, use lists, the isolation of regions, Returns, arities and dtypes. It also reports
 * the fault of a `faulty` op, unless that sits in a region that may never run. It numbers the
 * function. */
tufa_status *ir_verify(ir_func *func);
