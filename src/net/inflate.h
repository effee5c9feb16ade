#pragma once

#include "net/request.h"

/* Replaces a body in gzip's or zlib's format by what it holds, or refuses the request. */
void net_inflate_body(net_request *r);
