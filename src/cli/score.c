/* Each thread takes a batch, decodes it, runs it and encodes the results, so a batch stays in one
 * core's cache. Only taking and writing are serial; a ring of slots puts batches back in order. */
#include "cli/score.h"

#include <pthread.h>
#include <signal.h>

#include "base/file.h"
#include "cli/batch.h"
#include "cli/progress.h"
#include "cli/shard.h"
#include "cli/show.h"
#include "cli/watchdog.h"
#include "command/command.h"
#include "data/output.h"

enum { SLOTS_FOR_EACH_THREAD = 4 };

typedef struct {
    batch batch;
    bool is_scored;
} slot;

typedef struct {
    const result_choices *wanted;
    feed feed;
    shard shard;
    batch_recipe recipe;

    pthread_mutex_t reading; /* guards the feed's sources and these two */
    int64_t taken;
    bool is_exhausted;

    pthread_mutex_t writing; /* guards all that follows */
    pthread_cond_t slot_freed;
    slot *slots;
    int64_t slot_count, written, rows, rejected;
    tufa_status *error;
    results_writer *results;
    output_file rejects;
    progress progress;
} scoring;

static tufa_status *write_rejects(scoring *s, const text *lines) {
    if (!s->rejects.stream) {
        TRY(output_open(s->wanted->rejects_path, &s->rejects));
        fputs(BATCH_REJECTS_HEADER, s->rejects.stream);
    }
    fwrite(text_cstr(lines), 1, lines->size, s->rejects.stream);
    return NULL;
}

static tufa_status *write_batch(scoring *s, batch *b) {
    tufa_status *error = b->error;
    b->error = NULL;
    TRY(error);
    TRY(results_append(s->results, &b->results));
    s->rows += b->results.rows, s->rejected += b->rejected;
    progress_update(&s->progress, s->rows + s->rejected, b->progress);
    return b->rejected ? write_rejects(s, &b->rejects) : NULL;
}

/* Writes every batch whose turn has come. */
static void hand_in(scoring *s, slot *scored) {
    pthread_mutex_lock(&s->writing);
    scored->is_scored = true;
    for (slot *next; (next = &s->slots[s->written % s->slot_count])->is_scored; s->written++) {
        if (!s->error) s->error = write_batch(s, &next->batch);
        batch_free(&next->batch);
        next->is_scored = false;
    }
    pthread_cond_broadcast(&s->slot_freed);
    pthread_mutex_unlock(&s->writing);
}

/* False once the job has failed. */
static bool await_slot(scoring *s) {
    pthread_mutex_lock(&s->writing);
    while (!s->error && s->taken - s->written == s->slot_count)
        pthread_cond_wait(&s->slot_freed, &s->writing);
    bool is_going = !s->error;
    pthread_mutex_unlock(&s->writing);
    return is_going;
}

/* NULL when there is no more to do. */
static slot *take(scoring *s) {
    slot *taken = NULL;
    pthread_mutex_lock(&s->reading);
    if (!s->is_exhausted && await_slot(s)) {
        taken = &s->slots[s->taken++ % s->slot_count];
        batch_read(&s->feed, &taken->batch);
        s->is_exhausted = taken->batch.is_last;
    }
    pthread_mutex_unlock(&s->reading);
    return taken;
}

static void work_on(scoring *s, int64_t most_batches) {
    batch_worker worker = {.recipe = &s->recipe};
    for (slot *taken; most_batches-- && (taken = take(s));) {
        batch_score(&worker, &taken->batch);
        hand_in(s, taken);
    }
    batch_free_worker(&worker);
}

/* The model's threads hear no signals, but a closed pipe should end the program on any of them. */
static void work(void *context) {
    sigset_t closed_pipe;
    sigemptyset(&closed_pipe);
    sigaddset(&closed_pipe, SIGPIPE);
    pthread_sigmask(SIG_UNBLOCK, &closed_pipe, NULL);
    watchdog_watch_this_thread();
    work_on(context, INT64_MAX);
}

