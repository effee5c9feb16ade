/* Variables that a SavedModel's signatures read, but that its setup entries never touch. */
#pragma once

#include "import/saved_model.h"

/* With no checkpoint, any such variable means that the file at `index` is missing. */
tufa_status *unrestored_refuse(const meta_graph *meta, const char *index);

/* The two below add nodes that assign to such variables from the checkpoint, and list them. */
typedef LIST(const char *) setup_targets;

/* tf.saved_model.save gives a Keras 3 model a restore op that fills other variables than the ones
 * its signatures read. Python finds their values by way of the saved objects, and so does this. */
tufa_status *unrestored_by_object(const meta_graph *meta, const char *prefix, setup_targets *out);

/* TensorFlow Hub's first format has no restore op. Its checkpoint's keys are the variables' names.
 */
tufa_status *unrestored_by_name(const meta_graph *meta, const char *prefix, setup_targets *out);
