/* grpc.health.v1.Health. A server is serving until it drains. */
#pragma once

#include "serve/service.h"

void health_check(service *s, net_call *call);
void health_watch(service *s, net_call *call);

/* Tells each watcher that the server is going, and ends its call. */
void health_end_watches(service *s);
