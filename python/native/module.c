/* The functions of tufa.h, with capsules for its handles. _native.pyi gives their types. */
#include "native.h"

#define OPTIONS_CAPSULE "tufa_options"
#define MODEL_CAPSULE "tufa_model"

/* For the handle tufa_NAME: NAME_to_capsule, which takes it over, and NAME_from_capsule, for "O&".
 */
#define HANDLE(name, tag)                                                  \
    static void name##_free(PyObject *capsule) {                           \
        tufa_##name##_free(PyCapsule_GetPointer(capsule, tag));            \
    }                                                                      \
    static PyObject *name##_to_capsule(tufa_##name *handle) {              \
        PyObject *capsule = PyCapsule_New(handle, tag, name##_free);       \
        if (!capsule) tufa_##name##_free(handle);                          \
        return capsule;                                                    \
    }                                                                      \
    static int name##_from_capsule(PyObject *capsule, tufa_##name **out) { \
        return (*out = PyCapsule_GetPointer(capsule, tag)) != NULL;        \
    }

HANDLE(options, OPTIONS_CAPSULE)
HANDLE(model, MODEL_CAPSULE)
HANDLE(entry, ENTRY_CAPSULE)

#define FUNCTION(name) \
    static PyObject *name(PyObject *module __attribute__((unused)), PyObject *arguments)

FUNCTION(options_new) {
    tufa_options *options;
    if (!PyArg_ParseTuple(arguments, "") || !library_check(tufa_options_new(&options))) return NULL;
    tufa_options_set_interrupt(options, library_hear_signals, NULL);
    return options_to_capsule(options);
}

FUNCTION(options_set) {
    tufa_options *options;
    const char *name, *value;
    if (!PyArg_ParseTuple(arguments, "O&sy", options_from_capsule, &options, &name, &value) ||
        !library_check(tufa_options_set(options, name, value)))
        return NULL;
    Py_RETURN_NONE;
}

FUNCTION(model_load) {
    const char *path;
    tufa_options *options;
    tufa_model *model;
    if (!PyArg_ParseTuple(arguments, "yO&", &path, options_from_capsule, &options) ||
        !LIBRARY_CALL(tufa_model_load(path, options, &model)))
        return NULL;
    return model_to_capsule(model);
}

/* For "O&": a tuple of str as a list that ends with NULL, which the caller frees even on failure.
 * None leaves it NULL. */
static int names_from_tuple(PyObject *tuple, const char ***out) {
    if (tuple == Py_None) return true;
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return false;
    if (!(*out = PyMem_Calloc((size_t)count + 1, sizeof **out))) return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &(*out)[i])) return false;
    return true;
}

FUNCTION(entry_open) {
    tufa_model *model;
    tufa_entry *entry;
    const char *signature, **feeds = NULL, **fetches = NULL;
    const bool is_open =
        PyArg_ParseTuple(arguments, "O&zO&O&", model_from_capsule, &model, &signature,
                         names_from_tuple, &feeds, names_from_tuple, &fetches) &&
        LIBRARY_CALL(tufa_entry_open_tensors(model, signature, feeds, fetches, &entry));
    PyMem_Free(feeds);
    PyMem_Free(fetches);
    return is_open ? entry_to_capsule(entry) : NULL;
}

FUNCTION(entry_open_gradient) {
    tufa_entry *forward, *entry;
    const char *of, **wrt = NULL;
    long long element;
    const bool is_open = PyArg_ParseTuple(arguments, "O&zLO&", entry_from_capsule, &forward, &of,
                                          &element, names_from_tuple, &wrt) &&
                         LIBRARY_CALL(tufa_entry_open_gradient(forward, of, element, wrt, &entry));
    PyMem_Free(wrt);
    return is_open ? entry_to_capsule(entry) : NULL;
}

