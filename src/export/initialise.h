/* The first values of the variables that a converted model keeps. */
#pragma once

#include "export/graph.h"
#include "ops/resource.h"

/* Adds a subgraph that assigns their present values, and has each signature call it once. */
tufa_status *export_initialise(export_model *m, resource_table *resources);
