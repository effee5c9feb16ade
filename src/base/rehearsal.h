/* A budget under which a model is only rehearsed, to learn how much memory it would take. Large
 * weights and arenas are allocated and counted as usual but never touched, so they are not
 * resident; and what the model computes is worthless. */
#pragma once

#include "base/mem.h"

/* It counts only tensors. With a `cap` other than 0 it also charges them, touched or not, to a
 * budget of that size, which is for the caps of the work. The caller releases *out, even on
 * failure. */
tufa_status *rehearsal_new(size_t cap, mem_budget **out);
mem_budget *rehearsal_cap(const mem_budget *budget);

/* The most that the cap was kept from holding; 0 if it has refused nothing. */
size_t rehearsal_most_refused(const mem_budget *budget);

/* This and the next three accept any budget, or NULL. */
bool rehearsal_is_on(const mem_budget *budget);

/* Counts for good what a budget does not otherwise see, such as the IR of a plan. */
void rehearsal_note(mem_budget *budget, size_t size);

/* The same for what is held only for a moment. */
void rehearsal_note_peak(mem_budget *budget, size_t size);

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
