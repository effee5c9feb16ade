/* What the parts of the SavedModel reader share. */
#pragma once

#include "import/ports.h"

/* The chosen metagraph, while it is being read. */
typedef struct {
    import_model *model;
    source_graph *graph;
    wire_message message;
    mem_arena *scratch;
    const char *init_op; /* NULL if there is none */
} meta_graph;

/* Sets *out to NULL if the metagraph has no such collection. */
tufa_status *saved_model_collection(const meta_graph *meta, const char *name,
                                    const Tf__Collection **out);

/* Maps each function's name to its NamedCaptures message. */
tufa_status *saved_model_concrete_functions(const meta_graph *meta, map *out);

/* Sets the model's signatures, and the init op if a pseudo-signature names it. */
tufa_status *saved_model_read_signatures(meta_graph *meta);

/* Points the assets at their files, and sets the model's setup entries. */
tufa_status *saved_model_read_setup(const meta_graph *meta);
