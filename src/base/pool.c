#include "base/pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/mem.h"

enum {
    SPIN_WHILE_HELD_NS = 1000000, /* outlasts most steps that run on one thread */
    SPIN_WHILE_IDLE_NS = 100000, /* bridges runs that follow each other */
    SPINS_PER_CHECK = 64,
};

typedef struct {
    /* Tasks not yet claimed: the first in the low half, the end in the high half. */
    _Atomic uint64_t share;
    thread_pool *pool;
    pthread_t thread;
    char apart[MEM_ALIGNMENT];
} pool_worker;

struct thread_pool {
    int threads, started; /* both count the caller, which is worker 0 */
    pid_t process; /* in which the threads were started */
    _Atomic pid_t holder; /* a process, so that the child of a fork finds the pool free; or 0 */
    atomic_bool closing;
    atomic_uint loop; /* counts loops; helpers watch it */
    atomic_int sleepers;

    /* A worker reads these only after claiming a task, when the loop cannot yet have ended. */
    pool_task *run;
    const void *context;
    int64_t first;

    char apart[MEM_ALIGNMENT];
    _Atomic int64_t unfinished;
    char apart_too[MEM_ALIGNMENT];
    pool_worker workers[];
};

tufa_status *pool_new(int threads, thread_pool **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out + (size_t)threads * sizeof(pool_worker)));
    (*out)->threads = threads;
    return NULL;
}

/* An owner takes from the front of its share and a thief from the back. */
static bool claim(pool_worker *from, bool steal, uint32_t *task) {
    uint64_t share = atomic_load_explicit(&from->share, memory_order_relaxed), rest;
    do {
        uint32_t first = (uint32_t)share, end = (uint32_t)(share >> 32);
        if (first >= end) return false;
        *task = steal ? end - 1 : first;
        rest = steal ? share - (UINT64_C(1) << 32) : share + 1;
    } while (!atomic_compare_exchange_weak(&from->share, &share, rest));
    return true;
}

static void work(thread_pool *pool, int self) {
    int64_t done = 0;
    uint32_t task;
    for (int i = 0; i < pool->threads; i++)
        for (; claim(&pool->workers[(self + i) % pool->threads], i > 0, &task); done++)
            pool->run(pool->context, pool->first + task, self);
    if (done) atomic_fetch_sub(&pool->unfinished, done);
}

static void wait_for_loop(thread_pool *pool, unsigned seen) {
    int64_t since = clock_now();
    for (unsigned spins = 1; atomic_load(&pool->loop) == seen; spins++) {
        cpu_relax();
        if (spins % SPINS_PER_CHECK) continue;
        if (clock_now() - since <
            (atomic_load(&pool->holder) ? SPIN_WHILE_HELD_NS : SPIN_WHILE_IDLE_NS))
            continue;
        atomic_fetch_add(&pool->sleepers, 1);
        syscall(SYS_futex, &pool->loop, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
        atomic_fetch_sub(&pool->sleepers, 1);
    }
}

static void announce_loop(thread_pool *pool) {
    atomic_fetch_add(&pool->loop, 1);
    if (atomic_load(&pool->sleepers))
        syscall(SYS_futex, &pool->loop, FUTEX_WAKE_PRIVATE, pool->threads, NULL, NULL, 0);
}

static void *helper_main(void *argument) {
    pool_worker *self = argument;
    thread_pool *pool = self->pool;
    cpu_enter_float_mode();
    for (;;) {
        unsigned seen = atomic_load(&pool->loop);
        if (atomic_load(&pool->closing)) return NULL;
        work(pool, (int)(self - pool->workers));
        wait_for_loop(pool, seen);
    }
}

/* If the system refuses a thread, the others steal its share. Signals stay with the host's. */
static void start_helpers(thread_pool *pool) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    atomic_store(&pool->sleepers, 0);
    for (int i = 0; i < pool->threads; i++) atomic_store(&pool->workers[i].share, 0);
    for (pool->started = 1; pool->started < pool->threads; pool->started++) {
        pool_worker *worker = &pool->workers[pool->started];
        worker->pool = pool;
        if (pthread_create(&worker->thread, NULL, helper_main, worker)) break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pool->process = getpid();
}

bool pool_try_acquire(thread_pool *pool) {
    pid_t self = getpid();
    if (atomic_exchange(&pool->holder, self) == self) return false;
    if (pool->process != self) start_helpers(pool);
    return true;
}

void pool_release(thread_pool *pool) { atomic_store(&pool->holder, 0); }

static void run_loop(thread_pool *pool, uint64_t count) {
    uint64_t threads = (uint64_t)pool->threads;
    atomic_store(&pool->unfinished, (int64_t)count);
    for (uint64_t i = 0; i < threads; i++) {
        uint64_t first = (count * i + threads - 1) / threads;
        uint64_t end = (count * (i + 1) + threads - 1) / threads;
        atomic_store_explicit(&pool->workers[i].share, end << 32 | first, memory_order_release);
    }
    announce_loop(pool);
    work(pool, 0);
    /* Yielding lets a helper finish its task when there are fewer free cores than threads. */
    for (unsigned spins = 1; atomic_load(&pool->unfinished); spins++)
        if (spins % (16 * SPINS_PER_CHECK)) cpu_relax();
        else sched_yield();
}

void pool_for(thread_pool *pool, int64_t count, pool_task *run, const void *context) {
    if (!pool || count == 1) {
        for (int64_t task = 0; task < count; task++) run(context, task, 0);
        return;
    }
    pool->run = run;
    pool->context = context;
    for (pool->first = 0; pool->first < count; pool->first += INT32_MAX)
        run_loop(pool, (uint64_t)int_min(count - pool->first, INT32_MAX));
}

void pool_free(thread_pool *pool) {
    if (pool && pool->process == getpid()) {
        atomic_store(&pool->closing, true);
        announce_loop(pool);
        for (int i = 1; i < pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
    }
    mem_free(pool);
}
