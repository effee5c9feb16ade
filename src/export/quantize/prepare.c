/* Quantization-aware training rounds tensors to grids. Before lowering, each such op becomes a
 * mark: a FAKE_QUANT node that spans all the codes of int8 or int16. */
#include <float.h>

#include "export/lower/build.h"
#include "export/quantize/format.h"
#include "export/quantize/quantize.h"
#include "ops/interpret.h"
#include "ops/lite/quantize.h"
#include "passes/support/region.h"

/* `x`, rounded to evenly spaced numbers, of which zero is one. */
typedef struct {
    ir_value *x;
    quant_range ends;
    double step;
} grid;

/* Integers and truth values, by name. */
static int64_t attr_or(const ir_op *op, const char *name, int64_t fallback) {
    const attr_def *row = attr_find(&op->def->attrs, str_of(name));
    if (!row) return fallback;
    const void *field = attr_field(row, op->attrs);
    return row->kind == ATTR_BOOL ? *(const bool *)field : *(const int64_t *)field;
}

/* Each op nudges its range in its own way, so it is asked where it puts the extremes. */
static bool find_ends(ir_builder *b, const ir_op *op, quant_range *out) {
    enum { MOST_OPERANDS = 4 };
    static const float extremes[] = {-FLT_MAX, FLT_MAX};
    tensor in[MOST_OPERANDS] = {tensor_borrow(TUFA_F32, SHAPE(2), extremes)}, ends = {0};
    for (int i = 1; i < op->in_count; i++)
        if (!op->in[i]->type.value || op->in[i]->type.value->count != 1) return false;
    for (int i = 1; i < op->in_count; i++) in[i] = tensor_share(op->in[i]->type.value);
    tufa_status *error = op_run(&(op_env){0}, op, in, &ends);
    op_release_all(in, op->in_count);
    *out = error ? RANGE_NONE : range_of_floats(ends.data, ends.count);
    tensor_release(&ends);
    return ir_check(b, status_unless_harmless(error)) && out->low < out->high;
}

static bool find_trained_grid(ir_builder *b, const ir_op *op, grid *out) {
    int64_t bits = attr_or(op, "num_bits", 0);
    if (op->def == &op_quantize_and_dequantize_v3 && !match_ints(op->in[3], 1, &bits)) return false;
    if (op->in[0]->type.dtype != TUFA_F32 || !attr_or(op, "range_given", true) ||
        attr_or(op, "axis", -1) != -1 || !find_ends(b, op, &out->ends))
        return false;
    bool is_narrow = attr_or(op, "narrow_range", false) && attr_or(op, "signed_input", true);
    out->x = op->in[0];
    out->step = (out->ends.high - out->ends.low) / (ldexp(1, (int)bits) - 1 - is_narrow);
    return true;
}

/* A .tflite file's QUANTIZE, and the DEQUANTIZE that undoes it. */
static bool find_paired_grid(const ir_op *op, grid *out) {
    const ir_op *quantize = op->in[0]->op;
    if (!quantize || quantize->def != &op_lite_quantize) return false;
    const lite_quantize_attrs *to = quantize->attrs, *from = op->attrs;
    if (to->scales.count != 1 || from->scales.count != 1) return false;
    quant_format f = {to->dtype, to->scales.items[0], to->zero_points.items[0]};
    *out = (grid){quantize->in[0], format_range(f), f.scale};
    return f.scale == from->scales.items[0] && f.zero_point == from->zero_points.items[0];
}

static bool find_grid(ir_builder *b, const ir_op *op, grid *out) {
    if (op->def == &op_lite_dequantize) return find_paired_grid(op, out);
    bool rounds =
        op->def == &op_fake_quant_with_min_max_args ||
        op->def == &op_fake_quant_with_min_max_vars || op->def == &op_quantize_and_dequantize_v2 ||
        op->def == &op_quantize_and_dequantize_v4 || op->def == &op_quantize_and_dequantize_v3;
    return rounds && find_trained_grid(b, op, out);
}

/* The grid is kept if the dtype can hold it. What the dtype holds beyond it is clamped away; but
 * among integers, the single code that a narrow range leaves out is not worth an op. */
static ir_value *mark(ir_builder *b, const ir_op *op, grid g, tufa_dtype dtype) {
    double slack = dtype == TUFA_F32 ? 0.5 : 1.5;
    if (dtype == TUFA_F32) dtype = g.ends.high - g.ends.low < 256 * g.step ? TUFA_I8 : TUFA_I16;
    quant_format f = format_for(g.ends, dtype);
    if (f.scale < g.step * (1 + 0x1p-14)) {
        f.scale = (float)g.step;
        if (dtype == TUFA_I8) f.zero_point = INT8_MAX - llround(g.ends.high / g.step);
    }
    quant_range held = format_range(f);
    builtin_attrs attrs = builtin_of(TFLITE_FAKE_QUANT);
    attrs.options.min = (float)held.low, attrs.options.max = (float)held.high;
    attrs.options.num_bits = 8 * (int64_t)dtype_size(dtype);
    ir_value *y = BUILTIN_OP(b, &attrs, &op->out->type, g.x);
    if (held.low < g.ends.low - slack * f.scale)
        y = OP(b, maximum, y, ir_scalar(b, TUFA_F32, g.ends.low));
    if (held.high > g.ends.high + slack * f.scale)
        y = OP(b, minimum, y, ir_scalar(b, TUFA_F32, g.ends.high));
    return y;
}

static bool prepare(pass_context *context, ir_builder *b, ir_op *op) {
    grid g;
    if (op->out_count != 1 || !find_grid(b, op, &g)) return false;
    ir_value *y = mark(b, op, g, *(const tufa_dtype *)context->state);
    return y && pass_replace_op(op, &y);
}

tufa_status *quantize_prepare(const export_settings *settings, pass_context *context) {
    static const pass_def pass = {.name = "mark-grids", .visit = prepare};
    tufa_dtype dtype = quantize_activation_dtype(settings);
    return pass_sweep(&pass, context, &dtype);
}
