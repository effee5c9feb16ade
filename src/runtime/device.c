#include "runtime/device.h"

#include <stdlib.h>

#include "base/cpu.h"

tufa_status *device_new(int threads, mem_budget *budget, device **out) {
    device *d;
    TRY_ALLOC(*out = d = mem_zalloc(sizeof *d));
    d->target.threads = threads ? threads : cpu_usable_cores();
    d->budget = budget;
    pthread_mutex_init(&d->lock, NULL);
    tufa_status *error = kernels_select(getenv("TUFA_KERNELS"), &d->target.kernels);
    if (!error) error = pool_new(d->target.threads, &d->pool);
    d->target.pool = d->pool;
    if (error) {
        device_free(d);
        *out = NULL;
    }
    return error;
}

void device_free(device *d) {
    if (!d) return;
    for (int i = 0; i < d->spare_count; i++) tensor_release(&d->spare_arenas[i]);
    pool_free(d->pool);
    pthread_mutex_destroy(&d->lock);
    mem_free(d);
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
