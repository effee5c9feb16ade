#include "runtime/program.h"

#include "base/cpu.h"
#include "ir/infer.h"
#include "ir/verify.h"
#include "passes/gradient/gradient.h"
#include "runtime/executor.h"
#include "runtime/unsupported.h"

struct program {
    object base;
    model *model;
    unsigned generation;
    int executor_count;
    executor *executors[]; /* for the device, and then for each of its parts */
};

static void program_destroy(object *self) {
    program *p = (program *)self;
    for (int i = 0; i < p->executor_count; i++) executor_free(p->executors[i]);
    mem_free(p);
}

static const object_class program_class = {"program", program_destroy};

static tufa_status *fix_inputs(ir_block *body, const program_spec *spec) {
    ir_builder b = {.block = body, .before = body->first};
    for (int fixed = 0; fixed < spec->fixed_count; fixed++) {
        int last = body->param_count - 1;
        ir_value *value = ir_constant(&b, spec->ends.inputs.items[last].value);
        if (!value) return ir_finish(&b);
        ir_replace(body->params[last], value);
        ir_remove_param(body, last);
    }
    return spec->fixed_count ? ir_infer_block(body) : NULL;
}

tufa_status *program_import(const model *m, const program_spec *spec, ir_func **out) {
    return CAPS_UNDER(model_caps(m, "compiling"),
                      import_to_ir(m->source, &spec->ends, out) ?: fix_inputs((*out)->body, spec));
}

static tufa_status *optimise(model *m, const program_spec *spec, ir_func *func) {
    pass_context context = {.func = func, .resources = &m->resources};
    if (!spec->once) context.observer = m->options.observer;
    bool plain = spec->once || m->options.reference;
    if (context.observer.after) {
        ir_number(func->body);
        TRY(context.observer.after(context.observer.context, "import", func));
    }
    if (spec->ends.is_for_gradient) TRY(gradient_of_element(&context, spec->element));
    TRY(pass_run_pipeline(plain ? pass_pipeline_reference : pass_pipeline_entry, &context));
    tufa_status *refusal = unsupported_refuse(func, m->options.kernels);
    if (refusal && plain) {
        /* The ops may sit in a branch that never runs, such as a layer's version for a GPU. */
        TRY(status_unless_harmless(refusal));
        TRY(pass_run_pipeline(pass_pipeline_drop_branches, &context));
        refusal = unsupported_refuse(func, m->options.kernels);
    }
    TRY(refusal);
    return ir_verify(func);
}

/* Each copy makes its own plans, and all share the constants. */
static tufa_status *replicate(program *p, const ir_block *body) {
    device *d = p->model->device;
    for (int i = 0; i <= d->part_count; i++, p->executor_count++)
        TRY(executor_new(body, i ? d->parts[i - 1] : d, p->model->options.observer,
                         &p->executors[i]));
    return NULL;
}

static tufa_status *compile(program *p, const program_spec *spec) {
    ir_func *draft;
    tufa_status *error = program_import(p->model, spec, &draft);
    if (!error) error = optimise(p->model, spec, draft);
    if (!error) error = replicate(p, draft->body);
    ir_func_free(draft);
    return error;
}

tufa_status *program_compile(model *m, const program_spec *spec, program **out) {
    program *p;
    *out = NULL;
    TRY_ALLOC(p = mem_alloc(sizeof *p + (1 + (size_t)m->device->part_count) * sizeof(executor *)));
    *p = (program){.model = m, .generation = atomic_load(&m->resources.generation)};
    object_init(&p->base, &program_class);
    uint64_t float_mode = cpu_enter_float_mode();
    tufa_status *error = CAPS_UNDER(model_caps(m, "compiling"), compile(p, spec));
    cpu_restore_float_mode(float_mode);
    if (error) object_release(p);
    else *out = p;
    return error;
}

bool program_is_current(const program *p) {
    return p->generation == atomic_load(&p->model->resources.generation);
}

static tufa_status *run_capped(const model *m, executor *e, run_terms terms, op_env *env,
                               tensor *in, tensor *out) {
    if (!terms.deadline && !m->options.timeout_ns && !m->budget && !m->options.interrupt.is_wanted)
        return executor_run(e, env, in, out);
    caps own = model_caps(m, "the run");
    own.deadline = terms.deadline ?: own.deadline;
    own.is_called_off = terms.is_called_off;
    return CAPS_UNDER(own, executor_run(e, env, in, out));
}

static tufa_status *run(model *m, executor *e, run_terms terms, tensor *in, tensor *out) {
    op_env env = {
        .resources = &m->resources,
        .step = RESOURCE_TABLE_EMPTY,
        .budget = m->budget,
        .folder = m->source->readable,
        .grant = terms.grant,
        .profiler = m->profiler,
        .kernels = m->options.kernels,
    };
    uint64_t float_mode = cpu_enter_float_mode();
    tufa_status *error = run_capped(m, e, terms, &env, in, out);
    cpu_restore_float_mode(float_mode);
    resource_table_free(&env.step);
    return error;
}

tufa_status *program_run_under(program *p, run_terms terms, tensor *in, tensor *out) {
    return run(p->model, p->executors[0], terms, in, out);
}

tufa_status *program_run_on_part(program *p, int part, run_terms terms, tensor *in, tensor *out) {
    return run(p->model, p->executors[1 + part], terms, in, out);
}

const executor *program_executor(const program *p) { return p->executors[0]; }
