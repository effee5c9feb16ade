/* An entry's inputs joined to the user's files, and how many rows go into each run. */
#pragma once

#include "api/tooling.h"
#include "cli/choices.h"
#include "cli/job.h"

typedef struct {
    dataset *data;
    dataset_options options;
    path_list paths;
    field_list inputs;
    size_t first_field;
} feed_source;

#define FEED_WHOLE INT64_MAX

typedef struct {
    tufa_entry *entry;
    const array_list *arrays; /* which every run gets */
    LIST(feed_source) sources; /* their rows go side by side */
    LIST(const field *) fields; /* those of each source in turn */

    int64_t rows_left; /* the most that may still be taken */

    batching_verdict verdict;
    int64_t run_rows; /* the most in one run, or FEED_WHOLE */
    int64_t batch_rows; /* a multiple of that, which one thread takes at a time */
    bool is_fixed; /* every run must have run_rows */
    bool is_alone; /* a run is one row, so whatever it gives is that row's */
    bool is_whole_table; /* the rows together are one input, so the results' rows are not theirs */
    bool has_file_rows;
    bool has_open_shapes; /* rows may differ in shape */
} feed;

/* `results` may be NULL. The caller closes *out, even on failure. */
tufa_status *feed_open(cli_args *args, tufa_entry *entry, const array_list *arrays,
                       const result_choices *results, feed *out);
void feed_close(feed *f);

static inline bool feed_takes(const field *f) { return f->role == FIELD_INPUT && !f->is_unfed; }

/* Whether a row's results are the same in any company. */
static inline bool feed_is_separable(const feed *f) { return f->is_alone || !f->verdict.obstacle; }

/* Says how the rows will be run, unless that is as anyone would expect. */
tufa_status *feed_explain(const feed *f, mem_arena *arena);
