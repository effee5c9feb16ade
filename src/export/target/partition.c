/* How LiteRT would divide a model between the GPU delegate and the CPU. */
#include "export/filter.h"
#include "export/target/support.h"

typedef struct {
    conversion *conversion;
    export_filter *on_gpu, *on_cpu;
    target_gaps gaps, demanded; /* the second are those that --on-gpu names */
    text placement;
} planner;

/* The CPU and the GPU take turns, and each does all that it can. Odd turns are the GPU's. */
typedef struct {
    size_t count;
    const export_node *first, *last;
} turn;

static bool is_float_choice(const export_node *node) {
    return (node->code == TFLITE_CAST || node->code == TFLITE_SELECT ||
            node->code == TFLITE_SELECT_V2) &&
           node->out.items[0]->dtype == TUFA_F32;
}

static void object_to_verdict(const export_node *node, text *out) {
    gpu_object(node, out);
    if (!out->size) text_add(out, "its result must go to a CAST or SELECT that gives float32");
}

/* The delegate does this once, as it loads the weights of the op that follows. */
static bool only_unpacks(const export_node *node) {
    if (node->code != TFLITE_DENSIFY && node->code != TFLITE_DEQUANTIZE) return false;
    const export_tensor *x = node->in.items[0];
    return export_is_constant(x) || (x->producer && x->producer->code == TFLITE_DENSIFY);
}

static tufa_status *place(planner *p, const export_node *node, const bool *feeds_choice,
                          bool *is_on_gpu) {
    mem_arena *arena = &p->conversion->arena;
    bool is_demanded, is_barred, is_lacking;
    TRY(export_filter_matches(p->on_gpu, node->origin, &is_demanded));
    TRY(export_filter_matches(p->on_cpu, node->origin, &is_barred));
    *is_on_gpu = false;
    if (is_barred) return NULL;
    const export_tensor *y = node->out.count ? node->out.items[0] : NULL;
    bool is_loose_verdict = y && y->dtype == TUFA_BOOL && node->code != TFLITE_CAST &&
                            node->code != TFLITE_LOGICAL_AND && !feeds_choice[y->id];
    TRY(target_try(is_loose_verdict ? object_to_verdict : gpu_object, node, arena,
                   is_demanded ? &p->demanded : &p->gaps, &is_lacking));
    *is_on_gpu = !is_lacking;
    return NULL;
}

static void describe_turns(const export_subgraph *g, const turn *turns, size_t count, text *out) {
    size_t ops[2] = {0}, partitions = 0, largest = 1;
    for (size_t i = 0; i < count; i++) {
        ops[i % 2] += turns[i].count, partitions += i % 2 && turns[i].count;
        if (i % 2 && turns[i].count > turns[largest].count) largest = i;
    }
    text_say(out, "The GPU delegate takes %zu of the %zu ops of %s, in %zu partition%s\n", ops[1],
             ops[0] + ops[1], g->name, partitions, partitions == 1 ? "" : "s");
    for (size_t i = 0; i < count && ops[0] && ops[1]; i++)
        if (turns[i].count)
            text_say(out, "  %s: %zu op%s, from \"%s\" to \"%s\"%s\n", i % 2 ? "GPU" : "CPU",
                     turns[i].count, turns[i].count == 1 ? "" : "s",
                     export_node_name(turns[i].first), export_node_name(turns[i].last),
                     partitions > 1 && i == largest
                         ? "; by default only this, the largest, is delegated"
                         : "");
}

static tufa_status *divide(planner *p, export_subgraph *g) {
    conversion *c = p->conversion;
    size_t *ready, turn_count = 2 * g->nodes.count + 2, earliest = SIZE_MAX;
    bool *feeds_choice;
    turn *turns;
    TRY(export_number(c->model, g));
    TRY_NEW(ready, &c->arena, g->tensors.count);
    TRY_NEW(feeds_choice, &c->arena, g->tensors.count);
    TRY_NEW(turns, &c->arena, turn_count);
    LIST_EACH(node, &g->nodes)
        if (is_float_choice(*node)) feeds_choice[(*node)->in.items[0]->id] = true;
    LIST_EACH(node, &g->nodes) {
        bool is_on_gpu;
        if (only_unpacks(*node)) {
            text_add(&p->placement, "-");
            continue;
        }
        TRY(place(p, *node, feeds_choice, &is_on_gpu));
        text_add(&p->placement, is_on_gpu ? "g" : "c");
        if (earliest == SIZE_MAX) earliest = is_on_gpu;
        size_t at = earliest;
        LIST_EACH(t, &(*node)->in)
            if (*t && ready[(*t)->id] > at) at = ready[(*t)->id];
        at += at % 2 != is_on_gpu;
        LIST_EACH(t, &(*node)->out) ready[(*t)->id] = at;
        turns[at] = (turn){turns[at].count + 1, turns[at].first ?: *node, *node};
    }
    text_add(&p->placement, "\n");
    describe_turns(g, turns, turn_count, c->report);
    return NULL;
}

static void warn_of_open_shapes(const conversion *c) {
    LIST_EACH(s, &c->signatures)
        for (int i = 0; i < s->inputs.count; i++)
            if (!shape_is_static(&s->inputs.items[i].shape))
                text_say(c->report,
                         "Input %s has open dimensions. The delegate compiles for one shape, "
                         "and refuses a graph "
                         "whose shapes are known only as it runs; give --shape\n",
                         s->inputs.items[i].key);
}

static tufa_status *plan(planner *p) {
    conversion *c = p->conversion;
    const export_settings *s = c->settings;
    TRY(export_filter_open("on-gpu", &s->on_gpu, &c->arena, &p->on_gpu));
    TRY(export_filter_open("on-cpu", &s->on_cpu, &c->arena, &p->on_cpu));
    LIST_EACH(g, &c->model->subgraphs) TRY(divide(p, *g));
    TRY(export_filter_finish(p->on_gpu));
    TRY(export_filter_finish(p->on_cpu));
    TRY(target_refuse("--on-gpu names ops that the GPU delegate cannot run:", &p->demanded));
    if (p->gaps.count) text_add(c->report, "The GPU delegate cannot run:");
    target_describe_gaps(&p->gaps, c->report);
    if (p->gaps.count) text_add(c->report, "\n");
    warn_of_open_shapes(c);
    TRY(text_status(&p->placement));
    if (!s->on_gpu.count && !s->on_cpu.count) return NULL;
    return tflite_copy_string(text_str(&p->placement), &c->model->arena, &c->model->placement);
}

tufa_status *gpu_partition(conversion *c) {
    planner p = {.conversion = c};
    tufa_status *error = plan(&p);
    text_free(&p.placement);
    return error;
}
