#include "tensor/weight.h"

#include <pthread.h>

#include "base/pool.h"
#include "base/rehearsal.h"
#include "tensor/measure.h"
#include "tensor/pages.h"

enum { LARGEST_PLAIN_CONSTANT = 1024 }; /* elements */
enum { FEWEST_BYTES_WORTH_THREADS = 512 << 10 };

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
    int64_t nonzeros; /* -1 until they are counted */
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
    int64_t count;
    TRY(shape_measure(shape, &count));
    weight *w;
    TRY_ALLOC(w = mem_alloc(sizeof *w));
    *w = (weight){.budget = object_retain(budget), .dtype = dtype, .shape = *shape, .nonzeros = -1};
    object_init(&w->base, &weight_class);
    pthread_mutex_init(&w->lock, NULL);
    *out = (tensor){dtype, *shape, count, NULL, &w->base};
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

/* True for a tensor that a rehearsal leaves as untouched pages. Indices are needed as they are. */
static bool stays_hollow(const mem_budget *budget, const tensor *t) {
    return rehearsal_is_on(budget) && tensor_pages_for(tensor_bytes(t)) &&
           dtype_in(t->dtype, DTYPES_PLAIN & ~DTYPES_INDEX);
}

/* Called with the lock held. */
static tufa_status *make_plain(weight *w, tensor_pages *pages) {
    if (w->plain.data) return NULL;
    TRY(tensor_alloc_on(pages, w->budget, w->dtype, &w->shape, &w->plain));
    const bool is_hollow = stays_hollow(w->budget, &w->plain);
    if (!w->source) {
        const packing *p = w->invertible;
        if (!is_hollow) p->layout.unpack(&p->layout, p->bytes.data, w->plain.data);
        return NULL;
    }
    tufa_status *error = is_hollow ? NULL : w->source->read(w->source, &w->plain);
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
    tufa_status *error = make_plain(w, &(tensor_pages){0});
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

static int64_t count_nonzeros(const uint32_t *bits, int64_t count) {
    enum { SAMPLES = 256 };
    int64_t found = 0;
    for (uint64_t i = 0; i < SAMPLES; i++) /* scattered, since zeros may come in whole rows */
        found += bits[i * UINT64_C(2654435761) % (uint64_t)count] << 1 != 0;
    if (found > SAMPLES * 2 / 3) return count;
    found = 0;
    for (int64_t i = 0; i < count; i++) found += bits[i] << 1 != 0;
    return found;
}

tufa_status *weight_count_nonzeros(const tensor *t, int64_t *out) {
    *out = t->count;
    if (!tensor_is_deferred(t) || !t->count) return NULL;
    weight *w = (weight *)t->owner;
    if (rehearsal_is_on(w->budget)) return NULL;
    pthread_mutex_lock(&w->lock);
    tufa_status *error = w->nonzeros < 0 ? make_plain(w, &(tensor_pages){0}) : NULL;
    if (!error && w->nonzeros < 0) w->nonzeros = count_nonzeros(w->plain.data, t->count);
    *out = w->nonzeros;
    pthread_mutex_unlock(&w->lock);
    return error;
}

/* ---- Packing ---- */

typedef struct {
    weight_job *job;
    mem_budget *budget;
    tensor_pages pages; /* for what it makes */
    tufa_status *error;
} task;

static tufa_status *pack_plain(task *t, const tensor *plain, tensor *out) {
    const weight_layout *layout = t->job->layout;
    TRY(tensor_alloc_on(&t->pages, t->budget, TUFA_U8, &SHAPE(layout->size), out));
    if (!stays_hollow(t->budget, out)) layout->pack(layout, plain->data, out->data);
    return NULL;
}

/* This and the next two are called with the lock held. */
static const packing *find_packing(const weight *w, const weight_layout *layout) {
    const packing *p = w->packings;
    while (p && memcmp(&p->layout, layout, sizeof *layout)) p = p->next;
    return p;
}

static tufa_status *add_packing(weight *w, task *t) {
    TRY(make_plain(w, &(tensor_pages){0}));
    packing *p;
    TRY_ALLOC(p = mem_alloc(sizeof *p));
    *p = (packing){.next = w->packings, .layout = *t->job->layout};
    tufa_status *error = pack_plain(t, &w->plain, &p->bytes);
    if (error) {
        mem_free(p);
        return error;
    }
    w->packings = p;
    if (p->layout.unpack) w->invertible = p;
    /* While a plan still reads the plain elements, letting go would only invite a second copy. */
    if (w->invertible && tensor_is_unique(&w->plain)) tensor_release(&w->plain);
    return NULL;
}

static tufa_status *prepare_weight(weight *w, task *t) {
    const weight_layout *layout = t->job->layout;
    if (!layout) return w->source ? make_plain(w, &t->pages) : NULL;
    if (!find_packing(w, layout)) TRY(add_packing(w, t));
    t->job->packed = tensor_share(&find_packing(w, layout)->bytes);
    return NULL;
}

static void run_task(const void *tasks, int64_t index, int worker) {
    (void)worker;
    task *t = (task *)tasks + index;
    weight_job *job = t->job;
    if (tensor_is_deferred(&job->constant)) {
        weight *w = (weight *)job->constant.owner;
        pthread_mutex_lock(&w->lock);
        t->error = prepare_weight(w, t);
        pthread_mutex_unlock(&w->lock);
    } else if (job->layout) t->error = pack_plain(t, &job->constant, &job->packed);
    mem_unmap(t->pages.data, t->pages.size); /* if another job has done the work since */
}

static size_t bytes_to_make(const weight_job *job) {
    if (!tensor_is_deferred(&job->constant)) return job->layout ? (size_t)job->layout->size : 0;
    weight *w = (weight *)job->constant.owner;
    pthread_mutex_lock(&w->lock);
    bool is_made = job->layout ? find_packing(w, job->layout) != NULL : !w->source;
    pthread_mutex_unlock(&w->lock);
    return is_made ? 0 : job->layout ? (size_t)job->layout->size : tensor_bytes(&job->constant);
}

/* Gives the tasks their parts of one mapping, and returns its size. Without, each maps its own. */
static size_t map_pages(task *tasks, size_t count) {
    size_t total = 0;
    bool fits = true;
    for (task *t = tasks; t < tasks + count; t++) {
        t->pages.size = tensor_pages_for(bytes_to_make(t->job));
        fits &= !__builtin_add_overflow(total, t->pages.size, &total) && total < SIZE_MAX / 4;
    }
    char *next = fits && total ? mem_map(total) : NULL;
    for (task *t = tasks; t < tasks + count; t++) {
        t->pages = next && t->pages.size ? (tensor_pages){next, t->pages.size} : (tensor_pages){0};
        if (next) next += t->pages.size;
    }
    return total;
}

/* A rehearsal does its jobs one by one, so that it always counts the same. This counts what real
 * threads would add at once, each before it lets its plain elements go. */
static tufa_status *count_overlap(mem_budget *budget, const task *tasks, size_t count,
                                  int threads) {
    size_t overlap = 0;
    for (size_t above = SIZE_MAX, largest; threads > 0 && above; above = largest) {
        largest = 0;
        for (const task *t = tasks; t < tasks + count; t++)
            if (t->pages.size < above && t->pages.size > largest) largest = t->pages.size;
        for (const task *t = tasks; t < tasks + count; t++)
            if (t->pages.size == largest && threads-- > 0) overlap += largest;
    }
    TRY(mem_budget_take(budget, overlap));
    mem_budget_give(budget, overlap);
    return NULL;
}

tufa_status *weight_prepare(mem_budget *budget, thread_pool *pool, weight_job *jobs, size_t count) {
    task *tasks;
    TRY_ALLOC(tasks = mem_zalloc(count * sizeof *tasks));
    for (size_t i = 0; i < count; i++) tasks[i] = (task){&jobs[i], .budget = budget};
    const bool wants_pool = map_pages(tasks, count) >= FEWEST_BYTES_WORTH_THREADS && pool;
    const bool is_rehearsed = wants_pool && rehearsal_is_on(budget);
    const bool is_shared = wants_pool && !is_rehearsed && pool_try_acquire(pool);
    tufa_status *error =
        is_rehearsed ? count_overlap(budget, tasks, count, pool_threads(pool)) : NULL;
    pool_for(is_shared ? pool : NULL, (int64_t)count, run_task, tasks);
    if (is_shared) pool_release(pool);
    for (size_t i = 0; i < count; i++)
        if (error) tufa_status_free(tasks[i].error);
        else error = tasks[i].error;
    mem_free(tasks);
    return error;
}
