/* A set of cores: their threads, their kernels, and the arenas that runs work in. A counted object,
 * which any number of models may share. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "plan/plan.h"

enum { DEVICE_SPARE_ARENAS = 16 };

typedef struct device {
    object base;
    plan_target target;
    cpu_set_t cores; /* only a part's threads are pinned to them */
    mem_budget *budget; /* for its arenas */

    /* A parallel device is also divided into parts, which are devices too. */
    struct device **parts;
    int part_count;
    thread_pool *leaders; /* worker i runs on part i */

    pthread_mutex_t lock;
    tensor spare_arenas[DEVICE_SPARE_ARENAS];
    int spare_count;
} device;

/* 0 threads means every usable core, and two parts or more make it parallel. TUFA_KERNELS in the
 * environment may name the kernels. The caller releases *out. */
tufa_status *device_new(int threads, int parts, mem_budget *budget, device **out);

/* Lends at least `size` bytes. Arenas are kept between runs, so their pages stay warm. */
tufa_status *device_take_arena(device *d, int64_t size, tensor *out);
void device_return_arena(device *d, tensor *arena);
void device_drop_spare_arenas(device *d);
