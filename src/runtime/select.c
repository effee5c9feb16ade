#include "runtime/select.h"

#include "base/list.h"
#include "import/near.h"
#include "tensor/convert.h"

typedef LIST(import_port) port_list;

typedef struct {
    const model *model;
    const import_entry *signature;
    mem_arena *arena;
    port_list inputs, fixed, outputs;
} selector;

static const import_entry no_signature = {.name = ""};

static import_ports ports_of(const port_list *list) {
    return (import_ports){list->items, (int)list->count};
}

static const import_port *port_with_key(import_ports ports, const char *key) {
    for (int i = 0; i < ports.count; i++)
        if (!strcmp(ports.items[i].key, key)) return &ports.items[i];
    return NULL;
}

static const import_port *port_with_tensor(import_ports ports, const char *tensor_name) {
    for (int i = 0; i < ports.count; i++)
        if (!strcmp(ports.items[i].tensor, tensor_name)) return &ports.items[i];
    return NULL;
}

void select_describe_ports(import_ports ports, text *out) {
    if (!ports.count) text_add(out, "none");
    for (int i = 0; i < ports.count; i++)
        text_printf(out, "%s%s (%s%s)", i ? ", " : "", ports.items[i].key,
                    dtype_name(ports.items[i].dtype), SHAPE_TEXT(&ports.items[i].shape));
}

suggestion select_near_port(import_ports ports, const char *name) {
    suggestion near = suggest_for(str_of(name));
    for (int i = 0; i < ports.count; i++) suggest_offer(&near, "%s", ports.items[i].key);
    return near;
}

/* A name is one of the signature's keys or else a tensor's, and stays the key as it was typed. */
static tufa_status *find_port(selector *s, const char *name, bool is_input, import_port *out) {
    import_ports declared = is_input ? s->signature->inputs : s->signature->outputs;
    const import_port *port = port_with_key(declared, name);
    tufa_status *error = port ? NULL : import_find_tensor(s->model->source, name, s->arena, out);
    if (tufa_status_code(error) == TUFA_NOT_FOUND) {
        tufa_status_free(error);
        const char *side = is_input ? "input" : "output";
        text message = {0};
        suggestion near = select_near_port(declared, name);
        import_offer_tensors(s->model->source, &near);
        text_printf(&message, "there is no %s or tensor \"%s\"%s; the %ss are: ", side, name,
                    near.hint, side);
        select_describe_ports(declared, &message);
        RETURN_MADE(text_to_error(&message, TUFA_NOT_FOUND));
    }
    TRY(error);
    if (!port) port = port_with_tensor(declared, out->tensor);
    if (port) *out = *port;
    TRY_ALLOC(out->key = arena_strdup(s->arena, name));
    return NULL;
}

static bool is_fed(const selector *s, const char *tensor_name) {
    return port_with_tensor(ports_of(&s->inputs), tensor_name) ||
           port_with_tensor(ports_of(&s->fixed), tensor_name);
}

static tufa_status *add_feed(selector *s, port_list *list, import_port port) {
    /* A signature may itself give one tensor two keys. */
    const import_port *twin = port_with_tensor(ports_of(&s->inputs), port.tensor);
    bool declared_twice = twin && strcmp(twin->key, port.key) &&
                          port_with_key(s->signature->inputs, twin->key) &&
                          port_with_key(s->signature->inputs, port.key);
    REQUIRE(declared_twice || !is_fed(s, port.tensor), "input \"%s\" is given twice", port.key);
    return LIST_PUSH(s->arena, list, port);
}

static tufa_status *add_constant(selector *s, const char *setting) {
    const char *equals = strchr(setting, '='), *name;
    REQUIRE(equals, "expected NAME=VALUE");
    TRY_ALLOC(name = arena_copy(s->arena, setting, (size_t)(equals - setting)));
    import_port port;
    tensor *value, parsed = {0};
    TRY(find_port(s, name, true, &port));
    TRY_NEW(value, s->arena, 1);
    TRY(tensor_from_text(str_of(equals + 1), port.dtype, &parsed));
    *value = parsed;
    tufa_status *error = arena_hold(s->arena, parsed.owner);
    tensor_release(&parsed);
    TRY(error);
    /* One value suits any input of one element, such as a flag of shape [1]. */
    if (value->count == 1 && shape_count(&port.shape) == 1) value->shape = port.shape;
    REQUIRE(shape_compatible(&value->shape, &port.shape), "the input has shape %s, not %s",
            SHAPE_TEXT(&port.shape), SHAPE_TEXT(&value->shape));
    port.value = value;
    return add_feed(s, &s->fixed, port);
}

static tufa_status *add_outputs(selector *s, const char *const *fetches) {
    import_port port;
    for (int i = 0; !fetches && i < s->signature->outputs.count; i++)
        TRY(LIST_PUSH(s->arena, &s->outputs, s->signature->outputs.items[i]));
    for (; fetches && *fetches; fetches++) {
        TRY(find_port(s, *fetches, false, &port));
        if (!port_with_key(ports_of(&s->outputs), port.key))
            TRY(LIST_PUSH(s->arena, &s->outputs, port));
    }
    return NULL;
}

static tufa_status *assemble(const selector *s, const selection *wanted, program_spec *out) {
    port_list all = {0};
    LIST_EACH(port, &s->inputs) TRY(LIST_PUSH(s->arena, &all, *port));
    LIST_EACH(port, &s->fixed) TRY(LIST_PUSH(s->arena, &all, *port));
    *out = (program_spec){.ends = *s->signature, .fixed_count = (int)s->fixed.count};
    out->ends.inputs = ports_of(&all);
    out->ends.outputs = ports_of(&s->outputs);
    if (wanted->fetches) out->ends.target_count = 0;
    return NULL;
}

