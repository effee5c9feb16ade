#pragma once

#include "net/net.h"

/* Ends a call with call->reply, or else with the error, which it frees. */
void grpc_reply(net_call *call, tufa_status *error);

/* The error of reading a request, or NULL: to gRPC, a message that does not parse is INTERNAL. */
tufa_status *grpc_status_of_request(tufa_status *error);
