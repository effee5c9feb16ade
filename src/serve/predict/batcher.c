#include "base/clock.h"
#include "base/limits.h"
#include "data/view.h"
#include "serve/predict/batch.h"

struct batcher {
    const runner *runner;
    const servable_batching *settings;
    pthread_mutex_t lock;
    batch *waiting; /* the newest first */
    int64_t waiting_count;
};

tufa_status *batcher_new(runner *r, batcher **out) {
    TRY_NEW(*out, &r->arena, 1);
    **out =
        (batcher){r, r->signature->servable->options.batching, .lock = PTHREAD_MUTEX_INITIALIZER};
    return NULL;
}

/* 0 unless every input is given, is as the analysis took it, and has the same number of rows. */
static int64_t count_rows(const task *t) {
    int64_t rows = 0;
    if (t->input_count != t->signature->inputs.count) return 0;
    for (size_t i = 0; i < t->input_count; i++) {
        const batching_input *taken = &t->runner->rows[i];
        const tensor input = view_borrow(&t->inputs[i]);
        if (!shape_compatible(&input.shape, &taken->shape)) return 0;
        if (!taken->has_rows) continue;
        if (!input.count || (rows && rows != input.shape.dims[0])) return 0;
        rows = input.shape.dims[0];
    }
    return rows;
}

/* Rows must have one shape, unless they are padded; and what has no rows must be the same. */
static bool can_share(const batcher *b, const task *x, const task *y) {
    for (size_t i = 0; i < x->input_count; i++) {
        tensor one = view_borrow(&x->inputs[i]), other = view_borrow(&y->inputs[i]);
        if (!b->runner->rows[i].has_rows) {
            if (!tensor_identical(&one, &other)) return false;
        } else if (!b->settings->pad_variable_length_inputs) {
            one.shape.dims[0] = other.shape.dims[0];
            if (!shape_same(&one.shape, &other.shape)) return false;
        }
    }
    return true;
}

/* A batch takes rows until a thread takes it, so batches grow while the threads are busy. */
static void close_and_run(work *item) {
    batch *taken = CONTAINER_OF(item, batch, work);
    batcher *b = taken->owner;
    pthread_mutex_lock(&b->lock);
    batch **link = &b->waiting;
    while (*link != taken) link = &(*link)->next;
    *link = taken->next, b->waiting_count--;
    pthread_mutex_unlock(&b->lock);
    batch_run(taken);
}

static batch *begin_batch(batcher *b, piece *leader, workers *threads) {
    const int64_t wait =
        int_min(b->settings->batch_timeout_micros, LIMIT_REQUEST_SECONDS * INT64_C(1000000)) * 1000;
    batch *fresh = &leader->room;
    *fresh = (batch){{close_and_run, leader->ticket->since + wait, NULL}, b, .next = b->waiting};
    b->waiting = fresh, b->waiting_count++;
    workers_add(threads, &fresh->work);
    return fresh;
}

/* Deals the rows out: `room` of them to the batch that is open, and the rest to new ones. */
static void deal(batcher *b, ticket *t, batch *open, int64_t room, workers *threads) {
    const int64_t most = batcher_most_rows(b->settings);
    if (open && !room) workers_hasten(threads, &open->work);
    for (int64_t first = 0; first < t->rows; room = 0) {
        piece *p = &t->pieces[t->piece_count++];
        *p = (piece){t, first, int_min(t->rows - first, room ?: most), .next = NULL};
        batch *into = room ? open : begin_batch(b, p, threads);
        *(into->last ? &into->last->next : &into->first) = p;
        into->last = p, into->rows += p->count, first += p->count;
        /* Waiting must not use up all of the request's time. */
        if (into->rows == most || into->work.due >= t->deadline)
            workers_hasten(threads, &into->work);
    }
    t->unfinished = t->piece_count;
}

static tufa_status *enqueue(batcher *b, ticket *t, workers *threads, bool *is_taken) {
    const int64_t most = batcher_most_rows(b->settings);
    batch *open = b->waiting;
    while (open && !can_share(b, ticket_task(open->first->ticket), ticket_task(t)))
        open = open->next;
    int64_t room = open ? most - open->rows : 0;
    if (room < t->rows && !b->settings->enable_large_batch_splitting) room = 0;
    const int64_t needed = int_ceil_div(int_max(t->rows - room, 0), most);
    *is_taken = needed <= b->settings->max_enqueued_batches - b->waiting_count;
    if (*is_taken) deal(b, t, open, room, threads);
    /* A queue that is full of other shapes is no sign of overload. */
    if (*is_taken || !open) return NULL;
    return status_new(CODE_UNAVAILABLE,
                      "The batch scheduling queue to which this task was submitted is full");
}

tufa_status *batcher_submit(ticket *t, workers *threads, bool *is_taken) {
    batcher *b = ticket_task(t)->runner->batcher;
    *is_taken = false;
    if (!b) return NULL;
    t->rows = count_rows(ticket_task(t));
    const int64_t batches = int_ceil_div(t->rows, batcher_most_rows(b->settings));
    if (!t->rows || t->rows > b->settings->max_batch_size ||
        batches > b->settings->max_enqueued_batches)
        return NULL;
    TRY_NEW(t->pieces, &t->query->arena, batches + 1);
    t->since = clock_now();
    pthread_mutex_lock(&b->lock);
    tufa_status *error = enqueue(b, t, threads, is_taken);
    pthread_mutex_unlock(&b->lock);
    return error;
}
