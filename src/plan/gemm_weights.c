/* The right-hand side of a product, packed into panels. */
#include "kernels/sparse.h"
#include "plan/gemm.h"

static gemm_packing packing_of(const weight_layout *layout) {
    gemm_packing packing;
    _Static_assert(sizeof packing <= sizeof layout->params, "a packing must fit in a layout");
    memcpy(&packing, layout->params, sizeof packing);
    return packing;
}

static void pack_weights(const weight_layout *layout, const void *plain, void *packed) {
    gemm_packing packing = packing_of(layout);
    gemm_pack(&packing, 0, gemm_panel_count(&packing), plain, packed);
}

static void unpack_weights(const weight_layout *layout, const void *packed, void *plain) {
    gemm_packing packing = packing_of(layout);
    gemm_unpack(&packing, packed, plain);
}

typedef struct {
    gemm_packing packing;
    plan_ref plain, packed;
} pack_step;

static void pack_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const pack_step *s = args;
    gemm_pack(&s->packing, first, end, frame->memory[s->plain], frame->memory[s->packed]);
}

tufa_status *gemm_plan_weights(planner *p, const ir_op *op, const ir_value *weights,
                               const gemm_packing *packing, plan_ref *out) {
    int64_t floats = packing->matrices * gemm_packed_size(packing);
    weight_layout layout = {pack_weights, unpack_weights, .size = floats * (int64_t)sizeof(float)};
    memcpy(layout.params, packing, sizeof *packing);
    const tensor *constant = plan_constant_of(p, weights);
    if (constant) return plan_pack(p, constant, &layout, out);

    pack_step *s;
    TRY_NEW(s, p->arena, 1);
    TRY(plan_read(p, weights, &s->plain));
    TRY(plan_temporary(p, layout.size, out));
    s->packing = *packing;
    s->packed = *out;
    return plan_add_step(p, (plan_step){op, "pack", s, pack_work, gemm_panel_count(packing),
                                        .cycles = (double)floats});
}

static void pack_sparse(const weight_layout *layout, const void *plain, void *packed) {
    gemm_packing packing = packing_of(layout);
    sparse_pack(&packing, plain, packed);
}

static void unpack_sparse(const weight_layout *layout, const void *packed, void *plain) {
    gemm_packing packing = packing_of(layout);
    sparse_unpack(&packing, packed, plain);
}

/* The sparse kernel's time over the dense one's, fitted to measurements. Most of what does not
 * depend on the density is the turning of inputs and results. The number of rows must not matter,
 * or a new shape would repack; so what is not a convolution is judged as if it had one row. */
static bool is_quicker_sparse(const gemm_spec *spec, double density) {
    const double turning = 20 / (double)spec->packing.depth + 9 / (double)spec->packing.columns;
    return (spec->taps ? 1.8 : 4) * density + turning + 0.08 < 0.9;
}

tufa_status *gemm_plan_sparse_weights(planner *p, const gemm_spec *spec, double *density,
                                      plan_ref *out) {
    const gemm_packing *packing = &spec->packing;
    const tensor *constant = plan_constant_of(p, spec->weights);
    *density = 1;
    if (!constant || packing->matrices > 1 || packing->depth > PLAN_LONGEST_SUM ||
        constant->count != packing->depth * packing->columns)
        return NULL;
    int64_t nonzeros;
    TRY(weight_count_nonzeros(constant, &nonzeros));
    if (!is_quicker_sparse(spec, (double)nonzeros / (double)constant->count)) return NULL;
    *density = (double)nonzeros / (double)constant->count;
    weight_layout layout = {pack_sparse, unpack_sparse,
                            .size = sparse_packed_size(packing, nonzeros)};
    memcpy(layout.params, packing, sizeof *packing);
    return plan_pack(p, constant, &layout, out);
}
