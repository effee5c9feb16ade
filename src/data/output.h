/* Output files that appear whole or not at all. Errors name the file. */
#pragma once

#include <stdio.h>

#include "base/status.h"

/* Fails if the path is a folder, or its folder is missing or read-only. */
tufa_status *output_check(const char *path);

/* It need not check its writes: the stream remembers a failure. */
typedef tufa_status *output_writer(FILE *stream, const void *context);

/* Has `writer` fill a draft beside the file, and renames that over it. Links are followed. A pipe
 * or a device cannot be replaced, and is written directly. */
tufa_status *output_replace(const char *path, output_writer *writer, const void *context);
