/* A server without its ports, which holds seeds/served.pbtxt as the model "m". */
#pragma once

#include "serve/predict/servable.h"
#include "serve/service.h"

/* It starts at the first call, and lasts as long as the process. It refuses any reload. */
service *served_service(void);
servable *served_model(void);

/* Appends a gRPC request, from a line of seeds/grpc.txt; and gives its method. */
str served_encode(str line, text *out);
