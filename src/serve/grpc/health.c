#include "serve/grpc/health.h"

#include "serve/codes.h"
#include "serve/grpc/reply.h"
#include "serve/schema/health.pb-c.h"
#include "serve/service_state.h"
#include "wire/encode.h"

#define SERVING GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING
#define NOT_SERVING GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__NOT_SERVING
#define SERVICE_UNKNOWN GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVICE_UNKNOWN

/* TensorFlow Serving gives the short names. */
#define SERVICES                                                           \
    "PredictionService ModelService tensorflow.serving.PredictionService " \
    "tensorflow.serving.ModelService"

static tufa_status *read_request(const net_call *call, bool *is_known) {
    wire_message name;
    TRY(grpc_status_of_request(
        wire_child(wire_over(&grpc__health__v1__health_check_request__descriptor, call->body),
                   "service", &name)));
    *is_known = !bytes_left(&name.bytes) || str_find_word(SERVICES, bytes_rest(&name.bytes)) >= 0;
    return NULL;
}

static void put_status(net_call *call, int status) { wire_put_int(&call->reply, 1, status); }

void health_check(service *s, net_call *call) {
    bool is_known = false;
    tufa_status *error = read_request(call, &is_known);
    if (!error && !is_known) error = status_new(TUFA_NOT_FOUND, "service name unknown");
    put_status(call, s->is_draining ? NOT_SERVING : SERVING);
    grpc_reply(call, error);
}

static void end_watch(net_call *call) {
    put_status(call, NOT_SERVING);
    grpc_reply(call, NULL);
}

static void drop_cancelled(service *s) {
    for (int i = s->watcher_count; i--;) {
        if (!*net_cancellation(s->watchers[i])) continue;
        end_watch(s->watchers[i]);
        s->watchers[i] = s->watchers[--s->watcher_count];
    }
}

static tufa_status *add_watcher(service *s, net_call *call, bool is_known) {
    drop_cancelled(s);
    if (s->watcher_count == LIMIT_WATCHERS)
        return status_new(TUFA_RESOURCE_EXHAUSTED, "%d clients are watching already.",
                          LIMIT_WATCHERS);
    if (s->is_draining) {
        end_watch(call);
        return NULL;
    }
    put_status(call, is_known ? SERVING : SERVICE_UNKNOWN);
    net_send_grpc(call);
    s->watchers[s->watcher_count++] = call;
    return NULL;
}

void health_watch(service *s, net_call *call) {
    bool is_known = false;
    tufa_status *error = read_request(call, &is_known);
    pthread_mutex_lock(&s->watch_lock);
    if (!error) error = add_watcher(s, call, is_known);
    pthread_mutex_unlock(&s->watch_lock);
    if (error) grpc_reply(call, error);
}

void health_end_watches(service *s) {
    pthread_mutex_lock(&s->watch_lock);
    while (s->watcher_count) end_watch(s->watchers[--s->watcher_count]);
    pthread_mutex_unlock(&s->watch_lock);
}
