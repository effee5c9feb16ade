/* Steps under a profiler, and the speed that they are measured against. */
#pragma once

#include "plan/step.h"

typedef tufa_status *step_runner(const plan_step *step, const plan_frame *frame);

/* Runs the step by `run`, and reports it to the frame's profiler. */
tufa_status *plan_profile_step(step_runner *run, const plan_step *step, const plan_frame *frame);

/* The most GFLOP/s that the target's threads reach on FMAs alone. `pool` is held, or NULL. */
double plan_measure_peak(const plan_target *target, thread_pool *pool);
