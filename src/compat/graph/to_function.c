/* Part of a graph as a function. Arguments and nodes get the names that TensorFlow gives them. */
#include "base/hash.h"
#include "compat/graph/graph.h"
#include "passes/support/pointer_map.h"
#include "wire/encode.h"

typedef struct {
    TF_Graph *graph;
    const char *name, *description;
    bool appends_hash;
    const TF_Operation *const *body, *const *controls;
    const TF_Output *inputs, *outputs;
    const char *const *output_names, *const *control_names;
    int body_count; /* -1 for all that are not inputs */
    int input_count, output_count, control_count;
} request;

typedef struct {
    const request *asked;
    pointer_map names; /* of operations, and of outputs that are inputs; its arena is scratch */
    map used; /* each name, to the number that its next namesake gets */
    LIST(const TF_Operation *) body;
    LIST(Tf__AttrDef *) attrs;
    Tf__OpDef signature;
    Tf__Function function;
} maker;

/* ---- Names ---- */

static tufa_status *claim(maker *m, const char *wanted, char **out) {
    mem_arena *arena = &m->names.arena;
    int *next = map_get(&m->used, str_of(wanted));
    TRY_ALLOC(*out = arena_strdup(arena, wanted));
    while (map_get(&m->used, str_of(*out)))
        TRY_ALLOC(*out = arena_printf(arena, "%s_%d", wanted, (*next)++));
    TRY_NEW(next, arena, 1);
    return map_put(&m->used, arena, str_of(*out), next);
}

/* Lower case, from the first letter on, with "_" for anything but letters and digits. */
static tufa_status *claim_as_argument(maker *m, const char *node, char **out) {
    char *name;
    TRY_ALLOC(name = arena_strdup(&m->names.arena, node));
    for (char *c = name; *c; c++) {
        if (*c >= 'A' && *c <= 'Z') *c = (char)(*c - 'A' + 'a');
        else if ((*c < 'a' || *c > 'z') && (*c < '0' || *c > '9')) *c = '_';
    }
    name += strspn(name, "_0123456789");
    return claim(m, name[0] ? name : "unknown", out);
}

/* "argument", or "node:output:index". */
static tufa_status *tensor_name(maker *m, TF_Output output, char **out) {
    const TF_Operation *op = output.oper;
    if ((*out = pointer_map_get(&m->names, output_at(output)))) return NULL;
    const char *node = pointer_map_get(&m->names, &op->def), *arg = "output";
    REQUIRE(node, "\"%s:%d\" is neither in the body nor among the inputs", op->def->name,
            output.index);
    int64_t index = output.index;
    for (size_t i = 0; op->signature && i < op->signature->n_output_arg; i++) {
        arg = op->signature->output_arg[i]->name;
        int64_t length = node_arg_length(op->def, op->signature->output_arg[i]);
        if (index < length) break;
        index -= length;
    }
    TRY_ALLOC(*out = arena_printf(&m->names.arena, "%s:%s:%" PRId64, node, arg, index));
    return NULL;
}

/* ---- The signature ---- */

static tufa_status *new_argument(maker *m, TF_Output output, const char *name, Tf__Argument **out) {
    TRY(graph_check_output(m->asked->graph, output));
    TF_DataType dtype = output_at(output)->dtype;
    REQUIRE(dtype == dtype_referred_to(dtype), "\"%s\" gives a reference", output.oper->def->name);
    TRY(wire_new(&tf__argument__descriptor, &m->names.arena, out));
    (*out)->type = (Tf__DataType)dtype;
    if (!name) return claim_as_argument(m, output.oper->def->name, &(*out)->name);
    REQUIRE(!map_get(&m->used, str_of(name)), "another output is named \"%s\"", name);
    return claim(m, name, &(*out)->name);
}

