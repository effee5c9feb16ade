/* Reading and narrowing the static shape of a tensor. */
#include "compat/graph/graph.h"

static tufa_status *find_shape(TF_Graph *graph, TF_Output output, tensor_shape **out) {
    TRY(graph_check_output(graph, output));
    TRY(graph_infer(graph, SIZE_MAX));
    *out = &output_at(output)->type.shape;
    return NULL;
}

static tufa_status *read_shape(TF_Graph *graph, TF_Output output, tensor_shape *out) {
    tensor_shape *known;
    TRY(find_shape(graph, output, &known));
    *out = *known;
    return NULL;
}

int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status) {
    tensor_shape shape = SHAPE_UNKNOWN;
    compat_report(status, GRAPH_LOCKED(graph, read_shape(graph, output, &shape)));
    return shape.rank;
}

static tufa_status *read_dims(TF_Graph *graph, TF_Output output, int64_t *dims, int rank) {
    tensor_shape shape;
    TRY(read_shape(graph, output, &shape));
    REQUIRE(rank == shape.rank, "Expected rank is %d but actual rank is %d", rank, shape.rank);
    for (int i = 0; i < rank; i++) dims[i] = int_max(shape.dims[i], -1);
    return NULL;
}

void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status) {
    compat_report(status, GRAPH_LOCKED(graph, read_dims(graph, output, dims, rank)));
}

static tufa_status *narrow(TF_Graph *graph, TF_Output output, const int64_t *dims, int rank) {
    tensor_shape *known, given, both;
    TRY(find_shape(graph, output, &known));
    TRY(compat_shape(dims, rank, &given));
    TRY(shape_merge(known, &given, &both), "node \"%s\"", output.oper->def->name);
    TRY(shape_check(&both));
    *known = both;
    return NULL;
}

void TF_GraphSetTensorShape(TF_Graph *graph, TF_Output output, const int64_t *dims, int rank,
                            TF_Status *status) {
    compat_report(status, GRAPH_LOCKED(graph, narrow(graph, output, dims, rank)));
}
