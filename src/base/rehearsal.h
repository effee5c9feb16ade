/* A budget under which a model is only rehearsed, to learn how much memory it would take. Large
 * weights and arenas are allocated and counted as usual but never touched, so they are not
 * resident; and what the model computes is worthless. */
#pragma once

#include "base/mem.h"

tufa_status *rehearsal_new(mem_budget **out);

/* This and the next accept any budget, or NULL. */
bool rehearsal_is_on(const mem_budget *budget);

/* Counts for good what a budget does not otherwise see, such as the IR of a plan. */
void rehearsal_note(mem_budget *budget, size_t size);

typedef struct {
    int64_t held, noted;
    int64_t peak; /* of `held`, since the last reading */
} rehearsal_reading;

/* For the thread that rehearses. */
rehearsal_reading rehearsal_read(mem_budget *budget);
