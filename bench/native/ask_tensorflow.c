#include <stdlib.h>
#include <string.h>
#include <tensorflow/c/c_api.h>

#include "first_answer.h"

static TF_Status *status;
static TF_Session *session;
static TF_Output feed, fetch;
static TF_Tensor *input, *logits;

const char *open_engine(const question *q) {
    setenv("TF_NUM_INTRAOP_THREADS", q->threads, 1);
    status = TF_NewStatus();
    TF_Graph *graph = TF_NewGraph();
    const char *tag = "serve";
    session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, q->model, &tag, 1, graph,
                                           NULL, status);
    if (TF_GetCode(status) != TF_OK) return TF_Message(status);

    feed.oper = TF_GraphOperationByName(graph, q->feed);
    fetch.oper = TF_GraphOperationByName(graph, q->fetch);
    if (!feed.oper || !fetch.oper) return "no such tensor";
    size_t size = q->count * sizeof *q->image;
    input = TF_AllocateTensor(TF_FLOAT, q->shape, 4, size);
    memcpy(TF_TensorData(input), q->image, size);
    return NULL;
}

const char *run_engine(const float **output, size_t *count) {
    TF_DeleteTensor(logits);
    TF_SessionRun(session, NULL, &feed, &input, 1, &fetch, &logits, 1, NULL, 0, NULL, status);
    if (TF_GetCode(status) != TF_OK) return TF_Message(status);
    *output = TF_TensorData(logits), *count = (size_t)TF_TensorElementCount(logits);
    return NULL;
}
