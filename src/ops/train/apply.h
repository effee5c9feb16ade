/* The mechanism behind every optimizer op. An op's operands are its variables, then the gradient
 * and scalars in any order; the kernel tells them apart by their names. */
#pragma once

#include "ops/call.h"

enum { TRAIN_MAX_VARIABLES = 4 };

/* Each op declares those that it has. */
typedef struct {
    bool use_nesterov, update_slots, multiply_linear_by_lr;
} train_attrs;

/* The scalar operands; zero where an op has none of that name. */
typedef struct {
    double lr, alpha, momentum, rho, epsilon;
    double beta1, beta2, beta1_power, beta2_power;
    double l1, l2, l2_shrinkage, lr_power;
    train_attrs attrs;
} train_settings;

/* An op's `.row`. */
typedef struct {
    /* Updates one element of each variable, given in the order of the operands. */
    void (*step)(const train_settings *s, double gradient, double *state);
    tufa_status *(*check)(
        const train_settings *s); /* optional; TensorFlow checks only sparse ops */
} train_rule;

tufa_status *train_apply_eval(op_call *call);
