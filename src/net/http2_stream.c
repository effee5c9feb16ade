#include <stdio.h>

#include "base/mem.h"
#include "net/http2.h"

static void charge(net_stream *s) {
    size_t size = s->backlog.bytes.size + s->output.bytes.size;
    net_loop_charge(s->connection->loop, &s->charged, size);
}

static void release_request(net_stream *s) {
    net_request_release(s->request);
    s->request = NULL;
}

static void reset(net_stream *s, uint32_t why) {
    release_request(s);
    if (nghttp2_submit_rst_stream(s->session, 0, s->id, why)) s->connection->is_broken = true;
}

void net_stream_free(net_stream *s) {
    release_request(s);
    text_free(&s->backlog.bytes);
    text_free(&s->output.bytes);
    text_free(&s->error);
    charge(s);
    mem_free(s);
}

/* ---- The reply ---- */

/* nghttp2 copies these, and puts the names in lower case. */
static nghttp2_nv field(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

typedef struct {
    nghttp2_nv items[8];
    size_t count;
    char status[12], length[24];
} fields;

static void add_field(fields *f, const char *name, const char *value) {
    f->items[f->count++] = field(name, value);
}

static void add_grpc_status(fields *f, const net_stream *s) {
    if (s->code) snprintf(f->status, sizeof f->status, "%d", s->code);
    add_field(f, "grpc-status", s->code ? f->status : "0");
    if (s->error.size) add_field(f, "grpc-message", s->error.data);
}

/* The payload itself is moved by net_stream_write, which saves a copy. */
static ssize_t next_frame(nghttp2_session *session, int32_t id, uint8_t *buffer, size_t most,
                          uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)buffer, (void)context;
    net_stream *s = source->ptr;
    size_t left = net_queue_size(&s->output);
    if (!left && s->request) return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (left > most) return (ssize_t)most;
    if (!s->request) *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!s->request && s->is_grpc) {
        fields trailers = {0};
        add_grpc_status(&trailers, s);
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(session, id, trailers.items, trailers.count))
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)left;
}

void net_stream_write(net_stream *s, size_t size) {
    text_append(&s->connection->output, net_queue_front(&s->output).data, size);
    net_queue_take(&s->output, size);
    charge(s);
}

static bool submit_head(net_stream *s, const fields *ours, str theirs, bool has_body) {
    text all = {0};
    text_append(&all, ours->items, ours->count * sizeof(nghttp2_nv));
    for (str name, value; net_next_header(&theirs, &name, &value);) {
        nghttp2_nv item = field(name.data, value.data);
        text_append(&all, &item, sizeof item);
    }
    nghttp2_data_provider body = {.source.ptr = s, .read_callback = next_frame};
    s->is_replying = !all.failed && !nghttp2_submit_response(s->session, s->id, (void *)all.data,
                                                             all.size / sizeof(nghttp2_nv),
                                                             has_body ? &body : NULL);
    text_free(&all);
    return s->is_replying;
}

static void answer_http(net_stream *s, net_request *r) {
    fields f = {0};
    snprintf(f.status, sizeof f.status, "%d", r->status);
    snprintf(f.length, sizeof f.length, "%zu", r->call.reply.size);
    add_field(&f, ":status", f.status);
    add_field(&f, "date", net_loop_date(r->loop));
    if (net_status_has_body(r->status)) add_field(&f, "content-length", f.length);
    const char *method = net_header(&r->call, ":method");
    bool has_body = net_status_has_body(r->status) && !(method && !strcmp(method, "HEAD"));
    if (has_body) {
        s->output.bytes = r->call.reply;
        r->call.reply = (text){0};
        charge(s);
    }
    if (submit_head(s, &f, text_str(&r->reply_head), has_body)) release_request(s);
    else reset(s, NGHTTP2_INTERNAL_ERROR);
}

/* Sends what the output has. A call that ends with no message has only trailers. */
static void flush_grpc(net_stream *s, str metadata, bool is_last) {
    charge(s);
    bool is_sound = !s->output.bytes.failed;
    if (is_sound && s->is_replying) {
        nghttp2_session_resume_data(s->session, s->id);
    } else if (is_sound) {
        fields f = {0};
        add_field(&f, ":status", "200");
        add_field(&f, "content-type", "application/grpc");
        add_field(&f, "grpc-accept-encoding", "identity,deflate,gzip");
        if (!s->output.bytes.size) add_grpc_status(&f, s);
        is_sound = submit_head(s, &f, metadata, s->output.bytes.size);
    }
    if (!is_sound) reset(s, NGHTTP2_INTERNAL_ERROR);
    else if (is_last) release_request(s);
}

