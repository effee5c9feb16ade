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
