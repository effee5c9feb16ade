#include "ops/math/bucketize.h"

#include "ops/math/elementwise.h"

static tufa_status *bucketize_shape(const op_types *t) {
    attr_floats boundaries = ((const bucketize_attrs *)t->attrs)->boundaries;
    for (int64_t i = 1; i < boundaries.count; i++)
        REQUIRE(!(boundaries.items[i] < boundaries.items[i - 1]), "boundaries are not sorted");
    return NULL;
}

/* How many boundaries are not above the value. */
static int64_t bucket_of(const elementwise_lanes *lanes, double value) {
    attr_floats boundaries = ((const bucketize_attrs *)lanes->attrs)->boundaries;
    int64_t low = 0, high = boundaries.count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (value < boundaries.items[middle]) high = middle;
        else low = middle + 1;
    }
    return low;
}

/* TensorFlow compares integers as float32. */
ELEMENTWISE(bucketize, "Bucketize", 0, REALS(bucket_of(lanes, x)) INTS(bucket_of(lanes, (float)x)),
            TAKES_1(DTYPE(F32) | DTYPE(F64) | DTYPES_INDEX, "input"), GIVES_DTYPE("output", I32),
            .attrs = OP_ATTRS(bucketize_attrs, OP_ATTR(bucketize_attrs, boundaries)),
            .shape = bucketize_shape);
