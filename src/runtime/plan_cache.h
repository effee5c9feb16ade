/* The plans of one cluster, by the operands' shapes and any values that decide a shape. It keeps
 * those used most recently. Safe between threads. */
#pragma once

#include "passes/pass.h"
#include "plan/plan.h"

enum { PLAN_CACHE_SIZE = 32 };

typedef struct {
    char *key;
    size_t key_size;
    uint64_t hash; /* of the key, so that a search need not fetch the others */
    plan *plan; /* NULL for shapes that cannot be planned */
} cached_plan;

typedef struct {
    const ir_block *region;
    bool *by_value; /* for each parameter */
    bool by_shapes; /* none is */
    pthread_mutex_t lock;
    cached_plan plans[PLAN_CACHE_SIZE]; /* the latest first */
    int count;
    int debt; /* for plans that have not yet repaid their making */
} plan_cache;

tufa_status *plan_cache_init(plan_cache *cache, const ir_block *region, mem_arena *arena);
void plan_cache_free(plan_cache *cache);

/* A reference to the plan for the call's operands, made if need be. It is NULL if there can be
 * none; and if `thrifty`, also while plans are being made more often than they are worth. */
tufa_status *plan_cache_get(plan_cache *cache, const op_call *call, const plan_target *target,
                            pass_observer observer, bool thrifty, plan **out);
