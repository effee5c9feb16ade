/* `tufa kube webhook`. A review may wait for a measurement or the API server, so each has a thread.
 */
#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/size.h"
#include "kube/listen.h"
#include "kube/webhook/review.h"
#include "serve/log.h"
#include "serve/stop.h"

enum { USUAL_SECONDS = 10 };

typedef struct {
    webhook webhook;
    sem_t room;
} server;

typedef struct {
    server *server;
    net_call *call;
    bool is_mutating;
} task;

/* The API server says how long it will wait, as in "timeout=10s". An answer must come sooner. */
static int64_t deadline_of(const net_call *call) {
    int64_t seconds = USUAL_SECONDS;
    const str key = str_of("timeout=");
    if (str_starts_with(call->query, key) && str_ends_with(call->query, str_of("s")) &&
        !str_to_int(str_slice(call->query, key.size, call->query.size - 1), &seconds))
        seconds = USUAL_SECONDS;
    return call->received + int_clamp(seconds, 1, 30) * (SECOND * 4 / 5);
}

static void *perform(void *context) {
    task t = *(task *)context;
    mem_free(context);
    review_answer(&t.server->webhook, t.is_mutating, t.call->body, deadline_of(t.call),
                  &t.call->reply);
    sem_post(&t.server->room);
    net_reply(t.call, 200, "application/json");
    return NULL;
}

static void begin(task wanted) {
    task *t = mem_alloc(sizeof *t);
    bool has_room = t && !sem_trywait(&wanted.server->room);
    pthread_t thread;
    if (t) *t = wanted;
    if (has_room && !pthread_create(&thread, NULL, perform, t)) {
        pthread_detach(thread);
        return;
    }
    if (has_room) sem_post(&wanted.server->room);
    mem_free(t);
    review_refuse(wanted.call->body, "the webhook has too many reviews in hand; try again",
                  &wanted.call->reply);
    net_reply(wanted.call, 200, "application/json");
}

static void mutate(net_call *call, void *context) { begin((task){context, call, true}); }
static void validate(net_call *call, void *context) { begin((task){context, call, false}); }

static tufa_status *read_cap(const cli_args *args, int64_t *out) {
    const char *given = flag_value(args, FLAG_MAX_MEMORY);
    *out = 0;
    if (given) TRY(size_parse(given, out), "--max-memory \"%s\"", given);
    return NULL;
}

static tufa_status *webhook_check(cli_args *args) {
    return read_cap(args, &(int64_t){0}) ?: listen_check(args);
}

static tufa_status *webhook_execute(cli_args *args, text *out) {
    static const listen_route routes[] = {{"/mutate", mutate}, {"/validate", validate}};
    server s = {0};
    webhook *w = &s.webhook;
    int64_t cap;
    (void)out;
    stop_block_signals();
    TRY(read_cap(args, &cap));
    TRY(file_absolute_path(flag_value(args, FLAG_MODEL_ROOT), &args->arena, &w->model_root));
    REQUIRE(file_kind_of(w->model_root) == FILE_FOLDER, "--model-root %s is not a folder",
            w->model_root);
    TRY(cluster_find(args, &w->cluster));
    if (!w->cluster.address)
        log_line(LOG_WARNING,
                 "with no --api-server to ask, every pod that uses a secret will be refused");
    TRY(scales_new(cap, &w->scales));
    sem_init(&s.room, 0, LIMIT_REVIEWS);
    tufa_status *error = listen_until_stopped(
        args, &(listen_options){routes, COUNT_OF(routes), &s, 8443, LIMIT_REVIEW_BYTES});
    scales_free(w->scales);
    return error;
}

const cli_command kube_webhook = {
    .name = "webhook",
    .summary = "Admit pods: set their memory from their model, and check both and their secrets.",
    .examples = "  tufa kube webhook --model-root /models --cert tls.crt --key tls.key\n",
    .operands = "",
    .flags = FLAG(MODEL_ROOT) | FLAGS_FROM(CERT, CREDENTIALS) | FLAG(HELP),
    .check = webhook_check,
    .execute = webhook_execute,
};
