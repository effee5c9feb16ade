#include "export/quantize/drift.h"

#include "export/quantize/constants.h"

/* A mean of fewer rows would add more noise than it took away. */
enum { FEWEST_ROWS = 16 };

/* In runs of a fixed length, which the compiler vectorises. */
static void add_row(double *restrict sums, const float *restrict x, int64_t count) {
    enum { LANES = 8 };
    for (; count >= LANES; count -= LANES, sums += LANES, x += LANES)
        for (int k = 0; k < LANES; k++) sums[k] += x[k];
    for (int k = 0; k < count; k++) sums[k] += x[k];
}

void drift_see(quant_sighting *seen, const tensor *t) {
    if (!seen->sums || shape_last(&t->shape) != seen->channels) return;
    for (int64_t first = 0; first < t->count; first += seen->channels, seen->rows++)
        add_row(seen->sums, (const float *)t->data + first, seen->channels);
}

/* Each weight is taken to meet the mean, which is false of those that mostly meet padding. */
static bool is_mostly_inside(const export_node *node, int axis, int64_t dilation) {
    const tensor_shape *image = &node->in.items[0]->shape;
    int64_t reach = (node->in.items[QUANT_FILTER]->shape.dims[axis] - 1) * dilation;
    return node->options.padding == TFLITE_VALID || !dim_is_known(image->dims[axis]) ||
           image->dims[axis] > 2 * reach;
}

bool drift_applies(const quant_site *s) {
    const export_node *node = s->node;
    if (s->rule->kind != QUANT_WEIGHS || node->code == TFLITE_TRANSPOSE_CONV ||
        !export_operand(node, (size_t)s->rule->bias))
        return false;
    const tensor_shape *x = &node->in.items[0]->shape,
                       *filter = &node->in.items[QUANT_FILTER]->shape;
    if (shape_last(x) <= 0 || !shape_is_static(filter)) return false;
    if (node->code == TFLITE_FULLY_CONNECTED) return shape_last(x) == shape_last(filter);
    return x->rank == 4 && is_mostly_inside(node, 1, node->options.dilation_h) &&
           is_mostly_inside(node, 2, node->options.dilation_w);
}

/* Of one result's channel, summed over all the rows that were seen. */
static double drift_of(const quant_sighting *input, const export_tensor *exact,
                       const export_tensor *rounded, int64_t channel) {
    const float *w = exact->value.data;
    const int8_t *codes = rounded->value.data;
    int64_t channels = rounded->scales.count, size = exact->value.count / channels;
    bool is_depthwise = rounded->quantized_axis;
    int64_t depth = is_depthwise ? 1 : shape_last(&exact->shape); /* of each group */
    const double *sums = input->sums + channel / (channels * depth / input->channels) * depth;
    float scale = rounded->scales.items[channel];
    double drift = 0;
    for (int64_t tap = 0; tap < size; tap += depth) {
        int64_t first = is_depthwise ? tap * channels + channel : channel * size + tap;
        for (int64_t c = 0; c < depth; c++)
            drift += ((float)codes[first + c] * scale - w[first + c]) * sums[c];
    }
    return drift;
}

tufa_status *drift_correct(const quant_sighting *input, const quant_site *s,
                           const export_tensor *exact, quant_draft *d, export_tensor **bias) {
    if (input->rows < FEWEST_ROWS) return NULL;
    const float *before = (*bias)->value.data;
    TRY(constant_add_form(d, *bias, TUFA_F32, bias));
    float *after = (*bias)->value.data;
    for (int64_t c = 0; c < (*bias)->value.count; c++) {
        double drift =
            drift_of(input, exact, s->node->in.items[QUANT_FILTER], c) / (double)input->rows;
        after[c] = before[c] - (isfinite(drift) ? (float)drift : 0);
    }
    return NULL;
}
