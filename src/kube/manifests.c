/* `tufa kube manifests`: the objects that serve a model, or that score a table with it. */
#include "base/file.h"
#include "kube/spelling.h"
#include "kube/wishes.h"

/* In MiB. Beyond its models, a pod has room for the requests that wait, and as much again for what
 * is being decoded: JSON, or a Job's pictures. */
enum { WAITING_ROOM = 256, SPARE_ROOM = 2 * WAITING_ROOM };

typedef struct {
    const workload_wish *wish;
    kube_model found; /* what MODEL names */
    mem_arena *arena;
    text *out;
} writer;

/* A Deployment, or the Job. */
typedef struct {
    const char *component, *suffix;
    kube_model model;
    bool is_pinned;
} workload;

/* Where the model is, from the top of the volume. */
static const char *place_of(const writer *w, const workload *load) {
    if (!load->is_pinned) return w->wish->model_name;
    bool is_file = file_kind_of(load->model.path) == FILE_REGULAR;
    return arena_printf(w->arena, "%s/%s%s%s", w->wish->model_name, load->model.version_name,
                        is_file ? "/" : "", is_file ? basename(load->model.path) : "");
}

/* The budget is twice the request, since a server holds two versions while it swaps them. It keeps
 * to that budget itself, so that a large version or request is refused and the pod is not killed.
 */
static tufa_status *add_pod(const writer *w, const workload *load, template_values *v) {
    const workload_wish *wish = w->wish;
    const char *place;
    int64_t bytes;
    TRY_ALLOC(place = place_of(w, load));
    TRY(model_measure(load->model.path, wish->use, &bytes));
    wishes_add_place(&wish->place, v);
    template_add(v, "name", wish->name);
    template_add(v, "component", load->component);
    template_add(v, "model", place);
    template_add(v, "scheduler", wish->scheduler);
    template_printf(v, "threads", "%" PRId64, wish->use.threads);
    template_printf(v, "batch_size", "%" PRId64, wish->use.batch);
    const int64_t request = spelling_mebibytes(bytes), budget = 2 * request;
    template_printf(v, "memory", "%" PRId64, request);
    template_printf(v, "memory_budget", "%" PRId64, budget);
    template_printf(v, "memory_limit", "%" PRId64, budget + SPARE_ROOM);
    const volume_wish *volume = &wish->place.models;
    command_tell("the pods read %s%s on %s %s", place, load->is_pinned ? "" : "/VERSION",
                 volume->claim ? "the claim" : "each node, under",
                 volume->claim ?: volume->host_path);
    return NULL;
}

static void add_waypoint(const workload_wish *wish, template_values *v) {
    template_add(v, "waypoint", wish->waypoint);
    template_add(v, "waypoint_namespace", wish->waypoint_namespace);
    template_add(v, "gateway", wish->has_gateway ? "" : NULL);
}

static tufa_status *write_server(const writer *w, const workload *load) {
    const workload_wish *wish = w->wish;
    template_values v = {0};
    TRY(add_pod(w, load, &v));
    add_waypoint(wish, &v);
    template_printf(&v, "instance", "%s%s", wish->name, load->suffix);
    template_printf(&v, "min_replicas", "%" PRId64, *load->suffix ? 1 : wish->min_replicas);
    template_printf(&v, "max_replicas", "%" PRId64, wish->max_replicas);
    if (load->is_pinned) {
        template_printf(&v, "version", "%" PRId64, load->model.version);
        template_printf(&v, "config",
                        "model_config_list { config { name: '%s' base_path: '/models/%s' "
                        "model_platform: 'tensorflow' "
                        "model_version_policy { specific { versions: %" PRId64 " } } } }",
                        wish->model_name, wish->model_name, load->model.version);
    } else {
        template_argument(&v, "argument", "--model_name=%s", wish->model_name);
        template_argument(&v, "argument", "--model_base_path=/models/%s", wish->model_name);
    }
    template_argument(&v, "argument", "--tensorflow_intra_op_parallelism=%" PRId64,
                      wish->use.threads);
    template_argument(&v, "argument", "--grpc_max_threads=%" PRId64, wish->use.threads);
    template_argument(&v, "argument", "--largest_batch=%" PRId64, wish->use.batch);
    template_argument(&v, "argument", "--max_request_memory=%dMi", WAITING_ROOM);
    LIST_EACH(word, &wish->arguments) template_argument(&v, "argument", "%s", *word);
    return template_render("server", &v, w->out);
}

