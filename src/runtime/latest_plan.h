/* A small cluster's latest plan, with an arena of its own. Finding those in the cache and the
 * device takes three locks, which is as long as such a plan takes to run. */
#pragma once

#include <stdatomic.h>

#include "plan/plan.h"

typedef struct {
    atomic_bool busy; /* other threads then go the long way */
    plan *plan;
    tensor arena;
} latest_plan;

/* False, with nothing done, unless the call has the shapes of the plan that is kept. */
bool latest_plan_run(latest_plan *latest, op_call *call, tufa_status **error);

/* Keeps the plan if it is small. It must depend on its operands' shapes alone. */
void latest_plan_offer(latest_plan *latest, plan *p, mem_budget *budget);

void latest_plan_free(latest_plan *latest);
