/* What first_answer.c needs of an engine. */
#ifndef BENCH_FIRST_ANSWER_H
#define BENCH_FIRST_ANSWER_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *model, *threads;
    const char *feed, *fetch; /* the tensors behind the signature, for an engine that needs them */
    int64_t shape[4];
    float *image;
    size_t count;
} question;

/* These give NULL, or the reason that they failed. An output lasts until the next run. */
const char *open_engine(const question *q);
const char *run_engine(const float **output, size_t *count);

#endif
