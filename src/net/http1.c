/* HTTP/1.0 and 1.1, over http-parser. One request is read, run and answered at a time. */
#include <http_parser.h>
#include <strings.h>

#include "base/mem.h"
#include "net/request.h"

typedef enum { IN_TARGET, IN_NAME, IN_VALUE, IN_BODY, WHOLE } part;

typedef struct {
    http_parser parser;
    net_request *request; /* NULL between requests */
    part part;
    size_t part_start; /* in the request's head */
    const char *input_end;
    str chunk_end; /* what is still to come of the line break after a chunk */
    bool is_head, keeps_alive, has_more_input;
    bool has_probed; /* the reply's first byte has been sent */
} http1;

/* ---- Reading ---- */

static bool add_word(net_request *r, const char *word) {
    return net_request_add_head(r, word, strlen(word) + 1);
}

/* A proxy sends "http://host/path". */
static void drop_authority(text *head, size_t start) {
    char *target = head->data + start, *scheme_end = *target == '/' ? NULL : strstr(target, "://");
    if (!scheme_end) return;
    char *path = scheme_end + 3 + strcspn(scheme_end + 3, "/?");
    if (*path != '/') *--path = '/';
    memmove(target, path, strlen(path) + 1);
    head->size -= (size_t)(path - target);
}

/* The parser gives each part in pieces, so one ends only when the next begins. */
static bool begin_part(http1 *h, part next) {
    if (next == h->part) return true;
    net_request *r = h->request;
    text *head = &r->head;
    char *start = head->data + h->part_start;
    if (strlen(start) != head->size - h->part_start)
        return net_request_refuse(r, NET_REFUSE_MALFORMED);
    if (h->part == IN_TARGET) drop_authority(head, h->part_start);
    for (char *c = start; h->part == IN_NAME && *c; c++) {
        if (*c == ' ' || next != IN_VALUE) return net_request_refuse(r, NET_REFUSE_MALFORMED);
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    }
    while (head->size > h->part_start && strchr(" \t", head->data[head->size - 1])) head->size--;
    h->part = next;
    h->part_start = head->size + 1;
    return add_word(r, "");
}

/* Trailers are passed over. */
static int add_to_part(http_parser *parser, part which, const char *data, size_t size) {
    http1 *h = parser->data;
    if (h->part == IN_BODY) return 0;
    return begin_part(h, which) && net_request_add_head(h->request, data, size) ? 0 : -1;
}

static int on_target(http_parser *parser, const char *data, size_t size) {
    http1 *h = parser->data;
    net_request *r = h->request;
    if (!r->head.size) {
        add_word(r, ":method");
        add_word(r, http_method_str(parser->method));
        add_word(r, ":path");
        h->part_start = r->head.size;
        h->is_head = parser->method == HTTP_HEAD;
    }
    return add_to_part(parser, IN_TARGET, data, size);
}

static int on_name(http_parser *parser, const char *data, size_t size) {
    return add_to_part(parser, IN_NAME, data, size);
}

static int on_value(http_parser *parser, const char *data, size_t size) {
    return add_to_part(parser, IN_VALUE, data, size);
}

static bool admit(http1 *h) {
    const http_parser *parser = &h->parser;
    net_request *r = h->request;
    if (!begin_part(h, IN_BODY)) return false;
    if (parser->http_major != 1) return net_request_refuse(r, NET_REFUSE_HTTP_VERSION);
    if (parser->flags & F_CHUNKED) {
        const char *coding = net_header(&r->call, "transfer-encoding");
        if (!coding || strcasecmp(coding, "chunked"))
            return net_request_refuse(r, NET_REFUSE_TRANSFER_CODING);
    }
    if (!net_request_expect(r, parser->flags & F_CONTENTLENGTH ? parser->content_length : 0))
        return false;
    const char *expectation = parser->http_minor ? net_header(&r->call, "expect") : NULL;
    if (expectation && !strcasecmp(expectation, "100-continue"))
        text_add(&r->connection->output, "HTTP/1.1 100 Continue\r\n\r\n");
    return true;
}

static int on_head_end(http_parser *parser) { return admit(parser->data) ? 0 : -1; }

/* The parser skips two bytes there, whatever they are. */
static bool check_chunk_end(http1 *h, const char *at) {
    for (; h->chunk_end.size && at < h->input_end; h->chunk_end.size--)
        if (*at++ != *h->chunk_end.data++) return false;
    return true;
}

static int on_body(http_parser *parser, const char *data, size_t size) {
    http1 *h = parser->data;
    if (parser->flags & F_CHUNKED && !parser->content_length) h->chunk_end = str_of("\r\n");
    return check_chunk_end(h, data + size) && net_request_add_body(h->request, data, size) ? 0 : -1;
}

static int on_end(http_parser *parser) {
    http1 *h = parser->data;
    h->part = WHOLE;
    h->keeps_alive = http_should_keep_alive(parser);
    http_parser_pause(parser, 1);
    return 0;
}

