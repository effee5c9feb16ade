#include "serve/predict/batch.h"

#include "base/clock.h"
#include "base/limits.h"
#include "data/view.h"

static tensor rows_of(tensor t, int64_t first, int64_t count) {
    const int64_t each = shape_product(&t.shape, 1, t.shape.rank);
    t.data = tensor_at(&t, first * each);
    t.shape.dims[0] = count, t.count = count * each;
    return t;
}

static tensor one_row(const tensor *t, int64_t index) {
    tensor row = rows_of(*t, index, 1);
    shape_remove(&row.shape, 0);
    return row;
}

/* ---- Joining inputs ---- */

/* Copies into the start of each dimension of `to`. */
static void copy_into_corner(const tensor *from, const tensor *to) {
    if (from->shape.rank < 2 || from->count == to->count) {
        memcpy(to->data, from->data, tensor_bytes(from));
        return;
    }
    for (int64_t i = 0; i < from->shape.dims[0]; i++) {
        const tensor source = one_row(from, i), target = one_row(to, i);
        copy_into_corner(&source, &target);
    }
}

/* TensorFlow Serving pads a request's tensor with its first element. */
static void place(const piece *p, size_t input, const tensor *joined) {
    const tensor whole = view_borrow(&ticket_task(p->ticket)->inputs[input]);
    const tensor from = rows_of(whole, p->first, p->count),
                 to = rows_of(*joined, p->place, p->count);
    for (int64_t i = 0; from.count < to.count && i < to.count; i++)
        memcpy(tensor_at(&to, i), whole.data, dtype_size(to.dtype));
    copy_into_corner(&from, &to);
}

static tufa_status *join_input(const batch *b, size_t input, int64_t rows, mem_arena *arena,
                               tufa_tensor *out) {
    tensor_shape *shape;
    TRY_NEW(shape, arena, 1);
    shape->rank = out->rank;
    for (const piece *p = b->first; p; p = p->next)
        for (int i = 0; i < shape->rank; i++)
            shape->dims[i] =
                int_max(shape->dims[i], ticket_task(p->ticket)->inputs[input].shape[i]);
    shape->dims[0] = rows;
    TRY(shape_check(shape));
    tensor joined = tensor_borrow(out->dtype, *shape, NULL);
    REQUIRE(tensor_bytes(&joined) <= LIMIT_REQUEST_TENSOR_BYTES, "the batch is too large");
    TRY_ALLOC(joined.data = arena_alloc(arena, tensor_bytes(&joined), 1));
    for (const piece *p = b->first; p; p = p->next) place(p, input, &joined);
    /* Up to an allowed size, with rows that the model is known to take. */
    const tensor first = one_row(&joined, 0);
    for (int64_t i = b->rows; i < rows; i++)
        memcpy(one_row(&joined, i).data, first.data, tensor_bytes(&first));
    out->shape = shape->dims, out->data = joined.data;
    return NULL;
}

static int64_t allowed_size(const servable_batching *settings, int64_t rows) {
    for (size_t i = 0; i < settings->allowed_batch_size_count; i++)
        if (settings->allowed_batch_sizes[i] >= rows) return settings->allowed_batch_sizes[i];
    return rows;
}

static tufa_status *run_joined(const batch *b, int64_t deadline, mem_arena *arena,
                               run_outcome **out) {
    const task *leader = ticket_task(b->first->ticket);
    runner *r = leader->runner;
    const int64_t rows = allowed_size(r->signature->servable->options.batching, b->rows);
    tufa_tensor *inputs;
    TRY_ALLOC(inputs = arena_copy(arena, leader->inputs, leader->input_count * sizeof *inputs));
    for (size_t i = 0; i < leader->input_count; i++)
        if (r->rows[i].has_rows) TRY(join_input(b, i, rows, arena, &inputs[i]));
    TRY(runner_run(r, inputs, leader->input_count, (tooling_until){deadline, NULL}, out));
    const tufa_tensor *result;
    for (size_t i = 0; (result = tufa_result_output((*out)->result, i)); i++)
        REQUIRE(r->verdict.is_shared[i] || (result->rank && result->shape[0] == rows),
                "a result has no rows");
    return NULL;
}

