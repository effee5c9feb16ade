/* What the flags ask of the manifests. Each error is wrong usage, and no file is read. */
#pragma once

#include "kube/flags.h"
#include "kube/model.h"
#include "kube/template.h"

/* One of them is set. */
typedef struct {
    const char *claim, *host_path;
} volume_wish;

/* What `manifests` and `install` have in common. */
typedef struct {
    const char *namespace, *image; /* the first may be NULL */
    volume_wish models;
} place_wish;

tufa_status *wishes_of_place(const cli_args *args, place_wish *out);
void wishes_add_place(const place_wish *place, template_values *v);

/* Each passes a flag that was not given. */
tufa_status *wishes_check_image(const cli_args *args, cli_flag flag);
tufa_status *wishes_check_host_path(const cli_args *args, cli_flag flag);

typedef struct {
    place_wish place;
    const char *name, *model_name, *scheduler;
    int64_t version; /* or MODEL_NO_VERSION */
    model_use use;
    word_list arguments;

    int64_t min_replicas, max_replicas;
    const char *waypoint, *waypoint_namespace; /* NULL if not given */
    bool has_gateway;
    int64_t canary, canary_percent; /* a version, or MODEL_NO_VERSION */

    int64_t shards; /* 0 for a server */
    bool has_batch_size; /* or else `tufa run` chooses */
    word_list inputs;
    str output_stem, output_extension;
    volume_wish data;
} workload_wish;

tufa_status *wishes_of_workload(cli_args *args, workload_wish *out);
