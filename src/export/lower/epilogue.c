/* Folds what follows a product into it: a scale into the filter, a shift into the bias, and a clamp
 * into the options. */
#include <math.h>

#include "export/lower/build.h"
#include "tensor/element.h"
#include "tensor/weight.h"

enum { FILTER = 1, NONE = -1 };

typedef struct {
    int code;
    int bias; /* its place among the operands, which is the last */
    bool filter_ends_in_channels; /* else it starts with them */
} producer_kind;

static const producer_kind kinds[] = {
    {TFLITE_CONV_2D, 2, false},
    {TFLITE_DEPTHWISE_CONV_2D, 2, true},
    {TFLITE_FULLY_CONNECTED, 2, false},
    {TFLITE_TRANSPOSE_CONV, 3, false},
    {TFLITE_CONV_3D, 2, true},
    {TFLITE_ADD, NONE, false},
    {TFLITE_SUB, NONE, false},
    {TFLITE_MUL, NONE, false},
    {TFLITE_DIV, NONE, false},
    {TFLITE_MAX_POOL_2D, NONE, false},
    {TFLITE_AVERAGE_POOL_2D, NONE, false},
};

/* An op that only one other reads, perhaps through a reshape, as after a 1-D convolution. */
typedef struct {
    const producer_kind *kind;
    const ir_op *op, *view;
    builtin_attrs attrs;
    ir_value *in[4];
    int in_count;
} producer;

static bool find_producer(const ir_value *x, producer *out) {
    *out = (producer){.view = ir_sole_user(x) && builtin_is_view(x->op) ? x->op : NULL};
    if (out->view) x = out->view->in[0];
    const builtin_attrs *attrs = builtin_attrs_of(out->op = x->op);
    if (!attrs || attrs->options.activation || !ir_sole_user(x)) return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].code == attrs->code) out->kind = &kinds[i];
    if (!out->kind) return false;
    out->attrs = *attrs, out->in_count = out->op->in_count;
    for (int i = 0; i < out->in_count; i++) out->in[i] = out->op->in[i];
    return true;
}

/* It keeps the producer's name, which is the layer's. */
static ir_value *rebuild(ir_builder *b, const producer *p) {
    b->origin = p->op->origin;
    ir_value *y =
        ir_result(builtin_build(b, &p->attrs, p->in, p->in_count, &p->op->out->type, 1), 0);
    if (!p->view) return y;
    b->origin = p->view->origin;
    return build_like(b, p->view, p->view->attrs, y);
}

/* A product, and a constant with a finite number for each of its channels or one for all. */
static bool find_product(const ir_op *op, producer *out) {
    const tensor *c = op->in[1]->type.value;
    const tensor_shape *shape = &op->in[0]->type.shape;
    if (!c || c->count != shape_last(&c->shape) || !find_producer(op->in[0], out) ||
        out->kind->bias == NONE || !match_broadcasts_to(&c->shape, shape))
        return false;
    int64_t channels = shape_last(&out->op->out->type.shape);
    for (int64_t i = 0; i < c->count; i++)
        if (!isfinite(tensor_real(c, i))) return false;
    return channels > 0 && (c->count == 1 || c->count == channels);
}

static ir_value *per_channel(ir_builder *b, const producer *p, ir_value *constant) {
    ir_value *flat = OP(b, reshape, constant, LOWER_INTS(b, -1));
    return OP(b, broadcast_to, flat, LOWER_INTS(b, shape_last(&p->op->out->type.shape)));
}

static ir_value *into_bias(ir_builder *b, const ir_op *op) {
    producer p;
    if (!find_product(op, &p)) return NULL;
    int bias = p.kind->bias;
    ir_value *shift = per_channel(b, &p, op->in[1]);
    p.in[bias] = IR_BUILD(b, op->def, NULL,
                          p.in_count > bias ? p.in[bias] : ir_scalar(b, TUFA_F32, 0), shift);
    p.in_count = bias + 1, p.attrs.omitted = 0;
    return rebuild(b, &p);
}

