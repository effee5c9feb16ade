#include "tensor/walk.h"

void walk_add(tensor_walk *w, const int64_t *strides) {
    if (strides) mem_copy(w->strides[w->views], strides, (size_t)w->shape.rank * sizeof *strides);
    else shape_strides(&w->shape, w->strides[w->views]);
    w->views++;
}

void walk_add_broadcast(tensor_walk *w, const tensor_shape *shape) {
    shape_broadcast_strides(shape, w->shape.rank, w->strides[w->views++]);
}

static bool continues_evenly(const tensor_walk *w, int outer, int inner) {
    for (int v = 0; v < w->views; v++)
        if (w->strides[v][outer] != w->strides[v][inner] * w->shape.dims[inner]) return false;
    return true;
}

void walk_simplify(tensor_walk *w) {
    int rank = 0;
    for (int axis = 0; axis < w->shape.rank; axis++) {
        int64_t dim = w->shape.dims[axis];
        if (dim == 1) continue;
        if (rank && continues_evenly(w, rank - 1, axis)) w->shape.dims[rank - 1] *= dim;
        else w->shape.dims[rank++] = dim;
        for (int v = 0; v < w->views; v++) w->strides[v][rank - 1] = w->strides[v][axis];
    }
    if (rank == 0) {
        w->shape.dims[rank++] = 1;
        for (int v = 0; v < w->views; v++) w->strides[v][0] = 0;
    }
    w->shape.rank = rank;
}

bool walk_start(tensor_walk *w) {
    if (shape_count(&w->shape) == 0) return false;
    walk_simplify(w);
    w->first = 0;
    w->length = shape_last(&w->shape);
    memset(w->index, 0, sizeof w->index);
    for (int v = 0; v < w->views; v++) {
        w->at[v] = 0;
        w->step[v] = w->strides[v][w->shape.rank - 1];
    }
    return true;
}

bool walk_next(tensor_walk *w) {
    w->first += w->length;
    for (int axis = w->shape.rank - 2; axis >= 0; axis--) {
        bool wraps = ++w->index[axis] == w->shape.dims[axis];
        int64_t move = wraps ? 1 - w->shape.dims[axis] : 1;
        for (int v = 0; v < w->views; v++) w->at[v] += move * w->strides[v][axis];
        if (!wraps) return true;
        w->index[axis] = 0;
    }
    return false;
}
