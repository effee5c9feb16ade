#include "runtime/executor.h"

#include "base/rehearsal.h"
#include "ir/clone.h"
#include "ops/control/call.h"
#include "ops/interpret.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "runtime/latest_plan.h"
#include "runtime/plan_cache.h"
#include "tensor/weight.h"

enum { FEWEST_ELEMENTS_WORTH_A_PLAN = 2048 }; /* for one op, on shapes unlikely to come again */

typedef struct {
    plan_cache cache;
    latest_plan latest;
    _Atomic(executor *) apart; /* for calls that get no plan; made at the first of them */
} cluster;

struct executor {
    ir_func *func;
    device *device;
    pass_observer observer;
    bool is_singly;
    cluster *clusters;
    int64_t cluster_count;
    const ir_op *sole; /* a cluster that is the whole function, or NULL */
};

/* Without `clusters`, only counts them. */
static tufa_status *find_clusters(executor *e, const ir_block *block) {
    IR_EACH_OP(op, block) {
        if (op->def != &op_cluster) {
            for (int r = 0; r < op->region_count; r++) TRY(find_clusters(e, op->regions[r]));
            continue;
        }
        int64_t index = ((const cluster_attrs *)op->attrs)->index;
        if (!e->clusters) e->cluster_count = int_max(e->cluster_count, index + 1);
        else TRY(plan_cache_init(&e->clusters[index].cache, op->regions[0], &e->func->arena));
    }
    return NULL;
}

static const ir_op *sole_cluster(const ir_block *body) {
    const ir_op *op = body->first, *returned = body->last;
    bool is_all = op->def == &op_cluster && op->next == returned &&
                  op->in_count == body->param_count && op->out_count == returned->in_count;
    for (int i = 0; is_all && i < op->in_count; i++) is_all = op->in[i] == body->params[i];
    for (int i = 0; is_all && i < op->out_count; i++) is_all = returned->in[i] == &op->out[i];
    return is_all ? op : NULL;
}

static tufa_status *build(executor *e, const ir_block *block, const pass_def *const *split) {
    TRY(ir_clone_as_func(block, &e->func));
    if (split) TRY(pass_run_pipeline(split, &(pass_context){.func = e->func}));
    TRY(find_clusters(e, e->func->body));
    e->sole = sole_cluster(e->func->body);
    TRY_NEW(e->clusters, &e->func->arena, e->cluster_count);
    rehearsal_note(e->func->budget, e->func->arena.total);
    return find_clusters(e, e->func->body);
}

static tufa_status *make(const executor *settings, const ir_block *block,
                         const pass_def *const *split, executor **out) {
    TRY_ALLOC(*out = mem_alloc(sizeof **out));
    **out = *settings;
    tufa_status *error = build(*out, block, split);
    if (error) {
        executor_free(*out);
        *out = NULL;
    }
    return error;
}

tufa_status *executor_new(const ir_block *block, device *d, pass_observer observer,
                          executor **out) {
    return make(&(executor){.device = d, .observer = observer}, block, NULL, out);
}

void executor_free(executor *e) {
    if (!e) return;
    for (int64_t i = 0; e->clusters && i < e->cluster_count; i++) {
        plan_cache_free(&e->clusters[i].cache);
        latest_plan_free(&e->clusters[i].latest);
        executor_free(e->clusters[i].apart);
    }
    ir_func_free(e->func);
    mem_free(e);
}

/* A cluster comes apart at its loops, which are then interpreted; if it has none, at every op. */
static tufa_status *take_apart(device *d, const ir_block *region, executor **out) {
    static const pass_def *const at_loops[] = {&pass_inline, &pass_cluster, &pass_read_lists_first,
                                               NULL};
    static const pass_def *const at_ops[] = {&pass_cluster_singly, NULL};
    bool loops = false;
    IR_EACH_OP(op, region) loops |= op->def == &op_loop;
    return make(&(executor){.device = d, .is_singly = !loops}, region, loops ? at_loops : at_ops,
                out);
}

