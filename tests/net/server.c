/* The server that tests/net talks to. It prints its port, and drains when its input ends.
 * Arguments are NAME=VALUE: a limit, or host, port, socket, key, certificate, authorities, only.
 *
 * A call's path says what to do, and its query gives a number. gRPC has the same methods. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "net/net.h"

static atomic_int holding, cancellations;

static bool is_grpc(const net_call *call) { return str_starts_with(call->path, str_of("/test/")); }

static int number_of(const net_call *call) {
    const char *given = is_grpc(call) ? net_header(call, "number") : call->query.data;
    return given ? (int)strtol(given, NULL, 10) : 0;
}

static void finish(net_call *call) {
    if (is_grpc(call)) net_reply_grpc(call, 0, str_of(""));
    else net_reply(call, 200, "text/plain");
}

static void add_body(net_call *call) {
    text_append(&call->reply, call->body.data, call->body.size);
}

static void echo(net_call *call) {
    add_body(call);
    finish(call);
}

static void chat(net_call *call) {
    add_body(call);
    net_reply_grpc_and_continue(call);
}

static void describe(net_call *call) {
    const char *note = net_header(call, "note");
    int64_t left_ms = call->deadline ? (call->deadline - call->received) / 1000000 : -1;
    text_printf(&call->reply, "%s|%s|%s|%s|%" PRId64, call->method.data, call->path.data,
                call->query.data, note ? note : "none", left_ms);
    net_add_header(call, "Said", call->body.data);
    finish(call);
}

static void fill(net_call *call) {
    char block[1000];
    memset(block, 'x', sizeof block);
    for (int left = number_of(call); left > 0; left -= (int)sizeof block)
        text_append(&call->reply, block, (size_t)int_min(left, sizeof block));
    finish(call);
}

static void fail(net_call *call) {
    add_body(call);
    if (is_grpc(call)) net_reply_grpc(call, number_of(call), text_str(&call->reply));
    else net_reply(call, number_of(call), NULL);
}

static void exhaust(net_call *call) {
    call->reply.failed = true;
    finish(call);
}

static void count(net_call *call) {
    for (int i = 0; i < number_of(call); i++) {
        text_printf(&call->reply, "%d", i);
        net_send_grpc(call);
    }
    echo(call);
}

static void sleep_and_echo(net_call *call) {
    usleep(1000 * (unsigned)number_of(call));
    echo(call);
}

static void hold(net_call *call) {
    holding++;
    while (!*net_cancellation(call)) usleep(2000);
    holding--;
    cancellations++;
    if (is_grpc(call)) net_reply_grpc(call, TUFA_DEADLINE_EXCEEDED, str_of(""));
    else echo(call);
}

static void report(net_call *call) {
    text_printf(&call->reply, "%d %d", holding, cancellations);
    finish(call);
}

static const struct {
    const char *name;
    void (*run)(net_call *call);
} methods[] = {
    {"echo", echo}, {"chat", chat},       {"describe", describe}, {"fill", fill},
    {"fail", fail}, {"exhaust", exhaust}, {"count", count},       {"sleep", sleep_and_echo},
    {"hold", hold}, {"report", report}};

static void *run_method(void *argument) {
    net_call *call = argument;
    size_t i = COUNT_OF(methods) - 1;
    while (i && !strstr(call->path.data, methods[i].name)) i--;
    methods[i].run(call);
    return NULL;
}

/* A path that ends in "-later" is answered from another thread. */
static void handle(net_call *call, void *context) {
    (void)context;
    pthread_t thread;
    if (!str_ends_with(call->path, str_of("-later"))) run_method(call);
    else if (pthread_create(&thread, NULL, run_method, call) || pthread_detach(thread)) abort();
}

static const char *argument(char **arguments, const char *name) {
    for (size_t size = strlen(name); *arguments; arguments++)
        if (!strncmp(*arguments, name, size) && (*arguments)[size] == '=')
            return *arguments + size + 1;
    return NULL;
}

static int64_t number_argument(char **arguments, const char *name) {
    const char *value = argument(arguments, name);
    return value ? strtoll(value, NULL, 10) : 0;
}

static tufa_status *read_pem(char **arguments, const char *name, mem_arena *arena, str *out) {
    const char *path = argument(arguments, name);
    return path ? file_read_path(path, arena, out) : NULL;
}

static tufa_status *serve(char **arguments, mem_arena *arena) {
    net_tls tls = {.verify_clients = argument(arguments, "authorities")};
    TRY(read_pem(arguments, "key", arena, &tls.key));
    TRY(read_pem(arguments, "certificate", arena, &tls.certificate));
    TRY(read_pem(arguments, "authorities", arena, &tls.authorities));
    const char *only = argument(arguments, "only");
    net_listener listener = {.host = argument(arguments, "host"),
                             .port = (int)number_argument(arguments, "port"),
                             .socket_path = argument(arguments, "socket"),
                             .tls = tls.key.data ? &tls : NULL,
                             .http = !only || !strcmp(only, "http") ? handle : NULL,
                             .grpc = !only || !strcmp(only, "grpc") ? handle : NULL};
    net_options options = {.listeners = &listener, .listener_count = 1, .threads = 2};
#define READ_LIMIT(name, usual) options.limits.name = number_argument(arguments, #name);
    NET_LIMITS(READ_LIMIT)

    net_server *server;
    TRY(net_start(&options, &server));
    printf("%d\n", net_port(server, 0));
    fflush(stdout);
    char line[32];
    int64_t patience_ms = fgets(line, sizeof line, stdin) ? strtoll(line, NULL, 10) : 0;
    puts(net_drain(server, patience_ms) ? "drained" : "cut short");
    net_stop(server);
    return NULL;
}

int main(int argument_count, char **arguments) {
    mem_arena arena = {0};
    tufa_status *failure = argument_count ? serve(arguments + 1, &arena) : NULL;
    if (failure) fprintf(stderr, "%s\n", tufa_status_message(failure));
    int code = failure != NULL;
    tufa_status_free(failure);
    arena_free(&arena);
    return code;
}
