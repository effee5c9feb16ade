/* `tufa kube agent`: keeps a Node's copy of the models, and publishes what that Node has. */
#include "api/tooling.h"
#include "base/file.h"
#include "data/json.h"
#include "kube/cluster.h"
#include "kube/flags.h"
#include "kube/spelling.h"
#include "serve/log.h"
#include "serve/models/folders.h"
#include "serve/stop.h"
#include "sync/sync.h"

#include <dirent.h>
#include <stdlib.h>

enum {
    USUAL_INTERVAL = 60,
    MOST_SKIPS = 60, /* of a sync, since a change can leave sizes and times as they were */
    LONGEST_LIST = 128 << 10, /* half of what all an object's annotations may take */
};

typedef struct {
    cluster cluster;
    const char *node, *source, *cache, *instructions;
    uint64_t source_print, cache_print; /* at the last sync that succeeded */
    int skips_left;
    bool is_stopped;
} agent;

/* The extender compares names as JSON has them, and commas part them. */
static int is_publishable(const struct dirent *entry) {
    for (const char *c = entry->d_name; *c; c++)
        if (*c <= ' ' || *c > '~' || strchr(",\"\\<>&", *c)) return false;
    return *entry->d_name != '.';
}

static tufa_status *list_model(const agent *a, const char *name, mem_arena *arena, text *out) {
    const char *path, *own;
    found_versions versions = {0};
    TRY_ALLOC(path = arena_printf(arena, "%s/%s", a->cache, name));
    TRY(folders_find_model(path, false, arena, &own));
    if (own || file_kind_of(path) == FILE_REGULAR) text_printf(out, ",%s", name);
    else TRY(folders_find_versions(path, arena, &versions));
    LIST_EACH(v, &versions) text_printf(out, ",%s/%s", name, basename(v->folder));
    return NULL;
}

/* Each with a comma before it. */
static tufa_status *list_models(const agent *a, mem_arena *arena, text *out) {
    struct dirent **entries = NULL;
    tufa_status *error = NULL;
    int count = scandir(a->cache, &entries, is_publishable, alphasort);
    for (int i = 0; i < count; i++) {
        if (!error && out->size < LONGEST_LIST)
            error = list_model(a, entries[i]->d_name, arena, out);
        free(entries[i]);
    }
    free(entries);
    if (out->size >= LONGEST_LIST)
        log_line(LOG_WARNING, "there are too many models to publish them all");
    return error ?: text_status(out);
}

/* A patch that changes nothing is not stored, so it is sent each time. That mends a Node that was
 * made anew. */
static tufa_status *publish(const agent *a, mem_arena *arena) {
    text models = {0}, patch = {0};
    const char *path;
    TRY_ALLOC(path = arena_printf(arena, "/api/v1/nodes/%s", a->node));
    tufa_status *error = list_models(a, arena, &models);
    text_printf(&patch, "{\"metadata\":{\"labels\":{\"%s\":\"%s\"},\"annotations\":{\"%s\":",
                KEY_INSTRUCTIONS, a->instructions, KEY_MODELS);
    json_string(&patch, str_slice(text_str(&models), models.size > 0, models.size));
    text_add(&patch, "}}}");
    if (!error)
        error =
            text_status(&patch) ?: cluster_call(&a->cluster, path, patch.data, arena, &(str){0});
    text_free(&models), text_free(&patch);
    return error ? status_wrap(error, "publishing on the Node %s", a->node) : NULL;
}

static void log_change(void *context, sync_change change, const char *path, bool is_folder) {
    (void)context;
    if (is_folder && change != SYNC_UNCHANGED && strchr(path, '/') == strrchr(path, '/'))
        log_line(LOG_INFO, "%s %s", change == SYNC_DELETED ? "deleting" : "fetching", path);
}

static tufa_status *heed_stop(void *context, int64_t files, double fraction) {
    agent *a = context;
    (void)files, (void)fraction;
    a->is_stopped |= stop_comes_within(0);
    return a->is_stopped ? status_new(TUFA_FAILED_PRECONDITION, "stopped by a signal") : NULL;
}

/* A sync reads every byte on both sides, which is too much for each Node to do every minute. */
static tufa_status *sync_if_changed(agent *a) {
    const uint64_t source_print = folders_fingerprint_root(a->source);
    if (a->skips_left && source_print == a->source_print &&
        folders_fingerprint_root(a->cache) == a->cache_print) {
        a->skips_left--;
        return NULL;
    }
    a->skips_left = 0;
    TRY(sync_run(&(sync_options){a->source, a->cache, .on_plan = log_change,
                                 .on_progress = heed_stop, .context = a}));
    a->source_print = source_print, a->cache_print = folders_fingerprint_root(a->cache);
    a->skips_left = MOST_SKIPS;
    return NULL;
}

/* What the cache holds is published even if it could not be brought up to date. */
static tufa_status *sync_and_publish(agent *a) {
    mem_arena arena = {0};
    tufa_status *stale = sync_if_changed(a);
    tufa_status *unpublished = publish(a, &arena);
    arena_free(&arena);
    if (!stale || !unpublished) return stale ?: unpublished;
    unpublished = status_wrap(unpublished, "%s; and", tufa_status_message(stale));
    tufa_status_free(stale);
    return unpublished;
}

static tufa_status *find_instructions(const cli_args *args, const char **out) {
    tooling_device *device;
    TRY(tooling_device_new(args->options, &device));
    *out = tooling_device_describe(device).kernels;
    tooling_device_free(device);
    return NULL;
}

static tufa_status *agent_check(cli_args *args) {
    const char *node = flag_value(args, FLAG_NODE);
    TRY(spelling_check_name(NAME_OBJECT, str_of(node), 0), "--node \"%s\"", node);
    return flag_count(args, FLAG_INTERVAL, &(int64_t){0});
}

static tufa_status *agent_execute(cli_args *args, text *out) {
    agent a = {.node = flag_value(args, FLAG_NODE),
               .source = flag_value(args, FLAG_MODEL_ROOT),
               .cache = flag_value(args, FLAG_CACHE) ?: USUAL_CACHE};
    int64_t interval;
    (void)out;
    stop_block_signals();
    TRY(flag_count(args, FLAG_INTERVAL, &interval));
    TRY(cluster_find(args, &a.cluster));
    REQUIRE(a.cluster.address, "outside a pod, the agent needs --api-server and --credentials");
    TRY(find_instructions(args, &a.instructions));
    if (flag_value(args, FLAG_ONCE)) return sync_and_publish(&a);
    do {
        tufa_status *error = sync_and_publish(&a);
        if (error && !a.is_stopped) log_line(LOG_ERROR, "%s", tufa_status_message(error));
        tufa_status_free(error);
    } while (!a.is_stopped && !stop_comes_within((double)(interval ?: USUAL_INTERVAL)));
    return NULL;
}

const cli_command kube_agent = {
    .name = "agent",
    .summary = "Sync the models to a Node's cache, and publish them and its instruction set.",
    .examples = "  tufa kube agent --node worker-1 --model-root /models --cache /var/cache/tufa\n",
    .operands = "",
    .flags = FLAGS_FROM(NODE, ONCE) | FLAG(API_SERVER) | FLAG(CREDENTIALS) | FLAG(HELP),
    .check = agent_check,
    .execute = agent_execute,
};
