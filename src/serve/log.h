/* The server's messages, on standard error. Each is one line, whatever its arguments hold. */
#pragma once

#include "base/status.h"

typedef enum { LOG_INFO, LOG_WARNING, LOG_ERROR } log_level;

PRINTF_LIKE(2) void log_line(log_level level, const char *format, ...);
