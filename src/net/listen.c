#include "net/listen.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KIND = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

/* Gives an errno value. Accepted sockets inherit the options. */
static int add_socket(net_endpoint *e, const struct sockaddr *address, socklen_t size) {
    int s = socket(address->sa_family, KIND, 0);
    if (s < 0) return errno;
    if (address->sa_family == AF_INET6) set_option(s, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (address->sa_family != AF_UNIX) {
        set_option(s, SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(s, SOL_SOCKET, SO_KEEPALIVE, 1);
        set_option(s, IPPROTO_TCP, TCP_NODELAY, 1);
    }
    if (bind(s, address, size) || listen(s, SOMAXCONN)) {
        int failure = errno;
        close(s);
        return failure;
    }
    e->sockets[e->count++] = s;
    return 0;
}

/* True for the file of a server that died without removing it. */
static bool is_abandoned(const struct sockaddr_un *address) {
    struct stat about;
    if (lstat(address->sun_path, &about) || !S_ISSOCK(about.st_mode)) return false;
    int s = socket(AF_UNIX, KIND, 0);
    if (s < 0) return false;
    bool is_refused = connect(s, (const void *)address, sizeof *address) && errno == ECONNREFUSED;
    close(s);
    return is_refused;
}

static tufa_status *open_unix(const char *path, net_endpoint *e) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    REQUIRE(*path && strlen(path) < sizeof address.sun_path, "a socket's path takes 1 to %zu bytes",
            sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path) + 1);
    if (is_abandoned(&address)) unlink(path);
    int failure = add_socket(e, (const void *)&address, sizeof address);
    if (failure) return status_from_errno(failure);
    e->file = address;
    return NULL;
}

static in_port_t *port_of(struct sockaddr *address) {
    if (address->sa_family == AF_INET) return &((struct sockaddr_in *)address)->sin_port;
    return &((struct sockaddr_in6 *)address)->sin6_port;
}

/* A name may be listed twice, or have addresses of a family that this machine has turned off. */
static int add_addresses(net_endpoint *e, const struct addrinfo *list) {
    int failure = 0;
    for (const struct addrinfo *a = list; a && e->count < COUNT_OF(e->sockets); a = a->ai_next) {
        *port_of(a->ai_addr) = htons((uint16_t)e->port);
        const struct addrinfo *first = list;
        while (first->ai_addrlen != a->ai_addrlen ||
               memcmp(first->ai_addr, a->ai_addr, a->ai_addrlen))
            first = first->ai_next;
        if (first != a) continue;
        failure = add_socket(e, a->ai_addr, a->ai_addrlen);
        if (failure == EAFNOSUPPORT || failure == EADDRNOTAVAIL) continue;
        if (failure) return failure;
        socklen_t size = a->ai_addrlen;
        if (getsockname(e->sockets[e->count - 1], a->ai_addr, &size)) return errno;
        e->port = ntohs(*port_of(a->ai_addr));
    }
    return e->count ? 0 : failure;
}

static tufa_status *open_host(const char *host, net_endpoint *e) {
    struct addrinfo *list, wanted = {.ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(host, NULL, &wanted, &list);
    if (failure) return status_invalid("%s", gai_strerror(failure));
    failure = add_addresses(e, list);
    freeaddrinfo(list);
    return failure ? status_from_errno(failure) : NULL;
}

static tufa_status *open_tcp(const char *host, net_endpoint *e) {
    REQUIRE(e->port >= 0 && e->port <= UINT16_MAX, "a port is at most %d", UINT16_MAX);
    if (strcmp(host, "*")) return open_host(host, e);
    tufa_status *without_ipv6 = open_host("::", e);
    if (!without_ipv6) return NULL;
    tufa_status_free(without_ipv6);
    return open_host("0.0.0.0", e);
}

tufa_status *net_endpoint_open(const net_listener *listener, net_endpoint *out) {
    if (listener->socket_path) {
        TRY(open_unix(listener->socket_path, out), "listening on %s", listener->socket_path);
        return NULL;
    }
    const char *host = listener->host ? listener->host : "127.0.0.1";
    out->port = listener->port;
    TRY(open_tcp(host, out), "listening on %s port %d", host, listener->port);
    return NULL;
}

void net_endpoint_close(net_endpoint *endpoint) {
    if (*endpoint->file.sun_path) unlink(endpoint->file.sun_path);
    *endpoint->file.sun_path = '\0';
    while (endpoint->count) close(endpoint->sockets[--endpoint->count]);
}
