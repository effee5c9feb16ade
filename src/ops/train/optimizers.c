/* The optimizers. Each is a rule for one element, and up to four ops: on references or resources,
 * with a dense gradient or one for some rows. */
#include <math.h>

#include "ops/ops.h"
#include "ops/state/update.h"
#include "ops/train/apply.h"

#define SCALAR(name) ARG(name, 0, ARG_T | ARG_RANK(0))
#define DENSE() ARG("grad", DTYPES_FLOAT, ARG_T)
#define SPARSE() DENSE(), ARG("indices", DTYPES_INDEX, ARG_RANK(1))
#define REF RETURNS_REF("out")
#define FLAG(name, fallback) .attrs = OP_ATTRS(train_attrs, OP_ATTR(train_attrs, name, fallback))
#define OPTIMIZER(step, check, ...)                                                              \
    .inputs = OP_ARGS(VARIABLE_ARG("var"), __VA_ARGS__), .traits = OP_DYNAMIC | OP_WRITES_STATE, \
    .row = &(const train_rule){step, check}, .eval = train_apply_eval

static double moving_average(double average, double sample, double decay) {
    return average + (sample - average) * (1 - decay);
}

static void gradient_descent(const train_settings *s, double g, double *var) {
    *var -= s->alpha * g;
}

#define GRADIENT_DESCENT(grad) OPTIMIZER(gradient_descent, NULL, SCALAR("alpha"), grad())

const op_def op_apply_gradient_descent = {
    .name = "ApplyGradientDescent", GRADIENT_DESCENT(DENSE), REF};
const op_def op_resource_apply_gradient_descent = {.name = "ResourceApplyGradientDescent",
                                                   GRADIENT_DESCENT(DENSE)};

static void momentum(const train_settings *s, double g, double *state) {
    double accum = state[1] = state[1] * s->momentum + g;
    state[0] -= s->lr * (s->attrs.use_nesterov ? g + accum * s->momentum : accum);
}

static void keras_momentum(const train_settings *s, double g, double *state) {
    double accum = state[1] = state[1] * s->momentum - g * s->lr;
    state[0] += s->attrs.use_nesterov ? accum * s->momentum - g * s->lr : accum;
}

#define MOMENTUM(step, grad)                                                                \
    OPTIMIZER(step, NULL, VARIABLE_ARG("accum"), SCALAR("lr"), grad(), SCALAR("momentum")), \
        FLAG(use_nesterov, false)

const op_def op_apply_momentum = {.name = "ApplyMomentum", MOMENTUM(momentum, DENSE), REF};
const op_def op_resource_apply_momentum = {.name = "ResourceApplyMomentum",
                                           MOMENTUM(momentum, DENSE)};
const op_def op_sparse_apply_momentum = {
    .name = "SparseApplyMomentum", MOMENTUM(momentum, SPARSE), REF};
const op_def op_resource_sparse_apply_momentum = {.name = "ResourceSparseApplyMomentum",
                                                  MOMENTUM(momentum, SPARSE)};

const op_def op_resource_apply_keras_momentum = {.name = "ResourceApplyKerasMomentum",
                                                 MOMENTUM(keras_momentum, DENSE)};
const op_def op_resource_sparse_apply_keras_momentum = {.name = "ResourceSparseApplyKerasMomentum",
                                                        MOMENTUM(keras_momentum, SPARSE)};

static void update_moments(const train_settings *s, double g, double *state) {
    state[1] = moving_average(state[1], g, s->beta1);
    state[2] = moving_average(state[2], g * g, s->beta2);
}

static double adam_change(const train_settings *s, double m, double v) {
    return s->lr * sqrt(1 - s->beta2_power) / (1 - s->beta1_power) * m / (sqrt(v) + s->epsilon);
}

static void adam(const train_settings *s, double g, double *state) {
    update_moments(s, g, state);
    double m = s->attrs.use_nesterov ? moving_average(state[1], g, s->beta1) : state[1];
    state[0] -= adam_change(s, m, state[2]);
}

static void amsgrad(const train_settings *s, double g, double *state) {
    update_moments(s, g, state);
    double vhat = state[3] = fmax(state[3], state[2]);
    state[0] -= adam_change(s, state[1], vhat);
}

