#include "kube/wishes.h"

#include "data/results/results.h"
#include "data/rows/paths.h"
#include "kube/spelling.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { USUAL_SHARDS = 4 };

static tufa_status *blame(const cli_args *args, cli_flag flag, tufa_status *error) {
    return error ? status_wrap(error, "--%s \"%s\"", flag_name(args, flag), flag_value(args, flag))
                 : NULL;
}

static tufa_status *take_name(const cli_args *args, cli_flag flag, name_kind kind, size_t reserve,
                              const char **out) {
    *out = flag_value(args, flag);
    return *out ? blame(args, flag, spelling_check_name(kind, str_of(*out), reserve)) : NULL;
}

static bool is_made_of(const char *word, const char *allowed) {
    return word && *word && strchr(ALPHANUMERIC, *word) && !word[strspn(word, allowed)];
}

tufa_status *wishes_check_image(const cli_args *args, cli_flag flag) {
    const char *image = flag_value(args, flag);
    if (!image || is_made_of(image, ALPHANUMERIC "._-/:@+[]")) return NULL;
    return blame(args, flag, status_invalid("expected [REGISTRY/]NAME[:TAG][@DIGEST]"));
}

tufa_status *wishes_check_host_path(const cli_args *args, cli_flag flag) {
    const char *path = flag_value(args, flag);
    if (!path || (*path == '/' && spelling_stays_within(path + strspn(path, "/")))) return NULL;
    return blame(args, flag, status_invalid("expected an absolute path without \"..\""));
}

static tufa_status *take_volume(const cli_args *args, cli_flag claim, cli_flag host_path,
                                const char *usual_claim, volume_wish *out) {
    TRY(take_name(args, claim, NAME_OBJECT, 0, &out->claim));
    TRY(wishes_check_host_path(args, host_path));
    out->host_path = flag_value(args, host_path);
    REQUIRE(!out->claim || !out->host_path, "choose --%s or --%s, not both", flag_name(args, claim),
            flag_name(args, host_path));
    if (!out->claim && !out->host_path) out->claim = usual_claim;
    return NULL;
}

tufa_status *wishes_of_place(const cli_args *args, place_wish *out) {
    out->image = flag_value(args, FLAG_IMAGE);
    TRY(wishes_check_image(args, FLAG_IMAGE));
    TRY(take_name(args, FLAG_NAMESPACE, NAME_NAMESPACE, 0, &out->namespace));
    return take_volume(args, FLAG_CLAIM, FLAG_HOST_PATH, "models", &out->models);
}

void wishes_add_place(const place_wish *place, template_values *v) {
    template_add(v, "namespace", place->namespace);
    template_add(v, "image", place->image);
    template_add(v, "claim", place->models.claim);
    template_add(v, "host_path", place->models.host_path);
}

/* ---- Servers ---- */

static bool read_pair(const char *words, char separator, int64_t *first, int64_t *second) {
    str rest = str_of(words), head;
    return str_next(&rest, separator, &head) && str_to_int(head, first) && str_to_int(rest, second);
}

static tufa_status *take_replicas(const char *range, workload_wish *w) {
    if (str_to_int(str_of(range), &w->min_replicas)) w->max_replicas = w->min_replicas;
    else if (!read_pair(range, '-', &w->min_replicas, &w->max_replicas)) w->min_replicas = 0;
    REQUIRE(w->min_replicas >= 1 && w->min_replicas <= w->max_replicas &&
                w->max_replicas <= INT32_MAX,
            "expected a number from 1, or a range such as 2-10");
    return NULL;
}

static tufa_status *take_waypoint(const char *given, mem_arena *arena, workload_wish *w) {
    const char *slash = strchr(given, '/');
    w->waypoint = slash ? slash + 1 : given;
    w->has_gateway = strcmp(w->waypoint, "none");
    REQUIRE(strcmp(w->waypoint, "~"),
            "\"~\" is reserved: Istio once took it to mean no waypoint, and it is not a legal "
            "label value. To opt out, say --waypoint none");
    REQUIRE(w->has_gateway || !slash,
            "\"none\" is reserved: Istio takes it to mean no waypoint, whatever the namespace, so "
            "no waypoint can have that name. To opt out, say --waypoint none");
    if (slash) {
        TRY_ALLOC(w->waypoint_namespace = arena_copy(arena, given, (size_t)(slash - given)));
        TRY(spelling_check_name(NAME_NAMESPACE, str_of(w->waypoint_namespace), 0), "its namespace");
        if (w->place.namespace && !strcmp(w->place.namespace, w->waypoint_namespace))
            w->waypoint_namespace = NULL;
    }
    /* Istio gives a waypoint a Service of the same name. */
    return spelling_check_name(NAME_SERVICE, str_of(w->waypoint), 0);
}

static tufa_status *take_canary(const char *given, workload_wish *w) {
    REQUIRE(read_pair(given, '=', &w->canary, &w->canary_percent) && w->canary >= 0 &&
                w->canary_percent >= 0 && w->canary_percent <= 100,
            "expected a version and its share of requests, as in 2=10 for 10%%");
    REQUIRE(w->has_gateway || !w->waypoint,
            "only a waypoint can divide requests, and --waypoint none opts out of it");
    return NULL;
}