static tufa_status *refuse_overwriting(const scoring *s, const char *path) {
    if (!path) return NULL;
    LIST_EACH(source, &s->feed.sources)
        LIST_EACH(input, dataset_paths(source->data))
            REQUIRE(!paths_are_same(path, *input),
                    "%s is also an input, and would be overwritten; write somewhere else", path);
    const char *labels = s->wanted->labels_path;
    REQUIRE(!labels || !paths_are_same(path, labels), "%s holds the labels", path);
    return output_check(path);
}

static tufa_status *prepare(scoring *s, cli_args *args) {
    const result_choices *wanted = s->wanted;
    s->recipe =
        (batch_recipe){&s->feed, wanted->format, {.top = wanted->top}, wanted->rejects_path};
    if (wanted->labels_path)
        TRY(ranking_read_labels(wanted->labels_path, &args->arena, &s->recipe.ranking));
    TRY(shard_from_flag(args, &s->shard));
    TRY(shard_narrow(s->shard, &s->feed));
    TRY(refuse_overwriting(s, wanted->path));
    TRY(refuse_overwriting(s, wanted->rejects_path));
    REQUIRE(!wanted->path || !wanted->rejects_path ||
                !output_is_same(wanted->path, wanted->rejects_path),
            "%s cannot hold both the results and the rejects", wanted->path);
    s->slot_count = SLOTS_FOR_EACH_THREAD * (int64_t)tooling_threads(s->feed.entry);
    TRY_NEW(s->slots, &args->arena, s->slot_count);
    TRY(results_open(wanted->path, wanted->format, &s->results));
    return feed_explain(&s->feed, &args->arena);
}

static void report(const scoring *s) {
    text message = {0};
    text_add(&message, "scored ");
    show_count(&message, s->rows);
    text_add(&message, s->rows == 1 ? " row" : " rows");
    if (s->wanted->path) text_printf(&message, " into %s", s->wanted->path);
    if (s->rejected) {
        text_add(&message, "; skipped ");
        show_count(&message, s->rejected);
        text_printf(&message, ", listed in %s", s->wanted->rejects_path);
    }
    if (s->rejected || s->progress.is_shown) command_tell("%s", text_cstr(&message));
    text_free(&message);
}

/* An earlier list of rejects must not pass for this job's. */
static tufa_status *finish(scoring *s, const cli_args *args) {
    const char *rejects = s->wanted->rejects_path;
    if (rejects && (flag_value(args, FLAG_REJECTS) || file_kind_of(rejects) == FILE_REGULAR))
        TRY(write_rejects(s, &(text){0}));
    if (s->rejects.stream) TRY(output_commit(&s->rejects));
    REQUIRE(s->rows || !s->rejected || s->shard.count > 1, "every row was bad; %s says why",
            rejects);
    TRY(results_commit(s->results));
    report(s);
    return NULL;
}

/* The first batch has all the threads to itself, since it makes the plans and may be the only one.
 * So has every batch of a model with state. */
static tufa_status *score_rows(scoring *s, cli_args *args) {
    TRY(prepare(s, args));
    s->progress = progress_start("rows", !s->wanted->path);
    work_on(s, s->feed.verdict.has_state ? INT64_MAX : 1);
    if (!s->is_exhausted && !s->error) tooling_on_each_thread(s->feed.entry, work, s);
    progress_end(&s->progress);
    return s->error ?: finish(s, args);
}

tufa_status *score(cli_args *args, tufa_entry *entry, const array_list *arrays,
                   const result_choices *wanted) {
    scoring s = {.wanted = wanted,
                 .reading = PTHREAD_MUTEX_INITIALIZER,
                 .writing = PTHREAD_MUTEX_INITIALIZER};
    pthread_cond_init(&s.slot_freed, NULL);
    tufa_status *error = feed_open(args, entry, arrays, wanted, &s.feed);
    if (!error) error = score_rows(&s, args);
    output_close(&s.rejects);
    results_close(s.results);
    feed_close(&s.feed);
    pthread_cond_destroy(&s.slot_freed);
    return error;
}
