/* Times calls to a ranker through TensorFlow's C API, on whichever library it is linked to.
 *
 *     rank MODEL THREADS FEED FETCH < calls > answers
 *
 * A call is a number of records and then each record after its size. An answer is the call's time
 * in microseconds and then a score for each record. Numbers and sizes are uint32, and the rest
 * floats. */
#include <stdio.h>
#include <stdlib.h>
#include <tensorflow/c/c_api.h>
#include <tensorflow/c/tf_tstring.h>
#include <time.h>

enum { MOST_RECORDS = 1024, LONGEST_RECORD = 4096 };

static char records[MOST_RECORDS][LONGEST_RECORD];
static uint32_t sizes[MOST_RECORDS];

static void require(int condition, const char *reason) {
    if (condition) return;
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec * 1e6 + (double)t.tv_nsec / 1e3;
}

/* 0 after the last. */
static uint32_t read_call(void) {
    uint32_t count;
    if (!fread(&count, sizeof count, 1, stdin)) return 0;
    require(count <= MOST_RECORDS, "too many records");
    for (uint32_t i = 0; i < count; i++)
        require(fread(&sizes[i], sizeof *sizes, 1, stdin) && sizes[i] <= LONGEST_RECORD &&
                    fread(records[i], sizes[i], 1, stdin),
                "a bad record");
    return count;
}

static TF_Tensor *view_records(int64_t count) {
    TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, &count, 1, (size_t)count * sizeof(TF_TString));
    TF_TString *strings = TF_TensorData(tensor);
    for (int64_t i = 0; i < count; i++) {
        TF_StringInit(&strings[i]);
        TF_StringAssignView(&strings[i], records[i], sizes[i]);
    }
    return tensor;
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: rank MODEL THREADS FEED FETCH");
    const char *tag = "serve", threads = (char)strtol(argv[2], NULL, 10);
    const char config[] = {2 << 3, threads, 5 << 3, threads}; /* within an op, and between ops */
    TF_Status *status = TF_NewStatus();
    TF_Graph *graph = TF_NewGraph();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetConfig(options, config, sizeof config, status);
    TF_Session *session =
        TF_LoadSessionFromSavedModel(options, NULL, argv[1], &tag, 1, graph, NULL, status);
    require(TF_GetCode(status) == TF_OK, TF_Message(status));
    TF_Output feed = {TF_GraphOperationByName(graph, argv[3]), 0};
    TF_Output fetch = {TF_GraphOperationByName(graph, argv[4]), 0};
    require(feed.oper && fetch.oper, "no such tensor");

    for (uint32_t count; (count = read_call());) {
        const double start = now();
        TF_Tensor *input = view_records(count), *scores;
        TF_SessionRun(session, NULL, &feed, &input, 1, &fetch, &scores, 1, NULL, 0, NULL, status);
        const float microseconds = (float)(now() - start);
        require(TF_GetCode(status) == TF_OK, TF_Message(status));
        fwrite(&microseconds, sizeof microseconds, 1, stdout);
        fwrite(TF_TensorData(scores), TF_TensorByteSize(scores), 1, stdout);
        TF_DeleteTensor(input);
        TF_DeleteTensor(scores);
    }
    return 0;
}