static tufa_status *add_arguments(maker *m) {
    const request *asked = m->asked;
    Tf__OpDef *s = &m->signature;
    TRY_NEW(s->output_arg, &m->names.arena, s->n_output_arg = (size_t)asked->output_count);
    TRY_NEW(s->input_arg, &m->names.arena, s->n_input_arg = (size_t)asked->input_count);
    for (int i = 0; i < asked->output_count; i++)
        TRY(new_argument(m, asked->outputs[i], asked->output_names ? asked->output_names[i] : NULL,
                         &s->output_arg[i]),
            "output %d", i);
    for (int i = 0; i < asked->input_count; i++) {
        TF_Output input = asked->inputs[i];
        TRY(new_argument(m, input, NULL, &s->input_arg[i]), "input %d", i);
        REQUIRE(!pointer_map_get(&m->names, output_at(input)), "\"%s:%d\" is an input twice",
                input.oper->def->name, input.index);
        TRY(pointer_map_put(&m->names, output_at(input), s->input_arg[i]->name));
        TRY(pointer_map_put(&m->names, input.oper, s->input_arg[i]->name));
    }
    return NULL;
}

/* A node's attribute that is a placeholder becomes one of the function's. */
static tufa_status *add_open_attrs(maker *m, const TF_Operation *op) {
    for (size_t i = 0; op->signature && i < op->signature->n_attr; i++) {
        const Tf__AttrValue *value = node_attr(op->def, op->signature->attr[i]->name);
        if (value->is_case != TF__ATTR_VALUE__IS_PLACEHOLDER ||
            signature_attr(&m->signature, value->placeholder))
            continue;
        Tf__AttrDef *attr;
        TRY(wire_new(&tf__attr_def__descriptor, &m->names.arena, &attr));
        attr->name = value->placeholder, attr->type = op->signature->attr[i]->type;
        TRY(LIST_PUSH(&m->names.arena, &m->attrs, attr));
        m->signature.attr = m->attrs.items, m->signature.n_attr = m->attrs.count;
    }
    return NULL;
}

/* ---- The body ---- */

static tufa_status *choose(maker *m, const TF_Operation *op) {
    char *name;
    TRY(graph_check_operation(m->asked->graph, op));
    TRY(claim(m, op->def->name, &name));
    TRY(pointer_map_put(&m->names, &op->def, name));
    TRY(pointer_map_put(&m->names, op, name)); /* for control edges, which inputs may have too */
    return LIST_PUSH(&m->names.arena, &m->body, op);
}

static tufa_status *choose_body(maker *m) {
    for (int i = 0; i < m->asked->body_count; i++) TRY(choose(m, m->asked->body[i]));
    if (m->asked->body_count >= 0) return NULL;
    LIST_EACH(op, &m->asked->graph->operations) {
        if (!pointer_map_get(&m->names, *op)) TRY(choose(m, *op));
        else
            REQUIRE(
                (*op)->output_count == 1,
                "an input comes from \"%s\", which has several outputs, so the body must be listed",
                (*op)->def->name);
    }
    return NULL;
}

static tufa_status *copy_node(maker *m, const TF_Operation *op, Tf__Node **out) {
    mem_arena *arena = &m->names.arena;
    TRY(operation_def(op, arena, out));
    Tf__Node *def = *out;
    def->name = pointer_map_get(&m->names, &op->def);
    TRY_NEW(def->input, arena, def->n_input);
    char **input = def->input;
    for (int i = 0; i < op->input_count; i++) TRY(tensor_name(m, op->inputs[i], input++));
    LIST_EACH(from, &op->control_inputs) {
        const char *name = pointer_map_get(&m->names, *from);
        REQUIRE(name, "control input \"%s\" is neither in the body nor among the inputs",
                (*from)->def->name);
        TRY_ALLOC(*input++ = arena_printf(arena, "^%s", name));
    }
    m->signature.is_stateful |= op->signature && op->signature->is_stateful;
    return add_open_attrs(m, op);
}

static tufa_status *new_pair(maker *m, const char *key, const char *value, Tf__Pair **out) {
    TRY(wire_new(&tf__pair__descriptor, &m->names.arena, out));
    (*out)->key = (char *)key, (*out)->value = (char *)value;
    return NULL;
}

static tufa_status *add_results(maker *m) {
    Tf__Function *f = &m->function;
    TRY_NEW(f->ret, &m->names.arena, f->n_ret = m->signature.n_output_arg);
    for (size_t i = 0; i < f->n_ret; i++) {
        char *name;
        TRY(tensor_name(m, m->asked->outputs[i], &name), "output %zu", i);
        TRY(new_pair(m, m->signature.output_arg[i]->name, name, &f->ret[i]));
    }
    return NULL;
}

