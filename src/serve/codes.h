/* Status codes as TensorFlow Serving reports them. */
#pragma once

#include "net/net.h"

/* Those that the library never gives. */
#define CODE_UNAVAILABLE ((tufa_code)NET_GRPC_UNAVAILABLE)

enum { CODE_COUNT = 17 };

/* "NOT_FOUND". */
const char *code_name(tufa_code code);

int code_http_status(tufa_code code);

/* The same message under another code, unless memory ran out. It takes over the status, or NULL. */
tufa_status *code_change(tufa_status *status, tufa_code code);
