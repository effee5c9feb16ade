#include "net/connection.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    NET_BYTES_PER_MS = 16, /* each so many bytes that a peer moves add a millisecond to stall_ms */
    NET_GRACE_MS = 1000, /* that a closing connection waits for what is already on its way */
};

static void notify(net_connection *c, net_event event) {
    if (c->protocol && !c->is_ending) c->protocol->notify(c, event);
}

/* ---- Time ---- */

static int64_t allowance(const net_connection *c) {
    const net_limits *limits = &c->loop->shared->limits;
    bool is_unwanted = c->is_surplus || c->loop->stage != NET_SERVING;
    bool is_silent = c->wait == NET_FOR_REQUEST || !c->protocol;
    if (c->wait == NET_FOR_CLOSE || (is_unwanted && is_silent)) return NET_GRACE_MS * NET_MS;
    return (c->wait == NET_FOR_PEER ? limits->stall_ms : limits->idle_ms) * NET_MS;
}

static void begin_wait(net_connection *c, net_wait wait) {
    c->wait = wait;
    c->has_advanced = false;
    c->waiting_since = c->loop->now = clock_now(); /* a handler may have taken long */
    c->deadline = wait == NET_FOR_HANDLER ? NET_NEVER : c->waiting_since + allowance(c);
}

/* Time cannot be saved up: a fast start does not excuse a long silence. */
static void credit(net_connection *c, size_t bytes) {
    if (c->wait != NET_FOR_PEER && c->wait != NET_FOR_CLOSE) return;
    int64_t earned = (int64_t)bytes * (NET_MS / NET_BYTES_PER_MS);
    c->deadline = int_min(c->deadline + earned, c->loop->now + allowance(c));
}

static bool has_waited_too_long(const net_connection *c) {
    int64_t most_ms = int_max(c->loop->shared->limits.stall_ms, NET_GRACE_MS);
    return c->loop->now - c->waiting_since >= most_ms * NET_MS;
}

static void set_alarm(net_connection *c) {
    c->loop->next_alarm = int_min(c->loop->next_alarm, int_min(c->deadline, c->alarm));
}

/* ---- Input ---- */

/* HTTP/2 opens with a method that HTTP/1 reserves, whether or not ALPN chose it. */
static void choose_protocol(net_connection *c, str *input) {
    const str preface = str_of("PRI ");
    str seen = str_slice(preface, 0, c->preface_seen);
    str awaited = str_slice(preface, seen.size, preface.size);
    if (input->size < awaited.size && str_starts_with(awaited, *input)) {
        c->preface_seen += input->size;
        input->size = 0;
        return;
    }
    const net_protocol *protocol = str_starts_with(*input, awaited) ? &net_http2 : &net_http1;
    c->is_broken = !protocol->open(c);
    if (c->is_broken) return;
    c->protocol = protocol;
    c->has_advanced = true;
    if (seen.size) protocol->consume(c, seen);
    if (c->loop->stage == NET_DRAINING) notify(c, NET_DRAIN_BEGAN);
}

static void feed(net_connection *c, str input) {
    if (!c->protocol) choose_protocol(c, &input);
    if (!c->protocol || c->is_ending) return;
    size_t taken = net_queue_size(&c->unread) ? 0 : c->protocol->consume(c, input);
    if (taken < input.size) text_append(&c->unread.bytes, input.data + taken, input.size - taken);
}

static void peer_finished(net_connection *c) {
    c->is_peer_finished = true;
    notify(c, NET_PEER_FINISHED);
}

static void decrypt(net_connection *c, str sealed) {
    char record[16 << 10];
    ssize_t size;
    while ((size = net_tls_read(c->tls, &sealed, record, sizeof record)) > 0)
        feed(c, (str){record, (size_t)size});
    if (size == NET_TLS_CLOSED) peer_finished(c);
    if (size == NET_TLS_FAILED) c->is_ending = true;
}

