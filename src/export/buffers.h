/* The constants' bytes, each stored once, after everything else in the file. */
#pragma once

#include <stdio.h>

#include "base/list.h"
#include "tensor/tensor.h"
#include "wire/flat_writer.h"

typedef struct export_buffer export_buffer;

/* `export_buffers all = {0}` is empty. */
typedef struct {
    mem_arena arena;
    LIST(export_buffer *) items;
    map by_sample;
} export_buffers;

/* The index of the buffer that holds a constant, which must outlive the set; 0 if it is empty. */
tufa_status *export_buffers_add(export_buffers *all, const tensor *value, int64_t *out);

/* Ends the file: it adds the vector of buffers, and sends out the writer's bytes and then theirs.
 */
tufa_status *export_buffers_finish(export_buffers *all, flat_writer *w, flat_slot slot,
                                   FILE *stream);
