#include "serve/config/models.h"

#include "base/sort.h"
#include "serve/config/models.pb-c.h"
#include "wire/message.h"

typedef Tensorflow__Serving__ModelConfig given_model;
typedef Tensorflow__Serving__VersionPolicy given_policy;

static tufa_status *check_platform(const given_model *given) {
    const bool has_type = given->model_type, has_platform = *given->model_platform;
    REQUIRE(!has_type || !has_platform, "set model_platform or the older model_type, not both");
    REQUIRE(has_type || has_platform, "model_platform is missing; it should be \"tensorflow\"");
    REQUIRE(given->model_type == TENSORFLOW__SERVING__MODEL_TYPE__TENSORFLOW ||
                !strcmp(given->model_platform, "tensorflow"),
            "unsupported platform; model_platform should be \"tensorflow\"");
    return NULL;
}

static tufa_status *take_path(const char *path, mem_arena *arena, const char **out) {
    if (str_starts_with(str_of(path), str_of("file:///"))) path += strlen("file://");
    if (*path != '/' && strstr(path, "://"))
        return status_unimplemented(
            "base path \"%s\" is a URI, and only local folders are served. Mount the bucket, or "
            "download it to a staging folder and publish that with `tufa sync`",
            path);
    REQUIRE(*path == '/', "base_path \"%s\" must be an absolute path", path);
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') size--;
    TRY_ALLOC(*out = arena_copy(arena, path, size));
    return NULL;
}

static void take_policy(const given_policy *policy, model_config *out) {
    out->latest = INT64_MAX;
    switch (policy ? policy->policy_choice_case : 0) {
    case TENSORFLOW__SERVING__VERSION_POLICY__POLICY_CHOICE_ALL: break;
    case TENSORFLOW__SERVING__VERSION_POLICY__POLICY_CHOICE_SPECIFIC:
        out->is_specific = true;
        out->specific = policy->specific->versions;
        out->specific_count = policy->specific->n_versions;
        break;
    case TENSORFLOW__SERVING__VERSION_POLICY__POLICY_CHOICE_LATEST:
        out->latest = int_max(policy->latest->num_versions, 1);
        break;
    default: out->latest = 1;
    }
}

static tufa_status *take_labels(const given_model *given, mem_arena *arena, model_config *out) {
    for (size_t i = 0; i < given->n_version_labels; i++)
        TRY(LIST_PUSH(
            arena, &out->labels,
            (version_label){given->version_labels[i]->key, given->version_labels[i]->value}));
    version_label *labels = out->labels.items;
    SORT_BY(label, labels, out->labels.count);
    for (size_t i = 1; labels && i < out->labels.count; i++)
        REQUIRE(strcmp(labels[i - 1].label, labels[i].label), "label \"%s\" is given twice",
                labels[i].label);
    return NULL;
}

static tufa_status *take_model(const given_model *given, mem_arena *arena, model_config *out) {
    *out = (model_config){.name = given->name, .asks_for_logging = given->logging_config};
    REQUIRE(*given->name, "it needs a name");
    TRY(take_path(given->base_path, arena, &out->base_path));
    TRY(check_platform(given));
    take_policy(given->model_version_policy, out);
    return take_labels(given, arena, out);
}

tufa_status *config_decode_models(str encoded, mem_arena *arena, models_config *out) {
    const Tensorflow__Serving__ModelServerConfig *config;
    TRY(status_of_input(
        wire_decode(wire_over(&tensorflow__serving__model_server_config__descriptor, encoded),
                    arena, &config)));
    *out = (models_config){.has_list = config->config_case};
    if (!out->has_list) return NULL;
    REQUIRE(config->config_case ==
                TENSORFLOW__SERVING__MODEL_SERVER_CONFIG__CONFIG_MODEL_CONFIG_LIST,
            "only model_config_list is supported");
    for (size_t i = 0; i < config->model_config_list->n_config; i++) {
        const given_model *given = config->model_config_list->config[i];
        model_config model;
        TRY(take_model(given, arena, &model), "model \"%s\"", given->name);
        TRY(LIST_PUSH(arena, &out->models, model));
    }
    model_config *models = out->models.items;
    SORT_BY(name, models, out->models.count);
    for (size_t i = 1; models && i < out->models.count; i++)
        REQUIRE(strcmp(models[i - 1].name, models[i].name),
                "Illegal to list model %s multiple times in config list", models[i].name);
    return NULL;
}
