/* One peer: its socket, buffers and time limits. A protocol gives the bytes their meaning. */
#pragma once

#include "net/loop.h"
#include "net/queue.h"
#include "net/tls.h"

/* What a listener offers. */
typedef struct {
    net_handler *http, *grpc;
    void *context;
    net_tls_context *tls;
} net_service;

typedef enum {
    NET_DRAIN_BEGAN,
    NET_PEER_FINISHED, /* it will send no more */
    NET_PEER_STALLED,
    NET_IDLED, /* the connection is about to be closed for it */
    NET_ALARM_RANG,
} net_event;

/* None of these frees the connection; they set is_ending or is_broken. */
typedef struct {
    bool (*open)(net_connection *c);
    void (*close)(net_connection *c);
    /* Gives how much it took. The rest is offered again after the next answer or write. */
    size_t (*consume)(net_connection *c, str input);
    /* Adds to the output what was held back, until that is full. May be NULL. */
    void (*produce)(net_connection *c);
    /* Takes a request back, with its reply. */
    void (*answer)(net_connection *c, net_request *request);
    /* True while the peer owes the rest of a request, or room for a reply. */
    bool (*awaits_peer)(const net_connection *c);
    void (*notify)(net_connection *c, net_event event);
} net_protocol;

extern const net_protocol net_http1, net_http2;

/* What a connection is waiting for, which decides how long it may. */
typedef enum { NET_FOR_PEER, NET_FOR_HANDLER, NET_FOR_REQUEST, NET_FOR_CLOSE } net_wait;

struct net_connection {
    net_loop *loop;
    const net_service *service;
    const net_protocol *protocol; /* NULL until the first bytes tell */
    void *state; /* the protocol's */
    text output; /* the protocol appends to it */
    int64_t lent; /* its calls that are with handlers */
    int64_t alarm; /* when the protocol wants NET_ALARM_RANG */
    bool is_surplus; /* past the limit: it is only told so */
    bool is_ending; /* close once the output is written */
    bool is_broken; /* close now */
    bool has_advanced; /* a request came whole or was answered, so the peer's time starts again */

    int socket;
    uint32_t interest;
    net_tls_session *tls;
    net_queue unread, unwritten;
    size_t preface_seen;
    bool is_peer_finished, is_touched;
    net_wait wait;
    int64_t waiting_since, deadline, charged;
    net_connection *previous, *next, *next_touched;
    net_note arrival;
};

/* For any thread: gives the loop a socket that was just accepted, or closes it. */
void net_connection_hand_over(net_loop *loop, const net_service *service, int socket,
                              bool is_surplus);

/* Each of these may free the connection. */
void net_connection_ready(net_connection *c, uint32_t epoll_events);
void net_connection_check_time(net_connection *c);
void net_connection_drain(net_connection *c);
void net_connection_close(net_connection *c);

/* Notes only mark the connections they change, so that many replies share one write. */
void net_connection_touch(net_connection *c);
void net_connection_settle_touched(net_loop *loop);

/* While the peer has this much to take, it gets no more and is not read. */
static inline bool net_connection_is_full(const net_connection *c) {
    return c->output.size + net_queue_size(&c->unwritten) >= 256 << 10;
}
