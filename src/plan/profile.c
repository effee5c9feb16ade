#include "plan/profile.h"

#include <math.h>

#include "base/clock.h"
#include "ops/profiler.h"

enum { PEAK_NS = 30000000, PEAK_TASKS_PER_THREAD = 16, PEAK_ROUNDS_PER_TASK = 20000 };

typedef struct {
    const plan_step *step;
    profiler_call call;
} traced_step;

static void traced_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const traced_step *traced = args;
    int64_t start = clock_now();
    traced->step->work(traced->step->args, frame, first, end);
    profiler_task_done(frame->env->profiler, &traced->call, start);
}

tufa_status *plan_profile_step(step_runner *run, const plan_step *step, const plan_frame *frame) {
    profiler *p = frame->env->profiler;
    if (!pthread_equal(pthread_self(), p->caller)) return run(step, frame);
    const ir_op *op = step->op;
    traced_step traced = {.step = step};
    plan_step shown = *step;
    if (p->events && frame->pool && step->tasks > 1 && !step->call) {
        shown.work = traced_work;
        shown.args = &traced;
    }
    TRY(profiler_begin(p, (profiler_subject){step, op, step->kernel}, &traced.call));
    tufa_status *error = run(&shown, frame);
    profiler_end(p, &traced.call, op->out_count ? &op->out->type.shape : NULL, step->flops);
    return error;
}

static void peak_task(const void *context, int64_t task, int worker) {
    (void)task, (void)worker;
    ((const kernel_set *)context)->peak(PEAK_ROUNDS_PER_TASK);
}

double plan_measure_peak(const plan_target *target, thread_pool *pool) {
    const int64_t tasks = (int64_t)target->threads * PEAK_TASKS_PER_THREAD;
    const double flops = (double)(tasks * PEAK_ROUNDS_PER_TASK * target->kernels->peak(1));
    double best = 0;
    for (const int64_t end = clock_now() + PEAK_NS; !best || clock_now() < end;) {
        int64_t start = clock_now();
        pool_for(pool, tasks, peak_task, target->kernels);
        best = fmax(best, flops / (double)int_max(clock_now() - start, 1));
    }
    return best;
}
