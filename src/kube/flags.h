/* The flags and commands of `tufa kube`. */
#pragma once

#include "command/command.h"

enum {
    FLAG_NAME = FLAG_FIRST,
    FLAG_IMAGE,
    FLAG_NAMESPACE,
    FLAG_CLAIM,
    FLAG_HOST_PATH,
    FLAG_MODEL_NAME,
    FLAG_MODEL_VERSION,
    FLAG_THREADS,
    FLAG_BATCH_SIZE,
    FLAG_REPLICAS,
    FLAG_SCHEDULER,
    FLAG_ARG,
    FLAG_WAYPOINT,
    FLAG_CANARY,
    FLAG_JOB,
    FLAG_SHARDS,
    FLAG_INPUTS,
    FLAG_OUTPUT,
    FLAG_DATA_CLAIM,
    FLAG_DATA_HOST_PATH,
    FLAG_NODE,
    FLAG_MODEL_ROOT,
    FLAG_CACHE,
    FLAG_INTERVAL,
    FLAG_ONCE,
    FLAG_SCHEDULER_IMAGE,
    FLAG_WEBHOOK_CA,
    FLAG_CERT,
    FLAG_KEY,
    FLAG_BIND_ADDRESS,
    FLAG_PORT,
    FLAG_MAX_MEMORY,
    FLAG_API_SERVER,
    FLAG_CREDENTIALS,
};

#define USUAL_CACHE "/var/cache/tufa"

extern const cli_command kube_manifests, kube_memory, kube_install, kube_webhook, kube_extender,
    kube_agent;