static void ada_max(const train_settings *s, double g, double *state) {
    double m = state[1] = moving_average(state[1], g, s->beta1);
    double v = state[2] = fmax(s->beta2 * state[2], fabs(g));
    state[0] -= s->lr / (1 - s->beta1_power) * m / (v + s->epsilon);
}

#define MOMENTS(step, grad, ...)                                                           \
    OPTIMIZER(step, NULL, VARIABLE_ARG("m"), VARIABLE_ARG("v"), __VA_ARGS__, SCALAR("lr"), \
              SCALAR("beta1"), SCALAR("beta2"), SCALAR("epsilon"), grad())
#define POWERS SCALAR("beta1_power"), SCALAR("beta2_power")
#define ADAM(grad) MOMENTS(adam, grad, POWERS), FLAG(use_nesterov, false)
#define AMSGRAD(grad) MOMENTS(amsgrad, grad, VARIABLE_ARG("vhat"), POWERS)
#define ADA_MAX(grad) MOMENTS(ada_max, grad, SCALAR("beta1_power"))

const op_def op_apply_adam = {.name = "ApplyAdam", ADAM(DENSE), REF};
const op_def op_resource_apply_adam = {.name = "ResourceApplyAdam", ADAM(DENSE)};

const op_def op_resource_apply_adam_with_amsgrad = {.name = "ResourceApplyAdamWithAmsgrad",
                                                    AMSGRAD(DENSE)};

const op_def op_apply_ada_max = {.name = "ApplyAdaMax", ADA_MAX(DENSE), REF};
const op_def op_resource_apply_ada_max = {.name = "ResourceApplyAdaMax", ADA_MAX(DENSE)};

static void adagrad(const train_settings *s, double g, double *state) {
    if (s->attrs.update_slots) state[1] += g * g;
    state[0] -= s->lr * g / (sqrt(state[1]) + s->epsilon);
}

#define ADAGRAD_WITH(...)                                                       \
    OPTIMIZER(adagrad, NULL, VARIABLE_ARG("accum"), SCALAR("lr"), __VA_ARGS__), \
        FLAG(update_slots, true)
#define ADAGRAD(grad) ADAGRAD_WITH(grad())
#define ADAGRAD_V2(grad) ADAGRAD_WITH(SCALAR("epsilon"), grad())

const op_def op_apply_adagrad = {.name = "ApplyAdagrad", ADAGRAD(DENSE), REF};
const op_def op_resource_apply_adagrad = {.name = "ResourceApplyAdagrad", ADAGRAD(DENSE)};
const op_def op_sparse_apply_adagrad = {.name = "SparseApplyAdagrad", ADAGRAD(SPARSE), REF};
const op_def op_resource_sparse_apply_adagrad = {.name = "ResourceSparseApplyAdagrad",
                                                 ADAGRAD(SPARSE)};

const op_def op_apply_adagrad_v2 = {.name = "ApplyAdagradV2", ADAGRAD_V2(DENSE), REF};
const op_def op_resource_apply_adagrad_v2 = {.name = "ResourceApplyAdagradV2", ADAGRAD_V2(DENSE)};
const op_def op_sparse_apply_adagrad_v2 = {.name = "SparseApplyAdagradV2", ADAGRAD_V2(SPARSE), REF};
const op_def op_resource_sparse_apply_adagrad_v2 = {.name = "ResourceSparseApplyAdagradV2",
                                                    ADAGRAD_V2(SPARSE)};

static void adadelta(const train_settings *s, double g, double *state) {
    double accum = state[1] = moving_average(state[1], g * g, s->rho);
    double update = sqrt(state[2] + s->epsilon) / sqrt(accum + s->epsilon) * g;
    state[0] -= s->lr * update;
    state[2] = moving_average(state[2], update * update, s->rho);
}

#define ADADELTA(grad)                                                                           \
    OPTIMIZER(adadelta, NULL, VARIABLE_ARG("accum"), VARIABLE_ARG("accum_update"), SCALAR("lr"), \
              SCALAR("rho"), SCALAR("epsilon"), grad())

