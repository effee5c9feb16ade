/* Where a random op's generator comes from. Most kinds of draw exist with each of four sources. */
#pragma once

#include "ops/call.h"
#include "ops/random/philox.h"

typedef enum {
    SOURCE_NODE, /* a stream that the node keeps, begun by its attributes */
    SOURCE_SEED, /* an operand of two seeds */
    SOURCE_KEY, /* operands for the key, the counter and the algorithm */
    SOURCE_VARIABLE, /* operands for a tf.random.Generator's state and the algorithm */
} source_kind;

typedef struct {
    source_kind kind;
    int operand; /* the first of its operands */
} random_source;

/* Of every random op. Each sets only the fields that it has. */
typedef struct {
    int64_t seed, seed2; /* both 0 to be seeded by the system */
    tufa_dtype dtype, output_dtype;
} random_attrs;

#define RANDOM_SHAPE_ARG ARG("shape", DTYPES_INDEX, ARG_PARTIAL | ARG_RANK(1))
#define SOURCE_NODE_ATTRS OP_ATTR(random_attrs, seed, 0), OP_ATTR(random_attrs, seed2, 0)
#define SOURCE_SEED_ARGS ARG("seed", DTYPES_INDEX | DTYPE(U32) | DTYPE(U64), ARG_RANK(1))
#define SOURCE_KEY_ARGS                                                           \
    ARG("key", DTYPE(U64), ARG_RANK(1)), ARG("counter", DTYPE(U64), ARG_RANK(1)), \
        ARG("alg", DTYPE(I32), ARG_RANK(0))
#define SOURCE_VARIABLE_ARGS \
    ARG("resource", DTYPE(RESOURCE)), ARG("algorithm", DTYPES_INDEX, ARG_RANK(0))

/* For shape rules. */
tufa_status *random_check_source(const op_types *t, random_source source);

/* A generator for this call. A source with state moves on by `blocks`. */
tufa_status *random_take(const op_call *call, random_source source, uint64_t blocks, philox *out);
