/* Gathers the ops that can be planned ahead into _Cluster regions.
 *
 * Ops are sorted into phases. Even phases hold pure ops on plain dtypes whose shapes all follow
 * from what enters the phase; odd ones hold the rest, side effects still in order. Each connected
 * part of an even phase is a cluster, so one whose shapes vary does not spoil its neighbours'
 * plans. */
#include <stdlib.h>

#include "ops/control/call.h"
#include "passes/passes.h"
#include "passes/support/loop.h"
#include "passes/support/outline.h"

/* Reads of state that wait for no input go before everything, and so split no cluster. */
enum { FIRST_PHASE = -1 };

typedef struct placement {
    ir_op *op;
    int phase;
    bool foldable; /* its value is known as soon as the shapes that enter the phase are */
    bool from_shapes; /* its value follows from shapes and constants, here or in earlier phases */
    struct placement *part; /* union-find; a root points at itself */
} placement;

typedef struct {
    mem_arena scratch;
    int64_t clusters;
    bool singly;
} clusterer;

bool pass_is_plannable(const ir_op *op) {
    if (op->def == &op_loop) return true;
    if (op->def == &op_return || op->def->traits & (OP_DYNAMIC | OP_EFFECTS)) return false;
    for (int i = 0; i < op->in_count; i++)
        if (!dtype_in(op->in[i]->type.dtype, DTYPES_PLAIN)) return false;
    for (int i = 0; i < op->out_count; i++)
        if (!dtype_in(op->out[i].type.dtype, DTYPES_PLAIN)) return false;
    return true;
}

static placement *root_of(placement *p) {
    while (p->part != p) p = p->part = p->part->part;
    return p;
}

/* NULL for parameters and constants, which are there from the start. */
static placement *source_of(placement *all, const ir_value *value) {
    return value->op && value->op->def != &op_const ? &all[value->op->id] : NULL;
}

static bool follows_from_shapes(placement *all, const ir_value *value) {
    return ir_constant_of(value) || (value->op && all[value->op->id].from_shapes);
}

/* Such as x[i] in a loop, which would need a plan for each i although its shape stays the same. */
static bool moves_by_data(placement *all, const ir_op *op) {
    for (int i = 0; i < op->in_count && op->def->traits & OP_MOVES; i++)
        if (ir_operand_arg(op, i)->flags & ARG_DECIDES_SHAPE &&
            !follows_from_shapes(all, op->in[i]))
            return true;
    return false;
}

static void place_planned(placement *all, placement *p) {
    const ir_op *op = p->op;
    for (int i = 0; i < op->in_count; i++) {
        const placement *source = source_of(all, op->in[i]);
        if (!source) continue;
        bool must_wait = !source->foldable && ir_operand_arg(op, i)->flags & ARG_DECIDES_SHAPE;
        p->phase = (int)int_max(p->phase, (source->phase + must_wait + 1) & ~1);
    }
    bool all_foldable = !op->region_count;
    for (int i = 0; i < op->in_count; i++) {
        placement *source = source_of(all, op->in[i]);
        bool same_phase = source && source->phase == p->phase;
        all_foldable &= same_phase ? source->foldable : ir_constant_of(op->in[i]) != NULL;
        if (same_phase) root_of(source)->part = root_of(p);
    }
    p->foldable = all_foldable || op->def->traits & OP_SHAPE_ONLY;
}

static void place_unplanned(placement *all, placement *p, int *last_effect) {
    bool has_effects = ir_effects(p->op);
    p->phase = has_effects ? *last_effect : 1;
    for (int i = 0; i < p->op->in_count; i++) {
        const placement *source = source_of(all, p->op->in[i]);
        if (source) p->phase = (int)int_max(p->phase, source->phase | 1);
        else if (!p->op->in[i]->op) p->phase = (int)int_max(p->phase, 1);
    }
    if (has_effects) *last_effect = p->phase;
}

static int compare_placements(const void *left, const void *right) {
    const placement *a = *(const placement *const *)left, *b = *(const placement *const *)right;
    if (a->phase != b->phase) return a->phase - b->phase;
    return a->part != b->part ? a->part->op->id - b->part->op->id : a->op->id - b->op->id;
}

/* A few small integer ops cost less to interpret than a plan costs to look up. */
static bool is_worth_planning(ir_op *const *ops, size_t count) {
    size_t working = 0;
    for (size_t i = 0; i < count; i++) {
        if (ops[i]->region_count) return true;
        if (ops[i]->def->traits & (OP_VIEW | OP_SHAPE_ONLY)) continue;
        if (ops[i]->out_count && !dtype_in(ops[i]->out->type.dtype, DTYPES_INDEX | DTYPE(BOOL)))
            return true;
        working++;
    }
    return working > 3;
}

static tufa_status *make_cluster(clusterer *c, const outliner *o, ir_op *const *ops, size_t count) {
    if (!pass_is_plannable(ops[0]) || !is_worth_planning(ops, count)) return NULL;
    return outline(o, ops, count, &op_cluster, &(cluster_attrs){c->clusters++});
}

static tufa_status *cluster_block(clusterer *c, ir_block *block) {
    IR_EACH_OP(op, block)
        for (int r = 0; r < op->region_count && op->def != &op_loop; r++)
            TRY(cluster_block(c, op->regions[r]));
    outliner o;
    placement *all, **order;
    ir_op **ops;
    TRY(outline_start(block, &c->scratch, &o));
    TRY_NEW(all, &c->scratch, block->op_count);
    TRY_NEW(order, &c->scratch, block->op_count);
    TRY_NEW(ops, &c->scratch, block->op_count);

    size_t count = 0;
    int last_effect = FIRST_PHASE;
    IR_EACH_OP(op, block) {
        if (op->def == &op_const || op->def == &op_return) continue;
        placement *p = order[count++] = &all[op->id];
        *p = (placement){.op = op, .part = p};
        if (c->singly) continue;
        p->from_shapes = !ir_effects(op) && op->def != &op_loop;
        for (int i = 0; i < op->in_count && !(op->def->traits & OP_SHAPE_ONLY); i++)
            p->from_shapes &= follows_from_shapes(all, op->in[i]);
        if (pass_is_plannable(op) && !moves_by_data(all, op)) place_planned(all, p);
        else place_unplanned(all, p, &last_effect);
    }
    for (size_t i = 0; i < count; i++) order[i]->part = root_of(order[i]);
    qsort(order, count, sizeof *order, compare_placements);
    for (size_t i = 0; i < count; i++) ir_move(ops[i] = order[i]->op, block, block->last);

    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && order[end]->part == order[first]->part;) end++;
        if (order[first]->phase % 2 == 0) TRY(make_cluster(c, &o, ops + first, end - first));
    }
    return NULL;
}

static tufa_status *run(pass_context *context, bool singly) {
    clusterer c = {.singly = singly};
    tufa_status *error = cluster_block(&c, context->func->body);
    arena_free(&c.scratch);
    return error;
}

static tufa_status *cluster(pass_context *context) { return run(context, false); }
static tufa_status *cluster_singly(pass_context *context) { return run(context, true); }

const pass_def pass_cluster = {.name = "cluster", .run = cluster};

/* A cluster for each op: for one whose shapes are seldom the same twice. */
const pass_def pass_cluster_singly = {.name = "cluster-singly", .run = cluster_singly};
