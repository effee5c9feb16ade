/* The extension behind the Python package. It uses tufa.h and Python's stable ABI, so one build
 * serves every Python from 3.10 on. A function that fails sets an exception and returns NULL or
 * false. */
#pragma once

#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <tufa/tufa.h>

/* ---- library.c: going into tufa and back ---- */

bool library_init(void);

/* Between these two, other threads run Python, and a fork waits. Leaving turns an error into an
 * exception, and frees it. */
PyThreadState *library_enter(void);
bool library_leave(PyThreadState *thread, tufa_status *error);

/* A tufa_interrupt. On the main thread it runs Python's signal handlers, and stops the call if one
 * raises an exception, as Ctrl-C's does. */
int library_hear_signals(void *nothing);

#define LIBRARY_CALL(call)                        \
    ({                                            \
        PyThreadState *thread_ = library_enter(); \
        library_leave(thread_, (call));           \
    })

/* The same for a call that is too short to be worth leaving Python for. */
bool library_check(tufa_status *error);

/* Text from a model, which may not be UTF-8. */
PyObject *library_text(const char *text);

/* A new reference to `name` in a module. */
PyObject *library_import(const char *module, const char *name);

/* ---- arrays.c: numpy's arrays ---- */

enum { ARRAY_MOST_DIMS = 64 };

/* What keeps a tensor's view of an array valid while other threads use the array. */
typedef struct {
    PyObject *array;
    tufa_string *strings;
    PyObject *items; /* that hold the strings */
    int64_t shape[ARRAY_MOST_DIMS];
} array_loan;

bool arrays_init(void);

/* True for an array that tufa can read in place, if it has the declared rank. */
bool array_is_ready(PyObject *value, const tufa_tensor *declared);

/* The loan must be ended even on failure. */
bool array_lend(PyObject *value, const char *name, array_loan *loan, tufa_tensor *out);
void array_end_loan(array_loan *loan);

/* `array_loans loans = {0}` has none. */
typedef struct {
    tufa_tensor *tensors;
    array_loan *loans;
    size_t count;
} array_loans;

/* Each array of a dict, named by its key if that is a str. The names are borrowed, so no other
 * thread may have the dict. These loans too must be ended even on failure. */
bool arrays_lend(PyObject *arrays, array_loans *out);
void arrays_end_loans(array_loans *loans);

/* Numbers stay where they are, and the array keeps their owner alive. */
PyObject *array_of(const tufa_tensor *tensor, PyObject *owner);

/* ---- runner.c: the callable type ---- */

#define ENTRY_CAPSULE "tufa_entry"

PyObject *runner_new_type(void);
