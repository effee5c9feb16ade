#include "net/http2.h"

#include "base/mem.h"

/* Memory is bounded by the limits on bytes, so flow control need never hold a sender back. */
enum { STREAM_WINDOW = 16 << 20, SESSION_WINDOW = 1 << 30, FRAME_BYTES = 1 << 20 };
enum { FRAME_HEADER_BYTES = 9 };

typedef struct {
    nghttp2_session *session;
    net_stream *streams;
} http2;

/* ---- What nghttp2 calls ---- */

static net_stream *stream_of(nghttp2_session *session, int32_t id) {
    return id ? nghttp2_session_get_stream_user_data(session, id) : NULL;
}

static void go_away(net_connection *c) {
    http2 *h = c->state;
    int32_t last = nghttp2_session_get_last_proc_stream_id(h->session);
    if (nghttp2_submit_goaway(h->session, 0, last, NGHTTP2_NO_ERROR, NULL, 0)) c->is_broken = true;
}

static int on_head_begin(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    net_connection *c = context;
    http2 *h = c->state;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    net_stream *s = mem_alloc(sizeof *s);
    net_request *r = s ? net_request_new(c) : NULL;
    if (!r) {
        mem_free(s);
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    *s = (net_stream){.connection = c,
                      .session = session,
                      .id = frame->hd.stream_id,
                      .request = r,
                      .next = h->streams};
    if (s->next) s->next->previous = s;
    r->stream = h->streams = s;
    if (c->is_surplus) go_away(c);
    return nghttp2_session_set_stream_user_data(session, s->id, s);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *context) {
    (void)flags, (void)context;
    net_stream *s = stream_of(session, frame->hd.stream_id);
    if (s)
        net_stream_add_header(s, (str){(const char *)name, name_size},
                              (str){(const char *)value, value_size});
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context) {
    (void)flags, (void)context;
    net_stream *s = stream_of(session, id);
    if (s) net_stream_add_data(s, (str){(const char *)data, size});
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    net_connection *c = context;
    bool is_pong = frame->hd.type == NGHTTP2_PING && frame->hd.flags & NGHTTP2_FLAG_ACK;
    if (is_pong && c->loop->stage == NET_DRAINING) go_away(c);
    net_stream *s = stream_of(session, frame->hd.stream_id);
    if (!s || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)) return 0;
    s->is_peer_finished = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    net_stream_end_head(s);
    net_stream_advance(s);
    return 0;
}

/* The answer to this ping comes after every request that was sent in ignorance of the drain. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    (void)context;
    bool is_notice = frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.last_stream_id == INT32_MAX;
    return is_notice ? nghttp2_submit_ping(session, 0, NULL) : 0;
}

static int on_stream_end(nghttp2_session *session, int32_t id, uint32_t error, void *context) {
    (void)error;
    http2 *h = ((net_connection *)context)->state;
    net_stream *s = stream_of(session, id);
    if (!s) return 0;
    *(s->previous ? &s->previous->next : &h->streams) = s->next;
    if (s->next) s->next->previous = s->previous;
    net_stream_free(s);
    return 0;
}

static ssize_t write_frame(nghttp2_session *session, const uint8_t *data, size_t size, int flags,
                           void *context) {
    (void)session, (void)flags;
    net_connection *c = context;
    if (net_connection_is_full(c)) return NGHTTP2_ERR_WOULDBLOCK;
    text_append(&c->output, data, size);
    return (ssize_t)size;
}

static int write_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *header,
                      size_t size, nghttp2_data_source *source, void *context) {
    (void)frame;
    if (write_frame(session, header, FRAME_HEADER_BYTES, 0, context) < 0)
        return NGHTTP2_ERR_WOULDBLOCK;
    net_stream_write(source->ptr, size);
    return 0;
}

/* ---- What the connection calls ---- */

static void produce(net_connection *c) {
    http2 *h = c->state;
    if (nghttp2_session_send(h->session)) c->is_broken = true;
    if (!nghttp2_session_want_read(h->session) && !nghttp2_session_want_write(h->session))
        c->is_ending = true;
}

