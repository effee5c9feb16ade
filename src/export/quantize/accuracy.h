/* How often an output names the right class. */
#pragma once

#include "tensor/tensor.h"

/* Summed over runs. `accuracy a = {0}` has seen nothing. */
typedef struct {
    int64_t count, right;
    bool is_unfit; /* the output is not one that these labels are for */
} accuracy;

/* Either side has, for each example, a class; or a score for each class, of which the best counts;
 * or one float, which is the chance of class 1. */
void accuracy_add(accuracy *a, const tensor *output, const tensor *labels);

static inline bool accuracy_is_known(const accuracy *a) { return a->count && !a->is_unfit; }
static inline double accuracy_percent(const accuracy *a) {
    return 100 * (double)a->right / (double)int_max(a->count, 1);
}
