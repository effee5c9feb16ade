/* Nodes whose gradient is not their op's. A SavedModel may hold the functions that were given to
 * tf.custom_gradient; of any other kind, a file holds at most a name. */
#pragma once

#include "import/dataflow.h"
#include "import/saved_model.h"

/* Notes the saved functions in the source graph. One that tufa cannot call is left out. */
tufa_status *custom_gradients_read(const meta_graph *meta);

/* For a node that was reached in `function`, or with NULL in the top graph. It either makes the
 * node a _CustomGradient and lists the tensors that must follow its data inputs, or sets its
 * `lost_gradient`, or finds nothing to do. */
tufa_status *custom_gradient_apply(const source_graph *source, const source_function *function,
                                   mem_arena *arena, df_node *node);
