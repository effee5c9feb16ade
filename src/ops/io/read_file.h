#pragma once

#include "ops/call.h"

/* The whole of a file that lies in the run's folder, in the call's scratch. */
tufa_status *read_granted_file(const op_call *call, const char *path, str *out);
