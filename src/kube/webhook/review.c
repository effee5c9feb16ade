#include "kube/webhook/review.h"

#include "kube/certificate.h"
#include "kube/spelling.h"
#include "serve/log.h"

static tufa_status *check_same_keys(review *r, const char *field, str from, str to) {
    map others;
    TRY(doc_index(to, &r->arena, &others));
    for (doc_cursor c = doc_enter(from); doc_next(&c);) {
        if (!str_starts_with(c.key, str_of(KEY_PREFIX))) continue;
        const str *other = map_get(&others, c.key);
        REQUIRE(other && str_equal(c.value, *other),
                "the %s %.*s cannot be added, changed or removed once a pod exists, since it "
                "decides how the pod is admitted",
                field, STR_ARGS(c.key));
    }
    return NULL;
}

/* Otherwise a pod could shed what selects it, and then gain an ephemeral container unseen. */
static tufa_status *check_keys_stay(review *r) {
    static const char *const fields[][2] = {{"label", "metadata.labels"},
                                            {"annotation", "metadata.annotations"}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        str before = doc_at(r->old_pod, fields[i][1]), after = doc_at(r->pod, fields[i][1]);
        TRY(check_same_keys(r, fields[i][0], before, after));
        TRY(check_same_keys(r, fields[i][0], after, before));
    }
    return NULL;
}

/* A plain update cannot touch memory or secrets, and must go through even if the model has gone. */
static const struct {
    bool is_mutating;
    unsigned kinds;
    review_check *check;
} checks[] = {
    {true, REVIEW_CREATE, review_request_memory},
    {false, REVIEW_UPDATE | REVIEW_RESIZE | REVIEW_DEBUG, check_keys_stay},
    {false, REVIEW_CREATE | REVIEW_DEBUG, review_check_secrets},
    {false, REVIEW_CREATE | REVIEW_RESIZE, review_check_memory},
};

static review_kind kind_of(str operation, str part) {
    if (str_is(operation, "CREATE")) return part.size ? 0 : REVIEW_CREATE;
    if (!str_is(operation, "UPDATE")) return 0;
    if (str_is(part, "resize")) return REVIEW_RESIZE;
    return str_is(part, "ephemeralcontainers") ? REVIEW_DEBUG : REVIEW_UPDATE;
}

static tufa_status *read_request(str body, str *uid, review *r) {
    TRY(doc_check(body));
    str request = doc_member(body, "request"),
        operation = doc_name(doc_member(request, "operation"));
    *uid = doc_name(doc_member(request, "uid"));
    REQUIRE(str_is(doc_name(doc_member(body, "apiVersion")), "admission.k8s.io/v1") &&
                str_is(doc_name(doc_member(body, "kind")), "AdmissionReview"),
            "expected an AdmissionReview of admission.k8s.io/v1");
    REQUIRE(uid->size, "request.uid is missing");
    REQUIRE(str_find_word("CREATE UPDATE DELETE CONNECT", operation) >= 0,
            "request.operation is missing or unknown");
    r->kind = kind_of(operation, doc_name(doc_member(request, "subResource")));
    if (!r->kind) return NULL;
    REQUIRE(str_is(doc_name(doc_at(request, "kind.kind")), "Pod"), "request.kind is not Pod");
    r->namespace = doc_name(doc_member(request, "namespace"));
    r->pod = doc_member(request, "object");
    r->old_pod = doc_member(request, "oldObject");
    TRY(spelling_check_name(NAME_NAMESPACE, r->namespace, 0), "request.namespace");
    REQUIRE(doc_is_list(doc_at(r->pod, "spec.containers")),
            "request.object has no list of containers");
    REQUIRE(r->kind == REVIEW_CREATE || doc_is_object(r->old_pod), "request.oldObject is missing");
    if (r->kind == REVIEW_CREATE) r->old_pod = (str){0};
    return NULL;
}

static tufa_status *run_checks(review *r, bool is_mutating, const char **patch) {
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i].is_mutating == is_mutating && checks[i].kinds & r->kind)
            TRY(checks[i].check(r));
    if (!r->patch.size) return text_status(&r->patch);
    text_add(&r->patch, "]");
    TRY(text_status(&r->patch));
    *r->patch.data = '[';
    TRY_ALLOC(*patch = certificate_base64(text_str(&r->patch), &r->arena));
    return NULL;
}

/* It frees the refusal. */
static void write_response(str uid, tufa_status *refusal, int code, const char *patch, str warnings,
                           text *out) {
    text_printf(out,
                "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\","
                "\"response\":{\"uid\":\"%.*s\",\"allowed\":%s",
                STR_ARGS(uid), refusal ? "false" : "true");
    if (refusal) {
        log_line(LOG_INFO, "refused: %s", tufa_status_message(refusal));
        text_printf(out, ",\"status\":{\"code\":%d,\"message\":", code);
        json_string(out, str_of(tufa_status_message(refusal)));
        text_add(out, "}");
    } else if (patch) text_printf(out, ",\"patchType\":\"JSONPatch\",\"patch\":\"%s\"", patch);
    if (warnings.size) text_printf(out, ",\"warnings\":[%.*s]", STR_ARGS(warnings));
    text_add(out, "}}");
    tufa_status_free(refusal);
}

void review_answer(const webhook *w, bool is_mutating, str body, int64_t deadline, text *out) {
    review r = {.webhook = w, .deadline = deadline};
    str uid = {0};
    const char *patch = NULL;
    tufa_status *malformed = read_request(body, &uid, &r);
    tufa_status *refusal = malformed ? status_wrap(malformed, "a malformed review")
                                     : run_checks(&r, is_mutating, &patch);
    str warnings = is_mutating || r.warnings.failed ? (str){0} : text_str(&r.warnings);
    write_response(uid, refusal, malformed ? 400 : 403, patch, warnings, out);
    text_free(&r.patch), text_free(&r.warnings);
    arena_free(&r.arena);
}

void review_refuse(str body, const char *reason, text *out) {
    str uid = {0};
    tufa_status_free(read_request(body, &uid, &(review){0}));
    write_response(uid, status_new(TUFA_RESOURCE_EXHAUSTED, "%s", reason), 429, NULL, (str){0},
                   out);
}
