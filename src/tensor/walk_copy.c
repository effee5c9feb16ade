/* Copying between strided views, one plane of two axes at a time. */
#include "tensor/walk.h"

enum {
    TILE = 32, /* elements each way, so that the lines of both sides stay in L1 */
    SHORT_RUN = 64, /* bytes that are quicker moved here than by a call */
};

/* Steps are in bytes. */
typedef struct {
    int64_t length, to_step, from_step;
} copy_axis;

typedef uint32_t quad __attribute__((vector_size(16)));

/* Four runs of `from` become the four columns of four runs of `to`. */
ALWAYS_INLINE void turn_quads(char *to, int64_t to_step, const char *from, int64_t from_step) {
    quad q[4], zipped[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) memcpy(&q[i], from + i * from_step, sizeof *q);
#pragma GCC unroll 2
    for (int round = 0; round < 2; round++) {
        zipped[0] = __builtin_shufflevector(q[0], q[2], 0, 4, 1, 5);
        zipped[1] = __builtin_shufflevector(q[0], q[2], 2, 6, 3, 7);
        zipped[2] = __builtin_shufflevector(q[1], q[3], 0, 4, 1, 5);
        zipped[3] = __builtin_shufflevector(q[1], q[3], 2, 6, 3, 7);
        memcpy(q, zipped, sizeof q);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) memcpy(to + i * to_step, &q[i], sizeof *q);
}

/* The longer axis goes inside. */
ALWAYS_INLINE void copy_elements(int64_t size, char *to, const char *from, copy_axis a,
                                 copy_axis b) {
    const copy_axis outer = a.length > b.length ? b : a, inner = a.length > b.length ? a : b;
    for (int64_t i = 0; i < outer.length; i++, to += outer.to_step, from += outer.from_step)
#pragma GCC unroll 4
        for (int64_t j = 0; j < inner.length; j++)
            memcpy(to + j * inner.to_step, from + j * inner.from_step, (size_t)size);
}

ALWAYS_INLINE void copy_tile(int64_t size, char *to, const char *from, copy_axis y, copy_axis x) {
    const bool turns = size == 4 && x.to_step == 4 && y.from_step == 4;
    const int64_t rows = turns ? y.length & ~3 : 0, columns = turns ? x.length & ~3 : 0;
    for (int64_t i = 0; i < rows; i += 4)
        for (int64_t j = 0; j < columns; j += 4)
            turn_quads(to + i * y.to_step + j * 4, y.to_step, from + i * 4 + j * x.from_step,
                       x.from_step);
    if (rows && columns < x.length)
        copy_elements(size, to + columns * x.to_step, from + columns * x.from_step,
                      (copy_axis){rows, y.to_step, y.from_step},
                      (copy_axis){x.length - columns, x.to_step, x.from_step});
    y.length -= rows;
    if (y.length) copy_elements(size, to + rows * y.to_step, from + rows * y.from_step, y, x);
}

/* At least one quad of bytes. The last move overlaps the one before. */
ALWAYS_INLINE void copy_run(char *to, const char *from, int64_t bytes) {
    const int64_t last = bytes - (int64_t)sizeof(quad);
    if (bytes > SHORT_RUN) memcpy(to, from, (size_t)bytes);
    else
#pragma GCC unroll 4
        for (int64_t at = 0; at < SHORT_RUN; at += sizeof(quad))
            memcpy(to + int_min(at, last), from + int_min(at, last), sizeof(quad));
}

/* Likewise, for a size that divides a quad. */
ALWAYS_INLINE void fill_run(int64_t size, char *to, const char *element, int64_t bytes) {
    char repeated[sizeof(quad)];
#pragma GCC unroll 16
    for (size_t at = 0; at < sizeof repeated; at += (size_t)size)
        memcpy(repeated + at, element, (size_t)size);
    const int64_t last = bytes - (int64_t)sizeof repeated;
    for (int64_t at = 0; at < last; at += sizeof repeated)
        memcpy(to + at, repeated, sizeof repeated);
    memcpy(to + last, repeated, sizeof repeated);
}

ALWAYS_INLINE void copy_plane(int64_t size, char *to, const char *from, copy_axis y, copy_axis x) {
    const int64_t bytes = x.length * size;
    const bool writes_runs = x.to_step == size && bytes >= (int64_t)sizeof(quad);
    if (writes_runs && x.from_step == size) {
        for (int64_t i = 0; i < y.length; i++)
            copy_run(to + i * y.to_step, from + i * y.from_step, bytes);
    } else if (writes_runs && x.from_step == 0 && sizeof(quad) % (size_t)size == 0) {
        for (int64_t i = 0; i < y.length; i++)
            fill_run(size, to + i * y.to_step, from + i * y.from_step, bytes);
    } else {
        const int64_t height = TILE * TILE / int_min(x.length, TILE);
        const int64_t width = TILE * TILE / int_min(y.length, TILE);
        for (int64_t i = 0; i < y.length; i += height)
            for (int64_t j = 0; j < x.length; j += width)
                copy_tile(size, to + i * y.to_step + j * x.to_step,
                          from + i * y.from_step + j * x.from_step,
                          (copy_axis){int_min(height, y.length - i), y.to_step, y.from_step},
                          (copy_axis){int_min(width, x.length - j), x.to_step, x.from_step});
    }
}

/* Leaves the walk to the other axes. */
static copy_axis take_axis(tensor_walk *w, int axis, int64_t size) {
    if (axis < 0) return (copy_axis){1, 0, 0};
    copy_axis taken = {w->shape.dims[axis], w->strides[0][axis] * size, w->strides[1][axis] * size};
    w->shape.dims[axis] = 1;
    return taken;
}

ALWAYS_INLINE void copy_planes(tensor_walk *w, int64_t size, char *to, const char *from) {
    /* The plane holds the axis along which each side is a run, if there is one. */
    const int last = w->shape.rank - 1;
    int second = last - 1;
    for (int axis = 0; axis < last; axis++)
        if (w->strides[1][axis] == 1 && w->strides[1][last] > 1) second = axis;
    const copy_axis x = take_axis(w, last, size), y = take_axis(w, second, size);
    WALK_EACH(w)
        for (int64_t i = 0; i < w->length; i++)
            copy_plane(size, to + (w->at[0] + i * w->step[0]) * size,
                       from + (w->at[1] + i * w->step[1]) * size, y, x);
}

void walk_copy(const tensor_shape *shape, size_t element_size, void *to, const int64_t *to_strides,
               const void *from, const int64_t *from_strides) {
    if (!shape_count(shape)) return;
    tensor_walk w = walk_over(shape);
    walk_add(&w, to_strides);
    walk_add(&w, from_strides);
    walk_simplify(&w);
    /* A constant size turns each memcpy into one move. */
    switch (element_size) {
    case 1: copy_planes(&w, 1, to, from); break;
    case 2: copy_planes(&w, 2, to, from); break;
    case 4: copy_planes(&w, 4, to, from); break;
    case 8: copy_planes(&w, 8, to, from); break;
    default: copy_planes(&w, (int64_t)element_size, to, from);
    }
}