const op_def op_apply_adadelta = {.name = "ApplyAdadelta", ADADELTA(DENSE), REF};
const op_def op_resource_apply_adadelta = {.name = "ResourceApplyAdadelta", ADADELTA(DENSE)};
const op_def op_sparse_apply_adadelta = {.name = "SparseApplyAdadelta", ADADELTA(SPARSE), REF};
const op_def op_resource_sparse_apply_adadelta = {.name = "ResourceSparseApplyAdadelta",
                                                  ADADELTA(SPARSE)};

/* `slots` are the mean square and the momentum. */
static double rms_change(const train_settings *s, double g, double mean, double *slots) {
    slots[0] = moving_average(slots[0], g * g, s->rho);
    slots[1] = slots[1] * s->momentum + s->lr * g / sqrt(slots[0] - mean * mean + s->epsilon);
    return slots[1];
}

static void rms_prop(const train_settings *s, double g, double *state) {
    state[0] -= rms_change(s, g, 0, &state[1]);
}

static void centered_rms_prop(const train_settings *s, double g, double *state) {
    double mean = state[1] = moving_average(state[1], g, s->rho);
    state[0] -= rms_change(s, g, mean, &state[2]);
}

#define RMS_OPERANDS                                                                          \
    VARIABLE_ARG("ms"), VARIABLE_ARG("mom"), SCALAR("lr"), SCALAR("rho"), SCALAR("momentum"), \
        SCALAR("epsilon")
#define RMS_PROP(grad) OPTIMIZER(rms_prop, NULL, RMS_OPERANDS, grad())
#define CENTERED_RMS_PROP(grad) \
    OPTIMIZER(centered_rms_prop, NULL, VARIABLE_ARG("mg"), RMS_OPERANDS, grad())

const op_def op_apply_rms_prop = {.name = "ApplyRMSProp", RMS_PROP(DENSE), REF};
const op_def op_resource_apply_rms_prop = {.name = "ResourceApplyRMSProp", RMS_PROP(DENSE)};
const op_def op_sparse_apply_rms_prop = {.name = "SparseApplyRMSProp", RMS_PROP(SPARSE), REF};
const op_def op_resource_sparse_apply_rms_prop = {.name = "ResourceSparseApplyRMSProp",
                                                  RMS_PROP(SPARSE)};

const op_def op_apply_centered_rms_prop = {
    .name = "ApplyCenteredRMSProp", CENTERED_RMS_PROP(DENSE), REF};
const op_def op_resource_apply_centered_rms_prop = {.name = "ResourceApplyCenteredRMSProp",
                                                    CENTERED_RMS_PROP(DENSE)};
const op_def op_sparse_apply_centered_rms_prop = {
    .name = "SparseApplyCenteredRMSProp", CENTERED_RMS_PROP(SPARSE), REF};
const op_def op_resource_sparse_apply_centered_rms_prop = {
    .name = "ResourceSparseApplyCenteredRMSProp", CENTERED_RMS_PROP(SPARSE)};

/* Moves `x` toward zero by `amount`, and no further. */
static double shrink(double x, double amount) {
    return fabs(x) <= amount ? 0 : x - copysign(amount, x);
}

static tufa_status *check_regularized(const train_settings *s) {
    REQUIRE(s->lr > 0 || (s->lr == 0 && s->attrs.multiply_linear_by_lr), "lr must be positive");
    REQUIRE(s->l1 >= 0 && s->l2 >= 0 && s->l2_shrinkage >= 0,
            "regularization must not be negative");
    REQUIRE(s->lr_power <= 0, "lr_power must not be positive");
    return NULL;
}

static void ftrl(const train_settings *s, double g, double *state) {
    double before = pow(state[1], -s->lr_power);
    state[1] += g * g;
    double after = pow(state[1], -s->lr_power);
    /* The linear term is kept either as it is or times the learning rate. */
    double scale = s->attrs.multiply_linear_by_lr ? s->lr : 1;
    double rate = s->attrs.multiply_linear_by_lr ? 1 : s->lr;
    state[2] += (g + 2 * s->l2_shrinkage * state[0]) * scale - (after - before) / rate * state[0];
    double excess = shrink(-state[2], s->l1 * scale);
    state[0] = excess == 0 ? 0 : excess / (after / rate + 2 * s->l2 * scale);
}

