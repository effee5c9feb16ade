#pragma once

#include "base/arena.h"
#include "base/str.h"

/* A new key, and a certificate for this host that it signs itself, good for ten years; as PEM. */
tufa_status *certificate_make(const char *host, mem_arena *arena, str *certificate, str *key);

tufa_status *certificate_check(str pem);

/* As Kubernetes holds bytes in JSON and YAML. NULL if memory ran out. */
const char *certificate_base64(str bytes, mem_arena *arena);
