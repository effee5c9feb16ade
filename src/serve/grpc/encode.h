/* Replies as protobuf, as schema/ declares them. REST prints some of these as JSON. */
#pragma once

#include "serve/models/repository.h"
#include "serve/predict/query.h"

/* The response of the query's API. */
void encode_answer(const query *q, bool as_tensor_content, text *out);

/* A GetModelStatusResponse, a GetModelMetadataResponse, and the ModelSpec within that. */
void encode_status(const version_statuses *versions, text *out);
void encode_metadata(const servable *s, text *out);
void encode_model_spec(const servable *s, const char *signature_name, text *out);
