#include "serve/config/settings.h"

#include "base/cpu.h"
#include "base/limits.h"

enum { USUAL_JOBS = 4 };
enum { REQUESTS_PER_CORE = 4 }; /* so that a long request need not wait for a longer one */

tufa_status *settings_check(const serve_flags *flags) {
    REQUIRE(flags->model_base_path || flags->model_config_file,
            "name the models with --model_base_path or --model_config_file");
    REQUIRE(flags->model_name || flags->model_config_file, "--model_name is empty");
    REQUIRE(flags->port || flags->rest_api_port || flags->grpc_socket_path,
            "set --port, --rest_api_port or --grpc_socket_path");
    REQUIRE(flags->enable_batching || !flags->batching_parameters_file,
            "--batching_parameters_file needs --enable_batching");
    REQUIRE(!flags->use_alts_credentials,
            "ALTS is not supported, and the port would be left unprotected; use --ssl_config_file");
    return NULL;
}

static tufa_status *add_listeners(const serve_flags *flags, serve_settings *s) {
    if (flags->ssl_config_file) TRY(config_read_tls(flags->ssl_config_file, &s->arena, &s->tls));
    const net_tls *tls = flags->ssl_config_file ? &s->tls : NULL;
    const bool shares_port = flags->rest_api_port == flags->port;
    if (flags->port)
        TRY(LIST_PUSH(&s->arena, &s->listeners,
                      (net_listener){flags->bind_address, (int)flags->port, .tls = tls,
                                     .http = shares_port ? service_http : NULL,
                                     .grpc = service_grpc}));
    if (flags->grpc_socket_path)
        TRY(LIST_PUSH(&s->arena, &s->listeners,
                      (net_listener){.socket_path = flags->grpc_socket_path,
                                     .tls = tls,
                                     .grpc = service_grpc}));
    if (flags->rest_api_port && !shares_port)
        TRY(LIST_PUSH(
            &s->arena, &s->listeners,
            (net_listener){flags->bind_address, (int)flags->rest_api_port, .http = service_http}));
    return NULL;
}

static tufa_status *read_files(const serve_flags *flags, serve_settings *s) {
    mem_arena *arena = &s->arena;
    if (flags->batching_parameters_file)
        TRY(config_read_batching(NULL, flags->batching_parameters_file, arena, &s->batching));
    if (flags->monitoring_config_file)
        TRY(config_read_monitoring(flags->monitoring_config_file, arena, &s->service.metrics_path));
    if (flags->placement_config_file)
        TRY(config_read_placement(flags->placement_config_file, arena, &s->manager.rules));
    if (flags->model_config_file)
        return config_read_models(flags->model_config_file, arena, &s->models);
    return config_of_one_model(flags->model_name, flags->model_base_path, arena, &s->models);
}

/* Each run at once has its own working memory, so under a budget there is only one for each core.
 */
static void count_threads(const serve_flags *flags, serve_settings *s) {
    const int64_t cores = cpu_usable_cores();
    const int64_t requests = int_max(flags->rest_api_num_threads, flags->grpc_max_threads)
                                 ?: cores * (flags->max_memory ? 1 : REQUESTS_PER_CORE);
    s->service.threads = (int)int_min(requests, LIMIT_THREADS);
    s->service.batch_threads =
        (int)int_min(s->batching.threads ?: int_min(cores, requests), LIMIT_THREADS);
    s->manager.concurrent_runs =
        flags->enable_batching ? s->service.batch_threads : s->service.threads;
    s->manager.threads =
        flags->tensorflow_intra_op_parallelism ?: flags->tensorflow_session_parallelism;
    if (!s->manager.threads && flags->devices > cores) s->manager.threads = flags->devices;
}

tufa_status *settings_read(const serve_flags *flags, serve_settings *s) {
    *s = (serve_settings){.batching.parameters = SERVABLE_BATCHING_DEFAULTS};
    if (!flags->batching_parameters_file)
        s->batching.parameters.thread_pool_name = "model_server_batch_threads";
    s->service = (service_options){
        .rest_timeout_ms = flags->rest_api_timeout_in_ms,
        .allows_cors = flags->rest_api_enable_cors_support,
        .replies_with_tensor_content = flags->enable_serialization_as_tensor_content,
    };
    s->manager = (manager_options){
        .tags = flags->saved_model_tags,
        .readable = flags->allow_read,
        .prefers_tflite = flags->prefer_tflite_model,
        .checks_method_names = flags->enable_signature_method_name_check,
        .warm_up_iterations =
            flags->enable_model_warmup ? int_max(flags->num_request_iterations_for_warmup, 1) : 0,
        .batching = flags->enable_batching ? &s->batching : NULL,
        .reads_batching_of_models = flags->enable_per_model_batching_parameters,
        .poll_interval = (int64_t)(flags->file_system_poll_wait_seconds * SECOND),
        .most_loads = flags->num_load_threads ?: USUAL_JOBS,
        .most_unloads = flags->num_unload_threads ?: USUAL_JOBS,
        .retries = flags->max_num_load_retries,
        .longest_pause = flags->load_retry_interval_micros * 1000,
        .roots = flags->allowed_model_roots,
        .allows_early_labels = flags->allow_version_labels_for_unavailable_models,
        .devices = flags->devices,
        .budget = flags->max_memory,
        .largest_batch = flags->largest_batch,
    };
    TRY(read_files(flags, s));
    count_threads(flags, s);
    return add_listeners(flags, s);
}