static tufa_status *run_apart(const executor *e, cluster *c, op_call *call) {
    executor *made = NULL, *none = NULL;
    if (!c->apart) TRY(take_apart(e->device, c->cache.region, &made));
    if (made && !atomic_compare_exchange_strong(&c->apart, &none, made)) executor_free(made);
    return executor_run(c->apart, call->env, call->in, call->out);
}

static tufa_status *run_plan(device *d, const plan *p, op_call *call) {
    tensor arena;
    /* An arena that no budget pays for, such as a shared device's, must still fit the caps. */
    if (!d->budget) TRY(caps_check_room((size_t)plan_arena_size(p)));
    TRY(device_take_arena(d, plan_arena_size(p), &arena));
    plan_prepare_arena(p, arena.data);
    const bool is_held = plan_wants_threads(p) && pool_try_acquire(d->target.pool);
    tufa_status *error = plan_run(p, call, is_held ? d->target.pool : NULL, arena.data);
    if (is_held) pool_release(d->target.pool);
    device_return_arena(d, &arena);
    return error;
}

static tufa_status *pretend_plan(device *d, const plan *p, op_call *call) {
    tensor arena;
    TRY(device_take_arena(d, plan_arena_size(p), &arena));
    device_return_arena(d, &arena);
    return plan_pretend(p, call);
}

static bool is_small(const op_call *call) {
    int64_t elements = 0;
    for (int i = 0; i < call->in_count; i++) elements += call->in[i].count;
    IR_EACH_OP(op, call->op->regions[0])
        if (op->def == &op_const) elements += ir_constant_of(op->out)->count;
    return elements < FEWEST_ELEMENTS_WORTH_A_PLAN;
}

static tufa_status *run_cluster(op_call *call) {
    const executor *e = call->env->executor;
    cluster *c = &e->clusters[((const cluster_attrs *)call->attrs)->index];
    tufa_status *error = NULL;
    if (latest_plan_run(&c->latest, call, &error)) return error;
    plan *p = NULL;
    for (int i = 0; i < call->in_count; i++) TRY(weight_force(&call->in[i]));
    if (!e->is_singly || !is_small(call))
        TRY(plan_cache_get(&c->cache, call, &e->device->target, e->observer, !e->is_singly, &p));
    if (!p && !e->is_singly) return run_apart(e, c, call);
    if (!p) return op_run_block(call->env, c->cache.region, call->in, call->out);
    const bool pretends = rehearsal_is_on(call->env->budget) && !plan_is_slight(p);
    error = (pretends ? pretend_plan : run_plan)(e->device, p, call);
    if (c->cache.by_shapes && !pretends) latest_plan_offer(&c->latest, p, call->env->budget);
    object_release(p);
    return error;
}

/* A model that is one small cluster needs no interpreter. */
static bool run_sole_cluster(const executor *e, op_env *env, tensor *args, tensor *results,
                             tufa_status **error) {
    const ir_op *op = e->sole;
    op_call call = {op, op->attrs, args, results, op->in_count, op->out_count, env, NULL};
    for (int i = 0; i < op->out_count; i++) results[i].owner = NULL;
    if (!latest_plan_run(&e->clusters[((const cluster_attrs *)op->attrs)->index].latest, &call,
                         error))
        return false;
    op_release_all(args, op->in_count);
    if (*error) op_release_all(results, op->out_count);
    return true;
}

tufa_status *executor_run(executor *e, op_env *env, tensor *args, tensor *results) {
    tufa_status *error = NULL;
    if (e->sole && !env->profiler && run_sole_cluster(e, env, args, results, &error)) return error;
    void *outer = env->executor;
    env->executor = e;
    env->run_cluster = run_cluster;
    error = op_run_block(env, e->func->body, args, results);
    env->executor = outer;
    return error;
}

const ir_block *executor_body(const executor *e) { return e->func->body; }

const plan *executor_latest_plan(const executor *e, const ir_op *cluster_op) {
    const plan_cache *cache = &e->clusters[((const cluster_attrs *)cluster_op->attrs)->index].cache;
    return cache->count ? cache->plans[0].plan : NULL;
}
