/* The tables that say where a sparse tensor's values belong. */
#pragma once

#include "import/tflite/graph.h"
#include "wire/flat_writer.h"

/* The bytes that each item of a vector of indices takes. */
static inline size_t sparsity_index_size(int64_t largest) {
    return largest <= UINT8_MAX ? 1 : largest <= UINT16_MAX ? 2 : 4;
}

void sparsity_write(flat_writer *w, flat_slot slot, const tflite_sparsity *sparsity);
