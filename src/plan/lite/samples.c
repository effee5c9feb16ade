/* Quantizes the input of a hybrid product. A unit is a part of a sample. If a sample has several,
 * an earlier step finds the range of each. */
#include "plan/lite/product.h"

typedef struct {
    const product_operands *operands;
    plan_ref in, ranges;
    int64_t sample_size, parts;
    bool asymmetric;
} sample_step;

static int64_t part_start(const sample_step *s, int64_t unit) {
    return unit / s->parts * s->sample_size + unit % s->parts * (s->sample_size / s->parts);
}

static void range_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const sample_step *s = args;
    const float *in = frame->memory[s->in];
    float(*ranges)[2] = frame->memory[s->ranges];
    for (int64_t unit = first; unit < end; unit++) {
        int64_t at = part_start(s, unit);
        ranges[unit][0] = ranges[unit][1] = 0;
        frame->kernels->integer->extend_range(in + at, part_start(s, unit + 1) - at,
                                              &ranges[unit][0], &ranges[unit][1]);
    }
}

static void quantize_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const sample_step *s = args;
    const integer_kernels *kernels = frame->kernels->integer;
    const float *in = frame->memory[s->in], *numbers = s->ranges ? frame->memory[s->ranges] : in;
    const int64_t count = s->ranges ? 2 * s->parts : s->sample_size;
    float *scales = frame->memory[s->operands->sample_scales];
    for (int64_t unit = first; unit < end; unit++) {
        float low = 0, high = 0;
        kernels->extend_range(numbers + unit / s->parts * count, count, &low, &high);
        const lite_sample q = lite_sample_of(low, high, s->asymmetric);
        const int32_t zero = (int32_t)q.zero_point;
        const int_encoding centred = {INT_I16, -zero, (int32_t)q.range.low - zero,
                                      (int32_t)q.range.high - zero};
        kernels->quantize(&(int_quantizer){false, q.gain, (float)zero, centred}, in,
                          frame->memory[s->operands->input.ref], part_start(s, unit),
                          part_start(s, unit + 1));
        if (unit % s->parts == 0) scales[unit / s->parts] = q.scale;
    }
}

tufa_status *product_plan_samples(planner *p, const ir_op *op, int64_t sample_size,
                                  product_operands *o) {
    const int64_t count = shape_count(&op->in[0]->type.shape), samples = count / sample_size;
    const double cycles = (double)count / 2;
    sample_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (sample_step){o, .sample_size = sample_size,
                       .parts = int_ceil_div(plan_task_count(p, cycles), samples),
                       .asymmetric = ((const lite_product_attrs *)op->attrs)->asymmetric};
    const int64_t units = samples * s->parts;
    o->input.array = (int_array){.count = count, .type = INT_I16};
    TRY(plan_read(p, op->in[0], &s->in));
    TRY(plan_temporary(p, count * (int64_t)sizeof(int16_t), &o->input.ref));
    TRY(plan_temporary(p, samples * (int64_t)sizeof(float), &o->sample_scales));
    if (s->parts > 1) {
        TRY(plan_temporary(p, 2 * units * (int64_t)sizeof(float), &s->ranges));
        TRY(plan_add_step(p, (plan_step){op, "range", s, range_work, units, .cycles = cycles}));
    }
    return plan_add_step(p, (plan_step){op, "quantize", s, quantize_work, units, .cycles = cycles});
}
