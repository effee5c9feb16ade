/* A GraphDef or a .tflite file: loaded, compiled and run, on the tuned and the reference path. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/model_edit.h"
#include "ops/node_def.h"
#include "tensor/element.h"
#include "tensor/weight.h"
#include "wire/message.h"
#include "wire/tensor_proto.h"

enum { MOST_FED = 1 << 16 }; /* elements of one input */

/* How far an input got, on whichever path took it further. */
typedef enum { REFUSED, LOADED, COMPILED, RAN, STAGES } stage;
static size_t reached[STAGES];

static bool is_lite(str file) { return file.size >= 8 && str_is(str_slice(file, 4, 8), "TFL3"); }

/* ---- Seeds and changes ---- */

static void seed_each_op(fuzz_seeds *seeds, bool (*make)(editor *e, size_t op, text *out)) {
    editor e = {&(fuzz_input){0}, {0}};
    text file = {0};
    for (size_t op = 0; make(&e, op, &file); op++) {
        fuzz_seed(seeds, text_str(&file));
        text_free(&file);
    }
    arena_free(&e.arena);
}

/* `make fuzz` adds the models of the tests against TensorFlow. */
static void seed(fuzz_seeds *seeds) {
    seed_each_op(seeds, edit_new_graph);
    seed_each_op(seeds, edit_new_lite);
    fuzz_proto_binary.seed(seeds);
    fuzz_tflite.seed(seeds);
}

static void mutate(fuzz_input *input) {
    editor e = {input, {0}};
    const str file = {input->data, input->size};
    text changed = {0};
    tufa_status *error = NULL;
    if (!edit_one_in(&e, 24)) error = (is_lite(file) ? edit_lite : edit_graph)(&e, file, &changed);
    if (error || !changed.size || !fuzz_replace(input, 0, input->size, text_str(&changed)))
        fuzz_mutate_bytes(input);
    tufa_status_free(error);
    text_free(&changed);
    arena_free(&e.arena);
}

/* ---- Inputs ---- */

typedef struct {
    editor editor;
    const char *path;
    const Tf__Graph *graph; /* or NULL */
    bool has_threads;
} trial;

static bool read_stated_value(trial *t, const char *name, tensor *out) {
    for (size_t i = 0; t->graph && i < t->graph->n_node; i++) {
        const Tf__Node *node = t->graph->node[i];
        if (!str_is((str){name, strcspn(name, ":")}, node->name)) continue;
        const Tf__AttrValue *value = node_attr(node, "value");
        if (!value || value->is_case != TF__ATTR_VALUE__IS_TENSOR) return false;
        if (!fuzz_accepts(wire_tensor(value->tensor, NULL, out))) return false;
        const bool fits = out->count <= MOST_FED && fuzz_accepts(weight_force(out));
        fuzz_must(arena_adopt(&t->editor.arena, out->owner));
        return fits;
    }
    return false;
}

static bool make_up_value(editor *e, const tufa_tensor *port, tensor *out) {
    tensor_shape shape = {.rank = (int)int_max(port->rank, 0)};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = port->shape[i] < 0 ? 1 + (int64_t)edit_below(e, 3) : port->shape[i];
    if (shape_count(&shape) > MOST_FED || !dtype_in(port->dtype, DTYPES_PLAIN | DTYPE(STRING)))
        return false;
    const edit_sample sample = edit_new_sample(e, port->dtype, shape);
    for (int64_t i = 0; i < sample.first.count; i++) {
        const tensor *first = &sample.first;
        if (dtype_in(port->dtype, DTYPES_FLOAT) && edit_one_in(e, 16))
            tensor_set_real(first, i, edit_real(e, 1));
        else if (dtype_size(port->dtype) <= 2 && dtype_in(port->dtype, DTYPES_INTEGER))
            tensor_set_int(first, i, edit_int(e, 0));
    }
    *out = edit_refill(e, &sample.first, port->dtype, shape_count(&shape));
    out->shape = shape;
    return true;
}

