/* Matching a caller's arrays to an entry's inputs, and lending out its results. */
#include "api/handles.h"
#include "api/tooling.h"
#include "ops/interpret.h"
#include "tensor/convert.h"

/* One allocation: the views, then the outputs, then room for the inputs while the run lasts. */
struct tufa_result {
    object *keys;
    int count;
    tensor *outputs;
    tufa_tensor views[];
};

static tufa_status *refuse_name(import_ports ports, const char *name, const char *problem,
                                const char *hint) {
    text message = {0};
    text_printf(&message, "input \"%s\" %s%s; the inputs are: ", name, problem, hint);
    select_describe_ports(ports, &message);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

/* Callers mostly give inputs in order, so the search starts at the input's own position. */
static tufa_status *match(import_ports ports, const char *name, size_t position, int *out) {
    size_t count = (size_t)ports.count;
    REQUIRE(name || position < count, "more than the %zu inputs were given", count);
    for (int by_tensor = 0; by_tensor <= 1; by_tensor++)
        for (size_t i = 0; i < count; i++) {
            const import_port *port = &ports.items[ *out = (int)((position + i) % count)];
            if (!name || !strcmp(name, by_tensor ? port->tensor : port->key)) return NULL;
        }
    const suggestion near = select_near_port(ports, name);
    return refuse_name(ports, name, "does not exist", near.hint);
}

static tufa_status *check_undeclared_shape(const import_port *port, const tensor_shape *given) {
    const tensor_shape accepted = import_accepted_shape(port);
    if (shape_compatible(given, &accepted)) return NULL;
    tensor_shape batched = *given;
    tufa_status_free(shape_insert(&batched, 0, 1));
    return status_invalid(
        "it has shape %s, but the model takes %s%s", SHAPE_TEXT(given), SHAPE_TEXT(&port->shape),
        shape_compatible(&batched, &accepted) ? "; add a first axis, to make a batch of one" : "");
}

static tufa_status *convert(const import_port *port, tensor given, mem_budget *budget,
                            tensor *out) {
    tufa_status *error = tensor_convert(budget, &given, port->dtype, out);
    if (tufa_status_code(error) != TUFA_INVALID_ARGUMENT || !port->scale) return error;
    return status_wrap(error, "it is quantized, and takes round(value / %.9g) %+" PRId64,
                       port->scale, port->zero_point);
}

static tufa_status *accept(const import_port *port, const tufa_tensor *given, mem_budget *budget,
                           tensor *out) {
    TRY(tensor_of_view(given, out));
    if (!shape_compatible(&out->shape, &port->shape))
        TRY(check_undeclared_shape(port, &out->shape));
    return out->dtype == port->dtype ? NULL : convert(port, *out, budget, out);
}

static tufa_status *gather(const entry *e, const tufa_tensor *given, size_t count, tensor *in) {
    const import_port *ports = e->inputs.items;
    for (size_t i = 0; i < count; i++) {
        int at = 0;
        TRY(match(e->inputs, given[i].name, i, &at));
        REQUIRE(!in[at].dtype, "input \"%s\" is given twice", ports[at].key);
        TRY(accept(&ports[at], &given[i], e->model->budget, &in[at]), "input \"%s\"",
            ports[at].key);
    }
    for (int i = 0; i < e->inputs.count; i++) {
        if (in[i].dtype) continue;
        if (!ports[i].value) return refuse_name(e->inputs, ports[i].key, "is missing", "");
        in[i] = tensor_share(ports[i].value);
    }
    return NULL;
}

/* An output may be a weight, a variable's value or another output, and the caller may write to it.
 */
static tufa_status *make_own(mem_budget *budget, tensor *t) {
    if (!dtype_in(t->dtype, DTYPES_PLAIN) || tensor_is_unique(t)) return NULL;
    tensor shared = tensor_move(t);
    tufa_status *error = tensor_copy(budget, &shared, t);
    tensor_release(&shared);
    return error;
}

static tufa_status *run(entry *e, const tufa_tensor *given, size_t count, run_terms terms,
                        tufa_result *result) {
    tensor *in = result->outputs + e->outputs.count;
    tufa_status *error = gather(e, given, count, in);
    if (error) op_release_all(in, e->inputs.count);
    TRY(error ? error : entry_run_under(e, terms, in, result->outputs));
    for (int i = 0; i < e->outputs.count; i++) {
        tensor *t = &result->outputs[i];
        const char *key = ((const str *)e->output_keys.data)[i].data;
        REQUIRE(!dtype_in(t->dtype, DTYPES_OBJECT),
                "output \"%s\" is a %s, which cannot be fetched", key, dtype_name(t->dtype));
        TRY(make_own(e->model->budget, t));
        result->views[i] = (tufa_tensor){key, t->dtype, t->shape.rank, t->shape.dims, t->data};
    }
    return NULL;
}

tufa_status *tooling_run_until(tufa_entry *handle, const tufa_tensor *inputs, size_t input_count,
                               tooling_until until, tufa_result **out) {
    *out = NULL;
    REQUIRE(handle && (inputs || !input_count), "the entry or the inputs are NULL");
    entry *e = handle->entry;
    size_t outputs = (size_t)e->outputs.count, tensors = outputs + (size_t)e->inputs.count;
    tufa_result *result;
    /* Not zeroed, since glibc's calloc goes past its cache of small blocks. */
    TRY_ALLOC(result = mem_alloc(sizeof *result + outputs * sizeof(tufa_tensor) +
                                 tensors * sizeof(tensor)));
    result->keys = object_retain(e->output_keys.owner);
    result->count = e->outputs.count;
    result->outputs = (tensor *)(result->views + outputs);
    for (size_t i = 0; i < tensors; i++)
        result->outputs[i].dtype = TUFA_NO_DTYPE, result->outputs[i].owner = NULL;
    const run_terms terms = {.deadline = until.deadline, .is_called_off = until.is_called_off};
    tufa_status *error = run(e, inputs, input_count, terms, result);
    if (error) tufa_result_free(result);
    else *out = result;
    return error;
}

tufa_status *tufa_run(tufa_entry *handle, const tufa_tensor *inputs, size_t input_count,
                      tufa_result **out) {
    return tooling_run_until(handle, inputs, input_count, (tooling_until){0}, out);
}

const tufa_tensor *tufa_result_output(const tufa_result *result, size_t index) {
    return result && index < (size_t)result->count ? &result->views[index] : NULL;
}

void tufa_result_free(tufa_result *result) {
    if (!result) return;
    op_release_all(result->outputs, result->count);
    object_release(result->keys);
    mem_free(result);
}
