/* The base of tufa.Function. A call whose arrays are ready runs no Python at all; for the rest, the
 * subclass has `_arrange`, which makes them so, and `_open`, which gives the entry at first use. */
#include "native.h"

#define RESULT_CAPSULE "tufa_result"

typedef struct {
    PyObject head;
    PyObject *owner, *output_keys;
    tufa_entry *entry; /* NULL until the first call */
    const tufa_signature *signature;
} runner;

static PyObject *list_keys(const tufa_signature *signature) {
    PyObject *keys = PyTuple_New((Py_ssize_t)signature->output_count);
    for (size_t i = 0; keys && i < signature->output_count; i++) {
        PyObject *key = library_text(signature->outputs[i].name);
        if (!key || PyTuple_SetItem(keys, (Py_ssize_t)i, key)) Py_CLEAR(keys);
    }
    return keys;
}

/* Another thread may get there first, and be running its entry already. */
static bool bind(runner *self) {
    PyObject *owner = PyObject_CallMethod(&self->head, "_open", NULL);
    tufa_entry *entry = owner ? PyCapsule_GetPointer(owner, ENTRY_CAPSULE) : NULL;
    PyObject *keys = entry ? list_keys(tufa_entry_signature(entry)) : NULL;
    if (keys && !self->entry)
        *self = (runner){self->head, Py_NewRef(owner), Py_NewRef(keys), entry,
                         tufa_entry_signature(entry)};
    const bool is_bound = keys;
    Py_XDECREF(keys);
    Py_XDECREF(owner);
    return is_bound;
}

static void free_result(PyObject *capsule) {
    tufa_result_free(PyCapsule_GetPointer(capsule, RESULT_CAPSULE));
}

/* Takes over the result. */
static PyObject *name_outputs(const runner *self, tufa_result *result) {
    PyObject *owner = PyCapsule_New(result, RESULT_CAPSULE, free_result);
    if (!owner) tufa_result_free(result);
    PyObject *outputs = owner ? PyDict_New() : NULL;
    const tufa_tensor *output;
    for (Py_ssize_t i = 0; outputs && (output = tufa_result_output(result, (size_t)i)); i++) {
        PyObject *array = array_of(output, owner);
        if (!array || PyDict_SetItem(outputs, PyTuple_GetItem(self->output_keys, i), array))
            Py_CLEAR(outputs);
        Py_XDECREF(array);
    }
    Py_XDECREF(owner);
    return outputs;
}

static PyObject *run(const runner *self, const tufa_tensor *inputs, size_t count) {
    tufa_result *result;
    if (!LIBRARY_CALL(tufa_run(self->entry, inputs, count, &result))) return NULL;
    return name_outputs(self, result);
}

static PyObject *run_one(const runner *self, PyObject *array, const char *name) {
    array_loan loan;
    tufa_tensor input;
    PyObject *outputs = array_lend(array, name, &loan, &input) ? run(self, &input, 1) : NULL;
    array_end_loan(&loan);
    return outputs;
}

/* Takes over the dict, or NULL. */
static PyObject *run_named(const runner *self, PyObject *arrays) {
    array_loans lent = {0};
    PyObject *outputs =
        arrays && arrays_lend(arrays, &lent) ? run(self, lent.tensors, lent.count) : NULL;
    arrays_end_loans(&lent);
    Py_XDECREF(arrays);
    return outputs;
}

/* Callers mostly give inputs in order, so the search starts at the input's own position. */
static const tufa_tensor *find_input(const tufa_signature *signature, PyObject *key, size_t start) {
    for (size_t i = 0; i < signature->input_count; i++) {
        const tufa_tensor *input = &signature->inputs[(start + i) % signature->input_count];
        if (PyUnicode_Check(key) && !PyUnicode_CompareWithASCIIString(key, input->name))
            return input;
    }
    return NULL;
}

/* These two give false, having done nothing, unless every array is ready. */
static bool try_named(const runner *self, PyObject *arrays, PyObject **outputs) {
    const tufa_tensor *input = NULL;
    PyObject *key, *array = NULL;
    size_t count = 0;
    for (Py_ssize_t position = 0; PyDict_Next(arrays, &position, &key, &array); count++)
        if (!(input = find_input(self->signature, key, count)) || !array_is_ready(array, input))
            return false;
    if (count == 1) *outputs = run_one(self, array, input->name);
    else *outputs = run_named(self, PyDict_Copy(arrays));
    return true;
}

static bool try_unnamed(const runner *self, PyObject *value, PyObject **outputs) {
    const tufa_tensor *input = self->signature->inputs;
    if (PyDict_CheckExact(value)) return try_named(self, value, outputs);
    if (self->signature->input_count != 1 || !array_is_ready(value, input)) return false;
    *outputs = run_one(self, value, input->name);
    return true;
}

static PyObject *runner_call(PyObject *object, PyObject *arguments, PyObject *keywords) {
    runner *self = (runner *)object;
    if (!self->entry && !bind(self)) return NULL;
    const Py_ssize_t unnamed = PyTuple_Size(arguments);
    PyObject *outputs;
    if (keywords && PyDict_Size(keywords)
            ? !unnamed && try_named(self, keywords, &outputs)
            : unnamed == 1 && try_unnamed(self, PyTuple_GetItem(arguments, 0), &outputs))
        return outputs;
    return run_named(self,
                     PyObject_CallMethod(object, "_arrange", "OO", arguments, keywords ?: Py_None));
}

static void runner_free(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(((runner *)object)->owner);
    Py_XDECREF(((runner *)object)->output_keys);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

PyObject *runner_new_type(void) {
    PyType_Slot slots[] = {{Py_tp_call, runner_call}, {Py_tp_dealloc, runner_free}, {0}};
    return PyType_FromSpec(&(PyType_Spec){"tufa._native.Runner", sizeof(runner), 0,
                                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots});
}
