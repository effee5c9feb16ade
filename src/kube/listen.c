#include "kube/listen.h"

#include "base/file.h"
#include "base/hash.h"
#include "serve/log.h"
#include "serve/stop.h"

enum { DRAIN_MS = 30000, CERTIFICATE_POLL_SECONDS = 10 };

static void route(net_call *call, void *context) {
    const listen_options *options = context;
    const listen_route *found = NULL;
    for (size_t i = 0; i < options->route_count; i++)
        if (str_is(call->path, options->routes[i].path)) found = &options->routes[i];
    if (found && str_is(call->method, "POST")) return found->answer(call, options->context);
    int status = found ? 405 : str_is(call->path, "/healthz") ? 200 : 404;
    text_add(&call->reply, status == 200 ? "ok\n" : "POST to one of:");
    for (size_t i = 0; status != 200 && i < options->route_count; i++)
        text_printf(&call->reply, " %s%s", options->routes[i].path,
                    i + 1 < options->route_count ? "" : "\n");
    if (found) net_add_header(call, "Allow", "POST");
    net_reply(call, status, "text/plain");
}

static tufa_status *read_port(const cli_args *args, int64_t *port) {
    const char *given = flag_value(args, FLAG_PORT);
    REQUIRE(!given || (str_to_int(str_of(given), port) && *port >= 0 && *port <= UINT16_MAX),
            "--port \"%s\": expected a number up to 65535; 0 takes any that is free", given);
    return NULL;
}

tufa_status *listen_check(cli_args *args) { return read_port(args, &(int64_t){0}); }

static tufa_status *read_tls(const cli_args *args, mem_arena *arena, net_tls *out) {
    TRY(file_read_path(flag_value(args, FLAG_CERT), arena, &out->certificate));
    return file_read_path(flag_value(args, FLAG_KEY), arena, &out->key);
}

/* Files that are half replaced are passed over, until the next look. */
static void renew_tls(const cli_args *args, net_server *server, uint64_t *known) {
    mem_arena arena = {0};
    net_tls tls = {0};
    tufa_status *error = read_tls(args, &arena, &tls);
    if (!error && hash_fingerprint(tls.certificate) != *known &&
        !(error = net_renew_tls(server, 0, &tls))) {
        *known = hash_fingerprint(tls.certificate);
        log_line(LOG_INFO, "serving with the new certificate");
    }
    if (error)
        log_line(LOG_WARNING, "the certificate stays as it was: %s", tufa_status_message(error));
    tufa_status_free(error);
    arena_free(&arena);
}

tufa_status *listen_until_stopped(cli_args *args, const listen_options *options) {
    const bool is_secure = flag_value(args, FLAG_CERT);
    int64_t port = options->usual_port;
    net_tls tls = {0};
    TRY(read_port(args, &port));
    if (is_secure) TRY(read_tls(args, &args->arena, &tls));
    net_listener listener = {.host = flag_value(args, FLAG_BIND_ADDRESS),
                             .port = (int)port,
                             .tls = is_secure ? &tls : NULL,
                             .http = route,
                             .context = (void *)options};
    net_limits limits = {.body_bytes = options->largest_body,
                         .inflated_bytes = options->largest_body,
                         .buffered_bytes = 4 * options->largest_body};
    net_server *server;
    TRY(net_start(&(net_options){&listener, 1, .threads = 2, limits}, &server));
    log_line(LOG_INFO, "listening on port %d", net_port(server, 0));
    for (uint64_t known = hash_fingerprint(tls.certificate);
         !stop_comes_within(CERTIFICATE_POLL_SECONDS);)
        if (is_secure) renew_tls(args, server, &known);
    net_drain(server, DRAIN_MS);
    net_stop(server);
    return NULL;
}
