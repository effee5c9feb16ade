/* A pod's memory, against what its model needs. */
#include "base/file.h"
#include "base/limits.h"
#include "base/size.h"
#include "kube/spelling.h"
#include "kube/webhook/review.h"

enum { UNSET = -1 };

/* The container that serves the model. */
typedef struct {
    const char *model; /* NULL if the pod names none */
    model_use use;
    const char *list; /* of the spec; a sidecar is among the init containers */
    size_t index;
    str name, resources, arguments;
} host;

static tufa_status *read_count(str annotations, const char *key, int64_t most, int64_t *out) {
    str value = doc_member(annotations, key);
    REQUIRE(!value.size || (str_to_int(doc_name(value), out) && *out >= 1 && *out <= most),
            "the annotation %s must be a whole number from 1 to %" PRId64, key, most);
    return NULL;
}

static tufa_status *find_container(str pod, str wanted, host *out) {
    static const char *const lists[] = {"containers", "initContainers"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (doc_cursor c = doc_enter(doc_member(doc_member(pod, "spec"), lists[i]));
             doc_next(&c);) {
            out->name = doc_name(doc_member(c.value, "name"));
            out->list = lists[i], out->index = c.index;
            out->resources = doc_member(c.value, "resources");
            out->arguments = doc_member(c.value, "args");
            if (!wanted.size || str_equal(out->name, wanted)) return NULL;
        }
    return status_invalid("the pod has no container \"%.*s\", which " KEY_CONTAINER " names",
                          STR_ARGS(wanted));
}

static tufa_status *find_host(review *r, str pod, host *out) {
    str annotations = doc_at(pod, "metadata.annotations"),
        model = doc_member(annotations, KEY_MODEL);
    *out = (host){.use = {MODEL_USUAL_THREADS, MODEL_USUAL_BATCH}};
    if (!model.size) return NULL;
    TRY(doc_text(model, &r->arena, &out->model), "the annotation " KEY_MODEL);
    REQUIRE(out->model && *out->model, "the annotation " KEY_MODEL " names no model");
    TRY(read_count(annotations, KEY_THREADS, LIMIT_THREADS, &out->use.threads));
    TRY(read_count(annotations, KEY_BATCH_SIZE, LIMIT_POD_BATCH, &out->use.batch));
    return find_container(pod, doc_name(doc_member(annotations, KEY_CONTAINER)), out);
}

static tufa_status *confine(const review *r, const char *path) {
    REQUIRE(file_is_within(path, r->webhook->model_root), "a link leads out of the model root");
    return NULL;
}

/* Confined before anything is looked at, so that a refusal tells nothing of what lies outside. */
static tufa_status *locate(review *r, const char *given, kube_model *out) {
    const char *joined, *path;
    REQUIRE(spelling_stays_within(given), "its path must lead down from the model root");
    TRY_ALLOC(joined = arena_printf(&r->arena, "%s/%s", r->webhook->model_root, given));
    TRY(file_resolve(joined, &r->arena, &path));
    TRY(confine(r, path));
    return model_find(path, &r->arena, out);
}

/* The server's --max_memory, or 0. One that cannot be read may be a $(VARIABLE). */
static tufa_status *find_budget(review *r, const host *h, int64_t *out) {
    static const char flag[] = "--max_memory=";
    *out = 0;
    for (doc_cursor c = doc_enter(h->arguments); doc_next(&c);) {
        const char *word;
        if (!str_starts_with(doc_name(c.value), str_of(flag))) continue;
        TRY(doc_text(c.value, &r->arena, &word));
        tufa_status *unread = size_parse(word + strlen(flag), out);
        if (unread) *out = 0;
        tufa_status_free(unread);
    }
    return NULL;
}

/* Fails as the container's server would. */
static tufa_status *weigh(review *r, const host *h, const char *path, int64_t *bytes) {
    int64_t budget;
    TRY(find_budget(r, h, &budget));
    TRY(scales_weigh(r->webhook->scales, path, h->use, r->deadline, bytes));
    REQUIRE(!budget || *bytes - MODEL_PROCESS_BYTES <= budget,
            "it needs %s, which is over the server's --max_memory of %s",
            SIZE_TEXT(*bytes - MODEL_PROCESS_BYTES), SIZE_TEXT(budget));
    return NULL;
}

/* The version below stands in for one that fails, as it will in the server. Otherwise one bad
 * export would stop every pod from being replaced. */
static tufa_status *weigh_served(review *r, const host *h, int64_t *bytes) {
    kube_model found;
    TRY(locate(r, h->model, &found));
    kube_model tried = found;
    for (int stand_ins = 0;; stand_ins++) {
        TRY(confine(r, tried.path));
        tufa_status *fault = weigh(r, h, tried.path, bytes);
        if (!fault || !found.was_chosen) return fault;
        fault = status_wrap(fault, "version %" PRId64, tried.version);
        int64_t below = MODEL_NO_VERSION;
        LIST_EACH(v, &found.versions)
            if (v->number < tried.version) below = int_max(below, v->number);
        if (below == MODEL_NO_VERSION || stand_ins == FOLDERS_MOST_STAND_INS ||
            tufa_status_code(fault) == TUFA_DEADLINE_EXCEEDED)
            return fault;
        text_add(&r->warnings, r->warnings.size ? "," : "");
        fault = status_wrap(fault, "model \"%s\" has a version that will not be served", h->model);
        json_string(&r->warnings, str_of(tufa_status_message(fault)));
        tufa_status_free(fault);
        TRY(model_find_version(&found, below, &r->arena, &tried));
    }
}

static tufa_status *find_need(review *r, const host *h, int64_t *bytes) {
    TRY(weigh_served(r, h, bytes), "model \"%s\"", h->model);
    return NULL;
}

typedef struct {
    int64_t request, limit; /* or UNSET */
} allowance;

static tufa_status *read_amount(str resources, const char *path, int64_t *out) {
    str value = doc_at(resources, path);
    *out = UNSET;
    REQUIRE(!value.size || spelling_read_bytes(*value.data == '"' ? doc_name(value) : value, out),
            "resources.%s is not a quantity", path);
    return NULL;
}

static tufa_status *read_allowance(str resources, allowance *out) {
    return read_amount(resources, "requests.memory", &out->request)
               ?: read_amount(resources, "limits.memory", &out->limit);
}

static bool is_under(int64_t amount, int64_t need) { return amount != UNSET && amount < need; }

/* The container's own, under any limit on the whole pod. */
static tufa_status *find_allowance(str pod, const host *h, allowance *out) {
    allowance whole;
    TRY(read_allowance(h->resources, out));
    TRY(read_allowance(doc_at(pod, "spec.resources"), &whole));
    if (out->limit == UNSET || is_under(whole.limit, out->limit)) out->limit = whole.limit;
    return NULL;
}

/* ---- Mutating ---- */

/* JSON Patch makes no parents, so the value is added at the first level that is missing. */
static void patch_request(review *r, const host *h, int64_t bytes) {
    int missing = !h->resources.size ? 2 : !doc_member(h->resources, "requests").size;
    static const char *const paths[] = {"/requests/memory", "/requests", ""};
    static const char *const opening[] = {"", "{\"memory\":", "{\"requests\":{\"memory\":"};
    text_printf(&r->patch,
                ",{\"op\":\"add\",\"path\":\"/spec/%s/%zu/resources%s\",\"value\":%s\"%" PRId64
                "Mi\"%.*s}",
                h->list, h->index, paths[missing], opening[missing], spelling_mebibytes(bytes),
                missing, "}}");
}

/* A request for the whole pod has to cover its containers', so it grows by as much. */
static tufa_status *request_memory(review *r) {
    host h;
    allowance own, whole;
    int64_t need = 0;
    TRY(find_host(r, r->pod, &h));
    if (!h.model) return NULL;
    TRY(find_need(r, &h, &need));
    TRY(find_allowance(r->pod, &h, &own));
    TRY(read_allowance(doc_at(r->pod, "spec.resources"), &whole));
    if (own.request >= need || is_under(own.limit, need)) return NULL;
    patch_request(r, &h, need);
    int64_t total = whole.request + need - int_max(own.request, 0);
    if (whole.request != UNSET)
        text_printf(
            &r->patch,
            ",{\"op\":\"add\",\"path\":\"/spec/resources/requests/memory\",\"value\":\"%" PRId64
            "\"}",
            is_under(whole.limit, total) ? whole.limit : total);
    return NULL;
}

/* Faults are left to validation, which sees the pod after every mutation. A model that is still
 * being measured is not: it might be done by then, and the pod would pass with no request. */
tufa_status *review_request_memory(review *r) {
    tufa_status *error = request_memory(r);
    if (!error || tufa_status_code(error) == TUFA_DEADLINE_EXCEEDED) return error;
    tufa_status_free(error);
    return NULL;
}

/* ---- Validating ---- */

static bool has_shrunk(allowance before, allowance after) {
    return after.request < before.request ||
           is_under(after.limit, before.limit == UNSET ? INT64_MAX : before.limit);
}

tufa_status *review_check_memory(review *r) {
    host h, old_host;
    allowance now, before = {UNSET, UNSET};
    int64_t need = 0;
    TRY(find_host(r, r->pod, &h));
    if (!h.model) return NULL;
    TRY(find_allowance(r->pod, &h, &now));
    if (r->kind == REVIEW_RESIZE) {
        TRY(find_host(r, r->old_pod, &old_host) ?: find_allowance(r->old_pod, &old_host, &before));
        if (!has_shrunk(before, now)) return NULL;
    }
    TRY(find_need(r, &h, &need));
    const char *fault = is_under(now.limit, need)                     ? "limit"
                        : now.request < int_min(need, before.request) ? "request"
                                                                      : NULL;
    REQUIRE(!fault,
            "model \"%s\" needs %" PRId64 "Mi of memory, with " KEY_THREADS " %" PRId64
            " and " KEY_BATCH_SIZE " %" PRId64 ", which is over the %s of container \"%.*s\"",
            h.model, spelling_mebibytes(need), h.use.threads, h.use.batch, fault, STR_ARGS(h.name));
    return NULL;
}
