#include "net/request.h"

#include <strings.h>

#include "base/mem.h"
#include "net/grpc.h"
#include "net/http2.h"
#include "net/inflate.h"

enum { MOST_SPARES = 16, SPARE_BYTES = 16 << 20, SPARE_MS = 500 };

/* The request whose handler this thread is in, until that replies. */
static _Thread_local net_request *handling;

static net_request *request_of(const net_call *call) {
    return CONTAINER_OF(call, net_request, call);
}

/* ---- Ownership ---- */

static net_request *take_spare(net_loop *loop) {
    net_request *r = loop->spares;
    loop->spares = r->next_spare;
    loop->spare_count--;
    loop->spare_bytes -= (int64_t)r->body.capacity;
    return r;
}

net_request *net_request_new(net_connection *c) {
    net_loop *loop = c->loop;
    net_request *r = loop->spares ? take_spare(loop) : mem_zalloc(sizeof *r);
    if (!r) return NULL;
    *r = (net_request){.call.reply = r->call.reply,
                       .loop = loop,
                       .connection = c,
                       .head = r->head,
                       .body = r->body,
                       .reply_head = r->reply_head};
    return r;
}

static void clear_reply(net_request *r) {
    net_recycle(&r->call.reply);
    net_recycle(&r->reply_head);
    text_free(&r->error);
    r->continues = false;
}

void net_request_renew(net_request *r) {
    net_recycle(&r->body);
    clear_reply(r);
}

static void destroy(net_request *r) {
    text_free(&r->head);
    text_free(&r->body);
    text_free(&r->call.reply);
    text_free(&r->reply_head);
    mem_free(r);
}

/* Fresh pages cost more than reading into them, so a well-used large body is kept for a while. */
static void keep_as_spare(net_loop *loop, net_request *r) {
    int64_t most = int_min(4 * (int64_t)r->body.size, SPARE_BYTES - loop->spare_bytes);
    net_empty(&r->body, (size_t)int_max(most, NET_SMALL_BYTES));
    if (r->body.capacity > NET_SMALL_BYTES) {
        loop->spares_expire = int_min(loop->spares_expire, loop->now + SPARE_MS * NET_MS);
        loop->next_alarm = int_min(loop->next_alarm, loop->spares_expire);
    }
    r->next_spare = loop->spares;
    loop->spares = r;
    loop->spare_count++;
    loop->spare_bytes += (int64_t)r->body.capacity;
}

void net_request_release(net_request *r) {
    if (!r) return;
    if (r->is_lent) {
        r->connection->lent--;
        r->connection = NULL;
        r->is_cancelled = true;
        return;
    }
    net_loop_charge(r->loop, &r->charged, 0);
    clear_reply(r);
    net_recycle(&r->head);
    text_free(&r->path);
    if (r->loop->spare_count < MOST_SPARES) keep_as_spare(r->loop, r);
    else destroy(r);
}

void net_request_free_spares(net_loop *loop) {
    while (loop->spares) destroy(take_spare(loop));
    loop->spares_expire = NET_NEVER;
}

/* ---- Arriving ---- */

static bool has_room(net_request *r, uint64_t more) {
    const net_shared *shared = r->loop->shared;
    bool fits = (int64_t)more <= shared->limits.buffered_bytes - shared->buffered_bytes;
    return fits ? !r->refusal : net_request_refuse(r, NET_REFUSE_MEMORY);
}

static void charge(net_request *r) {
    net_loop_charge(r->loop, &r->charged, r->head.size + r->body.size);
}

bool net_request_expect(net_request *r, uint64_t body_size) {
    if (r->connection->is_surplus) return net_request_refuse(r, NET_REFUSE_CONNECTIONS);
    if (body_size > (uint64_t)r->loop->shared->limits.body_bytes)
        return net_request_refuse(r, NET_REFUSE_BODY_SIZE);
    return has_room(r, body_size);
}

bool net_request_add_head(net_request *r, const void *data, size_t size) {
    if (r->refusal) return false;
    if ((int64_t)(r->head.size + size) > r->loop->shared->limits.header_bytes)
        return net_request_refuse(r, NET_REFUSE_HEADER_SIZE);
    text_append(&r->head, data, size);
    if (r->head.size > 4096) charge(r); /* a usual head is counted with its body */
    return !r->head.failed || net_request_refuse(r, NET_REFUSE_MEMORY);
}

bool net_request_add_body(net_request *r, const void *data, size_t size) {
    if ((int64_t)(r->body.size + size) > r->loop->shared->limits.body_bytes)
        return net_request_refuse(r, NET_REFUSE_BODY_SIZE);
    if (!has_room(r, size)) return false;
    text_append(&r->body, data, size);
    charge(r);
    return !r->body.failed || net_request_refuse(r, NET_REFUSE_MEMORY);
}

const char *net_header(const net_call *call, const char *name) {
    str head = text_str(&request_of(call)->head), wanted = str_of(name), key, value;
    for (const char *at = head.data; net_next_header(&head, &key, &value); at = head.data)
        if (str_equal(key, wanted)) return at + key.size + 1;
    return NULL;
}

