/* Output files that appear whole or not at all. Errors name the file. */
#pragma once

#include "base/status.h"

/* Fails if the path's folder is missing or read-only, or the path is not a regular file. */
tufa_status *output_check(const char *path);

typedef tufa_status *output_writer(const char *draft_path, const void *context);

/* Has `writer` fill a draft beside the file, and renames that over it. Links are followed. */
tufa_status *output_replace(const char *path, output_writer *writer, const void *context);
