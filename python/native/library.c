#include "native.h"

#include <pthread.h>

/* A child of fork has only the thread that forked, so any lock that another held inside the library
 * would stay locked. Calls share this one, and a fork takes it alone. */
static pthread_rwlock_t calls = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void before_fork(void) { pthread_rwlock_wrlock(&calls); }
static void after_fork_in_parent(void) { pthread_rwlock_unlock(&calls); }
static void after_fork_in_child(void) {
    calls = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

bool library_init(void) {
    static bool is_done; /* a second set of handlers would wait for the first */
    if (!is_done) is_done = !pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    if (!is_done) PyErr_NoMemory();
    return is_done;
}

/* Nothing waits for the GIL with the lock held, since the thread that forks has the GIL. */
PyThreadState *library_enter(void) {
    PyThreadState *thread = PyEval_SaveThread();
    pthread_rwlock_rdlock(&calls);
    return thread;
}

bool library_leave(PyThreadState *thread, tufa_status *error) {
    pthread_rwlock_unlock(&calls);
    PyEval_RestoreThread(thread);
    return library_check(error);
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