/* ---- Running ---- */

/* So that the sanitizer looks at every byte. */
static void read_output(const tufa_tensor *output) {
    tensor_shape shape;
    fuzz_must(shape_from_dims(output->shape, output->rank, &shape));
    FUZZ_ASSERT(shape_is_static(&shape) && !shape_check(&shape));
    const tensor t = tensor_borrow(output->dtype, shape, output->data);
    text copy = {0};
    text_append(&copy, t.data, tensor_bytes(&t));
    for (int64_t i = 0; t.dtype == TUFA_STRING && i < t.count; i++)
        text_append(&copy, ((const str *)t.data)[i].data, ((const str *)t.data)[i].size);
    text_free(&copy);
}

static bool run_once(trial *t, tufa_entry *entry) {
    const tufa_signature *s = tufa_entry_signature(entry);
    tufa_tensor *inputs = edit_room(&t->editor, s->input_count * sizeof *inputs, NULL, 0);
    for (size_t i = 0; i < s->input_count; i++) {
        const char *name = s->inputs[i].name;
        tensor *x = edit_room(&t->editor, sizeof *x, NULL, 0);
        if (!read_stated_value(t, name, x) && !make_up_value(&t->editor, &s->inputs[i], x))
            return false;
        inputs[i] = (tufa_tensor){name, x->dtype, x->shape.rank, x->shape.dims, x->data};
    }
    tufa_result *result;
    if (!fuzz_accepts(tufa_run(entry, inputs, s->input_count, &result))) return false;
    for (size_t i = 0; i < s->output_count; i++) read_output(tufa_result_output(result, i));
    tufa_result_free(result);
    return true;
}

/* A second run meets the plan cache, and what the first did to the model's state. */
static stage run_path(trial *t, bool is_reference) {
    tufa_options *options;
    fuzz_must(tufa_options_new(&options));
    fuzz_must(tufa_options_set(options, "reference", is_reference ? "true" : "false"));
    fuzz_must(tufa_options_set(options, "threads", t->has_threads && !is_reference ? "3" : "1"));
    fuzz_must(tufa_options_set(options, "max-memory", "4M"));
    fuzz_must(tufa_options_set(options, "timeout", "0.1"));
    tufa_model *model;
    tufa_entry *entry = NULL;
    stage got = REFUSED;
    if (fuzz_accepts(tufa_model_load(t->path, options, &model))) got = LOADED;
    const tufa_signature *first = tufa_model_signature(model, 0);
    if (first && fuzz_accepts(tufa_entry_open(model, first->name, &entry)))
        got = run_once(t, entry) ? RAN : COMPILED;
    if (got == RAN && !is_reference) run_once(t, entry);
    tufa_entry_free(entry);
    tufa_model_free(model);
    tufa_options_free(options);
    return got;
}

static void report(void) {
    fprintf(stderr, "model: of %zu inputs, %zu loaded, %zu compiled and %zu ran to the end\n",
            reached[REFUSED], reached[LOADED], reached[COMPILED], reached[RAN]);
}

static void run(str file) {
    if (!reached[REFUSED]) atexit(report);
    trial t = {.editor.input = &(fuzz_input){.random = str_hash(file, 0)},
               .path = fuzz_write("model", file)};
    t.has_threads = edit_one_in(&t.editor, 32);
    if (!is_lite(file) && !fuzz_accepts(wire_decode(wire_over(&tf__graph__descriptor, file),
                                                    &t.editor.arena, &t.graph)))
        t.graph = NULL;
    stage got = run_path(&t, false);
    if (got != REFUSED) got = (stage)int_max(run_path(&t, true), got);
    for (stage s = REFUSED; s <= got; s++) reached[s]++;
    arena_free(&t.editor.arena);
}

const fuzz_target fuzz_model = {
    .name = "model",
    .seed = seed,
    .run = run,
    .mutate = mutate,
    .max_size = 24 << 10,
    .trials = 1000,
    .seconds = 3600,
};
