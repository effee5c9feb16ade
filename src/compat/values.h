/* Statuses, buffers and tensors, between libtensorflow's forms and tufa's. */
#pragma once

#include "base/list.h"
#include "base/text.h"
#include "tensor/tensor.h"
#include "tensorflow/c/c_api.h"

/* ---- Statuses ---- */

typedef struct {
    const char *key, *value;
} compat_payload;

struct TF_Status {
    tufa_status *error; /* its code may be any TF_Code */
    mem_arena arena;
    LIST(compat_payload) payloads;
};

/* Overwrites `status`, which may be NULL, and takes over `error`. True if there was no error. */
bool compat_report(TF_Status *status, tufa_status *error);

/* An error with a code that tufa.h may lack, such as TF_ALREADY_EXISTS. */
#define compat_error(code, ...) status_new((tufa_code)(code), __VA_ARGS__)

/* ---- Buffers ---- */

/* NULL counts as empty. */
static inline str compat_buffer_bytes(const TF_Buffer *buffer) {
    return buffer && buffer->data ? (str){buffer->data, buffer->length} : str_of("");
}

/* Puts a copy of the bytes in the caller's buffer, which must be empty. */
tufa_status *compat_buffer_fill(TF_Buffer *buffer, str bytes);

/* The same, but it takes over the text, and leaves it empty even on failure. */
tufa_status *compat_buffer_take(TF_Buffer *buffer, text *bytes);

/* ---- Tensors ---- */

/* As a program sees it: strings are TF_TString, and nothing about it has been checked. */
struct TF_Tensor {
    tensor value;
    size_t size; /* in bytes, which may be more than the shape needs */
};

/* From a program's dimensions, where -1 is an unknown one, or an unknown rank. */
tufa_status *compat_shape(const int64_t *dims, int rank, tensor_shape *out);

/* A tensor to feed to one run; the caller releases *out. Numbers are borrowed and not copied, so
 * tensor_keep gives a value that the program's later writes do not reach. */
tufa_status *compat_tensor_lend(const TF_Tensor *t, tensor *out);

/* The same, but it may outlive `t`, whose numbers it shares. */
tufa_status *compat_tensor_share(const TF_Tensor *t, tensor *out);

/* Hands a value, which may be deferred, to the program, and releases it even on failure. Its
 * numbers are copied if anything else can see them, since the program may write to them. */
tufa_status *compat_tensor_give(tensor *value, TF_Tensor **out);

/* Shows the program a plain value, whose numbers it shares. */
tufa_status *compat_tensor_show(const tensor *value, TF_Tensor **out);
