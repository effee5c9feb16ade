/* What the flags, and the files that they name, ask of each part of the server. */
#pragma once

#include "serve/config/flags.h"
#include "serve/models/manager.h"
#include "serve/service.h"

/* It points into itself. The caller adds the metrics, the repository and the listeners' context. */
typedef struct {
    mem_arena arena;
    str models; /* an encoded ModelServerConfig */
    manager_options manager;
    service_options service;
    LIST(net_listener) listeners;
    config_batching batching;
    net_tls tls;
} serve_settings;

/* Finds wrong usage, before any file is read. */
tufa_status *settings_check(const serve_flags *flags);

/* The caller frees the arena, even on failure. */
tufa_status *settings_read(const serve_flags *flags, serve_settings *s);
