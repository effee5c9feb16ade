/* Threads that help one caller at a time with loops of independent tasks.
 *
 * The caller works too and never waits for a thread to wake: a late helper just finds less to do.
 * While the pool is held, helpers spin between loops, so a run pays for one wake-up. */
#pragma once

#include <sched.h>

#include "base/status.h"

typedef struct thread_pool thread_pool;

/* `threads` counts the caller. The others start at first use, and again after a fork. */
tufa_status *pool_new(int threads, thread_pool **out);
void pool_free(thread_pool *pool);
int pool_threads(const thread_pool *pool);

/* Before first use, keeps a helper on these cores, which must outlive the pool's threads. Worker 0
 * is not ours to pin: a caller that takes the pool is only moved there. */
void pool_pin(thread_pool *pool, int worker, const cpu_set_t *cores);

/* False if someone else holds the pool. */
bool pool_try_acquire(thread_pool *pool);
void pool_release(thread_pool *pool);

/* `worker` is below the number of threads, and is 0 for the caller. */
typedef void pool_task(const void *context, int64_t task, int worker);

/* Runs tasks 0 to count - 1 on a held pool, or on this thread if `pool` is NULL. Each worker starts
 * on its own even share, so successive loops keep the same rows on the same core. Tasks run
 * under the caller's caps. */
void pool_for(thread_pool *pool, int64_t count, pool_task *run, const void *context);