static void read_once(net_connection *c) {
    ssize_t size = recv(c->socket, c->loop->input, sizeof c->loop->input, 0);
    if (size < 0) c->is_broken |= errno != EAGAIN && errno != EINTR;
    if (size == 0) peer_finished(c);
    if (size <= 0) return;
    str input = {c->loop->input, (size_t)size};
    if (!c->is_ending || !has_waited_too_long(c)) credit(c, input.size);
    if (c->is_ending) return;
    if (c->tls) decrypt(c, input);
    else feed(c, input);
}

/* ---- Output ---- */

/* True if nothing is left. */
static bool write_once(net_connection *c) {
    text *wire = &c->unwritten.bytes;
    if (c->output.failed) c->is_broken = true;
    if (c->output.size && !c->is_broken) {
        if (c->tls) {
            c->is_broken = !net_tls_write(c->tls, text_str(&c->output));
        } else if (wire->size) {
            text_append(wire, c->output.data, c->output.size);
        } else {
            text emptied = *wire;
            *wire = c->output;
            c->output = emptied;
        }
        net_recycle(&c->output);
    }
    if (c->tls && c->is_ending) net_tls_finish(c->tls);
    if (wire->failed || c->unread.bytes.failed) c->is_broken = true;
    str front = net_queue_front(&c->unwritten);
    if (!front.size || c->is_broken) return !c->is_broken;
    ssize_t size = send(c->socket, front.data, front.size, MSG_NOSIGNAL);
    if (size < 0) {
        c->is_broken = errno != EAGAIN && errno != EINTR;
        return false;
    }
    credit(c, (size_t)size);
    net_queue_take(&c->unwritten, (size_t)size);
    return (size_t)size == front.size;
}

static void move_bytes(net_connection *c) {
    for (bool was_full = true; was_full;) {
        if (c->protocol && !c->is_ending) {
            str unread = net_queue_front(&c->unread);
            if (unread.size) net_queue_take(&c->unread, c->protocol->consume(c, unread));
            if (c->protocol->produce) c->protocol->produce(c);
        }
        was_full = net_connection_is_full(c);
        if (!write_once(c)) return;
    }
}

/* ---- Life ---- */

static net_wait current_wait(const net_connection *c) {
    if (net_queue_size(&c->unwritten)) return NET_FOR_PEER;
    if (c->is_ending) return NET_FOR_CLOSE;
    if (!c->protocol || c->protocol->awaits_peer(c)) return NET_FOR_PEER;
    return c->lent ? NET_FOR_HANDLER : NET_FOR_REQUEST;
}

static void watch(net_connection *c) {
    bool is_behind = net_queue_size(&c->unread) || net_connection_is_full(c);
    bool reads = !c->is_peer_finished && (c->is_ending || !is_behind);
    uint32_t interest = (reads ? EPOLLIN : 0) | (net_queue_size(&c->unwritten) ? EPOLLOUT : 0);
    if (interest == c->interest) return;
    c->interest = interest;
    struct epoll_event event = {.events = interest, .data.ptr = c};
    if (epoll_ctl(c->loop->epoll, EPOLL_CTL_MOD, c->socket, &event)) c->is_broken = true;
}

/* Does all that can be done now, and arranges to hear of the rest. False if it closed `c`. */
static bool settle(net_connection *c) {
    move_bytes(c);
    watch(c);
    bool owes = net_queue_size(&c->unwritten) || (c->lent && !c->is_ending);
    if (c->is_broken || (c->is_peer_finished && !owes)) {
        net_connection_close(c);
        return false;
    }
    net_wait wait = current_wait(c);
    /* Closing outright on a peer that is still sending would reset it, and wipe out its reply. */
    if (wait == NET_FOR_CLOSE && c->wait != wait) shutdown(c->socket, SHUT_WR);
    if (wait != c->wait || c->has_advanced) begin_wait(c, wait);
    net_loop_charge(c->loop, &c->charged, c->unread.bytes.size + c->unwritten.bytes.size);
    set_alarm(c);
    return true;
}

