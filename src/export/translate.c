/* From the source's signatures, through the IR, to a model of built-in ops. */
#include "export/conversion.h"
#include "export/flatten.h"
#include "export/foreign.h"
#include "export/initialise.h"
#include "export/lower/dtypes.h"
#include "export/lower/rules.h"
#include "export/lower/state.h"
#include "export/lower/tables.h"
#include "export/quantize/quantize.h"
#include "export/refusal.h"
#include "ir/verify.h"
#include "passes/passes.h"

static const pass_def *const preparing[] = {&lower_prepare_state, &lower_freeze_tables,
                                            &pass_prune_regions, NULL};
static const pass_def *const lowering[] = {&lower_recognise_idioms, &lower_pass,
                                           &lower_merge_repeats, &pass_prune_regions, NULL};

/* Every signature is given the first passes before any freezes a variable, which another may write.
 */
static const pass_def *const *const stages[] = {
    pass_pipeline_export_first,
    preparing,
    pass_pipeline_export_second,
    lowering,
};

static bool gives_doubles(const ir_func *func) {
    const ir_op *end = func->body->last;
    for (int i = 0; i < end->in_count; i++)
        if (dtype_in(end->in[i]->type.dtype, DTYPE(F64) | DTYPE(C128))) return true;
    return false;
}

/* An output of float64 promises a precision that the file would lack. */
static tufa_status *judge_narrowing(conversion *c, ir_func **funcs) {
    const ir_op *op = NULL;
    bool is_promised = false;
    for (; *funcs; funcs++) {
        op = op ?: lower_find_narrowed((*funcs)->body);
        is_promised |= gives_doubles(*funcs);
    }
    if (!op) return NULL;
    const char *node = op->origin.node ?: op->def->name;
    if (is_promised && !c->settings->allows_float32)
        return status_unimplemented("%s has no built-in form on float64, at node \"%s\". With "
                                    "--allow-float32, outputs of float64 are computed in float32",
                                    op->def->name, node);
    text_say(
        c->report,
        "LiteRT has no float64 arithmetic, so float32 stands in for it, first at node \"%s\"\n",
        node);
    return NULL;
}

static tufa_status *run_passes(conversion *c, ir_func **funcs) {
    for (size_t stage = 0; stage < COUNT_OF(stages); stage++)
        for (ir_func **func = funcs; *func; func++) {
            if (stages[stage] == lowering && func == funcs) TRY(judge_narrowing(c, funcs));
            pass_context context = {.func = *func,
                                    .resources = &c->source->resources,
                                    .peers = funcs,
                                    .observer = c->request->options->observer};
            if (stages[stage] == lowering) TRY(quantize_prepare(c->settings, &context));
            TRY(pass_run_pipeline(stages[stage], &context));
        }
    for (ir_func **func = funcs; *func; func++) TRY(ir_verify(*func));
    return NULL;
}

static tufa_status *refuse_leftovers(ir_func **funcs) {
    export_refusals found = {0};
    tufa_status *error = NULL;
    for (; *funcs && !error; funcs++) error = export_find_refusals((*funcs)->body, &found);
    tufa_status *refusal = export_refuse(&found);
    if (error) tufa_status_free(refusal);
    return error ?: refusal;
}

static tufa_status *advise_on_ranks(const conversion *c, tufa_status *refusal) {
    LIST_EACH(s, &c->signatures)
        for (int i = 0; refusal && i < s->inputs.count; i++)
            if (s->inputs.items[i].shape.rank == RANK_UNKNOWN)
                return status_wrap(refusal,
                                   "with the rank of input \"%s\" unknown (give it with --shape)",
                                   s->inputs.items[i].key);
    return refusal;
}

static tufa_status *name_ports(const char *side, import_ports ports,
                               const export_tensors *tensors) {
    for (int i = 0; i < ports.count; i++) {
        export_tensor *t = tensors->items[i];
        t->name = ports.items[i].key;
        REQUIRE(tflite_type_of(t->dtype) >= 0 && !dtype_in(t->dtype, DTYPES_OBJECT),
                "%s \"%s\" is %s, which a .tflite file cannot hold", side, t->name,
                dtype_name(t->dtype));
    }
    return NULL;
}

static tufa_status *flatten_signatures(conversion *c, ir_func **funcs) {
    export_model *m = c->model;
    m->signature_count = c->signatures.count;
    LIST_EACH(s, &c->signatures) TRY(export_add_subgraph(m, s->name, &(export_subgraph *){0}));
    for (size_t i = 0; i < m->signature_count; i++) {
        export_subgraph *g = m->subgraphs.items[i];
        TRY(export_flatten(m, funcs[i]->body, g));
        TRY(name_ports("input", c->signatures.items[i].inputs, &g->in));
        TRY(name_ports("output", c->signatures.items[i].outputs, &g->out));
    }
    return export_initialise(m, &c->source->resources);
}

static tufa_status *translate(conversion *c, ir_func **funcs) {
    for (size_t i = 0; i < c->signatures.count; i++)
        TRY(program_import(c->source, &c->signatures.items[i].spec, &funcs[i]));
    TRY(foreign_declare(funcs, c->settings));
    TRY(run_passes(c, funcs));
    TRY(foreign_lower(funcs, c->settings));
    TRY(advise_on_ranks(c, refuse_leftovers(funcs)));
    return flatten_signatures(c, funcs);
}

tufa_status *export_lower(conversion *c) {
    ir_func **funcs;
    TRY_NEW(funcs, &c->arena, c->signatures.count + 1);
    tufa_status *error = translate(c, funcs);
    for (size_t i = 0; i < c->signatures.count; i++) ir_func_free(funcs[i]);
    return error;
}
