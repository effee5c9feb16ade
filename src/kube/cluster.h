/* Calls to the Kubernetes API server, with a service account's token. */
#pragma once

#include "command/flags.h"

typedef struct {
    const char *address; /* HOST:PORT; NULL outside a cluster */
    const char *credentials; /* a folder, read at each call since tokens are renewed */
} cluster;

/* From --api-server and --credentials, or else from what a pod is given. */
tufa_status *cluster_find(cli_args *args, cluster *out);

/* Gives a JSON object that doc_check has passed. With a `patch`, it merges that into the object
 * first. An object that does not exist is TUFA_NOT_FOUND. */
tufa_status *cluster_call(const cluster *c, const char *path, const char *patch, mem_arena *arena,
                          str *out);
