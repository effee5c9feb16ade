/* Reading the text form that ir_print writes and docs/ir.md describes. */
#pragma once

#include "ir/ir.h"

typedef const op_def *ir_op_lookup(str name);

/* The source holds one function, which is typed but not verified. Errors start with
 * "line:column". The caller frees *out. */
tufa_status *ir_parse(str source, ir_op_lookup *lookup, ir_func **out);
