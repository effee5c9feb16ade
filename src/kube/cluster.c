#include "kube/cluster.h"

#include <stdlib.h>

#include "base/file.h"
#include "kube/document.h"
#include "kube/flags.h"
#include "net/client.h"

enum { PATIENCE_MS = 4000 }; /* so that the webhook can answer in its own time */

tufa_status *cluster_find(cli_args *args, cluster *out) {
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    out->credentials =
        flag_value(args, FLAG_CREDENTIALS) ?: "/var/run/secrets/kubernetes.io/serviceaccount";
    out->address = flag_value(args, FLAG_API_SERVER);
    if (out->address && str_starts_with(str_of(out->address), str_of("https://")))
        out->address += strlen("https://");
    if (!out->address && host && port)
        TRY_ALLOC(out->address = arena_printf(&args->arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s",
                                              host, port));
    return NULL;
}

static tufa_status *describe_call(const cluster *c, const char *patch, mem_arena *arena,
                                  net_question *out) {
    const char *token_path;
    str token;
    TRY_ALLOC(token_path = arena_printf(arena, "%s/token", c->credentials));
    TRY(file_read_path(token_path, arena, &token));
    TRY_ALLOC(out->authorities_path = arena_printf(arena, "%s/ca.crt", c->credentials));
    TRY_ALLOC(out->headers = arena_printf(
                  arena, "Authorization: Bearer %.*s\r\nAccept: application/json\r\n%s",
                  (int)strcspn(token.data, "\r\n"), token.data,
                  patch ? "Content-Type: application/merge-patch+json\r\n" : ""));
    return NULL;
}

tufa_status *cluster_call(const cluster *c, const char *path, const char *patch, mem_arena *arena,
                          str *out) {
    if (!c->address)
        return status_new(TUFA_FAILED_PRECONDITION,
                          "this is not running in a pod, and has no --api-server");
    net_question question = {.address = c->address,
                             .method = patch ? "PATCH" : "GET",
                             .path = path,
                             .body = str_of(patch ?: ""),
                             .timeout_ms = PATIENCE_MS};
    int status;
    TRY(describe_call(c, patch, arena, &question));
    TRY(net_ask(&question, arena, &status, out), "the API server at %s", c->address);
    TRY(doc_check(*out), "the API server's answer, with HTTP status %d", status);
    if (status == 200) return NULL;
    const char *message;
    TRY(doc_text(doc_member(*out, "message"), arena, &message));
    return status_new(status == 404 ? TUFA_NOT_FOUND : TUFA_FAILED_PRECONDITION,
                      "the API server answered %d: %s", status, message ?: "");
}
