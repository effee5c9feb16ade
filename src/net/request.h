/* A call, as the protocols see it: they fill it, run it, and get it back with its reply. */
#pragma once

#include "net/connection.h"

/* The transport's own answers: name, HTTP status, gRPC code, text. */
#define NET_REFUSALS(X)                                                                      \
    X(MALFORMED, 400, TUFA_INTERNAL, "the request is malformed")                             \
    X(BAD_COMPRESSION, 400, TUFA_INTERNAL, "the request's compressed data is damaged")       \
    X(NO_HANDLER, 404, TUFA_UNIMPLEMENTED, "this port does not serve that protocol")         \
    X(STALLED, 408, TUFA_DEADLINE_EXCEEDED, "the request took too long to arrive")           \
    X(BODY_SIZE, 413, TUFA_RESOURCE_EXHAUSTED, "the request is too large")                   \
    X(INFLATED_SIZE, 413, TUFA_RESOURCE_EXHAUSTED, "the request is too large once inflated") \
    X(ENCODING, 415, TUFA_UNIMPLEMENTED, "only gzip and deflate compression are supported")  \
    X(HEADER_SIZE, 431, TUFA_RESOURCE_EXHAUSTED, "the request's headers are too large")      \
    X(TRANSFER_CODING, 501, TUFA_UNIMPLEMENTED, "only chunked transfer is supported")        \
    X(MEMORY, 503, NET_GRPC_UNAVAILABLE, "the server has no room for this request now")      \
    X(CONNECTIONS, 503, NET_GRPC_UNAVAILABLE, "the server has too many connections")         \
    X(HTTP_VERSION, 505, TUFA_UNIMPLEMENTED, "this version of HTTP is not supported")

typedef enum {
    NET_ACCEPTED,
#define NET_REFUSAL_NAME(name, ...) NET_REFUSE_##name,
    NET_REFUSALS(NET_REFUSAL_NAME)
#undef NET_REFUSAL_NAME
} net_refusal;

struct net_request {
    net_call call;
    net_loop *loop;
    net_connection *connection; /* NULL once it is abandoned */
    void *stream; /* HTTP/2's */
    text head; /* names and values, each ending in NUL, with :method and :path among them */
    text path; /* only if a query had to be cut from it */
    text body;
    bool is_grpc, is_compressed; /* the second, as a gRPC message's prefix says */
    bool is_lent;
    net_refusal refusal; /* the first reason found not to run it */

    int status; /* or the gRPC code */
    text reply_head; /* in the form of `head` */
    text error; /* as the value of grpc-message */
    bool continues, has_sent;

    atomic_bool is_cancelled;
    int64_t charged;
    net_note reply_note;
    net_request *next_spare;
};

/* NULL if memory ran out. */
net_request *net_request_new(net_connection *c);

/* Frees it, or cancels it and leaves that to its reply if a handler has it. It may be NULL. */
void net_request_release(net_request *r);
void net_request_free_spares(net_loop *loop);

/* Gives false, so that a caller can pass that on. */
static inline bool net_request_refuse(net_request *r, net_refusal why) {
    if (!r->refusal) r->refusal = why;
    return false;
}

/* These give false once the request is refused. The first checks a size that was announced. */
bool net_request_expect(net_request *r, uint64_t body_size);
bool net_request_add_head(net_request *r, const void *data, size_t size);
bool net_request_add_body(net_request *r, const void *data, size_t size);

/* Calls the handler, unless the request is refused. The protocol's `answer` follows, now or later.
 */
void net_request_run(net_request *r);

/* Readies a request for the next message of its stream. */
void net_request_renew(net_request *r);

/* Takes the first name and value off a head. */
static inline bool net_next_header(str *head, str *name, str *value) {
    return str_next(head, '\0', name) && str_next(head, '\0', value);
}

static inline bool net_status_has_body(int status) { return status != 204 && status != 304; }
