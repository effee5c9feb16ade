/* What the steps of a sync do to single files and folders. Errors do not name them. */
#pragma once

#include "sync/job.h"

typedef LIST(const char *) sync_names;

/* These two give -1 and errno for a link, and never wait on a pipe. */
int sync_open_folder(int parent, const char *name);
int sync_open_file(int parent, const char *name);

/* In order of name. */
tufa_status *sync_list(int folder, mem_arena *arena, sync_names *out);

/* A child of `parent`, which is not yet among its children. */
tufa_status *sync_new_node(sync_job *job, const sync_node *parent, const char *name,
                           sync_node **out);

/* Sets *is_same if the file of that name in `folder` has the bytes of the source's. */
tufa_status *sync_compare_file(sync_job *job, int folder, const sync_node *node, bool *is_same);

/* Writes the source's file under a new name, and waits for the disk. */
tufa_status *sync_copy_file(sync_job *job, const sync_node *node, int folder, const char *name);

/* Gives an entry of `from`, which is not a folder, the same name in `to` as well. */
tufa_status *sync_carry_over(sync_job *job, const sync_node *node, int from, int to);

/* With all that it holds. It is no error if it is absent. */
tufa_status *sync_remove(int parent, const char *name);
