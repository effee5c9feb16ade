/* One import, between import.c and import_names.c. */
#pragma once

#include "compat/graph/import.h"

/* A node of the GraphDef. It is decoded only in its turn, so that weights are copied one by one. */
typedef struct pending {
    wire_message message;
    const char *name, *new_name;
    str op;
    LIST(struct link) inputs;
    LIST(struct pending *) waiting;
    int waits_for, outputs_used;
    TF_Operation *made;
} pending;

/* An input: from a node of the GraphDef, or else mapped to what the graph has. */
struct link {
    pending *from;
    TF_Output output;
};

typedef struct {
    TF_Graph *graph;
    const TF_ImportGraphDefOptions *options;
    mem_arena *scratch;
    pending *nodes;
    size_t count;
    map by_name, mappings;
    bool *is_used; /* for each mapping */
    const char *prefix; /* with its slash; or empty */
    size_t old_count, searched_count; /* of the graph's operations: before, and for their frames */
    map old_frames;
} importer;

/* Sets the prefix, and each node's new name. */
tufa_status *importer_choose_names(importer *im);

/* Gives a decoded node that name. Its attributes that hold names follow. */
tufa_status *importer_rename(importer *im, const pending *node, Tf__Node *def, mem_arena *arena);
