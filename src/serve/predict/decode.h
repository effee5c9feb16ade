/* Requests as protobuf, from gRPC or from a warm-up file. Damage is TUFA_DATA_LOSS. */
#pragma once

#include "serve/models/repository.h"
#include "serve/predict/query.h"

/* The model that a request names; for API_MULTI_INFERENCE, that its first task does. A request for
 * status or metadata names it as API_PREDICT does. */
tufa_status *decode_model_spec(serving_api api, str request, repository_spec *out);

/* Builds the query. Large tensors stay where they are, if they are aligned. */
tufa_status *decode_query(query *q, str request);
