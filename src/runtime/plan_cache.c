#include "runtime/plan_cache.h"

#include "ir/clone.h"

/* A plan puts the cache in debt, and hits repay it. So, slowly, do calls that go without a plan, so
 * that shapes which have settled get theirs in the end. */
enum { DEBT_OF_PLAN = 64, HIT_REPAYS = 16, MOST_DEBT = 2 * PLAN_CACHE_SIZE * DEBT_OF_PLAN };

tufa_status *plan_cache_init(plan_cache *cache, const ir_block *region, mem_arena *arena) {
    *cache = (plan_cache){.region = region, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY_NEW(cache->by_value, arena, region->param_count);
    for (int i = 0; i < region->param_count; i++)
        IR_EACH_USE(use, region->params[i])
            cache->by_value[i] |= ir_operand_arg(use->op, use->index)->flags & ARG_DECIDES_SHAPE;
    cache->by_shapes = !memchr(cache->by_value, true, (size_t)region->param_count);
    return NULL;
}

static void forget(cached_plan *cached) {
    mem_free(cached->key);
    object_release(cached->plan);
}

void plan_cache_free(plan_cache *cache) {
    for (int i = 0; i < cache->count; i++) forget(&cache->plans[i]);
}

/* Gives the key's size, and writes it if it fits. */
static size_t write_key(const plan_cache *cache, const op_call *call, char *out, size_t room) {
    size_t size = 0;
    for (int i = 0; i < call->in_count; i++) {
        const tensor *t = &call->in[i];
        const str parts[] = {
            {(const char *)&t->shape.rank, sizeof t->shape.rank},
            {(const char *)t->shape.dims, (size_t)t->shape.rank * sizeof(int64_t)},
            {t->data, cache->by_value[i] ? tensor_bytes(t) : 0},
        };
        for (size_t j = 0; j < COUNT_OF(parts); size += parts[j++].size)
            if (size + parts[j].size <= room) mem_copy(out + size, parts[j].data, parts[j].size);
    }
    return size;
}

/* This and the next are called with the lock held. */
static void put_first(plan_cache *cache, int vacated, cached_plan cached) {
    memmove(cache->plans + 1, cache->plans, (size_t)vacated * sizeof cached);
    cache->plans[0] = cached;
}

static bool find(plan_cache *cache, str key, plan **out) {
    const uint64_t hash = str_hash(key, 0);
    for (int i = 0; i < cache->count; i++) {
        const cached_plan *one = &cache->plans[i];
        if (one->hash != hash || !str_equal((str){one->key, one->key_size}, key)) continue;
        if (i) put_first(cache, i, cache->plans[i]);
        *out = object_retain(cache->plans[0].plan);
        cache->debt = (int)int_max(cache->debt - HIT_REPAYS, 0);
        return true;
    }
    return false;
}

static tufa_status *remember(plan_cache *cache, str key, plan *made) {
    char *copy;
    TRY_ALLOC(copy = mem_alloc(key.size));
    mem_copy(copy, key.data, key.size);
    cached_plan evicted = {0};
    pthread_mutex_lock(&cache->lock);
    if (cache->count == PLAN_CACHE_SIZE) evicted = cache->plans[--cache->count];
    put_first(cache, cache->count++,
              (cached_plan){copy, key.size, str_hash(key, 0), object_retain(made)});
    if (cache->debt <= MOST_DEBT && !(made && plan_pays_at_once(made))) cache->debt += DEBT_OF_PLAN;
    pthread_mutex_unlock(&cache->lock);
    forget(&evicted);
    return NULL;
}

static tufa_status *specialise(const plan_cache *cache, const op_call *call,
                               pass_context *context) {
    ir_block *body = context->func->body;
    ir_builder b = {.block = body, .before = body->first};
    for (int i = 0; i < call->in_count; i++) {
        body->params[i]->type.shape = call->in[i].shape;
        ir_value *value = cache->by_value[i] ? ir_constant(&b, &call->in[i]) : NULL;
        if (value) ir_replace(body->params[i], value);
    }
    TRY(ir_finish(&b));
    return pass_run_pipeline(pass_pipeline_specialise, context);
}

static tufa_status *make_plan(const plan_cache *cache, const op_call *call,
                              const plan_target *target, pass_observer observer, plan **out) {
    pass_context context = {.observer = observer};
    TRY(ir_clone_as_func(cache->region, &context.func));
    tufa_status *error = specialise(cache, call, &context);
    if (!error) return plan_build(context.func, target, out);
    ir_func_free(context.func);
    return error;
}

tufa_status *plan_cache_get(plan_cache *cache, const op_call *call, const plan_target *target,
                            pass_observer observer, bool thrifty, plan **out) {
    char few[256], *many;
    str key = {few, write_key(cache, call, few, sizeof few)};
    if (key.size > sizeof few) {
        TRY_NEW(many, call->scratch, key.size);
        key = (str){many, write_key(cache, call, many, key.size)};
    }
    *out = NULL;
    pthread_mutex_lock(&cache->lock);
    bool found = find(cache, key, out), declined = !found && thrifty && cache->debt > MOST_DEBT;
    cache->debt -= declined;
    pthread_mutex_unlock(&cache->lock);
    if (found || declined) return NULL;

    /* Planning holds no lock, so runs on known shapes go on. */
    TRY(make_plan(cache, call, target, observer, out));
    tufa_status *error = remember(cache, key, *out);
    if (error) object_release(*out);
    return error;
}
