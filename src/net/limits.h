/* Every limit that the transport puts on its peers. */
#pragma once

#include <stdint.h>

/* A field left at zero takes its default. The last column is what a peer gets for passing it. */
#define NET_LIMITS(X)                                                                \
    X(header_bytes, 64 << 10) /* of one request                     431 */           \
    X(body_bytes, 1 << 30) /* of one body or gRPC message        413 */              \
    X(inflated_bytes, 100 << 20) /* of one that came compressed        413 */        \
    X(buffered_bytes, INT64_C(2) << 30) /* of all requests and unsent replies 503 */ \
    X(connections, 10000) /* or what descriptors allow          503 */               \
    X(streams, 1024) /* at once on one HTTP/2 connection   refused */                \
    X(stall_ms, 30000) /* to send a request, or take a reply 408 */                  \
    X(idle_ms, 900000) /* longer than load balancers wait    closed */

typedef struct {
#define NET_LIMIT_FIELD(name, usual) int64_t name;
    NET_LIMITS(NET_LIMIT_FIELD)
#undef NET_LIMIT_FIELD
} net_limits;

enum {
    NET_BYTES_PER_MS = 16, /* each so many bytes that a peer moves add a millisecond to stall_ms */
    NET_GRACE_MS = 1000, /* that a closing connection waits for what is already on its way */
    NET_SURPLUS = 64, /* connections past the limit that are told so; any more are just closed */
};
