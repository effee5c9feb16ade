/* A set of cores: their threads, their kernels, and the arenas that runs work in. */
#pragma once

#include <pthread.h>

#include "plan/plan.h"

enum { DEVICE_SPARE_ARENAS = 16 };

typedef struct device {
    plan_target target;
    thread_pool *pool;
    mem_budget *budget; /* borrowed */

    pthread_mutex_t lock;
    tensor spare_arenas[DEVICE_SPARE_ARENAS];
    int spare_count;
} device;

/* 0 threads means every usable core. TUFA_KERNELS in the environment may name the kernels. */
tufa_status *device_new(int threads, mem_budget *budget, device **out);
void device_free(device *d);

/* Lends at least `size` bytes. Arenas are kept between runs, so their pages stay warm. */
tufa_status *device_take_arena(device *d, int64_t size, tensor *out);
void device_return_arena(device *d, tensor *arena);
