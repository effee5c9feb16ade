/* The JSON of requests to run a model, and of their answers. */
#pragma once

#include "serve/predict/query.h"
#include "serve/rest/strict_json.h"

/* The dtypes that JSON carries. */
#define DTYPES_JSON                                                                        \
    (DTYPE(F16) | DTYPE(F32) | DTYPE(F64) | (DTYPES_INTEGER & ~DTYPE(U16)) | DTYPE(BOOL) | \
     DTYPE(STRING))

/* These build the query: of predict, and of classify or regress. */
tufa_status *body_read_tensors(query *q, str body);
tufa_status *body_read_examples(query *q, str body);

tufa_status *body_write_answer(const query *q, text *out);

/* The value of "signature_name", which may be absent. */
tufa_status *body_signature_name(json_span value, mem_arena *arena, str *out);

/* Whether a number, as it is written, is an integer; and any number's value. */
bool body_is_integer(str number);
tufa_status *body_read_real(str number, bool as_float, double *out);
