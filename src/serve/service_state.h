/* What a service holds, for its two protocols. */
#pragma once

#include <pthread.h>

#include "base/limits.h"
#include "serve/models/repository.h"
#include "serve/service.h"
#include "serve/workers.h"

struct service {
    service_options options;
    workers *runs, *batches, *reloads;
    atomic_bool is_draining;

    pthread_mutex_t watch_lock;
    net_call *watchers[LIMIT_WATCHERS]; /* of gRPC health */
    int watcher_count;
};
