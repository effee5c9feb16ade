/* A budget under which a model is only rehearsed, to learn how much memory it would take. Large
 * weights and arenas are allocated and counted as usual but never touched, so they are not
 * resident; and what the model computes is worthless. */
#pragma once

#include "base/mem.h"

tufa_status *rehearsal_new(mem_budget **out);

/* This and the next two accept any budget, or NULL. */
bool rehearsal_is_on(const mem_budget *budget);

/* Counts for good what a budget does not otherwise see, such as the IR of a plan. */
void rehearsal_note(mem_budget *budget, size_t size);

/* For an op that has failed: true, and counted, once rehearsal_allow_improvising has been called.
 */
bool rehearsal_may_improvise(mem_budget *budget);
void rehearsal_allow_improvising(mem_budget *budget);

typedef struct {
    int64_t held, noted, improvisations;
    int64_t peak; /* of `held`, since the last reading */
} rehearsal_reading;

/* For the thread that rehearses. */
rehearsal_reading rehearsal_read(mem_budget *budget);