#define FTRL_WITH(grad, ...)                                                                  \
    OPTIMIZER(ftrl, check_regularized, VARIABLE_ARG("accum"), VARIABLE_ARG("linear"), grad(), \
              SCALAR("lr"), SCALAR("l1"), SCALAR("l2"), __VA_ARGS__),                         \
        FLAG(multiply_linear_by_lr, false)
#define FTRL(grad) FTRL_WITH(grad, SCALAR("lr_power"))
#define FTRL_V2(grad) FTRL_WITH(grad, SCALAR("l2_shrinkage"), SCALAR("lr_power"))

const op_def op_apply_ftrl = {.name = "ApplyFtrl", FTRL(DENSE), REF};
const op_def op_resource_apply_ftrl = {.name = "ResourceApplyFtrl", FTRL(DENSE)};
const op_def op_sparse_apply_ftrl = {.name = "SparseApplyFtrl", FTRL(SPARSE), REF};
const op_def op_resource_sparse_apply_ftrl = {.name = "ResourceSparseApplyFtrl", FTRL(SPARSE)};

const op_def op_apply_ftrl_v2 = {.name = "ApplyFtrlV2", FTRL_V2(DENSE), REF};
const op_def op_resource_apply_ftrl_v2 = {.name = "ResourceApplyFtrlV2", FTRL_V2(DENSE)};
const op_def op_sparse_apply_ftrl_v2 = {.name = "SparseApplyFtrlV2", FTRL_V2(SPARSE), REF};
const op_def op_resource_sparse_apply_ftrl_v2 = {.name = "ResourceSparseApplyFtrlV2",
                                                 FTRL_V2(SPARSE)};

static double proximal_step(const train_settings *s, double var, double g, double rate) {
    return shrink(var - rate * g, rate * fmax(s->l1, 0)) / (1 + rate * s->l2);
}

static void proximal_descent(const train_settings *s, double g, double *var) {
    *var = proximal_step(s, *var, g, s->alpha);
}

static void proximal_adagrad(const train_settings *s, double g, double *state) {
    double accum = state[1] += g * g;
    state[0] = proximal_step(s, state[0], g, s->lr / sqrt(accum));
}

#define PROXIMAL_DESCENT(grad) \
    OPTIMIZER(proximal_descent, NULL, SCALAR("alpha"), SCALAR("l1"), SCALAR("l2"), grad())
#define PROXIMAL_ADAGRAD(grad)                                                          \
    OPTIMIZER(proximal_adagrad, check_regularized, VARIABLE_ARG("accum"), SCALAR("lr"), \
              SCALAR("l1"), SCALAR("l2"), grad())

const op_def op_apply_proximal_gradient_descent = {
    .name = "ApplyProximalGradientDescent", PROXIMAL_DESCENT(DENSE), REF};
const op_def op_resource_apply_proximal_gradient_descent = {
    .name = "ResourceApplyProximalGradientDescent", PROXIMAL_DESCENT(DENSE)};
const op_def op_sparse_apply_proximal_gradient_descent = {
    .name = "SparseApplyProximalGradientDescent", PROXIMAL_DESCENT(SPARSE), REF};
const op_def op_resource_sparse_apply_proximal_gradient_descent = {
    .name = "ResourceSparseApplyProximalGradientDescent", PROXIMAL_DESCENT(SPARSE)};

const op_def op_apply_proximal_adagrad = {
    .name = "ApplyProximalAdagrad", PROXIMAL_ADAGRAD(DENSE), REF};
const op_def op_resource_apply_proximal_adagrad = {.name = "ResourceApplyProximalAdagrad",
                                                   PROXIMAL_ADAGRAD(DENSE)};
const op_def op_sparse_apply_proximal_adagrad = {
    .name = "SparseApplyProximalAdagrad", PROXIMAL_ADAGRAD(SPARSE), REF};
const op_def op_resource_sparse_apply_proximal_adagrad = {
    .name = "ResourceSparseApplyProximalAdagrad", PROXIMAL_ADAGRAD(SPARSE)};
