/* HTTP/2, over nghttp2: http2.c has the session, and http2_stream.c one request and its reply. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "net/grpc.h"

typedef struct net_stream {
    net_connection *connection;
    nghttp2_session *session;
    int32_t id;
    net_request *request; /* NULL once the reply is complete */
    net_grpc_reader reader;
    net_queue backlog; /* gRPC messages that follow the one in hand */
    net_queue output;
    int code; /* with `error`, for gRPC's trailers */
    text error;
    int64_t charged;
    bool is_grpc, has_head, is_peer_finished, is_replying, has_continued, is_advancing;
    struct net_stream *previous, *next;
} net_stream;

void net_stream_add_header(net_stream *s, str name, str value);
void net_stream_end_head(net_stream *s);
void net_stream_add_data(net_stream *s, str data);

/* Runs the request if it is whole or refused, and any that wait behind it. */
void net_stream_advance(net_stream *s);

void net_stream_answer(net_stream *s);
void net_stream_send_message(net_stream *s, str message);

/* Ends a gRPC call without waiting for its handler. */
void net_stream_abort(net_stream *s, int code, const char *error);

bool net_stream_is_receiving(const net_stream *s);

/* Moves a DATA frame's payload to the connection. */
void net_stream_write(net_stream *s, size_t size);

void net_stream_free(net_stream *s);
