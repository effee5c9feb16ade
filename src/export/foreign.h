/* Flex and custom ops, for what has no built-in form. A node of TensorFlow's is a Flex op until the
 * file has been checked, since tufa can run it in that form. */
#pragma once

#include "export/graph.h"
#include "export/settings.h"

/* Before the other passes: gives ops that tufa lacks the dtypes that the user has stated. The list
 * of functions ends with NULL. */
tufa_status *foreign_declare(ir_func *const *funcs, const export_settings *settings);

/* After lowering: takes each op that is left, if the user allows it. */
tufa_status *foreign_lower(ir_func *const *funcs, const export_settings *settings);

/* Appends the flags that would allow an op that is left, or why none would. */
tufa_status *foreign_advise(const ir_op *op, text *out);

/* Turns the Flex ops that are wanted as custom ops into those. */
tufa_status *foreign_customise(export_model *m, const export_settings *settings);
