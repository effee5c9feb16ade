/* tf.CriticalSection: a lock that keeps the runs of one model apart. */
#include <time.h>

#include "ops/ops.h"

typedef struct {
    str container, shared_name;
} mutex_attrs;

typedef struct {
    object base;
    _Atomic(const op_env *) holder; /* the run inside the section, or NULL */
} section;

/* Leaves the section when consumed, or else when dropped, as it is by a run that fails. */
typedef struct {
    object base;
    _Atomic(section *) entered;
} section_lock;

static void section_destroy(object *self) { mem_free(self); }

static void leave(section_lock *lock) {
    section *s = atomic_exchange(&lock->entered, NULL);
    if (s) atomic_store(&s->holder, NULL);
    object_release(s);
}

static void lock_destroy(object *self) {
    leave((section_lock *)self);
    mem_free(self);
}

static const object_class section_class = {"mutex", section_destroy};
static const object_class lock_class = {"mutex lock", lock_destroy};

static tufa_status *section_new(const void *context, object **out) {
    (void)context;
    TRY_ALLOC(*out = mem_zalloc(sizeof(section)));
    object_init(*out, &section_class);
    return NULL;
}

static tufa_status *mutex_eval(op_call *call) {
    const mutex_attrs *attrs = call->attrs;
    void *s;
    if (attrs->shared_name.size)
        TRY(resource_find(call->env->resources, &section_class, attrs->container,
                          attrs->shared_name, section_new, NULL, &s));
    else TRY(op_own_resource(call, &section_class, section_new, NULL, &s));
    return tensor_of_object(TUFA_RESOURCE, s, &call->out[0]);
}

/* A run does one op at a time, so it would wait for itself for ever. */
static tufa_status *enter(const op_env *env, section *s) {
    for (const op_env *holder = NULL; !atomic_compare_exchange_strong(&s->holder, &holder, env);
         holder = NULL) {
        if (holder == env)
            return status_unimplemented("the run holds this mutex already: its critical sections "
                                        "must be ordered by data or control edges");
        TRY(caps_check_time());
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    }
    return NULL;
}

static tufa_status *lock_eval(op_call *call) {
    section *s;
    section_lock *lock;
    TRY(tensor_object(&call->in[0], &section_class, (void **)&s));
    TRY_ALLOC(lock = mem_zalloc(sizeof *lock));
    object_init(&lock->base, &lock_class);
    tufa_status *error = enter(call->env, s);
    if (!error) {
        atomic_store(&lock->entered, object_retain(s));
        error = tensor_of_object(TUFA_VARIANT, lock, &call->out[0]);
    }
    object_release(lock);
    return error;
}

static tufa_status *consume_eval(op_call *call) {
    section_lock *lock;
    TRY(tensor_object(&call->in[0], &lock_class, (void **)&lock));
    leave(lock);
    return NULL;
}

const op_def op_mutex = {
    .name = "MutexV2",
    .outputs = OP_ARGS(ARG("resource", DTYPE(RESOURCE), ARG_RANK(0))),
    .attrs = OP_ATTRS(mutex_attrs, OP_ATTR(mutex_attrs, container, OP_STRING("")),
                      OP_ATTR(mutex_attrs, shared_name, OP_STRING(""))),
    .traits = OP_READS_STATE | OP_DYNAMIC,
    .eval = mutex_eval,
};

const op_def op_mutex_lock = {
    .name = "MutexLock",
    .inputs = OP_ARGS(ARG("mutex", DTYPE(RESOURCE))),
    .outputs = OP_ARGS(ARG("mutex_lock", DTYPE(VARIANT), ARG_RANK(0))),
    .traits = OP_EFFECTS | OP_DYNAMIC,
    .eval = lock_eval,
};

const op_def op_consume_mutex_lock = {
    .name = "ConsumeMutexLock",
    .inputs = OP_ARGS(ARG("mutex_lock", DTYPE(VARIANT))),
    .traits = OP_EFFECTS | OP_DYNAMIC,
    .eval = consume_eval,
};
