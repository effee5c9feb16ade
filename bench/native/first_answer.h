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

/* Loads the model, runs it once and passes the output to `give_answer`. Returns only on failure,
 * with the reason. */
const char *ask_engine(const question *q);

_Noreturn void give_answer(const float *values, size_t count);

#endif
