#include "plan/lite/product.h"

#include <math.h>

enum { LARGEST_TERM = 255 * 255 }; /* of two bytes less their zero points */

static const ir_value *bias_of(const ir_op *op) {
    return op->in_count > lite_bias_position(op->def) ? op->in[op->in_count - 1] : NULL;
}

static uint8_t filter_flip(const ir_op *op) { return op->in[1]->type.dtype == TUFA_U8 ? 0x80 : 0; }

static tufa_status *prepare_real(planner *p, const ir_op *op, const tensor *bias, int64_t room,
                                 product_operands *o) {
    const lite_product_attrs *a = op->attrs;
    float *scales, *real_bias;
    TRY_NEW(scales, p->arena, room);
    TRY_NEW(real_bias, p->arena, room);
    for (int64_t c = 0; c < o->channels; c++) scales[c] = lite_filter_scale(a, c);
    if (bias) mem_copy(real_bias, bias->data, (size_t)o->channels * sizeof *real_bias);
    lite_bounds bounds = lite_activation_bounds(a->activation);
    int_finish *f = &o->finish;
    f->mode = FINISH_REAL, f->scales = scales, f->real_bias = real_bias;
    f->real_low = bounds.low, f->real_high = bounds.high;
    return NULL;
}

/* `mantissas` and `shifts` come to hold the op's multipliers. */
static tufa_status *prepare_multipliers(planner *p, const ir_op *op, int64_t room,
                                        product_operands *o) {
    const lite_product_attrs *a = op->attrs;
    int32_t *mantissas, *shifts;
    TRY_NEW(mantissas, p->arena, room);
    TRY_NEW(shifts, p->arena, room);
    fixed_multiplier m = {0};
    for (int64_t c = 0; c < room; c++) {
        if (c < a->filter_scales.count) m = lite_product_multiplier(op, c);
        mantissas[c] = a->wide ? fixed_short_mantissa(m) : m.mantissa;
        shifts[c] = a->wide ? fixed_wide_shift(m) : m.mantissa ? m.shift : -1;
    }
    o->finish.mantissas = mantissas, o->finish.shifts = shifts;
    o->finish.encoding = lite_encoding(a->dtype, a->output, a->activation);
    return NULL;
}

/* `largest` bounds a sum without its bias. False if no mode is exact. */
static bool choose_fixed_mode(int_finish *f, int64_t channels, double largest) {
    bool rectified =
        int_type_size(f->encoding.type) == 1 && f->encoding.low >= f->encoding.zero_point;
    bool fits = true;
    for (int64_t c = 0; c < channels; c++) {
        rectified &= f->mantissas[c] >= 0 && f->shifts[c] < 0;
        fits &= lite_multiplier_fits((fixed_multiplier){f->mantissas[c], f->shifts[c]},
                                     largest + fabs((double)f->start[c]));
    }
    f->mode = rectified ? FINISH_RECTIFIED : FINISH_FIXED;
    return rectified || fits;
}

static bool suits_quads(const planner *p, const ir_op *op) {
    const lite_product_attrs *a = op->attrs;
    const tufa_dtype dtype = op->in[0]->type.dtype;
    return (dtype == TUFA_I8 || dtype == TUFA_U8) && !a->wide &&
           a->filter_zero_point == filter_flip(op) && lite_kernels(p)->has_quads();
}

tufa_status *product_prepare(planner *p, const ir_op *op, int64_t terms, product_operands *o,
                             bool *takes) {
    const lite_product_attrs *a = op->attrs;
    const tensor *bias = bias_of(op) ? plan_constant_of(p, bias_of(op)) : NULL;
    const tufa_dtype dtype = op->in[0]->type.dtype;
    const double largest = (double)terms * LARGEST_TERM * (dtype == TUFA_I16 ? 256 : 1);
    *takes = op->in[1]->type.dtype != TUFA_I16 && (!bias_of(op) || (bias && bias->data)) &&
             (dtype != TUFA_F32 || largest <= INT32_MAX);
    if (!*takes) return NULL;

    o->channels = shape_last(&op->out->type.shape);
    o->packing.width = lite_kernels(p)->panel_width;
    o->packing.in_quads = suits_quads(p, op);
    o->packing.flip = filter_flip(op);
    o->packing.zero_point = (int8_t)(a->filter_zero_point - o->packing.flip);
    const int64_t room = o->channels + o->packing.width;
    int32_t *start;
    TRY_NEW(start, p->arena, room);
    o->finish.start = start;
    if (dtype == TUFA_F32) return prepare_real(p, op, bias, room, o);
    TRY(prepare_multipliers(p, op, room, o));
    if (a->wide) {
        int64_t *wide_bias;
        TRY_NEW(wide_bias, p->arena, o->channels);
        if (bias) tensor_load_ints(bias, 0, o->channels, wide_bias);
        o->finish.mode = FINISH_WIDE, o->finish.wide_bias = wide_bias;
        return NULL;
    }
    for (int64_t c = 0; bias && c < o->channels; c++) start[c] = (int32_t)tensor_int(bias, c);
    *takes = choose_fixed_mode(&o->finish, o->channels, largest);
    return NULL;
}

double product_finish_cycles(const product_operands *o) {
    if (o->finish.mode == FINISH_WIDE) return 5;
    return o->finish.mode == FINISH_FIXED ? 0.6 : 0.4;
}

static int_packing packing_of(const weight_layout *layout) {
    int_packing packing;
    _Static_assert(sizeof packing <= sizeof layout->params, "a packing must fit in a layout");
    memcpy(&packing, layout->params, sizeof packing);
    return packing;
}

static void pack_filter(const weight_layout *layout, const void *plain, void *packed) {
    int_packing packing = packing_of(layout);
    int_pack(&packing, 0, int_panel_count(&packing), plain, packed);
}

static void unpack_filter(const weight_layout *layout, const void *packed, void *plain) {
    int_packing packing = packing_of(layout);
    int_unpack(&packing, packed, plain);
}

typedef struct {
    const product_operands *operands;
    plan_ref plain;
} pack_step;

static void pack_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const pack_step *s = args;
    int_pack(&s->operands->packing, first, end, frame->memory[s->plain],
             frame->memory[s->operands->filter]);
}

static tufa_status *plan_filter(planner *p, const ir_op *op, product_operands *o) {
    const int_packing *packing = &o->packing;
    weight_layout layout = {pack_filter, unpack_filter,
                            .size = int_panel_count(packing) * int_panel_size(packing)};
    memcpy(layout.params, packing, sizeof *packing);
    const tensor *constant = plan_constant_of(p, op->in[1]);
    if (constant) return plan_pack(p, constant, &layout, &o->filter);

    pack_step *s;
    TRY_NEW(s, p->arena, 1);
    s->operands = o;
    TRY(plan_read(p, op->in[1], &s->plain));
    TRY(plan_temporary(p, layout.size, &o->filter));
    return plan_add_step(p, (plan_step){op, "int pack", s, pack_work, int_panel_count(packing),
                                        .cycles = (double)layout.size});
}

tufa_status *product_plan(planner *p, const ir_op *op, int64_t sample_size, product_operands *o) {
    const lite_product_attrs *a = op->attrs;
    TRY(o->finish.mode == FINISH_REAL
            ? product_plan_samples(p, op, sample_size, o)
            : lite_plan_input(p, op->in[0], a->input.zero_point, &o->input));
    TRY(plan_filter(p, op, o));
    return plan_write(p, op->out, &o->out);
}
