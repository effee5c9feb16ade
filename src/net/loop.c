#include "net/loop.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "net/connection.h"
#include "net/request.h"

enum { EVENTS_AT_ONCE = 128, ALARM_SPACING_MS = 10 };

/* The bell rings under the lock, since a loop may be freed as soon as it has its last note. */
void net_loop_post(net_loop *loop, net_note *note) {
    note->next = NULL;
    pthread_mutex_lock(&loop->lock);
    if (loop->first_note) {
        loop->last_note->next = note;
    } else {
        loop->first_note = note;
        eventfd_write(loop->bell, 1);
    }
    loop->last_note = note;
    pthread_mutex_unlock(&loop->lock);
}

void net_loop_order(net_loop *loop, net_stage stage) {
    pthread_mutex_lock(&loop->lock);
    loop->ordered = stage;
    eventfd_write(loop->bell, 1);
    pthread_mutex_unlock(&loop->lock);
}

static void for_each_connection(net_loop *loop, void (*visit)(net_connection *)) {
    for (net_connection *c = loop->connections, *next; c; c = next) {
        next = c->next;
        visit(c);
    }
}

static void answer_bell(net_loop *loop) {
    pthread_mutex_lock(&loop->lock);
    net_note *note = loop->first_note;
    net_stage ordered = loop->ordered;
    loop->first_note = NULL;
    pthread_mutex_unlock(&loop->lock);

    loop->now = clock_now();
    for (net_note *next; note; note = next) {
        next = note->next;
        note->run(note);
    }
    net_connection_settle_touched(loop);
    if (ordered == loop->stage) return;
    loop->stage = ordered;
    for_each_connection(loop,
                        ordered == NET_DRAINING ? net_connection_drain : net_connection_close);
}

/* Alarms are seldom due, so a walk over all connections costs less than keeping them sorted. */
static void ring_alarms(net_loop *loop) {
    if (loop->now >= loop->spares_expire) net_request_free_spares(loop);
    loop->next_alarm = loop->spares_expire;
    for_each_connection(loop, net_connection_check_time);
    loop->next_alarm = int_max(loop->next_alarm, loop->now + ALARM_SPACING_MS * NET_MS);
}

static void turn(net_loop *loop) {
    struct epoll_event events[EVENTS_AT_ONCE];
    int64_t wait_ms = int_ceil_div(int_max(loop->next_alarm - clock_now(), 0), NET_MS);
    int count = epoll_wait(loop->epoll, events, EVENTS_AT_ONCE, (int)int_min(wait_ms, INT32_MAX));
    bool has_rung = false;
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr) net_connection_ready(events[i].data.ptr, events[i].events);
        else has_rung = true;
    }
    /* Last, because these may close a connection that `events` names. */
    if (has_rung) answer_bell(loop);
    if (count <= 0) loop->now = clock_now();
    if (loop->now >= loop->next_alarm) ring_alarms(loop);
}

static void *loop_main(void *argument) {
    net_loop *loop = argument;
    while (loop->stage == NET_SERVING || loop->connections || loop->lent) turn(loop);
    net_request_free_spares(loop);
    pthread_mutex_lock(&loop->shared->lock);
    loop->shared->running_loops--;
    pthread_cond_broadcast(&loop->shared->loop_ended);
    pthread_mutex_unlock(&loop->shared->lock);
    return NULL;
}

static void release(net_loop *loop) {
    if (loop->epoll >= 0) close(loop->epoll);
    if (loop->bell >= 0) close(loop->bell);
    pthread_mutex_destroy(&loop->lock);
    mem_unmap(loop, sizeof *loop);
}

/* The bell is edge-triggered, so that it need never be read. */
static int open_and_run(net_loop *loop) {
    struct epoll_event rung = {.events = EPOLLIN | EPOLLET};
    if ((loop->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0) return errno;
    if ((loop->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) return errno;
    if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, loop->bell, &rung)) return errno;
    return pthread_create(&loop->thread, NULL, loop_main, loop);
}

tufa_status *net_loop_start(net_shared *shared, net_loop **out) {
    net_loop *loop = mem_map(sizeof *loop);
    TRY_ALLOC(loop);
    loop->shared = shared;
    loop->bell = -1;
    loop->next_alarm = loop->spares_expire = NET_NEVER;
    pthread_mutex_init(&loop->lock, NULL);
    int failure = open_and_run(loop);
    if (failure) {
        release(loop);
        return status_wrap(status_from_errno(failure), "starting a thread for the network");
    }
    shared->running_loops++;
    *out = loop;
    return NULL;
}

void net_loop_free(net_loop *loop) {
    pthread_join(loop->thread, NULL);
    release(loop);
}

const char *net_loop_date(net_loop *loop) {
    time_t second = time(NULL);
    struct tm t;
    if (second == loop->date_second || !gmtime_r(&second, &t)) return loop->date;
    loop->date_second = second;
    snprintf(loop->date, sizeof loop->date, "%.3s, %02d %.3s %d %02d:%02d:%02d GMT",
             &"SunMonTueWedThuFriSat"[3 * t.tm_wday], t.tm_mday,
             &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * t.tm_mon], t.tm_year + 1900, t.tm_hour,
             t.tm_min, t.tm_sec);
    return loop->date;
}