static tufa_status *refuse_missing(const selector *s, import_ports unfed) {
    import_ports declared = s->signature->inputs;
    const import_port *missing = port_with_tensor(declared, unfed.items[0].tensor);
    /* An input that is no placeholder shows as the placeholder behind it. */
    for (int i = 0; !missing && i < declared.count; i++)
        if (!is_fed(s, declared.items[i].tensor)) missing = &declared.items[i];
    text message = {0};
    text_printf(&message, "input \"%s\" is missing; the inputs are: ",
                (missing ? missing : unfed.items)->key);
    select_describe_ports(missing ? declared : unfed, &message);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

/* With fetches but no feeds, the inputs are whichever placeholders the fetches need. */
static tufa_status *settle_unfed(selector *s, const selection *wanted) {
    program_spec draft;
    import_ports unfed;
    TRY(assemble(s, wanted, &draft));
    TRY(import_unfed(s->model->source, &draft.ends, s->arena, &unfed));
    if (unfed.count && wanted->feeds) return refuse_missing(s, unfed);
    for (int i = 0; i < unfed.count; i++) {
        const import_port *declared = port_with_tensor(s->signature->inputs, unfed.items[i].tensor);
        TRY(LIST_PUSH(s->arena, &s->inputs, declared ? *declared : unfed.items[i]));
    }
    return NULL;
}

static tufa_status *add_inputs(selector *s, const selection *wanted) {
    import_port port;
    for (const char *const *setting = wanted->constants; setting && *setting; setting++)
        TRY(add_constant(s, *setting), "const %s", *setting);
    for (const char *const *name = wanted->feeds; name && *name; name++) {
        TRY(find_port(s, *name, true, &port));
        TRY(add_feed(s, &s->inputs, port));
    }
    bool whole_signature = !wanted->feeds && !wanted->fetches;
    for (int i = 0; i < s->signature->inputs.count; i++) {
        port = s->signature->inputs.items[i];
        if (whole_signature ? !port_with_tensor(ports_of(&s->fixed), port.tensor)
                            : port.value && !is_fed(s, port.tensor))
            TRY(LIST_PUSH(s->arena, &s->inputs, port));
    }
    return settle_unfed(s, wanted);
}

tufa_status *select_entry(const model *m, const selection *wanted, mem_arena *arena,
                          program_spec *out) {

    selector s = {.model = m, .arena = arena};
    tufa_status *error = model_find_signature(m, wanted->signature, &s.signature);
    if (error && wanted->fetches && !wanted->signature) {
        error = status_unless_harmless(error);
        s.signature = &no_signature;
    }
    TRY(error);
    TRY(add_outputs(&s, wanted->fetches));
    TRY(add_inputs(&s, wanted));
    LIST_EACH(port, &s.inputs)
        if (wanted->takes_any_shape) port->shape = SHAPE_UNKNOWN;
    return assemble(&s, wanted, out);
}

/* ---- Gradients ---- */

/* By the key that an entry has for it, or by any name that could have opened the entry. */
static tufa_status *add_end(selector *s, import_ports own, const char *name, bool is_input) {
    const import_port *found = port_with_key(own, name);
    import_port port = found ? *found : (import_port){0};
    if (!found) TRY(find_port(s, name, is_input, &port));
    if (port.dtype == TUFA_RESOURCE)
        port = (import_port){port.key, port.tensor, .shape = SHAPE_UNKNOWN};
    REQUIRE(!port.dtype || dtype_in(port.dtype, DTYPES_FLOAT),
            "\"%s\" is %s, and only floats have gradients", name, dtype_name(port.dtype));
    return LIST_PUSH(s->arena, &s->outputs, port);
}

static tufa_status *refuse_choice(const char *what, const char *side, import_ports ports) {
    text message = {0};
    text_printf(&message, "%s; the %s are: ", what, side);
    select_describe_ports(ports, &message);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

tufa_status *select_gradient(const model *m, const program_spec *base,
                             const gradient_selection *wanted, mem_arena *arena,
                             program_spec *out) {
    selector s = {.model = m, .signature = &no_signature, .arena = arena};
    import_ports inputs = base->ends.inputs, outputs = base->ends.outputs;
    inputs.count -= base->fixed_count;
    REQUIRE(!base->ends.is_for_gradient, "the entry gives gradients already");
    REQUIRE(wanted->element >= -1, "element %" PRId64 " is neither an index nor -1",
            wanted->element);
    if (base->ends.name[0]) TRY(model_find_signature(m, base->ends.name, &s.signature));
    if (!wanted->of && outputs.count != 1)
        return refuse_choice("name the output to take the gradient of", "outputs", outputs);
    TRY(add_end(&s, outputs, wanted->of ?: outputs.items->key, false));
    for (const char *const *name = wanted->wrt; name && *name; name++) {
        REQUIRE(
            !port_with_key((import_ports){s.outputs.items + 1, (int)s.outputs.count - 1}, *name),
            "the gradient for \"%s\" is asked for twice", *name);
        TRY(add_end(&s, inputs, *name, true));
    }
    for (int i = 0; !wanted->wrt && i < inputs.count; i++)
        if (dtype_in(inputs.items[i].dtype, DTYPES_FLOAT))
            TRY(add_end(&s, inputs, inputs.items[i].key, true));
    if (s.outputs.count == 1)
        return refuse_choice(
            "name a variable or a tensor of floats to take the gradient with respect to", "inputs",
            inputs);
    *out = *base;
    out->ends.outputs = ports_of(&s.outputs);
    out->ends.is_for_gradient = true;
    out->element = wanted->element;
    return NULL;
}
