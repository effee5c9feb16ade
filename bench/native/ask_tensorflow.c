#include <stdlib.h>
#include <string.h>
#include <tensorflow/c/c_api.h>

#include "first_answer.h"

const char *ask_engine(const question *q) {
    setenv("TF_NUM_INTRAOP_THREADS", q->threads, 1);
    TF_Status *status = TF_NewStatus();
    TF_Graph *graph = TF_NewGraph();
    const char *tag = "serve";
    TF_Session *session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, q->model, &tag,
                                                       1, graph, NULL, status);
    if (TF_GetCode(status) != TF_OK) return TF_Message(status);

    TF_Output feed = {TF_GraphOperationByName(graph, q->feed), 0};
    TF_Output fetch = {TF_GraphOperationByName(graph, q->fetch), 0};
    if (!feed.oper || !fetch.oper) return "no such tensor";
    size_t size = q->count * sizeof *q->image;
    TF_Tensor *input = TF_AllocateTensor(TF_FLOAT, q->shape, 4, size), *logits;
    memcpy(TF_TensorData(input), q->image, size);
    TF_SessionRun(session, NULL, &feed, &input, 1, &fetch, &logits, 1, NULL, 0, NULL, status);
    if (TF_GetCode(status) != TF_OK) return TF_Message(status);
    give_answer(TF_TensorData(logits), (size_t)TF_TensorElementCount(logits));
}
