/* Resizes that filter the rows and then the columns, and the gradients of all resizes, which apply
 * the same filters backward. */
#include "ops/grad.h"
#include "ops/image/filter.h"

typedef struct {
    resize_attrs resize; /* left unset */
    int kernel_type;
    bool antialias;
} scale_attrs;

typedef struct {
    filter_kind kind; /* unless `scales` */
    bool backward;
    bool scales; /* has scale_attrs, and a scale and a translation as operands */
} resample_row;

enum { SCALE = 2, TRANSLATION };

static tufa_status *resample_shape(const op_types *t) {
    const resample_row *row = t->def->row;
    const tensor_shape *second = &t->in[1].shape;
    for (int i = SCALE; i < t->in_count; i++) TRY(op_expect_shape(t, i, &SHAPE(2)));
    if (!row->backward || row->kind == FILTER_NEAREST) return resize_shape(t);
    TRY(resize_check(t->attrs, second));
    t->out[0].shape = t->in[0].shape;
    for (int i = IMAGE_HEIGHT; i <= IMAGE_WIDTH; i++) t->out[0].shape.dims[i] = second->dims[i];
    return NULL;
}

static tufa_status *make_filter(op_call *call, int axis, filter *f) {
    const resample_row *row = call->op->def->row;
    int64_t from = call->in[0].shape.dims[axis], to = call->out[0].shape.dims[axis];
    *f = (filter){.kind = row->kind, .arena = call->scratch};
    f->axis = resize_axis_of(call->attrs, row->backward ? to : from, row->backward ? from : to);
    if (row->scales) {
        const scale_attrs *attrs = call->attrs;
        double scale = tensor_real(&call->in[SCALE], axis - IMAGE_HEIGHT);
        REQUIRE(scale > 0, "scale must be positive");
        f->kind = attrs->kernel_type;
        f->antialias = attrs->antialias;
        f->axis.scale = (float)(1 / scale);
        f->shift = -f->axis.scale * (float)tensor_real(&call->in[TRANSLATION], axis - IMAGE_HEIGHT);
    }
    for (int64_t position = 0; position < f->axis.output; position++) {
        TRY(filter_add_position(f, position));
        TRY(caps_check_time());
    }
    return NULL;
}

/* Replaces *image, of *shape, by one that has the result's size along `axis`. */
static tufa_status *resample_axis(op_call *call, int axis, tensor_shape *shape,
                                  const float **image) {
    bool backward = ((const resample_row *)call->op->def->row)->backward;
    int64_t inner = shape_product(shape, axis + 1, shape->rank), old_size = shape->dims[axis];
    filter f;
    float *result;
    TRY(make_filter(call, axis, &f));
    shape->dims[axis] = call->out[0].shape.dims[axis];
    TRY(pixels_new(call, shape, &result));
    for (int64_t outer = 0, count = shape_product(shape, 0, axis); outer < count; outer++) {
        TRY(caps_check_time());
        LIST_EACH(tap, &f.taps) {
            const float *from =
                *image + (outer * old_size + (backward ? tap->output : tap->input)) * inner;
            float *to = result +
                        (outer * shape->dims[axis] + (backward ? tap->input : tap->output)) * inner;
            for (int64_t i = 0; i < inner; i++) to[i] += tap->weight * from[i];
        }
    }
    *image = result;
    return NULL;
}

static tufa_status *resample_eval(op_call *call) {
    tensor_shape shape = call->in[0].shape;
    const float *image;
    TRY(pixels_load(call, 0, &image));
    TRY(resample_axis(call, IMAGE_HEIGHT, &shape, &image));
    TRY(resample_axis(call, IMAGE_WIDTH, &shape, &image));
    tensor result = tensor_borrow(TUFA_F32, shape, image);
    tensor_cast(&result, &call->out[0]);
    return NULL;
}

static void resample_rule(op_grad *g) {
    const ir_op *op = g->op;
    g->dx[0] = op->def == &op_resize_bicubic
                   ? MAKE_WITH(resize_bicubic_grad, op->attrs, g->dy[0], g->x[0])
                   : MAKE_WITH(scale_and_translate_grad, op->attrs, g->dy[0], g->x[0], g->x[SCALE],
                               g->x[TRANSLATION]);
}

#define FLOATS(name, rank) ARG(name, DTYPE(F32), ARG_RANK(rank))
#define NARROW(name) ARG(name, DTYPES_FLOAT & ~DTYPE(F64), ARG_T | ARG_RANK(4))
#define RESAMPLE(...)                                                                          \
    .row = &(const resample_row){__VA_ARGS__}, .traits = OP_SYMBOLIC, .shape = resample_shape, \
    .eval = resample_eval
#define FORWARD(...)                                                              \
    .inputs = OP_ARGS(PIXELS_IMAGES("images"), PIXELS_SIZE("size"), __VA_ARGS__), \
    .outputs = OP_ARGS(FLOATS("resized_images", 4))
#define BACKWARD(...)                                                                    \
    .inputs = OP_ARGS(FLOATS("grads", 4), PIXELS_IMAGES("original_image"), __VA_ARGS__), \
    .outputs = OP_ARGS(PIXELS_IMAGES("output"))
#define SCALE_ATTRS                                                                           \
    OP_ATTRS(scale_attrs, OP_ENUM(scale_attrs, kernel_type, FILTER_KERNELS, FILTER_LANCZOS3), \
             OP_ATTR(scale_attrs, antialias, true))

const op_def op_resize_bicubic = {
    .name = "ResizeBicubic",
    FORWARD(),
    .attrs = RESIZE_ATTRS,
    RESAMPLE(.kind = FILTER_BICUBIC),
    .grad = resample_rule,
};

const op_def op_resize_area = {
    .name = "ResizeArea",
    FORWARD(),
    .attrs = OP_ATTRS(resize_attrs, OP_ATTR(resize_attrs, align_corners, false)),
    RESAMPLE(.kind = FILTER_AREA),
};

const op_def op_scale_and_translate = {
    .name = "ScaleAndTranslate",
    FORWARD(FLOATS("scale", 1), FLOATS("translation", 1)),
    .attrs = SCALE_ATTRS,
    RESAMPLE(.scales = true),
    .grad = resample_rule,
};

const op_def op_resize_bilinear_grad = {
    .name = "ResizeBilinearGrad",
    BACKWARD(),
    .attrs = RESIZE_ATTRS,
    RESAMPLE(.kind = FILTER_BILINEAR, .backward = true),
};

const op_def op_resize_bicubic_grad = {
    .name = "ResizeBicubicGrad",
    BACKWARD(),
    .attrs = RESIZE_ATTRS,
    RESAMPLE(.kind = FILTER_BICUBIC, .backward = true),
};

const op_def op_scale_and_translate_grad = {
    .name = "ScaleAndTranslateGrad",
    BACKWARD(FLOATS("scale", 1), FLOATS("translation", 1)),
    .attrs = SCALE_ATTRS,
    RESAMPLE(.scales = true, .backward = true),
};

const op_def op_resize_nearest_neighbor_grad = {
    .name = "ResizeNearestNeighborGrad",
    .inputs = OP_ARGS(NARROW("grads"), PIXELS_SIZE("size")),
    .outputs = OP_ARGS(NARROW("output")),
    .attrs = RESIZE_ATTRS,
    RESAMPLE(.kind = FILTER_NEAREST, .backward = true),
};
