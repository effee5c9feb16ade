#include "tensor/weight.h"

#include <pthread.h>

enum { LARGEST_PLAIN_CONSTANT = 1024 }; /* elements */

typedef struct packing {
    struct packing *next;
    weight_layout layout;
    tensor bytes;
} packing;

/* At least one of `source`, `plain` and `invertible` is set. */
typedef struct {
    object base;
    pthread_mutex_t lock;
    mem_budget *budget;
    tufa_dtype dtype;
    tensor_shape shape;
    weight_source *source;
    tensor plain;
    packing *packings;
    const packing *invertible;
} weight;

static void weight_destroy(object *self) {
    weight *w = (weight *)self;
    for (packing *p = w->packings, *next; p; p = next) {
        next = p->next;
        tensor_release(&p->bytes);
        mem_free(p);
    }
    tensor_release(&w->plain);
    object_release(w->source);
    object_release(w->budget);
    pthread_mutex_destroy(&w->lock);
    mem_free(w);
}

static const object_class weight_class = {"weight", weight_destroy};

static tufa_status *weight_new(mem_budget *budget, tufa_dtype dtype, const tensor_shape *shape,
                               tensor *out) {
    REQUIRE(dtype_size(dtype), "dtype %d is not supported", dtype);
    REQUIRE(shape_is_static(shape), "shape %s is not fully known", SHAPE_TEXT(shape));
    TRY(shape_check(shape));
    weight *w;
    TRY_ALLOC(w = mem_alloc(sizeof *w));
    *w = (weight){.budget = object_retain(budget), .dtype = dtype, .shape = *shape};
    object_init(&w->base, &weight_class);
    pthread_mutex_init(&w->lock, NULL);
    *out = (tensor){dtype, *shape, shape_count(shape), NULL, &w->base};
    return NULL;
}

tufa_status *weight_defer(mem_budget *budget, weight_source *source, tufa_dtype dtype,
                          const tensor_shape *shape, tensor *out) {
    TRY(weight_new(budget, dtype, shape, out));
    ((weight *)out->owner)->source = object_retain(source);
    return NULL;
}

tufa_status *weight_settle(mem_budget *budget, const tensor *t, tensor *out) {
    bool packable =
        t->count > LARGEST_PLAIN_CONSTANT && t->shape.rank >= 2 && dtype_in(t->dtype, DTYPES_PLAIN);
    if (tensor_is_deferred(t) && !packable) return weight_read(t, out);
    if (tensor_is_deferred(t) || !packable) return tensor_keep(budget, t, out);
    TRY(weight_new(budget, t->dtype, &t->shape, out));
    tufa_status *error = tensor_keep(budget, t, &((weight *)out->owner)->plain);
    if (error) tensor_release(out);
    return error;
}

/* Called with the lock held. */
static tufa_status *make_plain(weight *w) {
    if (w->plain.data) return NULL;
    TRY(tensor_alloc_lasting(w->budget, w->dtype, &w->shape, &w->plain));
    if (!w->source) {
        const packing *p = w->invertible;
        p->layout.unpack(&p->layout, p->bytes.data, w->plain.data);
        return NULL;
    }
    tufa_status *error = w->source->read(w->source, &w->plain);
    if (error) {
        tensor_release(&w->plain);
        return error;
    }
    object_release(w->source);
    w->source = NULL;
    return NULL;
}

tufa_status *weight_read(const tensor *t, tensor *out) {
    if (!tensor_is_deferred(t)) {
        *out = tensor_share(t);
        return NULL;
    }
    weight *w = (weight *)t->owner;
    pthread_mutex_lock(&w->lock);
    tufa_status *error = make_plain(w);
    if (!error)
        *out = (tensor){t->dtype, t->shape, t->count, w->plain.data, object_retain(w->plain.owner)};
    pthread_mutex_unlock(&w->lock);
    return error;
}

tufa_status *weight_force(tensor *t) {
    if (!tensor_is_deferred(t)) return NULL;
    tensor plain = {0};
    TRY(weight_read(t, &plain));
    tensor_release(t);
    *t = plain;
    return NULL;
}

tufa_status *weight_detach(const tensor *t) {
    if (!tensor_is_deferred(t)) return NULL;
    weight *w = (weight *)t->owner;
    pthread_mutex_lock(&w->lock);
    tufa_status *error = w->source ? make_plain(w) : NULL;
    pthread_mutex_unlock(&w->lock);
    return error;
}

static tufa_status *pack_plain(mem_budget *budget, const tensor *plain, const weight_layout *layout,
                               tensor *out) {
    TRY(tensor_alloc_lasting(budget, TUFA_U8, &SHAPE(layout->size), out));
    layout->pack(layout, plain->data, out->data);
    return NULL;
}

/* Called with the lock held. */
static tufa_status *find_packing(weight *w, const weight_layout *layout, packing **out) {
    for (*out = w->packings; *out; *out = (*out)->next)
        if (!memcmp(&(*out)->layout, layout, sizeof *layout)) return NULL;
    TRY(make_plain(w));
    packing *p;
    TRY_ALLOC(p = mem_alloc(sizeof *p));
    *p = (packing){.next = w->packings, .layout = *layout};
    tufa_status *error = pack_plain(w->budget, &w->plain, layout, &p->bytes);
    if (error) {
        mem_free(p);
        return error;
    }
    *out = w->packings = p;
    if (layout->unpack) w->invertible = p;
    /* While a plan still reads the plain elements, letting go would only invite a second copy. */
    if (w->invertible && tensor_is_unique(&w->plain)) tensor_release(&w->plain);
    return NULL;
}

tufa_status *weight_pack(mem_budget *budget, const tensor *t, const weight_layout *layout,
                         tensor *out) {
    if (!tensor_is_deferred(t)) return pack_plain(budget, t, layout, out);
    weight *w = (weight *)t->owner;
    packing *found;
    pthread_mutex_lock(&w->lock);
    tufa_status *error = find_packing(w, layout, &found);
    if (!error) *out = tensor_share(&found->bytes);
    pthread_mutex_unlock(&w->lock);
    return error;
}
