/* A server's life, and the thread that deals new connections to its loops. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/list.h"
#include "net/connection.h"
#include "net/listen.h"

enum { DESCRIPTORS_FOR_FILES = 128, RETRY_ACCEPT_MS = 10 };
enum { NET_SURPLUS = 64 }; /* connections past the limit that are told so; more are just closed */

typedef struct {
    net_endpoint endpoint;
    net_service service;
} entrance;

struct net_server {
    mem_arena arena;
    net_shared shared;
    LIST(net_loop *) loops;
    entrance *listeners;
    size_t listener_count;
    LIST(struct pollfd) watched; /* the listeners' sockets in order, then stop_bell */
    int stop_bell;
    pthread_t acceptor;
    bool is_accepting;
};

/* ---- Accepting ---- */

static void deal(net_server *server, const net_service *service, int socket) {
    net_loop *emptiest = server->loops.items[0];
    int64_t total = 0;
    LIST_EACH(loop, &server->loops) {
        total += (*loop)->connection_count;
        if ((*loop)->connection_count < emptiest->connection_count) emptiest = *loop;
    }
    int64_t excess = total - server->shared.limits.connections;
    if (excess >= NET_SURPLUS) close(socket);
    else net_connection_hand_over(emptiest, service, socket, excess >= 0);
}

static void accept_waiting(net_server *server, const entrance *l, int listening) {
    for (int i = 0; i < SOMAXCONN; i++) {
        int socket = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
            deal(server, &l->service, socket);
        } else if (errno != ECONNABORTED) {
            if (errno != EAGAIN) poll(NULL, 0, RETRY_ACCEPT_MS); /* out of descriptors or memory */
            return;
        }
    }
}

/* The last round takes the peers that the system had already let in. */
static void *acceptor_main(void *argument) {
    net_server *server = argument;
    for (bool is_last = false; !is_last;) {
        if (poll(server->watched.items, server->watched.count, -1) < 0) continue;
        is_last = server->watched.items[server->watched.count - 1].revents;
        const struct pollfd *next = server->watched.items;
        for (entrance *l = server->listeners; l < server->listeners + server->listener_count; l++) {
            for (size_t i = 0; i < l->endpoint.count; i++, next++)
                if (next->revents || is_last) accept_waiting(server, l, next->fd);
            if (is_last) net_endpoint_close(&l->endpoint);
        }
    }
    return NULL;
}

static void stop_accepting(net_server *server) {
    if (!server->is_accepting) return;
    eventfd_write(server->stop_bell, 1);
    pthread_join(server->acceptor, NULL);
    server->is_accepting = false;
}

/* ---- Starting ---- */

/* The usual soft limit of 1,024 exists only for programs that call select. */
static int64_t connections_allowed(int64_t wanted, int threads) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit)) return wanted;
    int64_t others = NET_SURPLUS + DESCRIPTORS_FOR_FILES + 2 * threads;
    rlim_t needed = (rlim_t)(wanted + others);
    struct rlimit raised = {needed < limit.rlim_max ? needed : limit.rlim_max, limit.rlim_max};
    if (limit.rlim_cur < needed && !setrlimit(RLIMIT_NOFILE, &raised)) limit = raised;
    if (limit.rlim_cur >= needed) return wanted;
    return int_max((int64_t)limit.rlim_cur - others, (int64_t)limit.rlim_cur / 4);
}

