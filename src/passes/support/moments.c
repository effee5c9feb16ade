#include "passes/support/moments.h"

#include "ops/control/fused.h"
#include "ops/math/reduce.h"

ir_value *moments_unviewed(ir_value *value) {
    enum { MOST_VIEWS = 4 };
    for (int i = 0; i < MOST_VIEWS && match_static_view(value->op); i++) value = value->op->in[0];
    return value;
}

static const ir_op *behind_views(ir_value *value, const op_def *def) {
    return ir_defined_by(moments_unviewed(value), def);
}

/* The operand of a Mean over its last axes, and how many elements those hold; or NULL. */
static ir_value *averaged(ir_value *value, int64_t *length) {
    const ir_op *op = behind_views(value, &op_mean);
    if (!op || !fused_is_float(op) || !op->in[1]->type.value) return NULL;
    tensor_shape shape = op->in[0]->type.shape;
    unsigned axes;
    tufa_status_free(reduce_axes_mask(op->in[1]->type.value, shape.rank, &axes)); /* it is sound */
    reduce_extent extent = reduce_first_run(&shape, axes);
    if (extent.inner != 1) return NULL;
    *length = extent.length;
    return op->in[0];
}

bool moments_is_mean(const row_moments *m, ir_value *value) {
    int64_t length;
    ir_value *x = averaged(value, &length);
    return x && length == m->length && moments_unviewed(x) == m->x;
}

bool moments_line_up(const row_moments *m, const ir_op *op, const ir_value *operand) {
    const tensor_shape *result = &op->out->type.shape, *shape = &operand->type.shape;
    const int64_t count = shape_count(result);
    if (!shape_is_static(result) || (count != m->rows && count != m->rows * m->length))
        return false;
    if (shape_count(shape) == count) return true;
    int64_t repeats = 1;
    for (int i = 1; repeats < m->length; i++) {
        if (i <= shape->rank && shape->dims[shape->rank - i] != 1) return false;
        repeats *= result->dims[result->rank - i];
    }
    return repeats == m->length;
}

static ir_value *squared_by(ir_value *value) {
    const ir_op *product = behind_views(value, &op_mul), *square = behind_views(value, &op_square);
    if (product && product->in[0] == product->in[1]) return product->in[0];
    return square ? square->in[0] : NULL;
}

/* For a Sub or a SquaredDifference. */
static bool match_centring(const ir_op *op, row_moments *m) {
    row_moments centred = *m;
    if (!op) return false;
    centred.x = moments_unviewed(op->in[0]);
    centred.attrs.centred = true;
    if (shape_count(&centred.x->type.shape) != m->rows * m->length ||
        !moments_is_mean(&centred, op->in[1]) || !moments_line_up(m, op, op->in[1]))
        return false;
    *m = centred;
    return true;
}

static bool match_mean_square(ir_value *value, row_moments *m) {
    ir_value *squares = averaged(value, &m->length);
    if (!squares || m->length == 1) return false;
    m->rows = shape_count(&squares->type.shape) / m->length;
    if (match_centring(behind_views(squares, &op_squared_difference), m)) return true;
    ir_value *x = squared_by(squares);
    if (x && !match_centring(behind_views(x, &op_sub), m)) m->x = moments_unviewed(x);
    return x != NULL;
}

/* The mean of the squares less the square of the mean, perhaps kept from going below zero. */
static bool match_difference_of_means(ir_value *value, row_moments *m) {
    const ir_op *floor = behind_views(value, &op_maximum);
    if (floor && match_splat(floor->in[1], 0)) value = floor->in[0];
    const ir_op *op = behind_views(value, &op_sub);
    ir_value *mean = op ? squared_by(op->in[1]) : NULL;
    if (!mean || !match_mean_square(op->in[0], m)) return false;
    if (!m->attrs.centred) {
        m->attrs.centred = true;
        return moments_is_mean(m, mean);
    }
    /* Values that were centred already have a mean of zero, but for rounding. */
    row_moments again = *m;
    ir_value *centred = averaged(mean, &again.length);
    return centred && again.length == m->length &&
           match_centring(behind_views(centred, &op_sub), &again) && again.x == m->x;
}

bool moments_match(ir_value *value, row_moments *out) {
    const ir_op *sum = behind_views(value, &op_add);
    double epsilon;
    if (!sum || !fused_is_float(sum) || !match_scalar(sum->in[1], &epsilon) || !(epsilon >= 0))
        return false;
    *out = (row_moments){.attrs.epsilon = (float)epsilon};
    return (match_mean_square(sum->in[0], out) || match_difference_of_means(sum->in[0], out)) &&
           shape_count(&sum->out->type.shape) == out->rows;
}
