/* Zip archives, as far as numpy uses them: stored or deflated members, with or without zip64.
 * Debian's minizip misreads zip64 sizes, and libzip would load a TLS library into every process. */
#pragma once

#include <stdio.h>

#include "base/list.h"
#include "base/text.h"

bool zip_recognise(str bytes);

typedef struct {
    const char *name;
    str bytes;
} zip_member;
typedef LIST(zip_member) zip_members;

/* Every member, with its checksum verified. They live in the arena, and not in `archive`. */
tufa_status *zip_read(str archive, mem_arena *arena, zip_members *out);

/* Starts as `{stream}`. The caller frees `directory`, and checks the stream for errors. */
typedef struct {
    FILE *stream;
    text directory;
    uint64_t offset, count;
} zip_writer;

/* Stores a member that is the parts one after another. Equal members give equal archives. */
tufa_status *zip_add(zip_writer *w, const char *name, const str *parts, size_t part_count);

/* The same for a member that is not in memory: measure its pieces, begin it, and write them. */
typedef struct {
    uint64_t checksum, size;
} zip_extent;

void zip_measure(zip_extent *extent, str bytes);
tufa_status *zip_begin(zip_writer *w, const char *name, zip_extent extent);
void zip_write(zip_writer *w, str bytes);

tufa_status *zip_finish(zip_writer *w);
