#include "serve/predict/batcher.h"
#include "serve/predict/runner.h"

tufa_status *servable_check_batching(const servable_batching *b) {
    REQUIRE(b->max_batch_size > 0, "max_batch_size must be positive; it is %" PRId64,
            b->max_batch_size);
    REQUIRE(b->batch_timeout_micros >= 0,
            "batch_timeout_micros must not be negative; it is %" PRId64, b->batch_timeout_micros);
    REQUIRE(b->max_enqueued_batches > 0, "max_enqueued_batches must be positive; it is %" PRId64,
            b->max_enqueued_batches);
    const int64_t rows = batcher_most_rows(b);
    REQUIRE(rows > 0 && rows <= b->max_batch_size,
            "max_execution_batch_size must be from 1 to max_batch_size, %" PRId64
            "; it is %" PRId64,
            b->max_batch_size, rows);
    int64_t last = 0;
    for (size_t i = 0; i < b->allowed_batch_size_count; last = b->allowed_batch_sizes[i++])
        REQUIRE(b->allowed_batch_sizes[i] > last,
                "allowed_batch_sizes must be positive and rising");
    REQUIRE(!last || last == rows,
            "the last of allowed_batch_sizes must be the largest batch, %" PRId64
            "; it is %" PRId64,
            rows, last);
    return NULL;
}

static tufa_status *keep_batching(const servable_batching **given, mem_arena *arena) {
    servable_batching *b;
    TRY(servable_check_batching(*given));
    TRY_ALLOC(*given = b = arena_copy(arena, *given, sizeof *b));
    TRY_ALLOC(b->allowed_batch_sizes = arena_copy(arena, b->allowed_batch_sizes,
                                                  b->allowed_batch_size_count * sizeof(int64_t)));
    TRY_ALLOC(b->thread_pool_name = arena_strdup(arena, b->thread_pool_name));
    return NULL;
}

static tufa_status *compile(signature *sig) {
    tufa_status *problem = runner_open_first(sig);
    if (tufa_status_code(problem) == TUFA_RESOURCE_EXHAUSTED) return problem;
    sig->facts.problem = problem;
    if (problem) return NULL;
    sig->facts.entry = sig->runners->entry;
    if (sig->servable->options.batching) sig->facts.unbatched = sig->runners->verdict.obstacle;
    return NULL;
}

static tufa_status *build(servable *s) {
    servable_options *options = &s->options;
    TRY_ALLOC(options->name = arena_strdup(&s->arena, options->name));
    TRY_ALLOC(options->folder = arena_strdup(&s->arena, options->folder));
    if (options->batching) TRY(keep_batching(&options->batching, &s->arena));
    meters_init(&s->meters, options);
    TRY(signatures_read(s));
    LIST_EACH(sig, &s->signatures) pthread_mutex_init(&sig->lock, NULL);
    LIST_EACH(sig, &s->signatures) TRY(compile(sig), "signature \"%s\"", sig->facts.name);
    return NULL;
}

tufa_status *servable_open(tufa_model *model, const servable_options *options, servable **out) {
    servable *s;
    *out = NULL;
    TRY_ALLOC(s = mem_zalloc(sizeof *s));
    s->model = model, s->options = *options;
    tufa_status *error = build(s);
    if (error) servable_free(s);
    else *out = s;
    return error;
}

void servable_free(servable *s) {
    if (!s) return;
    LIST_EACH(sig, &s->signatures) {
        runner_free_all(sig->runners);
        tufa_status_free((tufa_status *)sig->facts.problem);
    }
    meters_free(&s->meters);
    arena_free(&s->arena);
    mem_free(s);
}

const servable_signature *servable_signature_at(const servable *s, size_t index) {
    return index < s->signatures.count ? &s->signatures.items[index].facts : NULL;
}
