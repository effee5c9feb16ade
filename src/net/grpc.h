/* gRPC's encodings: the prefix of a message, a timeout, an error's text. */
#pragma once

#include "net/request.h"

/* A message that is arriving. `net_grpc_reader reader = {0}` is ready for one. */
typedef struct {
    uint8_t prefix[5];
    size_t prefix_size, missing;
} net_grpc_reader;

/* Moves bytes into the request, up to the end of a message, and gives how many. */
size_t net_grpc_read(net_grpc_reader *reader, net_request *r, str input);

static inline bool net_grpc_is_whole(const net_grpc_reader *reader) {
    return reader->prefix_size == sizeof reader->prefix && !reader->missing;
}

/* Appends the message after its prefix. */
void net_grpc_write(text *out, str message);

bool net_grpc_is_content_type(str type);

/* The value of grpc-timeout, in nanoseconds; negative if it is malformed. */
int64_t net_grpc_timeout(str value);

/* Appends the value of grpc-message, cut to what every client will take. */
void net_grpc_escape(text *out, str error);
