/* TLS 1.2 and 1.3, over OpenSSL. It works on buffers and never sees a socket. */
#pragma once

#include <sys/types.h>

#include "net/net.h"

typedef struct net_tls_context net_tls_context;
typedef struct net_tls_session net_tls_session;

/* The caller frees *out, even on failure. Both kinds may be NULL when freed. */
tufa_status *net_tls_context_new(const net_tls *settings, net_tls_context **out);
void net_tls_context_free(net_tls_context *context);

/* For the sessions to come. A failure changes nothing. */
tufa_status *net_tls_context_renew(net_tls_context *context, const net_tls *settings);

/* All that is meant for the peer is appended to `wire`. NULL if memory ran out. */
net_tls_session *net_tls_session_new(net_tls_context *context, text *wire);
void net_tls_session_free(net_tls_session *session);

enum { NET_TLS_CLOSED = -1, NET_TLS_FAILED = -2 };

/* Takes bytes off `sealed` and gives how many of the peer's own it made; 0 once all are taken. */
ssize_t net_tls_read(net_tls_session *session, str *sealed, char *plain, size_t room);
bool net_tls_write(net_tls_session *session, str plain);

/* Tells the peer, once, that nothing more will come. */
void net_tls_finish(net_tls_session *session);
