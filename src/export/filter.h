/* Choosing parts of a model by the names of their nodes and functions. */
#pragma once

#include "export/settings.h"
#include "ir/ir.h"

typedef struct export_filter export_filter;

/* The patterns are in RE2's syntax, and may match any part of a name. `flag` is for messages. The
 * arena holds *out. */
tufa_status *export_filter_open(const char *flag, const string_list *patterns, mem_arena *arena,
                                export_filter **out);

/* Whether any pattern matches the name of the node, or of the function that it is in. */
tufa_status *export_filter_matches(export_filter *filter, ir_origin origin, bool *out);

/* Fails if a pattern has matched nothing so far, since it is probably mistyped. */
tufa_status *export_filter_finish(const export_filter *filter);
