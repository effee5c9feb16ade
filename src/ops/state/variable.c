#include "ops/state/variable.h"

#include "ops/ops.h"
#include "tensor/weight.h"

struct variable {
    object base;
    pthread_mutex_t lock;
    atomic_uint *generation;
    tufa_dtype dtype;
    tensor value; /* holds nothing until the first assignment */
    enum { NEVER_FOLDED, FOLDED, MUTABLE } state;
    char name[];
};

static void variable_destroy(object *self) {
    variable *v = (variable *)self;
    tensor_release(&v->value);
    pthread_mutex_destroy(&v->lock);
    mem_free(v);
}

static const object_class variable_class = {"variable", variable_destroy};

typedef struct {
    resource_table *resources;
    str name;
    tufa_dtype dtype;
} variable_spec;

static tufa_status *variable_make(const void *context, object **out) {
    const variable_spec *spec = context;
    variable *v;
    TRY_ALLOC(v = mem_zalloc(sizeof *v + spec->name.size + 1));
    object_init(&v->base, &variable_class);
    pthread_mutex_init(&v->lock, NULL);
    v->generation = &spec->resources->generation;
    v->dtype = spec->dtype;
    mem_copy(v->name, spec->name.data, spec->name.size);
    *out = &v->base;
    return NULL;
}

tufa_status *variable_named_by(resource_table *resources, const ir_op *op, variable **out) {
    const variable_attrs *attrs = op->attrs;
    variable_spec spec = {resources, attrs->shared_name, attrs->dtype};
    if (!spec.name.size && op->origin.node) spec.name = str_of(op->origin.node);
    return resource_find(resources, &variable_class, attrs->container, spec.name, variable_make,
                         &spec, (void **)out);
}

bool variable_is_named_by(const ir_op *op) {
    static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"; /* TensorFlow's mark */
    return op && (op->def == &op_var_handle || op->def == &op_ref_variable) &&
           !str_is(((const variable_attrs *)op->attrs)->shared_name, anonymous);
}

tufa_status *variable_handle(resource_table *resources, const ir_op *op, tensor *out) {
    if (variable_is_named_by(op)) {
        variable *v;
        TRY(variable_named_by(resources, op, &v));
        return tensor_of_object(TUFA_RESOURCE, v, out);
    }
    const variable_attrs *attrs = op->attrs;
    object *fresh;
    TRY(variable_make(&(variable_spec){resources, str_of("anonymous"), attrs->dtype}, &fresh));
    tufa_status *error = tensor_of_object(TUFA_RESOURCE, fresh, out);
    object_release(fresh);
    return error;
}

tufa_status *variable_of(const tensor *handle, variable **out) {
    return tensor_object(handle, &variable_class, (void **)out);
}

static tufa_status *uninitialized(const variable *v) {
    return status_new(TUFA_FAILED_PRECONDITION,
                      "variable \"%s\" has no value: no checkpoint or initializer set it", v->name);
}

tufa_status *variable_read(variable *v, tensor *out) {
    pthread_mutex_lock(&v->lock);
    *out = tensor_share(&v->value);
    pthread_mutex_unlock(&v->lock);
    return out->dtype ? NULL : uninitialized(v);
}

bool variable_is_initialized(variable *v) {
    pthread_mutex_lock(&v->lock);
    bool initialized = v->value.dtype;
    pthread_mutex_unlock(&v->lock);
    return initialized;
}

bool variable_freeze(variable *v, tensor *out) {
    pthread_mutex_lock(&v->lock);
    bool constant = v->value.dtype && v->state != MUTABLE;
    if (constant) {
        v->state = FOLDED;
        *out = tensor_share(&v->value);
    }
    pthread_mutex_unlock(&v->lock);
    return constant;
}

/* This and the next two are called with the lock held. */
static void note_write(variable *v) {
    if (v->state != FOLDED) return;
    v->state = MUTABLE;
    atomic_fetch_add(v->generation, 1);
}

static tufa_status *assign(variable *v, mem_budget *budget, const tensor *value, bool same_shape) {
    /* It could come to hold itself, or a chain too long to free, or a handle from another run. */
    REQUIRE(!dtype_in(value->dtype, DTYPES_OBJECT), "variable \"%s\" cannot hold a %s", v->name,
            dtype_name(value->dtype));
    REQUIRE(value->dtype == v->dtype, "variable \"%s\" holds %s, not %s", v->name,
            dtype_name(v->dtype), dtype_name(value->dtype));
    REQUIRE(!same_shape || !v->value.dtype || shape_same(&v->value.shape, &value->shape),
            "variable \"%s\" has shape %s, not %s", v->name, SHAPE_TEXT(&v->value.shape),
            SHAPE_TEXT(&value->shape));
    tensor kept = {0};
    TRY(tensor_keep(budget, value, &kept));
    note_write(v);
    tensor_release(&v->value);
    v->value = kept;
    return NULL;
}

static tufa_status *update(variable *v, mem_budget *budget, variable_change *change,
                           void *context) {
    if (!v->value.dtype) return uninitialized(v);
    note_write(v);
    TRY(weight_force(&v->value));
    if (tensor_is_unique(&v->value) && dtype_in(v->dtype, DTYPES_PLAIN))
        return change(&v->value, context);
    tensor fresh = {0};
    TRY(tensor_alloc(budget, v->dtype, &v->value.shape, &fresh));
    mem_copy(fresh.data, v->value.data, tensor_bytes(&fresh));
    tufa_status *error = change(&fresh, context);
    if (!error) error = tensor_seal(&fresh);
    if (!error) error = assign(v, budget, &fresh, false);
    tensor_release(&fresh);
    return error;
}

tufa_status *variable_assign(variable *v, mem_budget *budget, const tensor *value,
                             bool same_shape) {
    pthread_mutex_lock(&v->lock);
    tufa_status *error = assign(v, budget, value, same_shape);
    pthread_mutex_unlock(&v->lock);
    return error;
}

tufa_status *variable_update(variable *v, mem_budget *budget, variable_change *change,
                             void *context) {
    pthread_mutex_lock(&v->lock);
    tufa_status *error = update(v, budget, change, context);
    pthread_mutex_unlock(&v->lock);
    return error;
}

bool variable_clear(variable *v) {
    pthread_mutex_lock(&v->lock);
    bool initialized = v->value.dtype;
    note_write(v);
    tensor_release(&v->value);
    pthread_mutex_unlock(&v->lock);
    return initialized;
}
