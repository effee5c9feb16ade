/* Going through numpy's Python functions or the buffer protocol would cost more than a small model
 * does. So this declares the little that it needs of numpy's C ABI, which is the same in numpy 1
 * and 2, and the build needs no numpy. */
#include "native.h"

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "numpy's dimensions must be tufa's");

/* The starts of numpy's two structs. */
typedef struct {
    PyObject head;
    PyObject *scalar_type;
    char kind, letter, byte_order;
} ndtype;

typedef struct {
    PyObject head;
    void *data;
    int rank;
    const int64_t *shape, *strides;
    PyObject *base;
    const ndtype *dtype;
    int flags;
} ndarray;

enum { C_ORDERED = 0x1, ALIGNED = 0x100, WRITABLE = 0x400 };
enum { ABI_VERSION_AT = 0, TYPE_AT = 2, NEW_AT = 94, SET_BASE_AT = 282, LATEST_ABI = 2 };
enum { DTYPE_COUNT = TUFA_U64 + 1 };

static struct {
    PyTypeObject *type;
    /* Both take over the reference to their second argument. */
    PyObject *(*new_array)(PyTypeObject *type, PyObject *dtype, int rank, const int64_t *shape,
                           const int64_t *strides, const void *data, int flags, PyObject *model);
    int (*set_base)(PyObject *array, PyObject *base);
    PyObject *dtypes[DTYPE_COUNT]; /* by tufa's number, or NULL */
} numpy;

static bool find_functions(void) {
    PyObject *capsule = library_import("tufa._arrays", "NUMPY_API");
    void **table = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    if (!table) return false;
    if (((unsigned (*)(void))table[ABI_VERSION_AT])() >> 24 > LATEST_ABI) {
        PyErr_SetString(PyExc_ImportError, "this release of tufa needs numpy 1 or 2");
        return false;
    }
    numpy.type = table[TYPE_AT];
    numpy.new_array = table[NEW_AT];
    numpy.set_base = table[SET_BASE_AT];
    return true;
}

bool arrays_init(void) {
    PyObject *dtypes = library_import("tufa._arrays", "DTYPES");
    if (!dtypes) return false;
    for (int i = 0; i < DTYPE_COUNT; i++)
        numpy.dtypes[i] = Py_XNewRef(PyDict_GetItemString(dtypes, tufa_dtype_name((tufa_dtype)i)));
    Py_DECREF(dtypes);
    return find_functions();
}

static tufa_dtype dtype_of(const ndarray *array) {
    const ndtype *dtype = array->dtype;
    for (int i = 0; i < DTYPE_COUNT; i++) {
        const ndtype *known = (ndtype *)numpy.dtypes[i];
        if (known && known->scalar_type == dtype->scalar_type &&
            known->byte_order == dtype->byte_order)
            return (tufa_dtype)i;
    }
    return TUFA_NO_DTYPE;
}

static Py_ssize_t count_of(const int64_t *shape, int rank) {
    Py_ssize_t count = 1;
    for (int i = 0; i < rank; i++) count *= shape[i];
    return count;
}

static bool holds_strings(const ndarray *array) {
    PyObject *const *items = array->data;
    for (Py_ssize_t i = count_of(array->shape, array->rank); i--;)
        if (!items[i] || !(PyBytes_Check(items[i]) || PyUnicode_Check(items[i]))) return false;
    return true;
}

static bool is_readable(PyObject *value) {
    const ndarray *array = (ndarray *)value;
    return Py_TYPE(value) == numpy.type && array->flags & C_ORDERED && array->flags & ALIGNED &&
           array->rank <= ARRAY_MOST_DIMS && dtype_of(array) &&
           (dtype_of(array) != TUFA_STRING || holds_strings(array));
}

bool array_is_ready(PyObject *value, const tufa_tensor *declared) {
    const ndarray *array = (ndarray *)value;
    return is_readable(value) && (declared->rank < 0 || declared->rank == array->rank) &&
           (declared->dtype == TUFA_STRING) == (dtype_of(array) == TUFA_STRING);
}

