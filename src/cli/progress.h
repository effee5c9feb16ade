/* A progress bar on standard error, where that is a terminal. */
#pragma once

#include "base/status.h"

typedef struct {
    const char *unit;
    bool is_shown;
    int64_t start, last_drawn;
} progress;

/* There is no bar if results go to the same terminal. */
progress progress_start(const char *unit, bool results_are_on_stdout);

/* `fraction` is negative if it is not known. It redraws a few times a second. */
void progress_update(progress *p, int64_t count, double fraction);
void progress_end(const progress *p);

/* A message, on a line clear of any bar. */
void progress_tell(const char *message);
