/* Softmax and its logarithm, over one row. */
#include "kernels/vector/entries.h"
#include "kernels/vector/vec_math.h"

static float reduce_row(reduce_function function, const float *row, int64_t length) {
    float total;
    VEC_NAME(kernel_reduce)(&(reduce_block){function, length, 1, 1, row, &total, 1});
    return total;
}

/* `statement` for each vector of the row, with `lanes` a constant for all but the last. */
#define EACH_VECTOR(statement)                            \
    do {                                                  \
        int64_t j = 0;                                    \
        for (; j + VEC_LANES <= length; j += VEC_LANES) { \
            const int lanes = VEC_LANES;                  \
            statement;                                    \
        }                                                 \
        const int lanes = (int)(length - j);              \
        if (lanes) statement;                             \
    } while (0)

void VEC_NAME(kernel_softmax)(const float *in, float *out, int64_t length, bool logarithm) {
    const float top = reduce_row(REDUCE_MAX, in, length);
    EACH_VECTOR(vec_store_some(out + j, vec_exp(vec_load_some(in + j, lanes) - top), lanes));
    const float sum = reduce_row(REDUCE_SUM, out, length);
    if (logarithm) {
        const float log_sum = logf(sum);
        EACH_VECTOR(vec_store_some(out + j, vec_load_some(in + j, lanes) - top - log_sum, lanes));
    } else {
        const float share = 1 / sum;
        EACH_VECTOR(vec_store_some(out + j, vec_load_some(out + j, lanes) * share, lanes));
    }
}