static tufa_status *add_control_results(maker *m) {
    const request *asked = m->asked;
    Tf__Function *f = &m->function;
    map seen = {0};
    m->signature.n_control_output = f->n_control_ret = (size_t)asked->control_count;
    TRY_NEW(f->control_ret, &m->names.arena, f->n_control_ret);
    TRY_NEW(m->signature.control_output, &m->names.arena, f->n_control_ret);
    for (int i = 0; i < asked->control_count; i++) {
        const TF_Operation *op = asked->controls[i];
        TRY(graph_check_operation(asked->graph, op));
        const char *node = pointer_map_get(&m->names, op),
                   *name = asked->control_names ? asked->control_names[i] : op->def->name;
        REQUIRE(node, "control output \"%s\" is not in the body", op->def->name);
        REQUIRE(!map_get(&seen, str_of(name)), "two control outputs are named \"%s\"", name);
        TRY(map_put(&seen, &m->names.arena, str_of(name), &seen));
        TRY(new_pair(m, m->signature.control_output[i] = (char *)name, node, &f->control_ret[i]));
    }
    return NULL;
}

static tufa_status *encode(maker *m, text *out) {
    m->signature.name = (char *)m->asked->name;
    if (m->asked->appends_hash) {
        wire_put_message(out, &m->function.base);
        TRY(text_status(out));
        TRY_ALLOC(m->signature.name =
                      arena_printf(&m->names.arena, "%s_%011" PRIx64, m->asked->name,
                                   hash_fingerprint(text_str(out)) >> 20));
        text_free(out);
    }
    if (m->asked->description) m->signature.description = (char *)m->asked->description;
    wire_put_message(out, &m->function.base);
    return text_status(out);
}

static tufa_status *make(maker *m, text *out) {
    const request *asked = m->asked;
    Tf__Function *f = &m->function;
    REQUIRE(asked->name && asked->input_count >= 0 && asked->output_count >= 0 &&
                asked->control_count >= 0,
            "the name is NULL, or a count is negative");
    f->signature = &m->signature;
    TRY(add_arguments(m));
    TRY(choose_body(m));
    TRY_NEW(f->node_def, &m->names.arena, m->body.count);
    LIST_EACH(op, &m->body)
        TRY(copy_node(m, *op, &f->node_def[f->n_node_def++]), "node \"%s\"", (*op)->def->name);
    TRY(add_results(m));
    TRY(add_control_results(m));
    return encode(m, out);
}

TF_Function *TF_GraphToFunctionWithControlOutputs(
    const TF_Graph *graph, const char *name, unsigned char appends_hash, int body_count,
    const TF_Operation *const *body, int input_count, const TF_Output *inputs, int output_count,
    const TF_Output *outputs, const char *const *output_names, int control_count,
    const TF_Operation *const *controls, const char *const *control_names,
    const TF_FunctionOptions *options, const char *description, TF_Status *status) {
    (void)options;
    request asked = {(TF_Graph *)graph, name,        description,  appends_hash, body,
                     controls,          inputs,      outputs,      output_names, control_names,
                     body_count,        input_count, output_count, control_count};
    maker m = {.asked = &asked, .signature = TF__OP_DEF__INIT, .function = TF__FUNCTION__INIT};
    text encoded = {0};
    TF_Function *f = NULL;
    tufa_status *error = GRAPH_LOCKED(graph, make(&m, &encoded));
    compat_report(status, error ? error : function_new(text_str(&encoded), &f));
    text_free(&encoded);
    arena_free(&m.names.arena);
    return f;
}

TF_Function *TF_GraphToFunction(const TF_Graph *graph, const char *name, unsigned char appends_hash,
                                int body_count, const TF_Operation *const *body, int input_count,
                                const TF_Output *inputs, int output_count, const TF_Output *outputs,
                                const char *const *output_names, const TF_FunctionOptions *options,
                                const char *description, TF_Status *status) {
    return TF_GraphToFunctionWithControlOutputs(
        graph, name, appends_hash, body_count, body, input_count, inputs, output_count, outputs,
        output_names, 0, NULL, NULL, options, description, status);
}
