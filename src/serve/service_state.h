/* What a service holds, for its two protocols. */
#pragma once

#include <pthread.h>

#include "serve/models/repository.h"
#include "serve/request_limits.h"
#include "serve/service.h"
#include "serve/workers.h"

struct service {
    service_options options;
    workers *runs, *batches, *reloads;
    atomic_bool is_draining;

    pthread_mutex_t watch_lock;
    net_call *watchers[REQUEST_WATCHERS]; /* of gRPC health */
    int watcher_count;
};
