#include "fuzz/served.h"

#include <unistd.h>

#include "fuzz/fuzz.h"
#include "serve/config/settings.h"
#include "serve/schema/management.pb-c.h"
#include "serve/schema/reflection.pb-c.h"
#include "wire/text_format.h"

static struct {
    serve_flags flags;
    serve_settings settings;
    service *service;
    const repository_lease *lease;
} server;

static void start(void) {
    static char base_path[64];
    static char *words[] = {"--model_name=m",
                            base_path,
                            "--file_system_poll_wait_seconds=0",
                            "--rest_api_num_threads=1",
                            "--tensorflow_intra_op_parallelism=1",
                            "--rest_api_enable_cors_support",
                            NULL};
    serve_settings *s = &server.settings;
    str model;
    snprintf(base_path, sizeof base_path, "--model_base_path=%s/served/m", fuzz_folder());
    fuzz_must(serve_flags_parse(words, &server.flags) ?: settings_read(&server.flags, s));
    fuzz_must(file_read_path(FUZZ_SEEDS "/served.pbtxt", &s->arena, &model));
    fuzz_write("served/m/1/saved_model.pbtxt", model);
    fuzz_must(metrics_new(&s->service.metrics));
    s->manager.metrics = s->service.metrics;
    s->service.metrics_path = "/metrics";
    fuzz_must(manager_start(&s->manager, s->models, &s->service.repository));
    while (!manager_has_started(s->service.repository)) usleep(1000);
    manager_freeze(s->service.repository);
    fuzz_must(service_new(&s->service, &server.service));
    fuzz_must(repository_acquire(s->service.repository, &(repository_spec){.name = str_of("m")},
                                 &server.lease));
}

service *served_service(void) {
    if (!server.service) start();
    return server.service;
}

servable *served_model(void) {
    served_service();
    return server.lease->servable;
}

str served_encode(str line, text *out) {
    static const ProtobufCServiceDescriptor *const services[] = {
        &tensorflow__serving__prediction_service__descriptor,
        &tensorflow__serving__model_service__descriptor,
        &grpc__reflection__v1__server_reflection__descriptor};
    str path = {0};
    str_next(&line, ' ', &path);
    for (size_t i = 0; i < COUNT_OF(services); i++)
        for (unsigned k = 0; k < services[i]->n_methods; k++)
            if (str_ends_with(path, str_of(services[i]->methods[k].name)))
                fuzz_must(wire_from_strict_text(services[i]->methods[k].input, line, out));
    return path;
}