void net_stream_send_message(net_stream *s, str message) {
    net_grpc_write(&s->output.bytes, message);
    flush_grpc(s, str_of(""), false);
}

void net_stream_abort(net_stream *s, int code, const char *error) {
    s->code = code;
    net_grpc_escape(&s->error, str_of(error));
    flush_grpc(s, str_of(""), true);
}

void net_stream_answer(net_stream *s) {
    net_request *r = s->request;
    if (!s->is_grpc) {
        answer_http(s, r);
        return;
    }
    s->code = r->status;
    s->error = r->error;
    r->error = (text){0};
    if (!s->code) net_grpc_write(&s->output.bytes, text_str(&r->call.reply));
    flush_grpc(s, text_str(&r->reply_head), !r->continues);
    if (!s->request) return;
    net_request_renew(r);
    s->reader = (net_grpc_reader){0};
    s->has_continued = true;
    net_stream_advance(s);
}

/* ---- The request ---- */

void net_stream_add_header(net_stream *s, str name, str value) {
    net_request *r = s->request;
    if (s->has_head || !r) return;
    if (str_is(name, "content-type")) s->is_grpc = r->is_grpc = net_grpc_is_content_type(value);
    net_request_add_head(r, name.data, name.size + 1);
    net_request_add_head(r, value.data, value.size + 1);
}

static void set_deadline(net_stream *s, const char *timeout) {
    net_connection *c = s->connection;
    int64_t length = net_grpc_timeout(str_of(timeout));
    if (length < 0) {
        net_request_refuse(s->request, NET_REFUSE_MALFORMED);
        return;
    }
    s->request->call.deadline = c->loop->now + length;
    c->alarm = int_min(c->alarm, c->loop->now + length);
}

void net_stream_end_head(net_stream *s) {
    net_request *r = s->request;
    if (s->has_head || !r) return;
    s->has_head = true;
    const char *value = net_header(&r->call, s->is_grpc ? "grpc-timeout" : "content-length");
    uint64_t length = 0;
    if (value && s->is_grpc) set_deadline(s, value);
    else if (value) str_to_uint(str_of(value), &length);
    if (!net_request_expect(r, length) || s->is_grpc || !net_header(&r->call, "expect")) return;
    nghttp2_nv go_on = field(":status", "100");
    nghttp2_submit_headers(s->session, 0, s->id, NULL, &go_on, 1, NULL);
}

void net_stream_add_data(net_stream *s, str data) {
    net_request *r = s->request;
    if (!r) return;
    if (!s->is_grpc) {
        net_request_add_body(r, data.data, data.size);
        return;
    }
    bool is_next = !net_grpc_is_whole(&s->reader) && !net_queue_size(&s->backlog);
    size_t taken = is_next ? net_grpc_read(&s->reader, r, data) : 0;
    if (taken == data.size) return;
    text_append(&s->backlog.bytes, data.data + taken, data.size - taken);
    charge(s);
    const net_shared *shared = r->loop->shared;
    if (s->backlog.bytes.failed || (int64_t)s->backlog.bytes.size > shared->limits.body_bytes ||
        shared->buffered_bytes > shared->limits.buffered_bytes)
        net_stream_abort(s, TUFA_RESOURCE_EXHAUSTED, "too many messages are waiting");
}

/* Between the messages of a stream, the peer owes nothing. */
bool net_stream_is_receiving(const net_stream *s) {
    return s->request && !s->request->is_lent && (!s->has_continued || s->reader.prefix_size);
}

/* Only the handler knows whether a method takes a stream, so a message is run once it is whole. */
static bool is_ready(net_stream *s) {
    net_request *r = s->request;
    if (!s->is_grpc) return r->refusal || s->is_peer_finished;
    str backlog = net_queue_front(&s->backlog);
    if (backlog.size) net_queue_take(&s->backlog, net_grpc_read(&s->reader, r, backlog));
    if (r->refusal || net_grpc_is_whole(&s->reader)) return true;
    if (!s->is_peer_finished) return false;
    if (net_stream_is_receiving(s)) return !net_request_refuse(r, NET_REFUSE_MALFORMED);
    net_stream_abort(s, 0, "");
    return false;
}

void net_stream_advance(net_stream *s) {
    if (s->is_advancing) return;
    s->is_advancing = true;
    while (s->request && !s->request->is_lent && is_ready(s)) net_request_run(s->request);
    s->is_advancing = false;
}
