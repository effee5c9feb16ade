#include "native.h"

#include <pthread.h>
#include <unistd.h>

/* A child of fork has only the thread that forked, so any lock that another held inside the library
 * would stay locked. Calls share this one, and a fork takes it alone. Nothing waits for it with the
 * GIL held, since a call may need the GIL to hear a signal. */
static pthread_rwlock_t calls = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* Of this thread on that lock. A signal's handler may call or fork from within a call. */
static _Thread_local int holds;

static void let_go(void) {
    if (!--holds) pthread_rwlock_unlock(&calls);
}

#define HOOK(name)                                                \
    static PyObject *name(PyObject *self __attribute__((unused)), \
                          PyObject *nothing __attribute__((unused)))

HOOK(before) {
    PyThreadState *thread = PyEval_SaveThread();
    if (!holds++) pthread_rwlock_wrlock(&calls);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

HOOK(after_in_parent) {
    let_go();
    Py_RETURN_NONE;
}

HOOK(after_in_child) {
    calls = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (--holds) pthread_rwlock_rdlock(&calls);
    Py_RETURN_NONE;
}

bool library_init(void) {
    static PyMethodDef hooks[] = {{"before", before, METH_NOARGS, NULL},
                                  {"after_in_parent", after_in_parent, METH_NOARGS, NULL},
                                  {"after_in_child", after_in_child, METH_NOARGS, NULL}};
    PyObject *add = library_import("os", "register_at_fork");
    PyObject *none = add ? PyTuple_New(0) : NULL;
    PyObject *named =
        none ? Py_BuildValue("{sNsNsN}", hooks[0].ml_name, PyCFunction_New(&hooks[0], NULL),
                             hooks[1].ml_name, PyCFunction_New(&hooks[1], NULL), hooks[2].ml_name,
                             PyCFunction_New(&hooks[2], NULL))
             : NULL;
    PyObject *outcome = named ? PyObject_Call(add, none, named) : NULL;
    const bool is_done = outcome;
    Py_XDECREF(outcome);
    Py_XDECREF(named);
    Py_XDECREF(none);
    Py_XDECREF(add);
    return is_done;
}

/* What a signal's handler raised in the midst of a call. Only the main thread uses it. */
static PyObject *raised[3];

static int raise_again(void *nothing __attribute__((unused))) {
    PyErr_Restore(raised[0], raised[1], raised[2]);
    raised[0] = NULL;
    return -1;
}

int library_hear_signals(void *nothing __attribute__((unused))) {
    if (gettid() != getpid()) return false;
    const PyGILState_STATE state = PyGILState_Ensure();
    const bool has_raised = PyErr_Occurred() || PyErr_CheckSignals();
    PyGILState_Release(state);
    return has_raised;
}

PyThreadState *library_enter(void) {
    PyThreadState *thread = PyEval_SaveThread();
    if (!holds++) pthread_rwlock_rdlock(&calls);
    return thread;
}

bool library_leave(PyThreadState *thread, tufa_status *error) {
    let_go();
    PyEval_RestoreThread(thread);
    if (!PyErr_Occurred()) return library_check(error);
    if (error) {
        tufa_status_free(error);
        return false;
    }
    /* The call ended before it could be stopped, so its result is taken in first. */
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    Py_AddPendingCall(raise_again, NULL);
    return true;
}

bool library_check(tufa_status *error) {
    if (!error) return true;
    PyObject *make = library_import("tufa._errors", "from_status"), *exception = NULL;
    if (make)
        exception =
            PyObject_CallFunction(make, "iy", tufa_status_code(error), tufa_status_message(error));
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(make);
    tufa_status_free(error);
    return false;
}

PyObject *library_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *library_import(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *found = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return found;
}
