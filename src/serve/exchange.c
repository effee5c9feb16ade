/* A request goes through its stages on the I/O thread for as long as each is short. The first that
 * is not moves it to a worker, or to a batch, and it ends there. */
#include "serve/exchange.h"

#include "base/clock.h"
#include "serve/predict/batcher.h"

/* What an I/O thread does itself. Any more goes to another thread. */
enum {
    INLINE_BODY_BYTES = 64 << 10,
    INLINE_TENSOR_BYTES = 256 << 10, /* decoded */
    INLINE_REPLY_BYTES = 32 << 10, /* of outputs */
    INLINE_LONGEST_NS = 20000000, /* after which the run is given up, and begun again elsewhere */
};

typedef struct {
    work work;
    service *service;
    net_call *call;
    const dialect *dialect;
    const repository_lease *lease;
    query query;
    ticket ticket;
    int64_t deadline, run_began;
    size_t stage;
    bool is_on_io_thread;
} exchange;

/* What a stage asks for besides an error. */
typedef enum { NEXT_STAGE, AGAIN_ON_WORKER, HANDED_OVER } course;

static void advance(exchange *x, tufa_status *error);

static tufa_status *read_request(exchange *x, course *next) {
    query *q = &x->query;
    if (x->is_on_io_thread && x->call->body.size > INLINE_BODY_BYTES)
        return *next = AGAIN_ON_WORKER, NULL;
    q->allowance = x->is_on_io_thread ? INLINE_TENSOR_BYTES : LIMIT_REQUEST_TENSOR_BYTES;
    q->tasks.count = 0;
    tufa_status *error = x->dialect->read(q, x->call->body);
    if (!x->is_on_io_thread || tufa_status_code(error) != TUFA_RESOURCE_EXHAUSTED)
        return error ?: query_settle(q);
    tufa_status_free(error);
    return *next = AGAIN_ON_WORKER, NULL;
}

static tufa_status *compile(exchange *x, course *next) {
    LIST_EACH(t, &x->query.tasks)
        if (!t->runner && x->is_on_io_thread) return *next = AGAIN_ON_WORKER, NULL;
    return query_compile(&x->query);
}

static void leave_batch(ticket *t, tufa_status *error);

static tufa_status *join_batch(exchange *x, course *next) {
    if (x->query.tasks.count > 1 || !x->query.tasks.items->runner->batcher) return NULL;
    bool is_taken;
    x->run_began = clock_now();
    x->ticket = (ticket){&x->query, x->deadline, .done = leave_batch};
    TRY(batcher_submit(&x->ticket, x->service->batches, &is_taken));
    if (is_taken) *next = HANDED_OVER;
    return NULL;
}

static tufa_status *run_tasks(query *q, int64_t deadline) {
    LIST_EACH(t, &q->tasks) TRY(query_run_task(q, t, deadline));
    return NULL;
}

/* How long a model runs can depend on its inputs' values, so even a quick one is timed. */
static tufa_status *run(exchange *x, course *next) {
    LIST_EACH(t, &x->query.tasks)
        if (x->is_on_io_thread &&
            !runner_is_quick(t->runner, runner_bytes(t->inputs, t->input_count)))
            return *next = AGAIN_ON_WORKER, NULL;
    x->run_began = clock_now();
    const int64_t deadline =
        x->is_on_io_thread ? int_min(x->deadline, x->run_began + INLINE_LONGEST_NS) : x->deadline;
    tufa_status *error = run_tasks(&x->query, deadline);
    if (deadline == x->deadline || tufa_status_code(error) != TUFA_DEADLINE_EXCEEDED) return error;
    tufa_status_free(error);
    return *next = AGAIN_ON_WORKER, NULL;
}

static tufa_status *check(exchange *x, course *next) {
    (void)next;
    query *q = &x->query;
    meters_run(&q->servable->meters, q->api, clock_now() - x->run_began);
    if (q->api != API_PREDICT)
        meters_examples(&q->servable->meters, q->tasks.items->inputs->shape[0]);
    return query_check_outputs(q);
}

static tufa_status *write_reply(exchange *x, course *next) {
    LIST_EACH(t, &x->query.tasks)
        if (x->is_on_io_thread &&
            runner_bytes(t->outputs, t->signature->outputs.count) > INLINE_REPLY_BYTES)
            return *next = AGAIN_ON_WORKER, NULL;
    TRY(x->dialect->write(x->service, &x->query, &x->call->reply));
    return text_status(&x->call->reply);
}

static tufa_status *(*const stages[])(exchange *x, course *next) = {
    read_request, compile, join_batch, run, check, write_reply};

static void leave_batch(ticket *t, tufa_status *error) {
    exchange *x = CONTAINER_OF(t, exchange, ticket);
    x->is_on_io_thread = false;
    while (stages[x->stage] != check) x->stage++;
    advance(x, error);
}

static void resume(work *item) {
    exchange *x = CONTAINER_OF(item, exchange, work);
    x->is_on_io_thread = false;
    advance(x, *x->query.is_called_off ? status_new(TUFA_CANCELLED, "The client has gone.") : NULL);
}

/* The reply goes last, so that a drain which has seen it finds nothing held. */
static void finish(exchange *x, tufa_status *error) {
    const dialect *d = x->dialect;
    net_call *call = x->call;
    meters_request(&x->query.servable->meters, x->query.api, d->via, tufa_status_code(error),
                   clock_now() - call->received);
    arena_free(&x->query.arena);
    repository_release(x->lease);
    mem_free(x);
    d->reply(call, error);
}

static void advance(exchange *x, tufa_status *error) {
    for (; !error && x->stage < COUNT_OF(stages); x->stage++) {
        course next = NEXT_STAGE;
        error = stages[x->stage](x, &next);
        if (next == AGAIN_ON_WORKER)
            error = workers_offer(x->service->runs, &x->work, LIMIT_QUEUE_LENGTH);
        if (next != NEXT_STAGE && !error) return;
    }
    finish(x, error);
}

static int64_t deadline_of(const service *s, const net_call *call, entrypoint via) {
    const int64_t most_ms = LIMIT_REQUEST_SECONDS * INT64_C(1000);
    const int64_t rest_ms = via == VIA_REST && s->options.rest_timeout_ms > 0
                                ? int_min(s->options.rest_timeout_ms, INT32_MAX)
                                : most_ms;
    return call->deadline ?: call->received + rest_ms * 1000000;
}

void exchange_count_other(const service *s, const net_call *call, str model,
                          const tufa_status *error) {
    text name = {0};
    text_append(&name, model.data,
                (size_t)int_min((int64_t)model.size, error ? LIMIT_LABEL_BYTES : INT32_MAX));
    meters_other_request(s->options.metrics, text_cstr(&name), tufa_status_code(error),
                         clock_now() - call->received);
    text_free(&name);
}

void exchange_begin(service *s, net_call *call, const dialect *d, serving_api api,
                    const repository_spec *model) {
    const repository_lease *lease = NULL;
    exchange *x = mem_alloc(sizeof *x);
    tufa_status *error =
        x ? repository_acquire(s->options.repository, model, &lease) : status_no_memory();
    if (!x || error) {
        mem_free(x);
        exchange_count_other(s, call, model->name, error);
        d->reply(call, error);
        return;
    }
    *x = (exchange){
        {.run = resume},
        s,
        call,
        d,
        lease,
        {.servable = lease->servable, .api = api, .is_called_off = net_cancellation(call)},
        .deadline = deadline_of(s, call, d->via),
        .is_on_io_thread = true};
    advance(x, NULL);
}
