/* All that a peer sends to the server: HTTP/1, or HTTP/2 and gRPC. It goes over a pair of sockets.
 */
#include "net/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "fuzz/served.h"
#include "net/grpc.h"
#include "serve/grpc/health.h"
#include "wire/encode.h"

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

enum { FRAME_HEAD = 9, DATA = 0, HEADERS = 1, SETTINGS = 4, END_STREAM = 1, END_HEADERS = 4 };

/* The server reads what lies before `cut`, the byte there, and the rest. Gives how many requests
 * succeeded over HTTP/1. */
static int converse(net_loop *loop, const net_service *offered, str input, size_t cut) {
    int ends[2];
    FUZZ_ASSERT(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends));
    const size_t bounds[] = {0, cut, cut + (cut < input.size), input.size};
    for (size_t i = 0; i + 1 < COUNT_OF(bounds); i++)
        if (bounds[i] < bounds[i + 1])
            FUZZ_ASSERT(send(ends[0], input.data + bounds[i], bounds[i + 1] - bounds[i], 0) > 0);
    FUZZ_ASSERT(!shutdown(ends[0], SHUT_WR) && !fcntl(ends[0], F_SETFL, 0));
    net_connection_hand_over(loop, offered, ends[1], false);
    static char piece[256 << 10];
    text replies = {0};
    for (ssize_t size; (size = recv(ends[0], piece, sizeof piece, 0));)
        if (size > 0) text_append(&replies, piece, (size_t)size);
        else FUZZ_ASSERT(errno == EINTR || errno == ECONNRESET);
    close(ends[0]);
    int count = 0;
    for (const char *at = text_cstr(&replies); (at = strstr(at, "HTTP/1.1 200 OK\r\n")); at++)
        count++;
    text_free(&replies);
    return count;
}

/* Where the bytes are cut makes no difference, and all that was buffered is given back. */
static void run(str input) {
    static net_shared shared = {.limits = {.header_bytes = 512,
                                           .body_bytes = 1024,
                                           .inflated_bytes = 1024,
                                           .buffered_bytes = 1 << 20,
                                           .streams = 4,
                                           .stall_ms = 600000,
                                           .idle_ms = 600000},
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .loop_ended = PTHREAD_COND_INITIALIZER};
    const net_service offered = {service_http, service_grpc, served_service(), NULL};
    net_loop *loop;
    fuzz_must(net_loop_start(&shared, &loop));
    const int served = converse(loop, &offered, input, str_hash(input, 0) % (input.size + 1));
    if (!str_starts_with(input, str_of(PREFACE)))
        FUZZ_ASSERT(converse(loop, &offered, input, input.size) == served);
    health_end_watches(offered.context);
    net_loop_order(loop, NET_STOPPING);
    net_loop_free(loop);
    FUZZ_ASSERT(!shared.buffered_bytes);
}

static size_t frame_size(const char *head) { return (uint8_t)head[1] << 8 | (uint8_t)head[2]; }

/* Over HTTP/2, it mostly changes what one frame carries, and corrects its length. */
static void mutate(fuzz_input *input) {
    size_t chosen = 0, at = strlen(PREFACE);
    const bool has_frames = str_starts_with((str){input->data, input->size}, str_of(PREFACE));
    for (size_t seen = 1; has_frames && at + FRAME_HEAD <= input->size; seen++) {
        const size_t end = at + FRAME_HEAD + frame_size(input->data + at);
        if (end <= input->size && !fuzz_below(input, seen)) chosen = at;
        at = end;
    }
    if (!chosen || fuzz_below(input, 2)) return fuzz_mutate_bytes(input);
    char *head = input->data + chosen;
    size_t size = fuzz_mutate_part(input, chosen + FRAME_HEAD, frame_size(head), fuzz_mutate_bytes);
    head[1] = (char)(size >> 8), head[2] = (char)size;
}

/* ---- Seeds ---- */

static void put_frame(text *out, int type, int flags, int stream, str payload) {
    const uint8_t head[FRAME_HEAD] = {0,     payload.size >> 8, payload.size, type, flags, 0, 0, 0,
                                      stream};
    text_append(out, head, sizeof head);
    text_append(out, payload.data, payload.size);
}

static void put_header(text *out, const char *name, str value) {
    text_printf(out, "%c%c%s%c%.*s", 0, (int)strlen(name), name, (int)value.size, STR_ARGS(value));
}

/* The request twice over, on two streams, each with its body in two frames. */
static void seed_http2(fuzz_seeds *seeds, str path, const char *type, str body) {
    text head = {0}, all = {0};
    text_add(&head, "\x83\x86"); /* POST, and http */
    put_header(&head, ":path", path);
    put_header(&head, ":authority", str_of("a"));
    put_header(&head, "content-type", str_of(type));
    put_header(&head, "grpc-timeout", str_of("100S"));
    put_header(&head, "grpc-encoding", str_of("gzip"));
    text_add(&all, PREFACE);
    put_frame(&all, SETTINGS, 0, 0, str_of(""));
    for (int stream = 1; stream <= 3; stream += 2) {
        put_frame(&all, HEADERS, END_HEADERS, stream, text_str(&head));
        put_frame(&all, DATA, 0, stream, str_slice(body, 0, 3));
        put_frame(&all, DATA, END_STREAM, stream, str_slice(body, 3, body.size));
    }
    fuzz_seed(seeds, text_str(&all));
    text_free(&head), text_free(&all);
}

static void seed_calls(fuzz_seeds *seeds, const char *path, str contents) {
    (void)path;
    for (str line; str_next(&contents, '\n', &line);) {
        text message = {0}, body = {0};
        const str method = served_encode(line, &message);
        for (int i = 0; i < 2; i++) net_grpc_write(&body, text_str(&message));
        seed_http2(seeds, method, "application/grpc", text_str(&body));
        text_free(&message), text_free(&body);
    }
}

static void seed(fuzz_seeds *seeds) {
    const str requests[] = {
        str_of("POST /v1/models/m/versions/1:predict HTTP/1.1\r\nExpect: 100-continue\r\n"
               "Content-Length: 14\r\n\r\n{\"inputs\":[1]}\r\nGET /v1/models/%6d HTTP/1.1\r\n\r\n"),
        str_of(
            "POST http://a/v1/models/m:predict?q HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
            "4;e\r\n{\"in\r\na\r\nputs\":[1]}\r\n0\r\nT: 1\r\n\r\nHEAD /readyz HTTP/1.0\r\n\r\n"),
        FUZZ_BYTES("POST /v1/models/m/labels/a:regress HTTP/1.1\r\nContent-Encoding: deflate\r\n"
                   "Content-Length: 10\r\n\r\n\x78\x9c\xab\xae\5\0\1\x75\0\xf9"),
        str_of("GET /v1/models/m/metadata HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
               "OPTIONS /v1/models HTTP/1.1\r\nOrigin: http://a\r\n\r\nGET /v1/models "
               "HTTP/1.1\r\n\r\n"),
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) fuzz_seed(seeds, requests[i]);
    seed_http2(seeds, str_of("/v1/models/m:predict"), "a", str_of("{\"instances\":[1]}"));
    fuzz_seed_files(seeds, FUZZ_SEEDS "/grpc.txt", seed_calls);
}

const fuzz_target fuzz_connection = {
    .name = "connection",
    .seed = seed,
    .run = run,
    .mutate = mutate,
    .words = "\r\n /metrics /healthz :classify %00 CONNECT Upgrade:h2c Connection:close gzip 1n",
    .max_size = 2048,
    .trials = 1200,
};