/* Takes over the item, and drops the list if there is none. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item)) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *describe_ports(const tufa_tensor *ports, size_t count) {
    PyObject *list = PyList_New(0);
    for (const tufa_tensor *port = ports; list && port < ports + count; port++) {
        PyObject *shape = port->rank < 0 ? Py_NewRef(Py_None) : PyList_New(0);
        for (int i = 0; shape && i < port->rank; i++)
            append(&shape, PyLong_FromLongLong(port->shape[i]));
        append(&list,
               Py_BuildValue("NsN", library_text(port->name), tufa_dtype_name(port->dtype), shape));
    }
    return list;
}

static PyObject *describe(const tufa_signature *s) {
    if (!s) Py_RETURN_NONE;
    return Py_BuildValue("NNN", library_text(s->name), describe_ports(s->inputs, s->input_count),
                         describe_ports(s->outputs, s->output_count));
}

FUNCTION(model_signature) {
    tufa_model *model;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(arguments, "O&n", model_from_capsule, &model, &index)) return NULL;
    return describe(tufa_model_signature(model, (size_t)index));
}

FUNCTION(entry_signature) {
    tufa_entry *entry;
    if (!PyArg_ParseTuple(arguments, "O&", entry_from_capsule, &entry)) return NULL;
    return describe(tufa_entry_signature(entry));
}

FUNCTION(entry_features) {
    tufa_entry *entry;
    Py_ssize_t input;
    const tufa_tensor *features;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&n", entry_from_capsule, &entry, &input) ||
        !LIBRARY_CALL(tufa_entry_features(entry, (size_t)input, &features, &count)))
        return NULL;
    return describe_ports(features, count);
}

static bool lend_batch(PyObject *tuple, array_loans loans[2], tufa_batch *out) {
    int use;
    PyObject *inputs, *labels;
    if (!PyArg_ParseTuple(tuple, "iOO", &use, &inputs, &labels) ||
        !arrays_lend(inputs, &loans[0]) || !arrays_lend(labels, &loans[1]))
        return false;
    *out = (tufa_batch){(tufa_batch_use)use, loans[0].tensors, loans[0].count,
                        loans[1].count ? loans[1].tensors : NULL};
    return true;
}

FUNCTION(convert) {
    const char *path, *output;
    tufa_options *options;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "yO&O!y", &path, options_from_capsule, &options, &PyTuple_Type,
                          &given, &output))
        return NULL;
    const size_t count = (size_t)PyTuple_Size(given);
    tufa_batch *batches = PyMem_Calloc(count, sizeof *batches + 2 * sizeof(array_loans));
    if (!batches) return PyErr_NoMemory();
    array_loans *loans = (array_loans *)(batches + count);
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < count; i++)
        is_sound = lend_batch(PyTuple_GetItem(given, (Py_ssize_t)i), &loans[2 * i], &batches[i]);
    tufa_report *report = NULL;
    is_sound =
        is_sound && LIBRARY_CALL(tufa_convert(path, options, batches, count, output, &report));
    PyObject *text = is_sound ? library_text(tufa_report_text(report)) : NULL;
    tufa_report_free(report);
    for (size_t i = 0; i < 2 * count; i++) arrays_end_loans(&loans[i]);
    PyMem_Free(batches);
    return text;
}

#define ROW(name) \
    { #name, name, METH_VARARGS, NULL }

static PyMethodDef functions[] = {
    ROW(options_new),     ROW(options_set),
    ROW(model_load),      ROW(model_signature),
    ROW(entry_open),      ROW(entry_open_gradient),
    ROW(entry_signature), ROW(entry_features),
    ROW(convert),         {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tufa._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    PyObject *runner = library_init() && arrays_init() ? runner_new_type() : NULL;
    PyObject *module = runner ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "Runner", runner) ||
                   PyModule_AddStringConstant(module, "VERSION", tufa_version())))
        Py_CLEAR(module);
    Py_XDECREF(runner);
    return module;
}
