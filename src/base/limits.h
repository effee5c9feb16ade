/* Every limit that tufa puts on its input. Each sits well above what real users bring.
 * docs/limits.md lists them all, and a test keeps the two in step. The caps on memory and time are
 * the caller's to choose: see caps.h. */
#pragma once

#include <stdint.h>

/* ---- Models ---- */

enum {
    LIMIT_RANK = 10, /* shapes are held by value; SpaceToBatchND of a 3-D image needs 8 */
    LIMIT_NESTING = 100, /* of messages in a file, and of functions in functions */
    LIMIT_NODES = 4000000, /* of one graph or function in a file */
    LIMIT_OPS = 4000000, /* in one entry, with every call expanded */
    LIMIT_OP_RESULTS = 65536, /* of one op */
    LIMIT_EMPTY_EXTENT = 1 << 28, /* the product of the other axes of a kernel's empty operand */
    LIMIT_INDEX_GROWTH = 32, /* of a checkpoint's index, by snappy or by keys' shared prefixes */
};

/* Of one tensor. It also keeps any sum of a few dimensions far from overflow. */
#define LIMIT_ELEMENTS (INT64_C(1) << 40)

/* ---- Data ---- */

enum {
    LIMIT_IMAGE_SAMPLES = 1 << 29, /* of one image file, which may be tiny beside them */
    LIMIT_JPEG_SCANS = 500, /* each is a pass over the whole image */
    LIMIT_INFLATED_STRING_BYTES = 1 << 30, /* that DecodeCompressed makes of one */
    LIMIT_RECORD_BYTES = 256 << 20, /* of one row of a table */
    LIMIT_COLUMNS = 1000000, /* of a table; a picture of 512 by 512 as one row has 786,432 */
    LIMIT_NUMBER_BYTES = 400, /* of one in a table; any double fits, written out in full */
    LIMIT_FIELD_WIDTH = 1000000, /* and precision, of a number written as text */
    LIMIT_REGEX_BYTES = 65536, /* of a pattern; PCRE2 compiles none much longer */
    LIMIT_REGEX_STEPS = 10000000, /* of one search, besides an allowance for each byte */
    LIMIT_REGEX_KIB = 256 << 10, /* that one search keeps for backtracking */
    LIMIT_GUESS_BYTES = 1 << 30, /* that a run on inputs of a made-up size may take */
    LIMIT_FOLDER_DEPTH = 200, /* of a tree that is mirrored */
};

#define LIMIT_INFLATED_ARCHIVE_BYTES (INT64_C(64) << 30) /* of all the arrays of an .npz file */

/* ---- Options ---- */

enum {
    LIMIT_THREADS = 256,
    LIMIT_TIMEOUT_SECONDS = 1000000000, /* so that a deadline in nanoseconds cannot overflow */
    LIMIT_BENCH_RUNS = 100000000, /* the time of each is kept */
};

/* ---- A server's peers. A program may give its server other values: see net_limits. ---- */

enum {
    LIMIT_HEADER_BYTES = 64 << 10, /* of one request */
    LIMIT_BODY_BYTES = 1 << 30, /* of one body or gRPC message */
    LIMIT_INFLATED_BODY_BYTES = 100 << 20, /* of one that came compressed */
    LIMIT_CONNECTIONS = 10000, /* or what descriptors allow */
    LIMIT_STREAMS = 1024, /* at once on one HTTP/2 connection */
    LIMIT_STALL_MS = 30000, /* to send a request, or take a reply */
    LIMIT_IDLE_MS = 900000, /* longer than load balancers wait */
};

#define LIMIT_BUFFERED_BYTES (INT64_C(2) << 30) /* of all requests and unsent replies */

/* ---- Requests to `tufa serve` ---- */

enum {
    LIMIT_REQUEST_TENSOR_BYTES = 1 << 30, /* that one may decode to, however few values it gave */
    LIMIT_SMALL_CALL_BYTES = 64 << 10, /* of a gRPC call that an I/O thread answers itself */
    LIMIT_RELOAD_BYTES = 4 << 20, /* of a call that replaces the config: some 20,000 models */
    LIMIT_REQUEST_SECONDS = 600, /* unless a flag or the client says otherwise */
    LIMIT_QUEUE_LENGTH = 1024, /* of those that wait for a thread; more are refused, */
    LIMIT_QUEUE_MS = 5000, /* and so are all while one has waited this long */
    LIMIT_RELOADS = 16, /* of the config, at once; as many more wait for their turn */
    LIMIT_WATCHERS = 1024, /* of gRPC health */
    LIMIT_VARIANTS = 16, /* of a signature that are compiled; other filters run it whole */
    LIMIT_STRANGE_SERIES = 256, /* of metrics whose labels a client chose, */
    LIMIT_LABEL_BYTES = 128, /* and the length of such a label */
    LIMIT_ERROR_BYTES = 1024, /* of a gRPC error's text */
    LIMIT_WARM_UP_RECORDS = 1000,
};

/* ---- Kubernetes ---- */

enum {
    LIMIT_REVIEW_BYTES = 8 << 20, /* two copies of the largest object that the API server takes */
    LIMIT_REVIEWS = 256, /* at once; each has a thread */
    LIMIT_POD_BATCH = 1 << 20, /* rows that a pod may ask to be measured for */
    LIMIT_SHARDS = 10000, /* of a job */
    LIMIT_ANSWER_BYTES = 16 << 20, /* from the API server */
    LIMIT_MEASURING_SECONDS = 300, /* of one model, by the webhook */
};
