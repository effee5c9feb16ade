/* Lasting tensors on pages that were mapped for several at once, and so can be huge. */
#pragma once

#include "tensor/tensor.h"

/* From mem_map, or part of that. */
typedef struct {
    char *data;
    size_t size;
} tensor_pages;

/* The bytes of whole pages that a lasting tensor of this size takes; 0 if it is too small for any.
 */
size_t tensor_pages_for(size_t size);

/* As tensor_alloc_lasting. If the pages are just what it needs, the tensor takes them over, and
 * leaves *pages empty. */
tufa_status *tensor_alloc_on(tensor_pages *pages, mem_budget *budget, tufa_dtype dtype,
                             const tensor_shape *shape, tensor *out);