static tufa_status *write_job(const writer *w, const workload *load) {
    const workload_wish *wish = w->wish;
    const char *place, *inner = NULL;
    TRY_ALLOC(place = place_of(w, load));
    TRY(folders_find_model(load->model.path, false, w->arena, &inner));
    template_values v = {0};
    TRY(add_pod(w, load, &v));
    template_add(&v, "writes", "");
    template_printf(&v, "shards", "%" PRId64, wish->shards);
    template_argument(&v, "argument", "/models/%s%s", place,
                      inner ? inner + strlen(load->model.path) : "");
    template_argument(&v, "argument", "--threads=%" PRId64, wish->use.threads);
    if (wish->has_batch_size)
        template_argument(&v, "argument", "--batch-size=%" PRId64, wish->use.batch);
    LIST_EACH(input, &wish->inputs) template_argument(&v, "argument", "--inputs=%s", *input);
    LIST_EACH(word, &wish->arguments) template_argument(&v, "argument", "%s", *word);
    template_argument(&v, "output_stem", "%.*s", STR_ARGS(wish->output_stem));
    template_argument(&v, "output_extension", "%.*s", STR_ARGS(wish->output_extension));
    /* The kubelet cannot mount one claim as two volumes. */
    const char *claim = wish->data.claim, *other = wish->place.models.claim;
    bool is_shared = claim && other && !strcmp(claim, other);
    template_add(&v, is_shared ? "shared_claim" : "data_claim", claim);
    template_add(&v, "data_host_path", wish->data.host_path);
    return template_render("job", &v, w->out);
}

static tufa_status *write_route(const writer *w, const char *port_name, const char *port) {
    template_values v = {0};
    wishes_add_place(&w->wish->place, &v);
    template_add(&v, "name", w->wish->name);
    template_add(&v, "port_name", port_name);
    template_add(&v, "port", port);
    template_printf(&v, "stable_weight", "%" PRId64, 100 - w->wish->canary_percent);
    template_printf(&v, "canary_weight", "%" PRId64, w->wish->canary_percent);
    return template_render("route", &v, w->out);
}

static tufa_status *write_gateway(const writer *w) {
    template_values v = {0};
    wishes_add_place(&w->wish->place, &v);
    add_waypoint(w->wish, &v);
    return template_render("waypoint", &v, w->out);
}

/* A model that is in no numbered folder stands for whichever version is asked for. */
static tufa_status *pin(const writer *w, int64_t version, workload *load) {
    load->is_pinned = true;
    TRY(model_find_version(&w->found, version, w->arena, &load->model));
    REQUIRE(load->model.path || w->found.version == MODEL_NO_VERSION,
            "%s has no version %" PRId64 " beside it, so its memory cannot be measured",
            w->found.path, version);
    if (!load->model.path) load->model.path = w->found.path;
    return NULL;
}

/* Beside a canary it is never a guess: the latest other may be one that was rolled back. */
static tufa_status *pin_stable(const writer *w, workload *load) {
    if (w->wish->version != MODEL_NO_VERSION) return pin(w, w->wish->version, load);
    int64_t version = w->found.version == MODEL_NO_VERSION ? 1 : w->found.version, others = 0;
    if (w->found.was_chosen && w->wish->canary != MODEL_NO_VERSION)
        LIST_EACH(v, &w->found.versions)
            if (v->number != w->wish->canary) version = v->number, others++;
    REQUIRE(others <= 1,
            "--canary: %" PRId64
            " other versions could be the stable one; name it with --model-version",
            others);
    return pin(w, version, load);
}

static tufa_status *write_canary(const writer *w, const workload *stable, const workload *canary) {
    REQUIRE(w->wish->canary != stable->model.version,
            "--canary: version %" PRId64
            " is also the stable one; name another with --model-version",
            w->wish->canary);
    TRY(write_server(w, canary));
    if (!w->wish->waypoint)
        command_tell(
            "warning: without --waypoint, the canary gets requests only if its namespace uses one");
    return write_route(w, "grpc", "8500") ?: write_route(w, "http", "8501");
}

static tufa_status *manifests_check(cli_args *args) {
    return wishes_of_workload(args, &(workload_wish){0});
}

static tufa_status *manifests_execute(cli_args *args, text *out) {
    workload_wish wish;
    writer w = {.wish = &wish, .arena = &args->arena, .out = out};
    TRY(wishes_of_workload(args, &wish));
    TRY(model_find(args->model, w.arena, &w.found));
    workload load = {wish.shards ? "job" : "server", "", w.found, false};
    workload canary = {.component = "canary", .suffix = "-canary"};
    bool has_canary = wish.canary != MODEL_NO_VERSION;
    if (has_canary) TRY(pin(&w, wish.canary, &canary));
    if (wish.shards || has_canary || wish.version != MODEL_NO_VERSION) TRY(pin_stable(&w, &load));
    if (wish.shards) return write_job(&w, &load);
    REQUIRE(
        file_kind_of(load.model.path) == FILE_FOLDER,
        "%s: a server takes the folder of a version, which holds a SavedModel or a model.tflite. "
        "Only a --job takes any model file",
        args->model);
    TRY(write_server(&w, &load));
    if (has_canary) TRY(write_canary(&w, &load, &canary));
    return wish.has_gateway ? write_gateway(&w) : NULL;
}

const cli_command kube_manifests = {
    .name = "manifests",
    .summary = "Print the objects that serve a model, or that score a table with it.",
    .examples =
        "  tufa kube manifests models/ranker --name ranker --image tufa:1 | kubectl apply -f -\n"
        "  tufa kube manifests models/ranker --name ranker --image tufa:1 --waypoint edge --canary "
        "2=10\n"
        "  tufa kube manifests models/ranker --name ranker --image tufa:1 --job --inputs big.csv\n",
    .flags = FLAGS_FROM(NAME, DATA_HOST_PATH) | FLAG(HELP),
    .check = manifests_check,
    .execute = manifests_execute,
};
