/* Variables that a SavedModel's signatures read, but that its setup entries never touch. */
#pragma once

#include "import/saved_model.h"

/* With no checkpoint, any such variable means that the file at `index` is missing. */
tufa_status *unrestored_refuse(const meta_graph *meta, const char *index);

/* tf.saved_model.save gives a Keras 3 model a restore op that fills other variables than the ones
 * its signatures read. Python finds their values by way of the saved objects, and so does this; it
 * adds the assignments to `restore`. */
tufa_status *unrestored_recover(const meta_graph *meta, const char *prefix, import_entry *restore);
