/* Answers REST and gRPC calls from a repository of models. */
#pragma once

#include "net/net.h"
#include "serve/metrics.h"

typedef struct {
    struct repository *repository;
    metrics *metrics;
    const char *metrics_path; /* where REST serves them; NULL for nowhere */
    int64_t rest_timeout_ms; /* none unless positive */
    int threads; /* for requests too long for an I/O thread */
    int batch_threads;
    bool allows_cors;
    bool replies_with_tensor_content;
} service_options;

typedef struct service service;

/* What the options point at must outlive the service. */
tufa_status *service_new(const service_options *options, service **out);

/* From now on, readiness and gRPC health say that the server is going. Call it before net_drain. */
void service_begin_drain(service *s);

/* For after net_stop. It may be NULL. */
void service_free(service *s);

/* A listener's two handlers. Their context is the service. */
void service_http(net_call *call, void *context);
void service_grpc(net_call *call, void *context);
