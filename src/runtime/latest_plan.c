#include "runtime/latest_plan.h"

enum { ARENA_SIZE = 16 << 10 };

static bool try_take(latest_plan *latest) {
    return !atomic_exchange_explicit(&latest->busy, true, memory_order_acquire);
}
static void give_back(latest_plan *latest) {
    atomic_store_explicit(&latest->busy, false, memory_order_release);
}

bool latest_plan_run(latest_plan *latest, op_call *call, tufa_status **error) {
    if (!try_take(latest)) return false;
    const bool fits = latest->plan && plan_fits(latest->plan, call);
    if (fits) *error = plan_run(latest->plan, call, NULL, latest->arena.data);
    give_back(latest);
    return fits;
}

void latest_plan_offer(latest_plan *latest, plan *p, mem_budget *budget) {
    const int64_t size = plan_arena_size(p);
    if (size > ARENA_SIZE || plan_wants_threads(p) || !try_take(latest)) return;
    if (latest->arena.count < size || !latest->arena.data) {
        tensor_release(&latest->arena);
        tufa_status_free(tensor_alloc(budget, TUFA_U8, &SHAPE(size), &latest->arena));
    }
    object_release(latest->plan);
    latest->plan = latest->arena.data ? object_retain(p) : NULL;
    if (latest->plan) plan_prepare_arena(p, latest->arena.data);
    give_back(latest);
}

void latest_plan_free(latest_plan *latest) {
    object_release(latest->plan);
    tensor_release(&latest->arena);
}