/* This is the pass over every weight of a network with batch norms, so it has a loop of its own. */
static void scale_channels(const tensor *filter, const tensor *scales, bool are_last, tensor *out) {
    const float *from = filter->data, *by = scales->data;
    float *to = out->data;
    int64_t run = filter->count / scales->count;
    for (int64_t outer = 0; outer < (are_last ? run : scales->count); outer++)
        if (are_last)
            for (int64_t c = 0; c < scales->count; c++) *to++ = *from++ * by[c];
        else
            for (int64_t i = 0; i < run; i++) *to++ = *from++ * by[outer];
}

static ir_value *scaled_filter(ir_builder *b, const producer *p, const tensor *scales) {
    tensor filter = {0}, scaled = {0};
    ir_value *result = NULL;
    if (ir_check(b, weight_read(ir_constant_of(p->in[FILTER]), &filter)) &&
        ir_check(b,
                 tensor_alloc_lasting(b->block->func->budget, TUFA_F32, &filter.shape, &scaled))) {
        scale_channels(&filter, scales, p->kind->filter_ends_in_channels, &scaled);
        b->origin = p->in[FILTER]->op->origin;
        result = ir_constant(b, &scaled);
    }
    tensor_release(&filter), tensor_release(&scaled);
    return result;
}

static ir_value *into_filter(ir_builder *b, const ir_op *op) {
    producer p;
    if (!find_product(op, &p) || !ir_constant_of(p.in[FILTER])) return NULL;
    int bias = p.kind->bias;
    if (p.in_count > bias) p.in[bias] = OP(b, mul, p.in[bias], per_channel(b, &p, op->in[1]));
    p.in[FILTER] = scaled_filter(b, &p, op->in[1]->type.value);
    return rebuild(b, &p);
}

static ir_value *activate(ir_builder *b, const ir_value *x, int activation) {
    producer p;
    if (!find_producer(x, &p)) return NULL;
    p.attrs.options.activation = activation;
    return rebuild(b, &p);
}

static ir_value *rectify(ir_builder *b, const ir_op *op) {
    return activate(b, op->in[0], op->def == &op_relu ? LITE_RELU : LITE_RELU6);
}

/* The three that LiteRT has an op for. */
static ir_value *clamp(ir_builder *b, const ir_op *op) {
    double low, high;
    if (!match_scalar(op->in[1], &low) || !match_scalar(op->in[2], &high)) return NULL;
    if (low == 0 && high == 6) return OP(b, relu6, op->in[0]);
    if (high != 1 || (low != 0 && low != -1)) return NULL;
    ir_value *fused = low ? activate(b, op->in[0], LITE_RELU_N1_TO_1) : NULL;
    builtin_attrs attrs = builtin_of(low ? TFLITE_RELU_N1_TO_1 : TFLITE_RELU_0_TO_1);
    return fused ?: BUILTIN_OP(b, &attrs, &op->out->type, op->in[0]);
}

static ir_value *divide_filter(ir_builder *b, const ir_op *op) {
    producer p;
    if (!find_product(op, &p) || !ir_constant_of(p.in[FILTER])) return NULL;
    for (int64_t i = 0; i < op->in[1]->type.value->count; i++)
        if (!isnormal((float)(1 / tensor_real(op->in[1]->type.value, i)))) return NULL;
    return OP(b, mul, op->in[0], OP(b, reciprocal, op->in[1]));
}

static const lower_rule rules[] = {
    {&op_clip_by_value, DTYPE(F32), .rewrite = clamp},
    {&op_real_div, DTYPE(F32), .rewrite = divide_filter},
    {&op_add, DTYPE(F32), .rewrite = into_bias},
    {&op_sub, DTYPE(F32), .rewrite = into_bias},
    {&op_mul, DTYPE(F32), .rewrite = into_filter},
    {&op_relu, DTYPE(F32), .rewrite = rectify},
    {&op_relu6, DTYPE(F32), .rewrite = rectify},
};

LOWER_FAMILY(epilogue, rules);
