/* Single draws from the laws that have parameters, by the algorithms that TensorFlow uses. */
#pragma once

#include <stdbool.h>

#include "ops/random/philox.h"

/* Each draw has a span of the generator's blocks to itself, chosen by `index`. */
typedef struct {
    philox start;
    uint64_t index;
    double highest; /* of the result's dtype */
} variate_site;

/* Each gives false if its parameters let no attempt succeed, as NaN may. */
bool variate_gamma(const variate_site *site, double alpha, double *out);
bool variate_poisson(const variate_site *site, double rate, double *out);

/* `chance` is at most a half, and `mean` is its product with `trials`. */
bool variate_binomial(const variate_site *site, double trials, double chance, double mean,
                      double *out);
