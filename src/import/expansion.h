/* How many nodes a graph's calls would expand to, without expanding them. */
#pragma once

#include "import/dataflow.h"

/* Refuses calls that come to over LIMIT_OPS nodes, in time linear in the functions' own size. It
 * decodes every function that they name. */
tufa_status *expansion_check(source_graph *source, const df_graph *graph);

STATUS_MAKER tufa_status *expansion_refusal(void);
