/* Listening sockets. */
#pragma once

#include <sys/un.h>

#include "net/net.h"

/* A name may have several addresses, which get the same port. */
typedef struct {
    int sockets[8];
    size_t count;
    int port;
    struct sockaddr_un file; /* its path is empty for TCP */
} net_endpoint;

/* *out starts zeroed. The caller closes it, even on failure. */
tufa_status *net_endpoint_open(const net_listener *listener, net_endpoint *out);

/* Removes a Unix socket's file. Closing again does nothing. */
void net_endpoint_close(net_endpoint *endpoint);
