#include "serve/metrics.h"

#include <pthread.h>

#include "base/limits.h"
#include "base/list.h"
#include "base/object.h"
#include "data/utf8.h"

/* A counted object. One with no labels at all, not even "", only declares its metric. */
typedef struct metric_series {
    object base;
    const metric_def *def;
    text labels; /* as they are written between the braces */
    _Atomic double value; /* a histogram's sum */
    _Atomic int64_t counts[];
} series;

struct metrics {
    pthread_mutex_t lock;
    mem_arena arena;
    LIST(series *) all; /* in order of name, and then of labels */
    int strangers;
};

static void series_destroy(object *self) {
    text_free(&((series *)self)->labels);
    mem_free(self);
}

static const object_class series_class = {"series", series_destroy};

tufa_status *metrics_new(metrics **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    pthread_mutex_init(&(*out)->lock, NULL);
    return NULL;
}

void metrics_free(metrics *m) {
    if (!m) return;
    LIST_EACH(s, &m->all) object_release(*s);
    arena_free(&m->arena);
    pthread_mutex_destroy(&m->lock);
    mem_free(m);
}

/* ---- Finding a series ---- */

static void add_label_value(text *out, str value) {
    for (size_t at = 0; at < value.size;) {
        char bytes[4];
        uint32_t code = utf8_next(value, &at);
        if (code == '"' || code == '\\' || code == '\n')
            text_printf(out, "\\%c", code == '\n' ? 'n' : (char)code);
        else text_append(out, bytes, utf8_put(code < ' ' ? UTF8_INVALID : code, bytes));
    }
}

static text render(const metric_def *def, const char *const *values, size_t longest) {
    text labels = {0};
    text_add(&labels, "");
    for (int i = 0; i < METRIC_MOST_LABELS && def->labels[i]; i++) {
        text_printf(&labels, "%s%s=\"", i ? "," : "", def->labels[i]);
        add_label_value(&labels, (str){values[i], strnlen(values[i], longest)});
        text_add(&labels, "\"");
    }
    return labels;
}

static int compare(const series *s, const metric_def *def, const text *labels) {
    if (s->def != def) return strcmp(s->def->name, def->name) ?: s->def < def ? -1 : 1;
    if (!s->labels.data || !labels->data) return !!s->labels.data - !!labels->data;
    return strcmp(s->labels.data, labels->data);
}

/* Whether it is there; and where it is, or belongs. */
static bool search(const metrics *m, const metric_def *def, const text *labels, size_t *at) {
    *at = 0;
    for (size_t end = m->all.count; *at < end;) {
        size_t middle = (*at + end) / 2;
        if (compare(m->all.items[middle], def, labels) < 0) *at = middle + 1;
        else end = middle;
    }
    return *at < m->all.count && !compare(m->all.items[*at], def, labels);
}

/* Takes over the labels if it succeeds. */
static bool insert(metrics *m, size_t at, const metric_def *def, text *labels) {
    series *s = mem_zalloc(sizeof *s + ((size_t)def->buckets.count + 1) * sizeof *s->counts);
    tufa_status *error = s ? LIST_PUSH(&m->arena, &m->all, s) : status_no_memory();
    if (!s || error) {
        tufa_status_free(error);
        mem_free(s);
        return false;
    }
    object_init(&s->base, &series_class);
    s->def = def, s->labels = *labels, *labels = (text){0};
    memmove(m->all.items + at + 1, m->all.items + at, (m->all.count - 1 - at) * sizeof(series *));
    m->all.items[at] = s;
    return true;
}

/* Frees the labels. The caller releases the series, if there is one. */
static series *obtain(metrics *m, const metric_def *def, text labels, bool is_strange) {
    size_t at;
    pthread_mutex_lock(&m->lock);
    bool is_there = !labels.failed && search(m, def, &labels, &at);
    if (!is_there && !labels.failed && !(is_strange && m->strangers == LIMIT_STRANGE_SERIES)) {
        is_there = insert(m, at, def, &labels);
        m->strangers += is_strange;
    }
    series *s = is_there ? object_retain(m->all.items[at]) : NULL;
    pthread_mutex_unlock(&m->lock);
    text_free(&labels);
    return s;
}

