/* An AdmissionReview of a pod. A check refuses it by returning an error, which the user reads. */
#pragma once

#include "kube/cluster.h"
#include "kube/document.h"
#include "kube/webhook/scales.h"

typedef struct {
    const char *model_root; /* with links resolved */
    cluster cluster;
    scales *scales;
} webhook;

typedef enum {
    REVIEW_CREATE = 1 << 0,
    REVIEW_UPDATE = 1 << 1,
    REVIEW_RESIZE = 1 << 2,
    REVIEW_DEBUG = 1 << 3, /* ephemeral containers are added */
} review_kind;

typedef struct {
    const webhook *webhook;
    int64_t deadline; /* by clock_now */
    review_kind kind; /* 0 for what is no business of ours, such as a deletion */
    str namespace, pod, old_pod;
    mem_arena arena;
    text patch; /* JSON Patch operations, each with a comma before it */
    text warnings; /* JSON strings, with commas between */
} review;

typedef tufa_status *review_check(review *r);

/* Sets the memory request, where the model and the limit allow. It refuses only when out of time.
 */
review_check review_request_memory;

/* The model loads, and fits the container's memory. */
review_check review_check_memory;

/* The pod's service account lists each secret that the pod comes to use. */
review_check review_check_secrets;

/* Writes the answer to any bytes at all. */
void review_answer(const webhook *w, bool is_mutating, str body, int64_t deadline, text *out);

/* The same when there is no room to look into it. */
void review_refuse(str body, const char *reason, text *out);
