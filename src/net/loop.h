/* An I/O thread. It alone touches its connections; other threads leave it notes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "net/net.h"

#define NET_NEVER INT64_MAX
#define NET_MS INT64_C(1000000) /* by clock_now */

typedef struct net_connection net_connection;
typedef struct net_request net_request;

/* What the loops of one server have in common. */
typedef struct {
    net_limits limits;
    _Atomic int64_t buffered_bytes;
    pthread_mutex_t lock;
    pthread_cond_t loop_ended;
    int running_loops;
} net_shared;

/* Work for a loop. Notes are run in the order posted. */
typedef struct net_note {
    struct net_note *next;
    void (*run)(struct net_note *note);
} net_note;

typedef enum { NET_SERVING, NET_DRAINING, NET_STOPPING } net_stage;

enum { NET_READ_BYTES = 256 << 10 };

typedef struct {
    net_shared *shared;
    pthread_t thread;
    int epoll, bell;
    _Atomic int64_t connection_count;

    pthread_mutex_t lock; /* over the next three */
    net_note *first_note, *last_note;
    net_stage ordered;

    net_stage stage;
    int64_t now, next_alarm;
    net_connection *connections, *touched;
    int64_t lent; /* calls that handlers have yet to answer */
    net_request *spares;
    int spare_count;
    int64_t spare_bytes, spares_expire; /* of their bodies */
    time_t date_second;
    char date[40];
    char input[NET_READ_BYTES];
} net_loop;

tufa_status *net_loop_start(net_shared *shared, net_loop **out);

/* These two are for any thread. A loop past NET_SERVING ends once it has no connection or call. */
void net_loop_post(net_loop *loop, net_note *note);
void net_loop_order(net_loop *loop, net_stage stage);

/* Waits for the loop to end. */
void net_loop_free(net_loop *loop);

/* The value of a Date header. */
const char *net_loop_date(net_loop *loop);

/* Brings a holder's share of the buffered bytes to `size`. */
static inline void net_loop_charge(net_loop *loop, int64_t *share, size_t size) {
    int64_t change = (int64_t)size - *share;
    if (change) loop->shared->buffered_bytes += change;
    *share = (int64_t)size;
}
