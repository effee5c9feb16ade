/* The server's command line: TensorFlow Serving's flags, and a few of our own. */
#pragma once

#include "base/text.h"

typedef const char *flag_TEXT, *flag_FILE, *flag_FOLDER; /* NULL if it is absent or empty */
typedef bool flag_BOOL;
typedef double flag_SECONDS; /* a negative number is taken as 0 */
typedef int64_t flag_INTEGER, flag_COUNT, flag_PORT, flag_SIZE;

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): there is only one
#define HEADING(title)
#define FLAG(kind, name, usual, help) flag_##kind name;
#define IGNORED(kind, name, why)
#include "serve/config/flags.def"
} serve_flags;

/* `words` ends with NULL, and must outlive *out. As in TensorFlow Serving, a word that is no flag
 * earns a warning, and only a bad value is an error. */
tufa_status *serve_flags_parse(char **words, serve_flags *out);

/* A line of help for each. */
void serve_flags_describe(text *out);
