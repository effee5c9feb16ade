/* `tufa serve`. This thread starts the parts, watches the config file, and waits for a signal. */
#include "serve/serve.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "command/exit.h"
#include "serve/config/settings.h"
#include "serve/log.h"
#include "serve/stop.h"

typedef struct {
    serve_flags flags;
    serve_settings settings;
    metrics *metrics;
    repository *repository;
    service *service;
    net_server *net;
} server;

static void prepare_process(void) {
    stop_block_signals();
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static tufa_status *start_models(server *s) {
    TRY(settings_read(&s->flags, &s->settings));
    TRY(metrics_new(&s->metrics));
    s->settings.manager.metrics = s->settings.service.metrics = s->metrics;
    return manager_start(&s->settings.manager, s->settings.models, &s->repository);
}

static void announce(const net_listener *listener) {
    const char *protocols = !listener->http ? "gRPC" : listener->grpc ? "gRPC and REST" : "REST";
    const char *security = listener->tls ? " with TLS" : "", *host = listener->host ?: "loopback";
    if (listener->socket_path)
        log_line(LOG_INFO, "serving %s%s at %s", protocols, security, listener->socket_path);
    else
        log_line(LOG_INFO, "serving %s%s on port %d of %s", protocols, security, listener->port,
                 strcmp(host, "*") ? host : "every interface");
}

static tufa_status *open_ports(server *s) {
    serve_settings *settings = &s->settings;
    settings->service.repository = s->repository;
    TRY(service_new(&settings->service, &s->service));
    LIST_EACH(listener, &settings->listeners) listener->context = s->service;
    TRY(net_start(&(net_options){.listeners = settings->listeners.items,
                                 .listener_count = settings->listeners.count,
                                 .limits.buffered_bytes = s->flags.max_request_memory},
                  &s->net));
    LIST_EACH(listener, &settings->listeners) announce(listener);
    return NULL;
}

/* Gives the fault that it finds, which it logs unless that is the one before. */
static tufa_status *reread_config(server *s, tufa_status *before) {
    mem_arena scratch = {0};
    str config;
    tufa_status *error = config_read_models(s->flags.model_config_file, &scratch, &config)
                             ?: manager_set_config(s->repository, config);
    arena_free(&scratch);
    if (error && (!before || strcmp(tufa_status_message(error), tufa_status_message(before))))
        log_line(LOG_ERROR, "the config stays as it was: %s", tufa_status_message(error));
    tufa_status_free(before);
    return error;
}

static void serve_until_stopped(server *s) {
    const double interval =
        s->flags.model_config_file ? s->flags.model_config_file_poll_wait_seconds : 0;
    tufa_status *fault = NULL;
    while (!stop_comes_within(interval > 0 ? interval : INT32_MAX))
        if (interval > 0) fault = reread_config(s, fault);
    tufa_status_free(fault);
}

static void stop_at_once(int number) { _exit(128 + number); }

static void drain(server *s) {
    log_line(LOG_INFO, "stopping once the requests in hand are answered");
    signal(SIGINT, stop_at_once); /* for a person who will not wait */
    sigset_t stops = stop_signals();
    sigdelset(&stops, SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
    service_begin_drain(s->service);
    const struct timespec delay = clock_span(s->flags.drain_delay_seconds);
    nanosleep(&delay, NULL);
    manager_freeze(s->repository);
    if (net_drain(s->net, (int64_t)(s->flags.drain_timeout_seconds * 1000))) return;
    log_line(LOG_ERROR, "some requests were unanswered after --drain_timeout_seconds");
    _exit(EXIT_FAILED);
}

static tufa_status *run(server *s) {
    prepare_process();
    TRY(start_models(s));
    /* Clients take an open port to mean that the models are loaded. */
    while (!manager_has_started(s->repository))
        if (stop_comes_within(0.002)) return NULL;
    TRY(open_ports(s));
    serve_until_stopped(s);
    drain(s);
    return NULL;
}

static int print_about(const serve_flags *flags) {
    text out = {0};
    if (flags->help) {
        text_add(&out, "Serve models over REST and gRPC, in place of TensorFlow Serving.\n\n"
                       "Usage: tufa serve [flags]\n");
        serve_flags_describe(&out);
        text_add(
            &out,
            "\nExamples:\n"
            "  tufa serve --model_name=digits --model_base_path=/models/digits "
            "--rest_api_port=8501\n"
            "  tufa serve --model_config_file=models.config --bind_address='*' --max_memory=4G\n");
    } else text_printf(&out, "tufa %s\n", tufa_version());
    const bool is_printed = !out.failed && fputs(text_cstr(&out), stdout) >= 0 && !fflush(stdout);
    text_free(&out);
    return is_printed ? EXIT_DONE : EXIT_FAILED;
}

/* Logs and frees the error, if there is one. */
static int conclude(tufa_status *error, int failure) {
    if (!error) return EXIT_DONE;
    log_line(LOG_ERROR, "%s%s", tufa_status_message(error),
             failure == EXIT_USAGE ? "; see `tufa serve --help`" : "");
    tufa_status_free(error);
    return failure;
}

int serve_main(char **words, bool is_standing_in) {
    server s = {0};
    tufa_status *misuse = serve_flags_parse(words, &s.flags);
    if (!misuse && (s.flags.help || s.flags.version)) return print_about(&s.flags);
    if (!misuse) misuse = settings_check(&s.flags);
    if (misuse) return conclude(misuse, EXIT_USAGE);
    if (!s.flags.bind_address && is_standing_in) s.flags.bind_address = "*";

    const int status = conclude(run(&s), EXIT_FAILED);
    net_stop(s.net);
    service_free(s.service);
    if (!manager_free(s.repository)) _exit(status);
    metrics_free(s.metrics);
    arena_free(&s.settings.arena);
    return status;
}