void metrics_declare(metrics *m, const metric_def *def) {
    if (m) object_release(obtain(m, def, (text){0}, false));
}

void metrics_forget(metrics *m, const metric_def *def, const char *const *labels) {
    if (!m) return;
    text rendered = render(def, labels, SIZE_MAX / 2);
    size_t at;
    pthread_mutex_lock(&m->lock);
    if (!rendered.failed && search(m, def, &rendered, &at) &&
        object_is_unique(&m->all.items[at]->base)) {
        object_release(m->all.items[at]);
        memmove(m->all.items + at, m->all.items + at + 1, (--m->all.count - at) * sizeof(series *));
    }
    pthread_mutex_unlock(&m->lock);
    text_free(&rendered);
}

/* ---- Recording ---- */

static void record(series *s, double value) {
    if (!s) return;
    const metric_def *def = s->def;
    double old = atomic_load_explicit(&s->value, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&s->value, &old,
                                         def->kind == METRIC_GAUGE ? value : old + value)) {
    }
    if (def->kind != METRIC_HISTOGRAM) return;
    int bucket = 0;
    for (double bound = def->buckets.first; bucket < def->buckets.count && value > bound; bucket++)
        bound *= def->buckets.growth;
    atomic_fetch_add_explicit(&s->counts[bucket], 1, memory_order_relaxed);
}

void metrics_record(metrics *m, const metric_def *def, const char *const *labels, double value) {
    metric_cache once = {NULL};
    metrics_record_cached(m, &once, def, labels, value);
    metric_cache_free(&once);
}

void metrics_record_strange(metrics *m, const metric_def *def, const char *const *labels,
                            double value) {
    if (!m) return;
    series *s = obtain(m, def, render(def, labels, LIMIT_LABEL_BYTES), true);
    if (s) record(s, value);
    else metrics_record(m, def, METRIC_LABELS("(other)", labels[1], labels[2], labels[3]), value);
    object_release(s);
}

void metrics_record_cached(metrics *m, metric_cache *cache, const metric_def *def,
                           const char *const *labels, double value) {
    if (m && !atomic_load(&cache->series)) {
        series *none = NULL, *found = obtain(m, def, render(def, labels, SIZE_MAX / 2), false);
        if (!atomic_compare_exchange_strong(&cache->series, &none, found)) object_release(found);
    }
    record(atomic_load(&cache->series), value);
}

void metric_cache_free(metric_cache *cache) {
    object_release(atomic_exchange(&cache->series, NULL));
}

/* ---- Writing ---- */

static void write_sample(text *out, const series *s, const char *suffix, double value) {
    text_printf(out, "%s%s{%s} ", s->def->name, suffix, s->labels.data);
    text_real(out, value, false);
    text_add(out, "\n");
}

static void write_histogram(text *out, const series *s) {
    const metric_buckets *buckets = &s->def->buckets;
    int64_t total = 0;
    double bound = buckets->first;
    for (int i = 0; i <= buckets->count; i++) {
        total += s->counts[i];
        text_printf(out, "%s_bucket{%s%sle=\"", s->def->name, s->labels.data,
                    s->labels.size ? "," : "");
        if (i < buckets->count) text_printf(out, "%g", bound);
        else text_add(out, "+Inf");
        text_printf(out, "\"} %" PRId64 "\n", total);
        bound *= buckets->growth;
    }
    write_sample(out, s, "_sum", s->value);
    write_sample(out, s, "_count", (double)total);
}

void metrics_write(metrics *m, text *out) {
    static const char *const kinds[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge", [METRIC_HISTOGRAM] = "histogram"};
    pthread_mutex_lock(&m->lock);
    LIST_EACH(item, &m->all) {
        const series *s = *item;
        const metric_def *def = s->def;
        if (item == m->all.items || def != item[-1]->def)
            text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", def->name, def->help, def->name,
                        kinds[def->kind]);
        if (!s->labels.data) continue;
        if (def->kind == METRIC_HISTOGRAM) write_histogram(out, s);
        else write_sample(out, s, "", s->value);
    }
    pthread_mutex_unlock(&m->lock);
}
