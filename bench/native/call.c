/* A Python module for one run of tufa with its inputs already bound and its outputs left unread,
 * which is how the other engines are timed. It is built with parts of the package's extension. */
#include "../../python/native/native.h"

typedef struct {
    tufa_entry *entry;
    array_loans inputs;
    PyObject *arguments; /* which own those */
} bound_call;

static void unbind(PyObject *capsule) {
    bound_call *call = PyCapsule_GetPointer(capsule, NULL);
    arrays_end_loans(&call->inputs);
    Py_XDECREF(call->arguments);
    PyMem_Free(call);
}

static PyObject *run(PyObject *capsule, PyObject *unused) {
    (void)unused;
    const bound_call *call = PyCapsule_GetPointer(capsule, NULL);
    tufa_result *result;
    if (!LIBRARY_CALL(tufa_run(call->entry, call->inputs.tensors, call->inputs.count, &result)))
        return NULL;
    tufa_result_free(result);
    Py_RETURN_NONE;
}

/* Takes an entry's capsule and a dict of arrays. */
static PyObject *bind(PyObject *module, PyObject *arguments) {
    static PyMethodDef method = {"run", run, METH_NOARGS, NULL};
    bound_call *call = PyMem_Calloc(1, sizeof *call);
    PyObject *capsule = PyCapsule_New(call, NULL, unbind), *entry, *arrays, *bound = NULL;
    if (!capsule) return NULL;
    call->arguments = Py_NewRef(arguments);
    if (PyArg_ParseTuple(arguments, "OO", &entry, &arrays) && arrays_lend(arrays, &call->inputs) &&
        (call->entry = PyCapsule_GetPointer(entry, ENTRY_CAPSULE)))
        bound = PyCFunction_NewEx(&method, capsule, module);
    Py_DECREF(capsule);
    return bound;
}

PyMODINIT_FUNC PyInit_bound_call(void);
PyMODINIT_FUNC PyInit_bound_call(void) {
    static PyMethodDef functions[] = {{"bind", bind, METH_VARARGS, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "bound_call", .m_size = -1,
                                     .m_methods = functions};
    return arrays_init() ? PyModule_Create(&definition) : NULL;
}
