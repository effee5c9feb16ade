/* The first values of the variables and tables that a converted model keeps. */
#pragma once

#include "export/graph.h"
#include "ops/resource.h"

/* Adds a subgraph that assigns the variables their present values and takes over the filling of
 * tables, and has each signature call it once. */
tufa_status *export_initialise(export_model *m, resource_table *resources);