static tufa_status *take_server(cli_args *args, workload_wish *w) {
    const char *waypoint = flag_value(args, FLAG_WAYPOINT), *canary = flag_value(args, FLAG_CANARY);
    TRY(blame(args, FLAG_REPLICAS, take_replicas(flag_value(args, FLAG_REPLICAS) ?: "2-10", w)));
    if (waypoint) TRY(blame(args, FLAG_WAYPOINT, take_waypoint(waypoint, &args->arena, w)));
    if (canary) TRY(blame(args, FLAG_CANARY, take_canary(canary, w)));
    TRY(take_name(args, FLAG_NAME, NAME_SERVICE, canary ? strlen("-canary") : 0, &w->name));
    REQUIRE(!w->has_gateway || w->waypoint_namespace || strcmp(w->name, w->waypoint),
            "--name and --waypoint must differ, since each names a Service");
    return NULL;
}

/* ---- Jobs ---- */

static tufa_status *check_on_volume(const char *flag, const char *path) {
    REQUIRE(spelling_stays_within(path) && strcmp(path, "-"),
            "--%s \"%s\": expected a path from the top of the data volume", flag, path);
    return NULL;
}

/* A shard that began late would count other rows than the rest, and so get other bounds. */
static tufa_status *keep_results_apart(mem_arena *arena, const workload_wish *w) {
    const char *first;
    TRY_ALLOC(first = arena_printf(arena, "%.*s-0-of-%" PRId64 "%.*s", STR_ARGS(w->output_stem),
                                   w->shards, STR_ARGS(w->output_extension)));
    LIST_EACH(input, &w->inputs) {
        bool is_taken;
        TRY(paths_would_take(*input, first, arena, &is_taken));
        REQUIRE(!is_taken,
                "--inputs \"%s\" would also read the results, such as %s; put --output in another "
                "folder",
                *input, first);
    }
    return NULL;
}

static tufa_status *check_run_argument(const char *word) {
    REQUIRE(str_find_word("--output --rejects --shard", (str){word, strcspn(word, "=")}) < 0,
            "--arg \"%s\": each shard needs its own, which the Job gives it", word);
    return NULL;
}

static tufa_status *take_job(cli_args *args, workload_wish *w) {
    const char *output = flag_value(args, FLAG_OUTPUT) ?: "scores.csv";
    TRY(flag_count(args, FLAG_SHARDS, &w->shards));
    w->shards = w->shards ?: USUAL_SHARDS;
    REQUIRE(w->shards <= LIMIT_SHARDS, "--shards: the most is %d", LIMIT_SHARDS);
    w->inputs = args->values[FLAG_INPUTS];
    REQUIRE(w->inputs.count, "--job needs --inputs, a path on the data volume");
    LIST_EACH(input, &w->inputs) TRY(check_on_volume("inputs", *input));
    TRY(check_on_volume("output", output));
    REQUIRE(strchr(basename(output), '.') && results_format_of(output),
            "--output \"%s\": the name must end in .csv, .tsv, .jsonl or .npz", output);
    w->output_extension = str_of(strrchr(output, '.'));
    w->output_stem = (str){output, strlen(output) - w->output_extension.size};
    TRY(keep_results_apart(&args->arena, w));
    LIST_EACH(word, &w->arguments) TRY(check_run_argument(*word));
    w->has_batch_size = flag_value(args, FLAG_BATCH_SIZE);
    TRY(take_volume(args, FLAG_DATA_CLAIM, FLAG_DATA_HOST_PATH, "data", &w->data));
    /* A pod's host name is the Job's, with its index. */
    return take_name(args, FLAG_NAME, NAME_NAMESPACE, strlen("-9999"), &w->name);
}

static tufa_status *refuse_flags(const cli_args *args, flag_set flags, const char *why) {
    for (cli_flag flag = 0; flag < FLAG_LIMIT; flag++)
        REQUIRE(!flag_is_in(flags, flag) || !flag_value(args, flag), "--%s %s",
                flag_name(args, flag), why);
    return NULL;
}

tufa_status *wishes_of_workload(cli_args *args, workload_wish *out) {
    *out = (workload_wish){.version = MODEL_NO_VERSION,
                           .canary = MODEL_NO_VERSION,
                           .arguments = args->values[FLAG_ARG]};
    TRY(wishes_of_place(args, &out->place));
    TRY(model_use_from_flags(args, &out->use));
    TRY(take_name(args, FLAG_SCHEDULER, NAME_OBJECT, 0, &out->scheduler));
    const char *version = flag_value(args, FLAG_MODEL_VERSION);
    REQUIRE(!version || (str_to_int(str_of(version), &out->version) && out->version >= 0),
            "--model-version \"%s\": expected a whole number", version);
    if (flag_value(args, FLAG_JOB))
        TRY(refuse_flags(args, FLAG(REPLICAS) | FLAG(WAYPOINT) | FLAG(CANARY),
                         "is for a server, not a --job")
                ?: take_job(args, out));
    else
        TRY(refuse_flags(args,
                         FLAG(SHARDS) | FLAG(INPUTS) | FLAG(OUTPUT) | FLAG(DATA_CLAIM) |
                             FLAG(DATA_HOST_PATH),
                         "needs --job")
                ?: take_server(args, out));
    out->model_name = flag_value(args, FLAG_MODEL_NAME) ?: out->name;
    REQUIRE(is_made_of(out->model_name, ALPHANUMERIC "._-"),
            "--model-name \"%s\": expected letters and digits, with dots, hyphens or underscores "
            "after the first",
            out->model_name);
    return NULL;
}
