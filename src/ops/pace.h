/* For a loop whose trips may be too short to repay a look at the clock, or very many. */
#pragma once

#include "ops/call.h"

enum { PACE_CYCLES_BETWEEN_LOOKS = 1000000 };

/* Notes roughly what a trip has cost, and calls caps_check_time once that has added up. */
static inline tufa_status *op_pace(const op_call *call, int64_t cycles) {
    if ((call->env->unwatched_cycles += (double)cycles) < PACE_CYCLES_BETWEEN_LOOKS) return NULL;
    call->env->unwatched_cycles = 0;
    return caps_check_time();
}
