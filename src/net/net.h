/* A server for HTTP/1.1, HTTP/2 and gRPC, in clear text or TLS. Every listener speaks them all.
 *
 * A handler runs on an I/O thread and owns its call until it replies, which it does exactly once:
 * before it returns, which costs no thread hop, or later from any thread. While it runs, the other
 * connections of that thread wait. One thread at a time may use a call, and none after the reply.
 *
 *     static void greet(net_call *call, void *context) {
 *         text_add(&call->reply, "hello");
 *         net_reply(call, 200, "text/plain");
 *     }
 */
#pragma once

#include "base/limits.h"
#include "base/text.h"

/* ---- Calls ---- */

/* The strings are followed by a NUL byte, and last until the reply. */
typedef struct {
    str method; /* "GET"; a HEAD request's reply is sent without its body */
    str path, query; /* either side of '?', not decoded; for gRPC, "/package.Service/Method" */
    str body; /* or the gRPC message; whole and inflated */
    int64_t received; /* by clock_now, when the last of it arrived */
    int64_t deadline; /* by clock_now, from grpc-timeout; 0 if there is none */
    text reply; /* empty: the handler writes its body or message here */
} net_call;

/* A request's header, or gRPC metadata, by its name in lower case. NULL if absent. */
const char *net_header(const net_call *call, const char *name);

/* Turns true once nobody is waiting for the reply, which must still be given. Any thread may look
 * at it until then. */
const _Atomic bool *net_cancellation(const net_call *call);

/* Adds a header to the coming reply. */
void net_add_header(net_call *call, const char *name, const char *value);

/* Answers an HTTP call with call->reply. The type may be NULL. If writing the reply ran out of
 * memory, this and the functions below send a refusal instead. */
void net_reply(net_call *call, int status, const char *content_type);

/* The codes that gRPC has and tufa_code lacks. */
enum { NET_GRPC_CANCELLED = 1, NET_GRPC_UNAVAILABLE = 14 };

/* Ends a gRPC call: with call->reply if `code` is 0, and otherwise with the error's text. */
void net_reply_grpc(net_call *call, int code, str error);

/* For a method that takes a stream: answers this message with call->reply and leaves the stream
 * open. The next message comes as a new call; when the client has no more, the stream ends well. */
void net_reply_grpc_and_continue(net_call *call);

/* For a method that gives a stream: sends call->reply as one message and empties it. This is not
 * the reply, so the call is still the handler's, and a drain waits for it. */
void net_send_grpc(net_call *call);

/* ---- Servers ---- */

typedef void net_handler(net_call *call, void *context);

/* PEM text. The key has no passphrase, and a chain may follow the certificate. */
typedef struct {
    str key, certificate;
    str authorities; /* that sign clients' certificates */
    bool verify_clients; /* refuse a client without such a certificate */
} net_tls;

typedef struct {
    const char *host; /* a name or an address; NULL is loopback, and "*" is every interface */
    int port; /* 0 takes any that is free */
    const char *socket_path; /* if not NULL, a Unix socket instead */
    const net_tls *tls; /* NULL is clear text */
    net_handler *http, *grpc; /* without one, such calls get 404 or UNIMPLEMENTED */
    void *context;
} net_listener;

/* What a peer may use. A field left at zero takes its default. */
#define NET_LIMITS(X)                            \
    X(header_bytes, LIMIT_HEADER_BYTES)          \
    X(body_bytes, LIMIT_BODY_BYTES)              \
    X(inflated_bytes, LIMIT_INFLATED_BODY_BYTES) \
    X(buffered_bytes, LIMIT_BUFFERED_BYTES)      \
    X(connections, LIMIT_CONNECTIONS)            \
    X(streams, LIMIT_STREAMS)                    \
    X(stall_ms, LIMIT_STALL_MS)                  \
    X(idle_ms, LIMIT_IDLE_MS)

typedef struct {
#define NET_LIMIT_FIELD(name, usual) int64_t name;
    NET_LIMITS(NET_LIMIT_FIELD)
#undef NET_LIMIT_FIELD
} net_limits;

typedef struct {
    const net_listener *listeners;
    size_t listener_count;
    int threads; /* for I/O; 0 is one for each core */
    net_limits limits;
} net_options;

typedef struct net_server net_server;

/* Opens every listener or none, and serves until net_stop. It keeps no pointer into `options`.
 * Its threads block all signals. */
tufa_status *net_start(const net_options *options, net_server **out);

/* The port that a listener got. */
int net_port(const net_server *server, size_t listener);

/* Gives a TLS listener another key and certificate, for the connections to come. */
tufa_status *net_renew_tls(net_server *server, size_t listener, const net_tls *tls);

/* Stops accepting, asks each peer to go, and waits until every request that was begun has its
 * reply. False if that took longer than the timeout. Not for an I/O thread, nor is net_stop. */
bool net_drain(net_server *server, int64_t timeout_ms);

/* Closes all connections, waits for the replies that handlers still owe, and frees the server,
 * which may be NULL. */
void net_stop(net_server *server);
