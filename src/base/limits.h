/* Every limit that tufa puts on its input. Each sits well above what real models need. */
#pragma once

#include <stdint.h>

enum {
    LIMIT_RANK = 10, /* shapes are held by value; SpaceToBatchND of a 3-D image needs 8 */
    LIMIT_NESTING = 100, /* of messages in a file, and of functions in functions */
    LIMIT_OPS = 4000000, /* in one entry, with every call expanded */
    LIMIT_OP_RESULTS = 65536, /* of one op */
    LIMIT_THREADS = 256,
    LIMIT_IMAGE_SAMPLES = 1 << 29, /* of one image file, which may be tiny beside them */
    LIMIT_JPEG_SCANS = 500, /* each is a pass over the whole image */
    LIMIT_FIELD_WIDTH = 1000000, /* and precision, of a number written as text */
    LIMIT_REGEX_BYTES = 65536, /* of a pattern; PCRE2 compiles none much longer */
    LIMIT_REGEX_STEPS = 10000000, /* of one search, besides an allowance for each byte */
    LIMIT_REGEX_KIB = 256 << 10, /* that one search keeps for backtracking */
};

/* Of one tensor. It also keeps any sum of a few dimensions far from overflow. */
#define LIMIT_ELEMENTS (INT64_C(1) << 40)