static void inflate_body(net_request *r) {
    if (r->is_grpc && !r->is_compressed) return;
    const char *coding = net_header(&r->call, r->is_grpc ? "grpc-encoding" : "content-encoding");
    if (!coding || !*coding || !strcasecmp(coding, "identity")) {
        if (r->is_grpc) net_request_refuse(r, NET_REFUSE_MALFORMED);
    } else if (strcasecmp(coding, "gzip") && strcasecmp(coding, "x-gzip") &&
               strcasecmp(coding, "deflate")) {
        net_request_refuse(r, NET_REFUSE_ENCODING);
    } else if (r->body.size) {
        net_inflate_body(r);
    }
}

static bool find_target(net_request *r) {
    const char *target = net_header(&r->call, ":path"), *method = net_header(&r->call, ":method");
    if (!target || !method) return net_request_refuse(r, NET_REFUSE_MALFORMED);
    r->call.method = str_of(method);
    r->call.path = str_of(target);
    r->call.query = str_of("");
    const char *mark = strchr(target, '?');
    if (!mark) return true;
    r->call.query = str_of(mark + 1);
    text_append(&r->path, target, (size_t)(mark - target));
    r->call.path = text_str(&r->path);
    return !r->path.failed || net_request_refuse(r, NET_REFUSE_MEMORY);
}

/* ---- Replying ---- */

static void write_refusal(net_request *r) {
    static const struct {
        int status, code;
        const char *reason;
    } refusals[] = {
#define ROW(name, ...) {__VA_ARGS__},
        NET_REFUSALS(ROW)
#undef ROW
    };
    size_t row = r->refusal - 1;
    const char *reason = refusals[row].reason;
    net_request_renew(r);
    r->status = r->is_grpc ? refusals[row].code : refusals[row].status;
    if (r->is_grpc) {
        net_grpc_escape(&r->error, str_of(reason));
        return;
    }
    net_add_header(&r->call, "Content-Type", "application/json");
    text_printf(&r->call.reply, "{\"error\": \"%s\"}", reason);
}

static void answer(net_request *r) {
    net_connection *c = r->connection;
    if (r->call.reply.failed || r->reply_head.failed) net_request_refuse(r, NET_REFUSE_MEMORY);
    if (r->refusal) write_refusal(r);
    c->has_advanced = true;
    c->protocol->answer(c, r);
}

static void take_back(net_request *r) {
    r->is_lent = false;
    r->loop->lent--;
    if (!r->connection) {
        net_request_release(r);
        return;
    }
    r->connection->lent--;
    answer(r);
}

void net_request_run(net_request *r) {
    net_connection *c = r->connection;
    net_handler *handler = r->is_grpc ? c->service->grpc : c->service->http;
    if (!handler) net_request_refuse(r, NET_REFUSE_NO_HANDLER);
    if (!r->refusal && (r->call.method.data || find_target(r))) inflate_body(r);
    if (!handler || r->refusal) {
        answer(r);
        return;
    }
    r->call.body = text_str(&r->body);
    r->call.received = r->loop->now;
    r->is_lent = c->has_advanced = true;
    r->loop->lent++;
    c->lent++;
    handling = r;
    handler(&r->call, c->service->context);
    bool has_replied = !handling;
    handling = NULL;
    if (has_replied) take_back(r);
}

static void receive_reply(net_note *note) {
    net_request *r = CONTAINER_OF(note, net_request, reply_note);
    if (r->connection) net_connection_touch(r->connection);
    take_back(r);
}

/* A reply must not overtake the messages that were sent before it. */
static void reply(net_request *r, int status) {
    r->status = status;
    if (handling == r && !r->has_sent) {
        handling = NULL;
        return;
    }
    r->reply_note.run = receive_reply;
    net_loop_post(r->loop, &r->reply_note);
}

const _Atomic bool *net_cancellation(const net_call *call) {
    return &request_of(call)->is_cancelled;
}

void net_add_header(net_call *call, const char *name, const char *value) {
    text *head = &request_of(call)->reply_head;
    size_t start = head->size;
    text_append(head, name, strlen(name) + 1);
    text_append(head, value, strlen(value) + 1);
    for (size_t i = start; i < head->size; i++)
        if (head->data[i] == '\r' || head->data[i] == '\n') head->data[i] = ' ';
}

void net_reply(net_call *call, int status, const char *content_type) {
    if (content_type) net_add_header(call, "Content-Type", content_type);
    reply(request_of(call), status);
}

void net_reply_grpc(net_call *call, int code, str error) {
    if (code) net_grpc_escape(&request_of(call)->error, error);
    reply(request_of(call), code);
}

void net_reply_grpc_and_continue(net_call *call) {
    request_of(call)->continues = true;
    reply(request_of(call), 0);
}

typedef struct {
    net_note note;
    net_request *request;
    text message;
} message_note;

static void receive_message(net_note *note) {
    message_note *m = CONTAINER_OF(note, message_note, note);
    if (m->request->connection) {
        net_connection_touch(m->request->connection);
        net_stream_send_message(m->request->stream, text_str(&m->message));
    }
    text_free(&m->message);
    mem_free(m);
}

void net_send_grpc(net_call *call) {
    net_request *r = request_of(call);
    message_note *m = call->reply.failed ? NULL : mem_alloc(sizeof *m);
    if (!m) {
        call->reply.failed = true;
        r->is_cancelled = true;
        return;
    }
    *m = (message_note){{.run = receive_message}, r, call->reply};
    call->reply = (text){0};
    r->has_sent = true;
    net_loop_post(r->loop, &m->note);
}
