#include "runtime/device.h"

#include <stdlib.h>

#include "base/cpu.h"

static void device_destroy(object *self) {
    device *d = (device *)self;
    pool_free(d->leaders);
    for (int i = 0; i < d->part_count; i++) object_release(d->parts[i]);
    mem_free(d->parts);
    for (int i = 0; i < d->spare_count; i++) tensor_release(&d->spare_arenas[i]);
    pool_free(d->target.pool);
    object_release(d->budget);
    pthread_mutex_destroy(&d->lock);
    mem_free(d);
}

static const object_class device_class = {"device", device_destroy};

static tufa_status *add_parts(device *d, int count) {
    const int threads = d->target.threads;
    REQUIRE(count <= threads, "%d devices need a thread each, and there %s only %d", count,
            threads == 1 ? "is" : "are", threads);
    TRY(pool_new(count, &d->leaders));
    TRY_ALLOC(d->parts = mem_alloc((size_t)count * sizeof *d->parts));
    cpu_order order;
    cpu_order_by_nearness(&d->cores, "/sys/devices/system/cpu", &order);
    for (int i = 0; i < count; i++) {
        TRY(device_new(threads * (i + 1) / count - threads * i / count, 0, d->budget,
                       &d->parts[i]));
        device *part = d->parts[d->part_count++];
        part->cores = cpu_share(&order, i, count);
        pool_pin(d->leaders, i, &part->cores);
        for (int worker = 0; worker < part->target.threads; worker++)
            pool_pin(part->target.pool, worker, &part->cores);
    }
    return NULL;
}

tufa_status *device_new(int threads, int parts, mem_budget *budget, device **out) {
    device *d;
    *out = NULL;
    TRY_ALLOC(d = mem_zalloc(sizeof *d));
    object_init(&d->base, &device_class);
    pthread_mutex_init(&d->lock, NULL);
    d->target.threads = threads ? threads : cpu_usable_cores();
    d->cores = cpu_allowed_cores();
    d->budget = object_retain(budget);
    tufa_status *error = kernels_select(getenv("TUFA_KERNELS"), &d->target.kernels);
    if (!error) error = pool_new(d->target.threads, &d->target.pool);
    if (!error && parts > 1) error = add_parts(d, parts);
    if (error) object_release(d);
    else *out = d;
    return error;
}

tufa_status *device_take_arena(device *d, int64_t size, tensor *out) {
    pthread_mutex_lock(&d->lock);
    *out = d->spare_count ? d->spare_arenas[--d->spare_count] : (tensor){0};
    pthread_mutex_unlock(&d->lock);
    if (out->data && out->count >= size) return NULL;
    tensor_release(out);
    return tensor_alloc_lasting(d->budget, TUFA_U8, &SHAPE(size), out);
}

void device_return_arena(device *d, tensor *arena) {
    pthread_mutex_lock(&d->lock);
    if (d->spare_count < DEVICE_SPARE_ARENAS)
        d->spare_arenas[d->spare_count++] = tensor_move(arena);
    pthread_mutex_unlock(&d->lock);
    tensor_release(arena);
}

void device_drop_spare_arenas(device *d) {
    tensor spares[DEVICE_SPARE_ARENAS];
    pthread_mutex_lock(&d->lock);
    const int count = d->spare_count;
    memcpy(spares, d->spare_arenas, sizeof spares);
    d->spare_count = 0;
    pthread_mutex_unlock(&d->lock);
    for (int i = 0; i < count; i++) tensor_release(&spares[i]);
}