/* Neither kind of string can change, and a str keeps its UTF-8 for as long as it lives. */
static bool lend_strings(const ndarray *array, array_loan *loan) {
    PyObject *const *items = array->data;
    const Py_ssize_t count = count_of(array->shape, array->rank);
    if (!(loan->strings = PyMem_Calloc((size_t)count, sizeof(tufa_string))))
        return PyErr_NoMemory();
    if (!(loan->items = PyTuple_New(count))) return false;
    for (Py_ssize_t i = 0, size; i < count; i++) {
        char *data = NULL;
        PyTuple_SetItem(loan->items, i, Py_NewRef(items[i]));
        if (PyUnicode_Check(items[i])) data = (char *)PyUnicode_AsUTF8AndSize(items[i], &size);
        else PyBytes_AsStringAndSize(items[i], &data, &size);
        if (!data) return false;
        loan->strings[i] = (tufa_string){data, (size_t)size};
    }
    return true;
}

bool array_lend(PyObject *value, const char *name, array_loan *loan, tufa_tensor *out) {
    const ndarray *array = (ndarray *)value;
    loan->array = Py_NewRef(value), loan->strings = NULL, loan->items = NULL;
    if (!is_readable(value)) return PyErr_Format(PyExc_TypeError, "an input is not a plain array");
    for (int i = 0; i < array->rank; i++) loan->shape[i] = array->shape[i];
    *out = (tufa_tensor){name, dtype_of(array), array->rank, loan->shape, array->data};
    return out->dtype != TUFA_STRING || (lend_strings(array, loan) && (out->data = loan->strings));
}

void array_end_loan(array_loan *loan) {
    if (loan->strings) PyMem_Free(loan->strings);
    Py_XDECREF(loan->items);
    Py_DECREF(loan->array);
}

bool arrays_lend(PyObject *arrays, array_loans *out) {
    const Py_ssize_t count = PyDict_Size(arrays);
    if (count < 0) return false;
    out->loans = PyMem_Malloc((size_t)count * (sizeof(array_loan) + sizeof(tufa_tensor)));
    if (!out->loans) return PyErr_NoMemory();
    out->tensors = (tufa_tensor *)(out->loans + count);
    PyObject *key, *array;
    for (Py_ssize_t position = 0; PyDict_Next(arrays, &position, &key, &array);) {
        const char *name = NULL;
        if (PyUnicode_Check(key) && !(name = PyUnicode_AsUTF8AndSize(key, NULL))) return false;
        const size_t i = out->count++;
        if (!array_lend(array, name, &out->loans[i], &out->tensors[i])) return false;
    }
    return true;
}

void arrays_end_loans(array_loans *loans) {
    while (loans->count) array_end_loan(&loans->loans[--loans->count]);
    PyMem_Free(loans->loans);
}

/* With no data, numpy allocates; it starts objects as NULL. */
static PyObject *new_array(tufa_dtype dtype, const tufa_tensor *like, const void *data) {
    return numpy.new_array(numpy.type, Py_NewRef(numpy.dtypes[dtype]), like->rank, like->shape,
                           NULL, data, data ? WRITABLE : 0, NULL);
}

static PyObject *copy_strings(const tufa_tensor *tensor) {
    const tufa_string *strings = tensor->data;
    PyObject *array = new_array(TUFA_STRING, tensor, NULL);
    for (Py_ssize_t i = 0, count = count_of(tensor->shape, tensor->rank); array && i < count; i++) {
        PyObject **items = ((ndarray *)array)->data;
        items[i] = PyBytes_FromStringAndSize(strings[i].data, (Py_ssize_t)strings[i].size);
        if (!items[i]) Py_CLEAR(array);
    }
    return array;
}

/* numpy has no bfloat16, which is the upper half of a float32. */
static PyObject *widen(const tufa_tensor *tensor) {
    PyObject *array = new_array(TUFA_F32, tensor, NULL);
    for (Py_ssize_t i = 0, count = count_of(tensor->shape, tensor->rank); array && i < count; i++)
        ((uint32_t *)((ndarray *)array)->data)[i] = (uint32_t)((const uint16_t *)tensor->data)[i]
                                                    << 16;
    return array;
}

PyObject *array_of(const tufa_tensor *tensor, PyObject *owner) {
    if (tensor->dtype == TUFA_STRING) return copy_strings(tensor);
    if (tensor->dtype == TUFA_BF16) return widen(tensor);
    PyObject *array = new_array(tensor->dtype, tensor, tensor->data);
    if (array && numpy.set_base(array, Py_NewRef(owner))) Py_CLEAR(array);
    return array;
}
