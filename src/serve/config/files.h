/* The server's files, which are in protobuf's text format. Errors name the file. */
#pragma once

#include "base/file.h"
#include "net/net.h"
#include "serve/placement/rules.h"
#include "serve/predict/servable.h"

/* An encoded ModelServerConfig, from a file or for one model. */
tufa_status *config_read_models(const char *path, mem_arena *arena, str *out);
tufa_status *config_of_one_model(const char *name, const char *base_path, mem_arena *arena,
                                 str *out);

typedef struct {
    servable_batching parameters;
    int64_t threads, largest_batch; /* each is 0 unless the file sets it */
} config_batching;

/* With links resolved, the path must lie in `folder`. */
tufa_status *config_read_batching(const char *folder, const char *path, mem_arena *arena,
                                  config_batching *out);

tufa_status *config_read_tls(const char *path, mem_arena *arena, net_tls *out);

/* Where to serve metrics; NULL for nowhere. */
tufa_status *config_read_monitoring(const char *path, mem_arena *arena, const char **out);

tufa_status *config_read_placement(const char *path, mem_arena *arena, placement_rules *out);
