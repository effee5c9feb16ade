/* A pod may use only the secrets that its service account lists. */
#include "kube/spelling.h"
#include "kube/webhook/review.h"

/* Where a secret's name can stand. A list on the way means each of its items. */
static const char *const in_volumes[] = {
    "secret.secretName",         "projected.sources.secret.name", "csi.nodePublishSecretRef.name",
    "azureFile.secretName",      "cephfs.secretRef.name",         "cinder.secretRef.name",
    "flexVolume.secretRef.name", "iscsi.secretRef.name",          "rbd.secretRef.name",
    "scaleIO.secretRef.name",    "storageos.secretRef.name",      NULL};
static const char *const in_containers[] = {"env.valueFrom.secretKeyRef.name",
                                            "envFrom.secretRef.name", NULL};
static const char *const in_references[] = {"name", NULL};

typedef struct {
    const char *list, *item; /* in the pod's spec, and what to call one of them */
    const char *const *paths;
    const char *granted; /* the service account's list */
} user_of_secrets;

static const user_of_secrets users[] = {
    {"volumes", "volume", in_volumes, "secrets"},
    {"initContainers", "init container", in_containers, "secrets"},
    {"containers", "container", in_containers, "secrets"},
    {"ephemeralContainers", "ephemeral container", in_containers, "secrets"},
    {"imagePullSecrets", "pull secret", in_references, "imagePullSecrets"},
};

typedef struct {
    review *review;
    str account_name, account; /* which is fetched at the first secret */
    const user_of_secrets *user;
    map granted; /* to that user; empty until its first secret */
} audit;

static tufa_status *fetch_account(audit *a) {
    review *r = a->review;
    const char *path;
    TRY(spelling_check_name(NAME_OBJECT, a->account_name, 0));
    TRY_ALLOC(path = arena_printf(&r->arena, "/api/v1/namespaces/%.*s/serviceaccounts/%.*s",
                                  STR_ARGS(r->namespace), STR_ARGS(a->account_name)));
    return cluster_call(&r->webhook->cluster, path, NULL, &r->arena, &a->account);
}

static tufa_status *check_secret(audit *a, str value) {
    str name = doc_name(value);
    REQUIRE(*value.data == '"', "a secret's name is not a string");
    if (!name.size) return NULL;
    if (!a->account.size)
        TRY(fetch_account(a),
            "cannot tell whether the service account \"%.*s\" lists the secret \"%.*s\"",
            STR_ARGS(a->account_name), STR_ARGS(name));
    if (!a->granted.count)
        TRY(doc_index(doc_member(a->account, a->user->granted), &a->review->arena, &a->granted));
    REQUIRE(map_get(&a->granted, name),
            "the service account \"%.*s\" does not list the secret \"%.*s\" among its %s",
            STR_ARGS(a->account_name), STR_ARGS(name), a->user->granted);
    return NULL;
}

static tufa_status *check_along(audit *a, str value, str path) {
    str key;
    if (!value.size) return NULL;
    if (!doc_is_list(value))
        return str_next(&path, '.', &key) ? check_along(a, doc_find(value, key), path)
                                          : check_secret(a, value);
    for (doc_cursor item = doc_enter(value); doc_next(&item);)
        TRY(check_along(a, item.value, path));
    return NULL;
}

/* What the pod had before was judged then, and cannot change. */
static tufa_status *check_user(audit *a, str list, str old_list) {
    map judged;
    TRY(doc_index(old_list, &a->review->arena, &judged));
    a->granted = (map){0};
    for (doc_cursor item = doc_enter(list); doc_next(&item);) {
        str name = doc_name(doc_member(item.value, "name"));
        if (map_get(&judged, name)) continue;
        for (const char *const *path = a->user->paths; *path; path++)
            TRY(check_along(a, item.value, str_of(*path)), "%s \"%.*s\"", a->user->item,
                STR_ARGS(name));
    }
    return NULL;
}

tufa_status *review_check_secrets(review *r) {
    str spec = doc_member(r->pod, "spec"), old_spec = doc_member(r->old_pod, "spec");
    audit a = {r, .account_name = doc_name(doc_member(spec, "serviceAccountName"))};
    if (!a.account_name.size) a.account_name = str_of("default");
    for (a.user = users; a.user < users + COUNT_OF(users); a.user++)
        TRY(check_user(&a, doc_member(spec, a.user->list), doc_member(old_spec, a.user->list)));
    return NULL;
}
