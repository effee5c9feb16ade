/* A shard's bounds follow from the rows and the batch size, so a second attempt gets the same ones.
 * Counting and skipping only cut records, which is far quicker than decoding and running them. */
#include "cli/shard.h"

#include "base/file.h"

tufa_status *shard_from_flag(const cli_args *args, shard *out) {
    const char *value = flag_value(args, FLAG_SHARD);
    *out = (shard){0};
    if (!value) return NULL;
    str count = str_of(value), index;
    REQUIRE(str_next(&count, '/', &index) && str_to_int(index, &out->index) &&
                str_to_int(count, &out->count) && out->index >= 0 && out->index < out->count &&
                out->count <= INT32_MAX,
            "--shard \"%s\": expected I/N with I counted from 0, as in 0/4 to 3/4", value);
    return NULL;
}

static tufa_status *skip_rows(dataset *data, int64_t most, int64_t *skipped) {
    enum { MOST_HELD = 32 << 10 };
    mem_arena arena = {0};
    tufa_status *error = NULL;
    dataset_row row;
    for (*skipped = 0; *skipped < most; ++*skipped) {
        if ((error = dataset_next(data, &arena, &row)) || !row.path) break;
        if (arena.total > MOST_HELD) arena_free(&arena);
    }
    arena_free(&arena);
    return error;
}

static tufa_status *count_rows(const feed_source *source, int64_t *out) {
    LIST_EACH(path, &source->paths)
        REQUIRE(file_kind_of(*path) == FILE_REGULAR,
                "--shard reads its input twice, so \"%s\" must be a file and not a pipe", *path);
    dataset_options quietly = source->options;
    quietly.tell = NULL;
    dataset *again;
    tufa_status *error =
        dataset_open(&source->paths, source->inputs.items, source->inputs.count, &quietly, &again);
    if (!error) error = skip_rows(again, INT64_MAX, out);
    dataset_close(again);
    return error;
}

/* Between whole batches where it can be, so that each row has the company of an undivided run. */
static int64_t first_row(const feed *f, int64_t rows, int64_t index, int64_t count) {
    bool has_spare = rows / count >= f->batch_rows;
    int64_t unit = has_spare || !feed_is_separable(f) ? f->batch_rows : 1;
    int64_t units = int_ceil_div(rows, unit);
    return unit * (units / count * index + int_min(index, units % count));
}

tufa_status *shard_narrow(shard wanted, feed *f) {
    if (wanted.count <= 1) return NULL;
    REQUIRE(f->sources.count, "--shard divides the rows of tables or folders, not arrays");
    REQUIRE(f->run_rows != FEED_WHOLE && !f->verdict.has_state,
            "--shard would change the results, because the rows may not be independent: %s%s",
            f->verdict.obstacle,
            f->verdict.has_state || f->is_whole_table
                ? ""
                : ". To run them N at a time all the same, say --batch-size N");
    int64_t rows, skipped;
    TRY(count_rows(&f->sources.items[0], &rows));
    int64_t begin = first_row(f, rows, wanted.index, wanted.count);
    LIST_EACH(source, &f->sources) TRY(skip_rows(source->data, begin, &skipped));
    /* The last reads to the end, where sources of unequal lengths are noticed. */
    if (wanted.index + 1 < wanted.count)
        f->rows_left = first_row(f, rows, wanted.index + 1, wanted.count) - begin;
    return NULL;
}