/* ---- Dealing out results ---- */

static tensor result_rows(const piece *p, size_t result) {
    return rows_of(view_borrow(tufa_result_output(p->outcome->result, result)), p->place, p->count);
}

static tufa_status *gather_output(const ticket *t, size_t result, tufa_tensor *out) {
    mem_arena *arena = &t->query->arena;
    tensor whole = result_rows(t->pieces, result);
    whole.shape.dims[0] = t->rows, whole.count = shape_count(&whole.shape);
    TRY_ALLOC(out->shape = arena_copy(arena, whole.shape.dims, sizeof whole.shape.dims));
    if (t->piece_count > 1) TRY_ALLOC(whole.data = arena_alloc(arena, tensor_bytes(&whole), 1));
    out->data = whole.data;
    for (const piece *p = t->pieces; t->piece_count > 1 && p < t->pieces + t->piece_count; p++) {
        const tensor part = result_rows(p, result), room = rows_of(whole, p->first, p->count);
        REQUIRE(shape_same(&part.shape, &room.shape), "the batches gave rows of different shapes");
        mem_copy(room.data, part.data, tensor_bytes(&part));
    }
    return NULL;
}

static tufa_status *gather(const ticket *t) {
    task *own = ticket_task(t);
    for (int64_t i = 0; i < t->piece_count; i++) {
        REQUIRE(t->pieces[i].outcome, "a batch failed");
        TRY(query_take_outputs(t->query, own, t->pieces[i].outcome));
    }
    for (size_t i = 0; i < own->signature->outputs.count; i++) {
        const size_t result = own->runner->result_of[i];
        if (own->outputs[i].dtype && !own->runner->verdict.is_shared[result])
            TRY(gather_output(t, result, &own->outputs[i]));
    }
    return NULL;
}

/* Whatever went wrong, the request runs again alone: it must not fail for another's fault, and its
 * own error should count rows as it does. */
static void finish(ticket *t) {
    tufa_status *error = gather(t);
    for (int64_t i = 0; i < t->piece_count; i++) object_release(t->pieces[i].outcome);
    if (error) {
        tufa_status_free(error);
        error = query_run_task(t->query, ticket_task(t), t->deadline);
    }
    t->done(t, error);
}

/* NULL if the batch failed; or if it is just one request, which can run as it is. */
static run_outcome *run(const batch *b) {
    servable *s = b->first->ticket->query->servable;
    int64_t place = 0, deadline = 0, now = clock_now();
    for (piece *p = b->first; p; place += p->count, p = p->next) {
        p->place = place, deadline = int_max(deadline, p->ticket->deadline);
        if (!p->first) meters_queuing(&s->meters, now - p->ticket->since);
    }
    meters_batch(&s->meters);
    if (b->first->count == allowed_size(s->options.batching, b->rows) &&
        b->first->ticket->piece_count == 1)
        return NULL;
    mem_arena scratch = {0};
    run_outcome *outcome = NULL;
    tufa_status *error = run_joined(b, deadline, &scratch, &outcome);
    arena_free(&scratch);
    if (!error) return outcome;
    tufa_status_free(error);
    object_release(outcome);
    return NULL;
}

void batch_run(const batch *b) {
    run_outcome *outcome = run(b);
    /* A piece goes with its ticket, and the batch with the first. */
    for (piece *p = b->first, *next; p; p = next) {
        ticket *t = p->ticket;
        next = p->next, p->outcome = object_retain(outcome);
        if (atomic_fetch_sub(&t->unfinished, 1) == 1) finish(t);
    }
    object_release(outcome);
}
