/* A Python module for one run of tufa with its inputs already bound and its outputs left unread,
 * which is how the other engines are timed. It is built with parts of the package's extension. */
#include "../../python/native/native.h"

typedef struct {
    tufa_entry *entry;
    size_t count;
    tufa_tensor *inputs;
    array_loan loans[];
} bound_call;

static void unbind(PyObject *capsule) {
    bound_call *call = PyCapsule_GetPointer(capsule, NULL);
    while (call->count) array_end_loan(&call->loans[--call->count]);
    Py_XDECREF(PyCapsule_GetContext(capsule));
    PyMem_Free(call);
}

static PyObject *run(PyObject *capsule, PyObject *unused) {
    (void)unused;
    const bound_call *call = PyCapsule_GetPointer(capsule, NULL);
    tufa_result *result;
    if (!LIBRARY_CALL(tufa_run(call->entry, call->inputs, call->count, &result))) return NULL;
    tufa_result_free(result);
    Py_RETURN_NONE;
}

/* Takes an entry's capsule, and then its inputs in order. */
static PyObject *bind(PyObject *module, PyObject *arguments) {
    static PyMethodDef method = {"run", run, METH_NOARGS, NULL};
    PyObject *entry = PyTuple_GetItem(arguments, 0);
    const size_t count = (size_t)PyTuple_Size(arguments) - 1;
    bound_call *call =
        entry ? PyMem_Calloc(1, sizeof *call + count * (sizeof(array_loan) + sizeof(tufa_tensor)))
              : NULL;
    PyObject *capsule = call ? PyCapsule_New(call, NULL, unbind) : NULL;
    if (!capsule) return NULL;
    PyCapsule_SetContext(capsule, Py_NewRef(entry));
    call->inputs = (tufa_tensor *)(call->loans + count);
    bool is_sound = (call->entry = PyCapsule_GetPointer(entry, ENTRY_CAPSULE));
    for (size_t i = 0; is_sound && i < count; i++, call->count++)
        is_sound = array_lend(PyTuple_GetItem(arguments, (Py_ssize_t)i + 1),
                              tufa_entry_signature(call->entry)->inputs[i].name, &call->loans[i],
                              &call->inputs[i]);
    PyObject *bound = is_sound ? PyCFunction_NewEx(&method, capsule, module) : NULL;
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