void net_connection_ready(net_connection *c, uint32_t epoll_events) {
    c->loop->now = clock_now();
    if (epoll_events & EPOLLIN) read_once(c);
    else if (epoll_events & (EPOLLERR | EPOLLHUP)) c->is_broken = true;
    settle(c);
}

static bool is_reply_in_transit(const net_connection *c) {
    int unacknowledged = 0;
    return !ioctl(c->socket, SIOCOUTQ, &unacknowledged) && unacknowledged > 0;
}

static void expire(net_connection *c) {
    if (c->wait == NET_FOR_PEER && c->protocol && !net_queue_size(&c->unwritten)) {
        notify(c, NET_PEER_STALLED);
        c->has_advanced = true;
    } else if (c->wait != NET_FOR_PEER && is_reply_in_transit(c) && !has_waited_too_long(c)) {
        c->deadline = c->loop->now + NET_GRACE_MS * NET_MS;
    } else {
        notify(c, NET_IDLED);
        c->is_ending = true;
        write_once(c);
        c->is_broken = true;
    }
}

void net_connection_check_time(net_connection *c) {
    if (c->loop->now < int_min(c->deadline, c->alarm)) {
        set_alarm(c);
        return;
    }
    /* The peer is not to blame for what it sent while a handler kept this thread. */
    if (c->interest & EPOLLIN) read_once(c);
    if (!settle(c)) return;
    if (c->loop->now >= c->alarm) {
        c->alarm = NET_NEVER;
        notify(c, NET_ALARM_RANG);
    }
    if (c->loop->now >= c->deadline) expire(c);
    settle(c);
}

void net_connection_drain(net_connection *c) {
    notify(c, NET_DRAIN_BEGAN);
    c->has_advanced = true;
    settle(c);
}

void net_connection_touch(net_connection *c) {
    if (c->is_touched) return;
    c->is_touched = true;
    c->next_touched = c->loop->touched;
    c->loop->touched = c;
}

void net_connection_settle_touched(net_loop *loop) {
    for (net_connection *c; (c = loop->touched);) {
        loop->touched = c->next_touched;
        c->is_touched = false;
        settle(c);
    }
}

void net_connection_close(net_connection *c) {
    net_loop *loop = c->loop;
    if (c->protocol) c->protocol->close(c);
    *(c->previous ? &c->previous->next : &loop->connections) = c->next;
    if (c->next) c->next->previous = c->previous;
    loop->connection_count--;
    net_loop_charge(loop, &c->charged, 0);
    /* A child process that has yet to exec would keep the socket in the set. */
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, c->socket, NULL);
    close(c->socket);
    net_tls_session_free(c->tls);
    text_free(&c->output);
    text_free(&c->unread.bytes);
    text_free(&c->unwritten.bytes);
    mem_free(c);
}

static void arrive(net_note *note) {
    net_connection *c = CONTAINER_OF(note, net_connection, arrival);
    c->next = c->loop->connections;
    if (c->next) c->next->previous = c;
    c->loop->connections = c;
    if (c->service->tls) c->tls = net_tls_session_new(c->service->tls, &c->unwritten.bytes);
    struct epoll_event event = {.events = c->interest = EPOLLIN, .data.ptr = c};
    c->is_broken =
        (c->service->tls && !c->tls) || epoll_ctl(c->loop->epoll, EPOLL_CTL_ADD, c->socket, &event);
    begin_wait(c, NET_FOR_PEER);
    net_connection_touch(c);
}

void net_connection_hand_over(net_loop *loop, const net_service *service, int socket,
                              bool is_surplus) {
    net_connection *c = mem_alloc(sizeof *c);
    if (!c) {
        close(socket);
        return;
    }
    *c = (net_connection){.loop = loop,
                          .service = service,
                          .alarm = NET_NEVER,
                          .is_surplus = is_surplus,
                          .socket = socket,
                          .arrival.run = arrive};
    loop->connection_count++;
    net_loop_post(loop, &c->arrival);
}
