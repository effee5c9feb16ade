/* Some rows on their way from the files, through the model, to encoded results. */
#pragma once

#include "cli/feed.h"
#include "data/results/ranking.h"

/* `batch b = {0}` is empty. */
typedef struct {
    mem_arena arena;
    LIST(dataset_row) rows; /* for each row, one from each source */
    int64_t count;
    bool is_last;
    double progress;

    tufa_status *error; /* which ends the job, after the batches before it */
    result_chunk results;
    text rejects; /* lines of CSV */
    int64_t rejected;
} batch;

/* Takes the next rows. Only one thread at a time may. */
void batch_read(feed *f, batch *out);

/* Leaves it empty. */
void batch_free(batch *b);

typedef struct {
    const feed *feed;
    results_format format;
    ranking ranking;
    bool skips; /* bad rows */
} batch_recipe;

/* One thread's room, kept from batch to batch. It starts as `{recipe}`. */
typedef struct {
    const batch_recipe *recipe;
    row_scratch scratch;
    field_values *values; /* for each field */
} batch_worker;

void batch_score(batch_worker *w, batch *b);
void batch_free_worker(batch_worker *w);

#define BATCH_REJECTS_HEADER "path,line,error,row\n"

/* Adds what the first run would get from any sources, for timing. */
tufa_status *batch_first_run(cli_args *args, tufa_entry *entry, array_list *inputs);

/* The same for a job that is one run, which must then take every row. */
tufa_status *batch_only_run(cli_args *args, tufa_entry *entry, array_list *inputs);

typedef struct {
    array_list arrays; /* the inputs, and then the columns of --keep */
    int64_t rows, rows_fed; /* the second counts those that fill up a fixed batch */
} batch_run;
typedef LIST(batch_run) batch_runs;

/* Appends what each run would get. The command's arena holds them. */
tufa_status *batch_all_runs(cli_args *args, tufa_entry *entry, const array_list *arrays,
                            batch_runs *out);
