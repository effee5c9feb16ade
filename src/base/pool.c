#include "base/pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/caps.h"
#include "base/clock.h"
#include "base/cpu.h"

enum {
    SPIN_WHILE_HELD_NS = 1000000, /* outlasts most steps that run on one thread */
    SPIN_WHILE_IDLE_NS = 100000, /* bridges runs that follow each other */
    SPINS_PER_CHECK = 64,
};

/* Between distant cores a cache line takes 100 ns to move, so all that a helper needs comes in one.
 */
typedef struct {
    /* Tasks not yet claimed: the first in the low half, the end in the high half. */
    _Alignas(MEM_ALIGNMENT) _Atomic uint64_t share;
    /* These are read only after claiming a task, when the loop cannot yet have ended. */
    pool_task *run;
    const void *context;
    int64_t first;
    caps *caps;

    thread_pool *pool;
    pthread_t thread;
    const cpu_set_t *cores; /* or NULL */
} pool_worker;

struct thread_pool {
    int threads, started; /* both count the caller, which is worker 0 */
    pid_t process; /* in which the threads were started */
    _Atomic pid_t holder; /* a process, so that the child of a fork finds the pool free; or 0 */
    atomic_bool closing;
    atomic_int sleepers;
    atomic_uint alarms; /* what they sleep on */
    _Alignas(MEM_ALIGNMENT) _Atomic int64_t unfinished;
    pool_worker workers[];
};

static size_t pool_size(int threads) {
    return sizeof(thread_pool) + (size_t)threads * sizeof(pool_worker);
}

tufa_status *pool_new(int threads, thread_pool **out) {
    TRY_ALLOC(*out = mem_map(pool_size(threads)));
    (*out)->threads = threads;
    return NULL;
}

void pool_pin(thread_pool *pool, int worker, const cpu_set_t *cores) {
    pool->workers[worker].cores = cores;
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
        for (pool_worker *from = &pool->workers[(self + i) % pool->threads];
             claim(from, i > 0, &task); done++) {
            caps *own = caps_swap(from->caps);
            from->run(from->context, from->first + task, self);
            caps_swap(own);
        }
    if (done) atomic_fetch_sub(&pool->unfinished, done);
}

static bool is_wanted(pool_worker *self) {
    const uint64_t share = atomic_load(&self->share);
    return (uint32_t)share < share >> 32 || atomic_load(&self->pool->closing);
}

static void wait_until_wanted(pool_worker *self) {
    thread_pool *pool = self->pool;
    int64_t since = clock_now();
    for (unsigned spins = 1; !is_wanted(self); spins++) {
        cpu_relax();
        if (spins % SPINS_PER_CHECK) continue;
        if (clock_now() - since <
            (atomic_load(&pool->holder) ? SPIN_WHILE_HELD_NS : SPIN_WHILE_IDLE_NS))
            continue;
        const unsigned seen = atomic_load(&pool->alarms);
        atomic_fetch_add(&pool->sleepers, 1);
        if (!is_wanted(self))
            syscall(SYS_futex, &pool->alarms, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
        atomic_fetch_sub(&pool->sleepers, 1);
        since = clock_now();
    }
}

/* After a fence, so that a helper either sees that it is wanted or is seen to sleep. */
static void wake_sleepers(thread_pool *pool) {
    if (!atomic_load(&pool->sleepers)) return;
    atomic_fetch_add(&pool->alarms, 1);
    syscall(SYS_futex, &pool->alarms, FUTEX_WAKE_PRIVATE, pool->threads, NULL, NULL, 0);
}

static void *helper_main(void *argument) {
    pool_worker *self = argument;
    thread_pool *pool = self->pool;
    if (self->cores) sched_setaffinity(0, sizeof *self->cores, self->cores);
    cpu_enter_float_mode();
    for (wait_until_wanted(self); !atomic_load(&pool->closing); wait_until_wanted(self))
        work(pool, (int)(self - pool->workers));
    return NULL;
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
    if (pool->workers[0].cores) cpu_move_to(pool->workers[0].cores);
    return true;
}

void pool_release(thread_pool *pool) { atomic_store(&pool->holder, 0); }

static void run_loop(thread_pool *pool, int64_t start, uint64_t count, pool_task *run,
                     const void *context) {
    uint64_t threads = (uint64_t)pool->threads;
    caps *own = caps_current();
    atomic_store_explicit(&pool->unfinished, (int64_t)count, memory_order_relaxed);
    for (uint64_t i = threads; i--;) {
        pool_worker *worker = &pool->workers[i];
        worker->run = run;
        worker->context = context;
        worker->first = start;
        worker->caps = own;
        uint64_t first = (count * i + threads - 1) / threads;
        uint64_t end = (count * (i + 1) + threads - 1) / threads;
        atomic_store_explicit(&worker->share, end << 32 | first, memory_order_release);
    }
    atomic_fetch_add(&pool->workers[0].share, 0); /* a fence that TSan understands */
    wake_sleepers(pool);
    work(pool, 0);
    /* Yielding lets a helper finish its task when there are fewer free cores than threads. */
    for (unsigned spins = 1; atomic_load(&pool->unfinished); spins++)
        if (spins % (16 * SPINS_PER_CHECK)) cpu_relax();
        else sched_yield(), caps_ask_for_interrupt();
}

void pool_for(thread_pool *pool, int64_t count, pool_task *run, const void *context) {
    if (!pool || count == 1) {
        for (int64_t task = 0; task < count; task++) run(context, task, 0);
        return;
    }
    for (int64_t start = 0; start < count; start += INT32_MAX)
        run_loop(pool, start, (uint64_t)int_min(count - start, INT32_MAX), run, context);
}

void pool_free(thread_pool *pool) {
    if (pool && pool->process == getpid()) {
        atomic_store(&pool->closing, true);
        wake_sleepers(pool);
        for (int i = 1; i < pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
    }
    if (pool) mem_unmap(pool, pool_size(pool->threads));
}

int pool_threads(const thread_pool *pool) { return pool->threads; }