/* The cap keeps sums of them, and milliseconds as nanoseconds, from overflowing. */
static tufa_status *set_limits(net_limits *limits, const net_limits *given, int threads) {
#define SET(name, usual)                                          \
    REQUIRE(given->name >= 0, "the limit " #name " is negative"); \
    limits->name = given->name ? int_min(given->name, INT64_C(1) << 40) : (usual);
    NET_LIMITS(SET)
#undef SET
    limits->connections = connections_allowed(limits->connections, threads);
    return NULL;
}

static tufa_status *watch(net_server *server, int descriptor) {
    return LIST_PUSH(&server->arena, &server->watched, (struct pollfd){descriptor, POLLIN, 0});
}

static tufa_status *open_listeners(net_server *server, const net_options *options) {
    TRY_NEW(server->listeners, &server->arena, options->listener_count);
    for (size_t i = 0; i < options->listener_count; i++) {
        const net_listener *given = &options->listeners[i];
        entrance *l = &server->listeners[server->listener_count++];
        l->service = (net_service){given->http, given->grpc, given->context, NULL};
        if (given->tls) TRY(net_tls_context_new(given->tls, &l->service.tls));
        TRY(net_endpoint_open(given, &l->endpoint));
        for (size_t k = 0; k < l->endpoint.count; k++) TRY(watch(server, l->endpoint.sockets[k]));
    }
    server->stop_bell = eventfd(0, EFD_CLOEXEC);
    return server->stop_bell < 0 ? status_from_errno(errno) : watch(server, server->stop_bell);
}

static tufa_status *start(net_server *server, const net_options *options) {
    int threads = options->threads > 0 ? options->threads : cpu_usable_cores();
    TRY(set_limits(&server->shared.limits, &options->limits, threads));
    TRY(open_listeners(server, options));
    TRY_NEW(server->loops.items, &server->arena, threads);
    for (; (int)server->loops.count < threads; server->loops.count++)
        TRY(net_loop_start(&server->shared, &server->loops.items[server->loops.count]));
    int failure = pthread_create(&server->acceptor, NULL, acceptor_main, server);
    server->is_accepting = !failure;
    return failure ? status_from_errno(failure) : NULL;
}

tufa_status *net_start(const net_options *options, net_server **out) {
    *out = NULL;
    net_server *server = mem_zalloc(sizeof *server);
    TRY_ALLOC(server);
    server->stop_bell = -1;
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&server->shared.loop_ended, &steady);
    pthread_mutex_init(&server->shared.lock, NULL);

    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    tufa_status *failure = start(server, options);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (failure) net_stop(server);
    else *out = server;
    return failure;
}

int net_port(const net_server *server, size_t listener) {
    return server->listeners[listener].endpoint.port;
}

/* ---- Stopping ---- */

tufa_status *net_renew_tls(net_server *server, size_t listener, const net_tls *tls) {
    return net_tls_context_renew(server->listeners[listener].service.tls, tls);
}

bool net_drain(net_server *server, int64_t timeout_ms) {
    int64_t end = clock_now() + int_clamp(timeout_ms, 0, INT64_C(1) << 40) * NET_MS;
    struct timespec until = {end / (1000 * NET_MS), end % (1000 * NET_MS)};
    stop_accepting(server);
    LIST_EACH(loop, &server->loops) net_loop_order(*loop, NET_DRAINING);
    net_shared *shared = &server->shared;
    pthread_mutex_lock(&shared->lock);
    for (int failure = 0; shared->running_loops && !failure;)
        failure = pthread_cond_timedwait(&shared->loop_ended, &shared->lock, &until);
    bool is_drained = !shared->running_loops;
    pthread_mutex_unlock(&shared->lock);
    return is_drained;
}

void net_stop(net_server *server) {
    if (!server) return;
    stop_accepting(server);
    LIST_EACH(loop, &server->loops) net_loop_order(*loop, NET_STOPPING);
    LIST_EACH(loop, &server->loops) net_loop_free(*loop);
    for (size_t i = 0; i < server->listener_count; i++) {
        net_endpoint_close(&server->listeners[i].endpoint);
        net_tls_context_free(server->listeners[i].service.tls);
    }
    if (server->stop_bell >= 0) close(server->stop_bell);
    pthread_cond_destroy(&server->shared.loop_ended);
    pthread_mutex_destroy(&server->shared.lock);
    arena_free(&server->arena);
    mem_free(server);
}
