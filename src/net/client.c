#include "net/client.h"

#include <http_parser.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/text.h"

enum { MILLISECOND = 1000000 };

typedef struct {
    SSL_CTX *context;
    BIO *peer;
    SSL *ssl; /* which `peer` owns */
    char *host, *port;
    int64_t deadline;
    text request, body;
    http_parser parser;
    bool is_whole;
} exchange;

static tufa_status *failure(const exchange *x, const char *what) {
    long verdict = x->ssl ? SSL_get_verify_result(x->ssl) : X509_V_OK;
    unsigned long code = ERR_peek_error();
    if (ERR_SYSTEM_ERROR(code))
        return status_wrap(status_from_errno(ERR_GET_REASON(code)), "%s", what);
    const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                              : ERR_reason_error_string(code);
    return status_new(TUFA_FAILED_PRECONDITION, "%s: %s", what,
                      reason ?: "the connection was closed");
}

/* For after a call that did not succeed. */
static tufa_status *await(exchange *x, const char *what) {
    if (!BIO_should_retry(x->peer)) return failure(x, what);
    struct pollfd watched = {(int)BIO_get_fd(x->peer, NULL),
                             BIO_should_read(x->peer) ? POLLIN : POLLOUT, 0};
    int64_t left = (x->deadline - clock_now()) / MILLISECOND;
    if (left > 0 && poll(&watched, 1, (int)left)) return NULL;
    return status_new(TUFA_DEADLINE_EXCEEDED, "%s: it took too long", what);
}

static tufa_status *open_connection(exchange *x, const net_question *q) {
    REQUIRE(BIO_parse_hostserv(q->address, &x->host, &x->port, BIO_PARSE_PRIO_HOST) && x->host &&
                x->port,
            "expected HOST:PORT");
    TRY_ALLOC(x->context = SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(x->context, TLS1_2_VERSION);
    SSL_CTX_set_verify(x->context, SSL_VERIFY_PEER, NULL);
    if (!SSL_CTX_load_verify_file(x->context, q->authorities_path))
        return failure(x, q->authorities_path);
    TRY_ALLOC(x->peer = BIO_new_ssl_connect(x->context));
    BIO_get_ssl(x->peer, &x->ssl);
    bool is_number = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(x->ssl), x->host);
    ERR_clear_error();
    if (!is_number &&
        (!SSL_set1_host(x->ssl, x->host) || !SSL_set_tlsext_host_name(x->ssl, x->host)))
        return failure(x, x->host);
    if (BIO_set_conn_hostname(x->peer, q->address) <= 0) return failure(x, q->address);
    BIO_set_nbio(x->peer, 1);
    while (BIO_do_handshake(x->peer) <= 0) TRY(await(x, "connecting"));
    return NULL;
}

static tufa_status *send_request(exchange *x, const net_question *q) {
    text_printf(&x->request,
                "%s %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: tufa\r\nConnection: close\r\n"
                "Content-Length: %zu\r\n%s\r\n",
                q->method, q->path, q->address, q->body.size, q->headers);
    text_append(&x->request, q->body.data, q->body.size);
    TRY(text_status(&x->request));
    for (size_t sent = 0, size; sent < x->request.size;)
        if (BIO_write_ex(x->peer, x->request.data + sent, x->request.size - sent, &size))
            sent += size;
        else TRY(await(x, "sending"));
    return NULL;
}

static int on_body(http_parser *parser, const char *data, size_t size) {
    text_append(&CONTAINER_OF(parser, exchange, parser)->body, data, size);
    return 0;
}

static int on_end(http_parser *parser) {
    CONTAINER_OF(parser, exchange, parser)->is_whole = true;
    return 0;
}

static tufa_status *read_answer(exchange *x) {
    static const http_parser_settings hooks = {.on_body = on_body, .on_message_complete = on_end};
    http_parser_init(&x->parser, HTTP_RESPONSE);
    while (!x->is_whole) {
        char piece[16 << 10];
        size_t size;
        if (!BIO_read_ex(x->peer, piece, sizeof piece, &size)) TRY(await(x, "reading the answer"));
        else if (http_parser_execute(&x->parser, &hooks, piece, size) != size && !x->is_whole)
            return status_corrupt("the answer is not HTTP");
        if (x->body.size > LIMIT_ANSWER_BYTES)
            return status_corrupt("the answer is over %d bytes", LIMIT_ANSWER_BYTES);
    }
    return text_status(&x->body);
}

tufa_status *net_ask(const net_question *question, mem_arena *arena, int *status, str *body) {
    exchange x = {.deadline = clock_now() + (int64_t)question->timeout_ms * MILLISECOND};
    ERR_clear_error();
    tufa_status *error = open_connection(&x, question) ?: send_request(&x, question) ?: read_answer(&x);
    *status = x.parser.status_code;
    *body = (str){arena_copy(arena, x.body.data, x.body.size), x.body.size};
    text_free(&x.request), text_free(&x.body);
    OPENSSL_free(x.host), OPENSSL_free(x.port);
    BIO_free_all(x.peer);
    SSL_CTX_free(x.context);
    return error ?: body->data ? NULL : status_no_memory();
}
