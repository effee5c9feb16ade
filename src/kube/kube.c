#include "kube/kube.h"

#include "kube/flags.h"

static const flag_def flags[FLAG_LIMIT] = {
    FLAG_HELP_ROW,
    [FLAG_NAME] = {"name", "NAME", "of the Deployment and its Service, or of the Job", IS_NEEDED},
    [FLAG_IMAGE] = {"image", "IMAGE", "where the cluster finds tufa's image", IS_NEEDED},
    [FLAG_NAMESPACE] = {"namespace", "NAME", "for the objects (kubectl's; tufa-system for install)",
                        0},
    [FLAG_CLAIM] = {"claim", "NAME", "the volume claim that holds the models (models)", 0},
    [FLAG_HOST_PATH] = {"host-path", "FOLDER", "or a folder on each node that does", 0},
    [FLAG_MODEL_NAME] = {"model-name", "NAME", "its folder there, and its name to clients (--name)",
                         0},
    [FLAG_MODEL_VERSION] = {"model-version", "N", "keep to this version (the latest on the volume)",
                            0},
    [FLAG_THREADS] = {"threads", "N", "cores, and runs at once, for each pod (1)", 0},
    [FLAG_BATCH_SIZE] = {"batch-size", "N", "the largest batch that needs memory (32)", 0},
    [FLAG_REPLICAS] = {"replicas", "MIN-MAX", "the autoscaler's range (2-10)", 0},
    [FLAG_SCHEDULER] = {"scheduler", "NAME", "the pods' scheduler, such as tufa", 0},
    [FLAG_ARG] = {"arg", "WORD", "pass this on to the server, or to `tufa run`", REPEATS},
    [FLAG_WAYPOINT] = {"waypoint", "[NAMESPACE/]NAME", "use this Istio waypoint; none opts out", 0},
    [FLAG_CANARY] = {"canary", "VERSION=PERCENT", "send a share of requests to another version", 0},
    [FLAG_JOB] = {"job", NULL, "score a table in shards, instead of serving", 0},
    [FLAG_SHARDS] = {"shards", "N", "how many (4)", 0},
    [FLAG_INPUTS] = {"inputs", "PATH", "a table, folder or pattern on the data volume",
                     REPEATS | GATHERS},
    [FLAG_OUTPUT] = {"output", "FILE", "there; shard I of N adds -I-of-N to its name (scores.csv)",
                     0},
    [FLAG_DATA_CLAIM] = {"data-claim", "NAME", "the claim that holds the data (data)", 0},
    [FLAG_DATA_HOST_PATH] = {"data-host-path", "FOLDER", "or a folder on each node that does", 0},
    [FLAG_NODE] = {"node", "NAME", "the Node that this runs on", IS_NEEDED},
    [FLAG_MODEL_ROOT] = {"model-root", "FOLDER", "which holds a folder for each model", IS_NEEDED},
    [FLAG_CACHE] = {"cache", "FOLDER", "each node's copy of the models (" USUAL_CACHE ")", 0},
    [FLAG_INTERVAL] = {"interval", "SECONDS", "between syncs (60)", 0},
    [FLAG_ONCE] = {"once", NULL, "sync, publish and stop", 0},
    [FLAG_SCHEDULER_IMAGE] = {"scheduler-image", "IMAGE",
                              "run this kube-scheduler, as the scheduler tufa", 0},
    [FLAG_WEBHOOK_CA] = {"webhook-ca", "FILE",
                         "who signed your own Secret tufa-webhook (one is made)", 0},
    [FLAG_CERT] = {"cert", "FILE", "the certificate to serve with", IS_NEEDED},
    [FLAG_KEY] = {"key", "FILE", "its key", IS_NEEDED},
    [FLAG_BIND_ADDRESS] = {"bind-address", "ADDRESS",
                           "where to listen; * is every interface (loopback)", 0},
    [FLAG_PORT] = {"port", "N", "to listen on (8443 for the webhook, 8888 for the extender)", 0},
    [FLAG_MAX_MEMORY] = {"max-memory", "SIZE", "the most that measuring a model may take, as in 4G",
                         0},
    [FLAG_API_SERVER] = {"api-server", "HOST:PORT", "of the cluster (the one that this pod is in)",
                         0},
    [FLAG_CREDENTIALS] = {"credentials", "FOLDER",
                          "with its ca.crt and a token (the pod's service account)", 0},
};

static const flag_group groups[] = {
    {"Istio", FLAGS_FROM(WAYPOINT, CANARY)}, {"Jobs", FLAGS_FROM(JOB, DATA_HOST_PATH)}, {0}};

static const cli_command *const commands[] = {&kube_manifests, &kube_memory,   &kube_install,
                                              &kube_webhook,   &kube_extender, &kube_agent};

int kube_main(char **words) {
    static const cli_program program = {
        .name = "tufa kube",
        .summary = "Run models on Kubernetes.\n\nUsage: tufa kube COMMAND [flags]",
        .footer = "`tufa kube COMMAND --help` shows flags and examples.",
        .flags = flags,
        .groups = groups,
        .commands = commands,
        .command_count = COUNT_OF(commands),
    };
    return command_main(&program, words);
}
