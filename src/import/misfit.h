/* Errors for paths that are not models, which say what the path is and what to do instead. */
#pragma once

#include "base/arena.h"
#include "base/str.h"

/* For a file that is recognisably something else; NULL for any other. */
tufa_status *misfit_known_file(const char *path, str head);

STATUS_MAKER tufa_status *misfit_unknown_file(const char *path, str head);
STATUS_MAKER tufa_status *misfit_absent(const char *path, mem_arena *scratch);

/* For a folder that has no saved_model.pb. */
STATUS_MAKER tufa_status *misfit_folder(const char *path, mem_arena *scratch);