static size_t consume(net_connection *c, str input) {
    http2 *h = c->state;
    if (nghttp2_session_mem_recv(h->session, (const uint8_t *)input.data, input.size) < 0)
        c->is_broken = c->is_ending = true;
    return input.size;
}

static void answer(net_connection *c, net_request *request) {
    (void)c;
    net_stream_answer(request->stream);
}

static bool awaits_peer(const net_connection *c) {
    const http2 *h = c->state;
    for (const net_stream *s = h->streams; s; s = s->next)
        if (net_stream_is_receiving(s) || net_queue_size(&s->output)) return true;
    return false;
}

/* A stream that stalls costs the peer only that stream, unless even its head is unfinished. */
static void give_up_on(net_stream *s) {
    if (!s->has_head) {
        s->connection->is_broken = true;
    } else if (net_queue_size(&s->output)) {
        nghttp2_submit_rst_stream(s->session, 0, s->id, NGHTTP2_CANCEL);
    } else if (net_stream_is_receiving(s)) {
        net_request_refuse(s->request, NET_REFUSE_STALLED);
        net_stream_advance(s);
    }
}

static void check_deadline(net_stream *s) {
    net_connection *c = s->connection;
    int64_t deadline = s->request ? s->request->call.deadline : 0;
    if (deadline > c->loop->now) c->alarm = int_min(c->alarm, deadline);
    else if (deadline) net_stream_abort(s, TUFA_DEADLINE_EXCEEDED, "Deadline Exceeded");
}

static void notify(net_connection *c, net_event event) {
    http2 *h = c->state;
    for (net_stream *s = h->streams; s; s = s->next) {
        if (event == NET_PEER_STALLED) give_up_on(s);
        if (event == NET_ALARM_RANG) check_deadline(s);
    }
    if (event == NET_DRAIN_BEGAN) nghttp2_submit_shutdown_notice(h->session);
    if (event == NET_IDLED || event == NET_PEER_FINISHED) {
        go_away(c);
        produce(c);
        c->is_ending = true;
    }
}

static nghttp2_session *new_session(net_connection *c) {
    nghttp2_session *session = NULL;
    nghttp2_session_callbacks *calls = NULL;
    nghttp2_option *options = NULL;
    if (!nghttp2_session_callbacks_new(&calls) && !nghttp2_option_new(&options)) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(calls, on_head_begin);
        nghttp2_session_callbacks_set_on_header_callback(calls, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(calls, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(calls, on_frame);
        nghttp2_session_callbacks_set_on_frame_send_callback(calls, on_frame_sent);
        nghttp2_session_callbacks_set_on_stream_close_callback(calls, on_stream_end);
        nghttp2_session_callbacks_set_send_callback(calls, write_frame);
        nghttp2_session_callbacks_set_send_data_callback(calls, write_data);
        nghttp2_option_set_no_closed_streams(options, 1);
        if (nghttp2_session_server_new2(&session, calls, c, options)) session = NULL;
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(calls);
    return session;
}

static void close_http2(net_connection *c) {
    http2 *h = c->state;
    nghttp2_session_del(h->session);
    for (net_stream *s; (s = h->streams); net_stream_free(s)) h->streams = s->next;
    mem_free(h);
}

static bool open_http2(net_connection *c) {
    http2 *h = c->state = mem_zalloc(sizeof *h);
    if (!h) return false;
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
         (uint32_t)int_min(c->loop->shared->limits.streams, INT32_MAX)},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, FRAME_BYTES},
    };
    h->session = new_session(c);
    if (h->session && !nghttp2_submit_settings(h->session, 0, settings, COUNT_OF(settings)) &&
        !nghttp2_session_set_local_window_size(h->session, 0, 0, SESSION_WINDOW))
        return true;
    close_http2(c);
    return false;
}

const net_protocol net_http2 = {
    .open = open_http2,
    .close = close_http2,
    .consume = consume,
    .produce = produce,
    .answer = answer,
    .awaits_peer = awaits_peer,
    .notify = notify,
};
