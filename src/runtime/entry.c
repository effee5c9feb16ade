#include "runtime/entry.h"

#include "ops/interpret.h"
#include "tensor/weight.h"

static void entry_destroy(object *self) {
    entry *e = (entry *)self;
    object_release(e->current);
    tensor_release(&e->output_keys);
    arena_free(&e->arena);
    object_release(e->model);
    pthread_mutex_destroy(&e->lock);
    mem_free(e);
}

static const object_class entry_class = {"entry", entry_destroy};

static tufa_status *copy_keys(import_ports ports, tensor *out) {
    TRY(tensor_alloc(NULL, TUFA_STRING, &SHAPE(ports.count), out));
    for (int i = 0; i < ports.count; i++)
        ((str *)out->data)[i] = (str){ports.items[i].key, strlen(ports.items[i].key) + 1};
    return tensor_seal(out);
}

static tufa_status *compile(entry *e) {
    e->inputs = e->spec.ends.inputs;
    e->inputs.count -= e->spec.fixed_count;
    e->outputs = e->spec.ends.outputs;
    if (e->spec.ends.is_for_gradient) e->outputs.items++, e->outputs.count--;
    TRY(copy_keys(e->outputs, &e->output_keys));
    return program_compile(e->model, &e->spec, &e->current);
}

static tufa_status *entry_new(model *m, entry **out) {
    entry *e;
    TRY_ALLOC(*out = e = mem_zalloc(sizeof *e));
    object_init(&e->base, &entry_class);
    pthread_mutex_init(&e->lock, NULL);
    e->model = object_retain(m);
    return NULL;
}

/* Compiles the entry unless its selection has failed, and drops it on any failure. */
static tufa_status *finish(entry **e, tufa_status *error) {
    if (!error) error = compile(*e);
    if (error) {
        object_release(*e);
        *e = NULL;
    }
    return error;
}

tufa_status *entry_open(model *m, const selection *wanted, entry **out) {
    TRY(entry_new(m, out));
    return finish(out, select_entry(m, wanted, &(*out)->arena, &(*out)->spec));
}

tufa_status *entry_open_gradient(entry *base, const gradient_selection *wanted, entry **out) {
    TRY(entry_new(base->model, out));
    mem_arena *arena = &(*out)->arena;
    return finish(out,
                  arena_hold(arena, base)
                      ?: select_gradient(base->model, &base->spec, wanted, arena, &(*out)->spec));
}

tufa_status *entry_open_ends(model *m, const import_entry *ends, mem_arena *arena, entry **out) {
    TRY(entry_new(m, out));
    (*out)->arena = *arena;
    *arena = (mem_arena){0};
    (*out)->spec.ends = *ends;
    return finish(out, NULL);
}

/* Called with the lock held. */
static tufa_status *refresh(entry *e) {
    if (program_is_current(e->current)) return NULL;
    program *fresh;
    TRY(program_compile(e->model, &e->spec, &fresh));
    object_release(e->current);
    e->current = fresh;
    return NULL;
}

static tufa_status *make_independent(mem_budget *budget, tensor *t) {
    if (t->owner) return weight_force(t);
    tensor borrowed = tensor_move(t);
    return tensor_copy(budget, &borrowed, t);
}

tufa_status *entry_run_under(entry *e, run_terms terms, tensor *in, tensor *out) {
    pthread_mutex_lock(&e->lock);
    tufa_status *error = refresh(e);
    program *p = object_retain(e->current);
    pthread_mutex_unlock(&e->lock);

    if (error) op_release_all(in, e->inputs.count);
    else if (e->rows.inputs) error = parallel_run(e->model, p, &e->rows, terms, in, out);
    else error = program_run_under(p, terms, in, out);
    object_release(p);
    TRY(error);
    for (int i = 0; i < e->outputs.count && !error; i++)
        error = make_independent(e->model->budget, &out[i]);
    if (error) op_release_all(out, e->outputs.count);
    return error;
}
