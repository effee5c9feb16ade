/* Pooling over cells whose sizes are drawn at random, so that an image shrinks by any ratio. */
#include <math.h>

#include "ops/nn/window.h"
#include "ops/ops.h"
#include "ops/random/source.h"

typedef struct {
    random_attrs random;
    attr_floats pooling_ratio;
    bool pseudo_random, overlapping, deterministic;
} fractional_attrs;

enum { BATCH, HEIGHT, WIDTH, CHANNELS, RANK };

static tufa_status *fractional_shape(const op_types *t) {
    const fractional_attrs *attrs = t->attrs;
    const float *ratio = attrs->pooling_ratio.items;
    REQUIRE(attrs->pooling_ratio.count == RANK && ratio[BATCH] == 1 && ratio[CHANNELS] == 1,
            "pooling_ratio must have four items, of which the first and last are 1");
    REQUIRE(attrs->deterministic || (!attrs->random.seed && !attrs->random.seed2),
            "seed and seed2 must be 0 unless deterministic is set");
    t->out[0].shape = t->in[0].shape;
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        int64_t size = t->in[0].shape.dims[axis];
        REQUIRE(ratio[axis] >= 1 && ratio[axis] <= (float)size,
                "pooling_ratio[%d] must be between 1 and the input's size, %" PRId64, axis, size);
        t->out[0].shape.dims[axis] = int_min(size, (int64_t)((float)size / ratio[axis]));
        t->out[axis].shape = SHAPE(t->out[0].shape.dims[axis] + 1);
    }
    return NULL;
}

/* Evenly spaced edges, shifted by one random amount that leaves the outer cells a proper size. */
static void shifted_edges(philox *p, int64_t size, int64_t cells, int64_t *edges) {
    int64_t narrow = size / cells;
    double step = (double)size / (double)cells;
    double most = fmin((double)(narrow + 2) / step - 1,
                       (double)(size + 1 - narrow) / step - (double)(cells - 1));
    double shift = philox_fraction(p, 52) * most;
    for (int64_t i = 1; i < cells; i++) edges[i] = (int64_t)ceil(step * ((double)i + shift)) - 1;
}

/* Cells of the two nearest sizes, shuffled. Their sizes stand in `edges` until they are placed. */
static void shuffled_edges(philox *p, int64_t size, int64_t cells, int64_t *edges) {
    int64_t *sizes = edges + 1;
    for (int64_t i = 0; i < cells; i++) sizes[i] = size / cells + (i < size % cells);
    for (int64_t i = 0; i < cells - 1; i++) {
        int64_t other = i + philox_word(p) % (cells - i), chosen = sizes[other];
        sizes[other] = sizes[i];
        edges[i + 1] = edges[i] + chosen;
    }
}

static tufa_status *draw_edges(const op_call *call) {
    const fractional_attrs *attrs = call->attrs;
    const int64_t *cells = call->out[0].shape.dims;
    philox next;
    TRY(random_take(call, (random_source){SOURCE_NODE, 0},
                    attrs->deterministic ? 0 : (uint64_t)(cells[HEIGHT] + cells[WIDTH]), &next));
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        int64_t size = call->in[0].shape.dims[axis], *edges = call->out[axis].data;
        philox p = next;
        next.counter += attrs->pseudo_random ? 1 : (uint64_t)(cells[axis] + 3) / 4;
        edges[0] = 0;
        (attrs->pseudo_random ? shifted_edges : shuffled_edges)(&p, size, cells[axis], edges);
        edges[cells[axis]] = size;
    }
    return NULL;
}

/* `image` starts at the channel to pool, and each of `ys` and `xs` at the cell's two edges. */
static double pool_cell(const op_call *call, const double *image, const int64_t *ys,
                        const int64_t *xs) {
    const int64_t *dims = call->in[0].shape.dims;
    bool overlapping = ((const fractional_attrs *)call->attrs)->overlapping;
    int64_t bottom = int_min(ys[1] + overlapping, dims[HEIGHT]);
    int64_t right = int_min(xs[1] + overlapping, dims[WIDTH]);
    double sum = 0, largest = window_lowest(call->in[0].dtype);
    for (int64_t y = ys[0]; y < bottom; y++)
        for (int64_t x = xs[0]; x < right; x++) {
            double value = image[(y * dims[WIDTH] + x) * dims[CHANNELS]];
            sum += value, largest = value > largest ? value : largest;
        }
    if (call->op->def == &op_fractional_max_pool) return largest;
    return sum / (double)((bottom - ys[0]) * (right - xs[0]));
}

static tufa_status *fractional_eval(op_call *call) {
    const tensor *out = &call->out[0];
    const int64_t *dims = out->shape.dims, *ys = call->out[HEIGHT].data,
                  *xs = call->out[WIDTH].data;
    int64_t image_size = shape_product(&call->in[0].shape, HEIGHT, RANK), done = 0;
    double *images;
    TRY(draw_edges(call));
    TRY(tensor_reals(&call->in[0], call->scratch, &images));
    for (; done < out->count; images += image_size)
        for (int64_t y = 0; y < dims[HEIGHT]; y++)
            for (int64_t x = 0; x < dims[WIDTH]; x++)
                for (int64_t c = 0; c < dims[CHANNELS]; c++)
                    tensor_set_real(out, done++, pool_cell(call, images + c, ys + y, xs + x));
    return NULL;
}

#define FRACTIONAL                                                                                 \
    .inputs = OP_ARGS(ARG("value", DTYPE(F32) | DTYPE(F64) | DTYPE(I32), ARG_T | ARG_RANK(RANK))), \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(RANK)),                                   \
                       ARG("row_pooling_sequence", DTYPE(I64), ARG_RANK(1)),                       \
                       ARG("col_pooling_sequence", DTYPE(I64), ARG_RANK(1))),                      \
    .attrs =                                                                                       \
        OP_ATTRS(fractional_attrs, SOURCE_NODE_ATTRS, OP_ATTR(fractional_attrs, pooling_ratio),    \
                 OP_ATTR(fractional_attrs, pseudo_random, false),                                  \
                 OP_ATTR(fractional_attrs, overlapping, false),                                    \
                 OP_ATTR(fractional_attrs, deterministic, false)),                                 \
    .traits = OP_READS_STATE, .shape = fractional_shape, .eval = fractional_eval

const op_def op_fractional_avg_pool = {.name = "FractionalAvgPool", FRACTIONAL};
const op_def op_fractional_max_pool = {.name = "FractionalMaxPool", FRACTIONAL};
