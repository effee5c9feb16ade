/* Every limit on a request, beyond those of the transport in net/limits.h. */
#pragma once

#include <stdint.h>

enum {
    REQUEST_JSON_DEPTH = 100,
    REQUEST_TENSOR_BYTES = 1 << 30, /* that its tensors may decode to, however few values it gave */
    REQUEST_RUN_SECONDS = 600, /* unless a flag or the client says otherwise */
    REQUEST_QUEUE_LENGTH = 1024, /* of those that wait for a thread; more are refused, */
    REQUEST_QUEUE_MS = 5000, /* and so are all while one has waited this long */
    REQUEST_RELOADS = 16, /* of the config, at once; as many more wait for their turn */
    REQUEST_WATCHERS = 1024, /* of gRPC health */
    REQUEST_VARIANTS = 16, /* of a signature that are compiled; other filters run it whole */
    REQUEST_STRANGE_SERIES = 256, /* of metrics whose labels a client chose, */
    REQUEST_LABEL_BYTES = 128, /* and the length of such a label */
    REQUEST_ERROR_BYTES = 1024, /* of a gRPC error's text */
    REQUEST_WARM_UP_RECORDS = 1000,
};

/* What an I/O thread does itself. Any more goes to another thread. */
enum {
    INLINE_BODY_BYTES = 64 << 10,
    INLINE_TENSOR_BYTES = 256 << 10, /* decoded */
    INLINE_REPLY_BYTES = 32 << 10, /* of outputs */
    INLINE_USUAL_NS = 1000000, /* that inputs as large have lately taken */
    INLINE_LONGEST_NS = 20000000, /* after which the run is given up, and begun again elsewhere */
};
