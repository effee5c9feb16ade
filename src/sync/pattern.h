/* Which names and paths a sync leaves alone, by the rules of Gradle's Sync task. */
#pragma once

#include "sync/sync.h"

/* True for the files of editors and version control, which are neither copied nor deleted. */
bool sync_is_ignored(const char *name);

/* For an entry that the source lacks. */
bool sync_is_preserved(const sync_options *options, const char *path, bool is_folder);
