/* `tufa kube install`: the objects that run the webhook, the extender and the node agent. */
#include "base/file.h"
#include "base/hash.h"
#include "kube/certificate.h"
#include "kube/wishes.h"

#define OWN_NAMESPACE "tufa-system"

static tufa_status *install_check(cli_args *args) {
    TRY(wishes_check_image(args, FLAG_SCHEDULER_IMAGE));
    TRY(wishes_check_host_path(args, FLAG_CACHE));
    return wishes_of_place(args, &(place_wish){0});
}

/* There is no key if the user brings a Secret. */
static tufa_status *find_trust(cli_args *args, const char *namespace, str *authority, str *key) {
    const char *path = flag_value(args, FLAG_WEBHOOK_CA), *host;
    TRY_ALLOC(host = arena_printf(&args->arena, "tufa-webhook.%s.svc", namespace));
    if (!path) return certificate_make(host, &args->arena, authority, key);
    TRY(file_read_path(path, &args->arena, authority));
    TRY(certificate_check(*authority), "%s", path);
    return NULL;
}

static tufa_status *install_execute(cli_args *args, text *out) {
    place_wish place;
    TRY(wishes_of_place(args, &place));
    /* Another may hold the user's pods: its security is not ours to loosen, nor it to delete. */
    place.namespace = place.namespace ?: OWN_NAMESPACE;
    const bool is_own = !strcmp(place.namespace, OWN_NAMESPACE);
    if (!is_own)
        command_tell("the namespace %s must exist, and allow the agent's host path",
                     place.namespace);
    str authority, key = {0};
    const char *encoded_authority, *encoded_key = NULL;
    TRY(find_trust(args, place.namespace, &authority, &key));
    TRY_ALLOC(encoded_authority = certificate_base64(authority, &args->arena));
    if (key.size) TRY_ALLOC(encoded_key = certificate_base64(key, &args->arena));

    template_values v = {0};
    wishes_add_place(&place, &v);
    template_add(&v, "own_namespace", is_own ? "" : NULL);
    template_add(&v, "authority", encoded_authority);
    template_add(&v, "key", encoded_key);
    template_printf(&v, "checksum", "%016" PRIx64, hash_fingerprint(authority));
    template_add(&v, "scheduler_image", flag_value(args, FLAG_SCHEDULER_IMAGE));
    template_add(&v, "cache", flag_value(args, FLAG_CACHE) ?: USUAL_CACHE);
    return template_render("install", &v, out);
}

const cli_command kube_install = {
    .name = "install",
    .summary = "Print the objects that run the webhook, the extender and the node agent.",
    .examples = "  tufa kube install --image tufa:1 --claim models | kubectl apply -f -\n",
    .operands = "",
    .flags = FLAGS_FROM(IMAGE, HOST_PATH) | FLAG(CACHE) | FLAG(SCHEDULER_IMAGE) | FLAG(WEBHOOK_CA) |
             FLAG(HELP),
    .check = install_check,
    .execute = install_execute,
};
