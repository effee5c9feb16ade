#include "ops/train/apply.h"

#include "ops/array/indices.h"
#include "ops/state/update.h"
#include "ops/state/variable.h"

enum { RUN = 128 };

typedef struct {
    const op_call *call;
    train_settings settings;
    const tensor *gradient, *indices;
    int count;
    variable *variables[TRAIN_MAX_VARIABLES];
    const tensor *values[TRAIN_MAX_VARIABLES]; /* of those that are locked */
    int locking;
} train_job;

#define SETTING(name) \
    { #name, offsetof(train_settings, name) }

static const struct {
    const char *name;
    size_t offset;
} settings[] = {
    SETTING(lr),          SETTING(alpha), SETTING(momentum), SETTING(rho),
    SETTING(epsilon),     SETTING(beta1), SETTING(beta2),    SETTING(beta1_power),
    SETTING(beta2_power), SETTING(l1),    SETTING(l2),       SETTING(l2_shrinkage),
    SETTING(lr_power),
};

static tufa_status *take_operand(train_job *job, const op_arg *arg, const tensor *operand) {
    if (arg->flags & ARG_REF) {
        variable **v = &job->variables[job->count++];
        TRY(variable_of(operand, v));
        for (variable **other = job->variables; other < v; other++)
            REQUIRE(*other != *v, "%s is a variable that was given already", arg->name);
    }
    if (!strcmp(arg->name, "grad")) job->gradient = operand;
    if (!strcmp(arg->name, "indices")) job->indices = operand;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!strcmp(arg->name, settings[i].name))
            *(double *)((char *)&job->settings + settings[i].offset) = tensor_real(operand, 0);
    return NULL;
}

static void step_run(const train_job *job, int64_t at, int64_t first, int64_t count) {
    const train_rule *rule = job->call->op->def->row;
    int variables = job->count;
    double gradient[RUN], runs[TRAIN_MAX_VARIABLES][RUN], state[TRAIN_MAX_VARIABLES];
    tensor_load_reals(job->gradient, first, count, gradient);
    for (int v = 0; v < variables; v++) tensor_load_reals(job->values[v], at, count, runs[v]);
    for (int64_t i = 0; i < count; i++) {
        for (int v = 0; v < variables; v++) state[v] = runs[v][i];
        rule->step(&job->settings, gradient[i], state);
        for (int v = 0; v < variables; v++) runs[v][i] = state[v];
    }
    for (int v = 0; v < variables; v++) tensor_store_reals(job->values[v], at, count, runs[v]);
}

/* A dense gradient is one row that covers the variables. */
static tufa_status *step_rows(const train_job *job) {
    tensor_shape shape = job->values[0]->shape;
    for (int v = 0; v < job->count; v++) {
        TRY(update_check_dtype(job->values[v], job->gradient->dtype));
        REQUIRE(shape_same(&job->values[v]->shape, &shape), "var has shape %s, but %s has %s",
                SHAPE_TEXT(&shape), job->call->op->def->inputs.args[v].name,
                SHAPE_TEXT(&job->values[v]->shape));
    }
    row_list list = {1, job->values[0]->count, &(const int64_t){0}};
    if (job->indices) {
        REQUIRE(shape.rank > 0, "var is a scalar, and has no rows");
        TRY(rows_by_index(job->indices, &shape, 0, job->call->scratch, &list));
        shape.dims[0] = list.count;
    }
    REQUIRE(shape_same(&job->gradient->shape, &shape), "grad has shape %s, but must have shape %s",
            SHAPE_TEXT(&job->gradient->shape), SHAPE_TEXT(&shape));
    for (int64_t i = 0, length = list.row_length; i < list.count; i++)
        for (int64_t done = 0; done < length; done += RUN)
            step_run(job, list.rows[i] * length + done, i * length + done,
                     int_min(RUN, length - done));
    return NULL;
}

/* The variable with the lowest address above `after`, or -1. Locks nest in this order, so that two
 * runs never wait for each other. */
static int next_to_lock(const train_job *job, uintptr_t after) {
    int next = -1;
    for (int v = 0; v < job->count; v++) {
        uintptr_t address = (uintptr_t)job->variables[v];
        if (address > after && (next < 0 || address < (uintptr_t)job->variables[next])) next = v;
    }
    return next;
}

static tufa_status *hold_and_go_on(const tensor *value, void *context) {
    train_job *job = context;
    job->values[job->locking] = value;
    job->locking = next_to_lock(job, (uintptr_t)job->variables[job->locking]);
    if (job->locking < 0) return step_rows(job);
    return variable_update(job->variables[job->locking], job->call->env->budget, hold_and_go_on,
                           job);
}

tufa_status *train_apply_eval(op_call *call) {
    const op_def *def = call->op->def;
    const train_rule *rule = def->row;
    train_job job = {.call = call};
    if (call->attrs) job.settings.attrs = *(const train_attrs *)call->attrs;
    for (int i = 0; i < call->in_count; i++)
        TRY(take_operand(&job, &def->inputs.args[i], &call->in[i]));
    if (rule->check && job.indices) TRY(rule->check(&job.settings));
    job.locking = next_to_lock(&job, 0);
    TRY(variable_update(job.variables[job.locking], call->env->budget, hold_and_go_on, &job));
    return update_return_ref(call);
}
