/* Inputs for a run whose answers do not matter. */
#pragma once

#include "data/arrays.h"

/* Seeded random arrays, with open dimensions set to 1. It tells the user what it made. */
tufa_status *invent_inputs(const tufa_entry *entry, mem_arena *arena, array_list *out);
