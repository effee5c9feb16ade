/* What the webhook and the extender have in common: a server that takes JSON by POST. */
#pragma once

#include "kube/flags.h"
#include "net/net.h"

typedef struct {
    const char *path;
    net_handler *answer;
} listen_route;

typedef struct {
    const listen_route *routes;
    size_t route_count;
    void *context;
    int usual_port;
    int64_t largest_body;
} listen_options;

/* Finds wrong usage in --port. */
tufa_status *listen_check(cli_args *args);

/* Serves those routes and GET /healthz until SIGTERM, and then drains. With --cert it speaks TLS,
 * and takes up the files again when they change. Stop signals must be blocked. */
tufa_status *listen_until_stopped(cli_args *args, const listen_options *options);