static const http_parser_settings callbacks = {
    .on_url = on_target,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_headers_complete = on_head_end,
    .on_body = on_body,
    .on_message_complete = on_end,
};

static bool is_receiving(const net_connection *c) {
    const http1 *h = c->state;
    return h->request && h->part != WHOLE;
}

static void refuse(http1 *h, net_refusal why) {
    net_request_refuse(h->request, why);
    h->part = WHOLE;
    net_request_run(h->request);
}

static size_t consume(net_connection *c, str input) {
    http1 *h = c->state;
    size_t at = 0;
    h->has_more_input = true;
    while (at < input.size && !c->lent && !c->is_ending && !net_connection_is_full(c)) {
        if (!h->request) {
            if (input.data[at] == '\r' || input.data[at] == '\n') {
                at++; /* some clients end a body with a line break that they do not count */
                continue;
            }
            *h = (http1){.parser.data = h, .request = net_request_new(c)};
            c->is_broken = !h->request;
            if (c->is_broken) break;
            http_parser_init(&h->parser, HTTP_REQUEST);
        }
        h->input_end = input.data + input.size;
        bool is_sound = check_chunk_end(h, input.data + at);
        if (is_sound)
            at += http_parser_execute(&h->parser, &callbacks, input.data + at, input.size - at);
        h->has_more_input = at < input.size;
        if (h->part == WHOLE) net_request_run(h->request);
        else if (!is_sound || h->parser.http_errno) refuse(h, NET_REFUSE_MALFORMED);
    }
    return at;
}

/* ---- Writing ---- */

#define ADD_LITERAL(out, literal) text_append(out, literal, sizeof literal - 1)

static void add_number(text *out, size_t number) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    do *--first = (char)('0' + number % 10);
    while (number /= 10);
    text_append(out, first, (size_t)(end - first));
}

static void write_head(text *out, const http1 *h, const net_request *r, bool closes) {
    text_add(out, &"HTTP/1.1 "[h->has_probed]);
    add_number(out, (size_t)r->status);
    ADD_LITERAL(out, " ");
    text_add(out, r->status == 499 ? "Client Closed Request" : http_status_str(r->status));
    ADD_LITERAL(out, "\r\nDate: ");
    text_add(out, net_loop_date(r->loop));
    for (str head = text_str(&r->reply_head), name, value; net_next_header(&head, &name, &value);) {
        ADD_LITERAL(out, "\r\n");
        text_append(out, name.data, name.size);
        ADD_LITERAL(out, ": ");
        text_append(out, value.data, value.size);
    }
    if (net_status_has_body(r->status)) {
        ADD_LITERAL(out, "\r\nContent-Length: ");
        add_number(out, r->call.reply.size);
    }
    if (closes) ADD_LITERAL(out, "\r\nConnection: close");
    else if (!h->parser.http_minor) ADD_LITERAL(out, "\r\nConnection: keep-alive");
    ADD_LITERAL(out, "\r\n\r\n");
}

/* A drain lets the peer go after the last request that it has begun to send. */
static void answer(net_connection *c, net_request *r) {
    http1 *h = c->state;
    bool is_last = c->loop->stage != NET_SERVING && !h->has_more_input;
    if (!c->is_ending) {
        c->is_ending = !h->keeps_alive || is_last;
        write_head(&c->output, h, r, c->is_ending);
        if (!h->is_head && net_status_has_body(r->status))
            text_append(&c->output, r->call.reply.data, r->call.reply.size);
    }
    net_request_release(r);
    h->request = NULL;
}

/* ---- The connection ---- */

/* A peer that has only shut its own side must be answered, but looks the same as one that left.
 * Every reply starts with one letter, and a peer that left meets that with a reset. */
static void probe(net_connection *c) {
    http1 *h = c->state;
    if (!h->has_probed) ADD_LITERAL(&c->output, "H");
    h->has_probed = true;
}

static void notify(net_connection *c, net_event event) {
    http1 *h = c->state;
    if (event == NET_PEER_STALLED && is_receiving(c)) refuse(h, NET_REFUSE_STALLED);
    if (event == NET_PEER_FINISHED && is_receiving(c)) refuse(h, NET_REFUSE_MALFORMED);
    if (event == NET_PEER_FINISHED && c->lent) probe(c);
}

/* The library's own limit is one for the whole process, so ours takes its place. */
static void lift_header_limit(void) { http_parser_set_max_header_size(INT32_MAX); }

static bool open_http1(net_connection *c) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lift_header_limit);
    return (c->state = mem_zalloc(sizeof(http1))) != NULL;
}

static void close_http1(net_connection *c) {
    http1 *h = c->state;
    net_request_release(h->request);
    mem_free(h);
}

const net_protocol net_http1 = {
    .open = open_http1,
    .close = close_http1,
    .consume = consume,
    .answer = answer,
    .awaits_peer = is_receiving,
    .notify = notify,
};
