/* A request that runs a model, from its call to its reply, on whichever threads it needs. */
#pragma once

#include "serve/predict/query.h"
#include "serve/service_state.h"

/* What differs between REST and gRPC. */
typedef struct {
    entrypoint via;
    tufa_status *(*read)(query *q, str body);
    tufa_status *(*write)(const service *s, const query *q, text *out);
    /* Sends call->reply, or else the error, which it frees. */
    void (*reply)(net_call *call, tufa_status *error);
} dialect;

/* For a handler. It replies, sooner or later. */
void exchange_begin(service *s, net_call *call, const dialect *d, serving_api api,
                    const repository_spec *model);

/* Counts a request that is answered without a version, by the name that it gave. */
void exchange_count_other(const service *s, const net_call *call, str model,
                          const tufa_status *error);
