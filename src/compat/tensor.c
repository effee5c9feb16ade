/* TF_Tensor as a program makes and reads it. */
#include "compat/values.h"

/* Elements that came from the program, and go back to it. */
typedef struct {
    object base;
    void *data, *arg;
    size_t size;
    void (*deallocator)(void *data, size_t len, void *arg);
} adopted;

static void give_back(const adopted *a) {
    if (a->deallocator) a->deallocator(a->data, a->size, a->arg);
}

static void adopted_destroy(object *self) {
    give_back((adopted *)self);
    mem_free(self);
}

static const object_class adopted_class = {"program's array", adopted_destroy};

size_t TF_DataTypeSize(TF_DataType type) {
    if (type >= TF_FLOAT8_E5M2 && type <= TF_UINT4) return 1;
    return dtype_in((tufa_dtype)type, DTYPES_PLAIN) ? dtype_size((tufa_dtype)type) : 0;
}

tufa_status *compat_shape(const int64_t *dims, int rank, tensor_shape *out) {
    if (rank < 0) {
        *out = SHAPE_UNKNOWN;
        return NULL;
    }
    REQUIRE(dims || !rank, "the dimensions are NULL");
    TRY(shape_of_rank(rank, out));
    for (int i = 0; i < rank; i++) {
        REQUIRE(dims[i] >= -1, "dimension %d is %" PRId64, i, dims[i]);
        if (dims[i] >= 0) out->dims[i] = dims[i];
    }
    return shape_check(out);
}

/* Changes nothing on failure. */
static tufa_status *set_shape(tensor *t, const int64_t *dims, int rank) {
    tensor_shape shape;
    TRY(compat_shape(dims, rank, &shape));
    REQUIRE(shape_is_static(&shape), "shape %s is not fully known", SHAPE_TEXT(&shape));
    t->shape = shape;
    t->count = shape_count(&shape);
    return NULL;
}

/* With no elements yet. */
static TF_Tensor *describe(TF_DataType type, const int64_t *dims, int rank, size_t size) {
    tensor value = {.dtype = (tufa_dtype)type};
    if (!compat_report(NULL, set_shape(&value, dims, rank))) return NULL;
    if (size < (size_t)value.count * TF_DataTypeSize(type)) return NULL;
    TF_Tensor *t = mem_alloc(sizeof *t);
    if (t) *t = (TF_Tensor){value, size};
    return t;
}

TF_Tensor *TF_AllocateTensor(TF_DataType type, const int64_t *dims, int num_dims, size_t len) {
    TF_Tensor *t = describe(type, dims, num_dims, len);
    tensor bytes;
    if (!t || !compat_report(NULL, tensor_alloc(NULL, TUFA_U8, &SHAPE((int64_t)len), &bytes))) {
        mem_free(t);
        return NULL;
    }
    if (type == TF_STRING) tensor_zero(&bytes); /* which makes empty strings */
    t->value.data = bytes.data;
    t->value.owner = bytes.owner;
    return t;
}

static TF_Tensor *adopt(TF_Tensor *t, const adopted *given) {
    adopted *owner = t ? mem_alloc(sizeof *owner) : NULL;
    if (!owner) {
        give_back(given);
        mem_free(t);
        return NULL;
    }
    *owner = *given;
    object_init(&owner->base, &adopted_class);
    t->value.data = owner->data;
    t->value.owner = &owner->base;
    return t;
}

static bool is_aligned(const void *data) { return (uintptr_t)data % MEM_ALIGNMENT == 0; }

TF_Tensor *TF_NewTensor(TF_DataType type, const int64_t *dims, int num_dims, void *data, size_t len,
                        void (*deallocator)(void *data, size_t len, void *arg),
                        void *deallocator_arg) {
    adopted given = {.data = data, .arg = deallocator_arg, .size = len, .deallocator = deallocator};
    if (is_aligned(data) || !TF_DataTypeSize(type))
        return adopt(describe(type, dims, num_dims, len), &given);
    TF_Tensor *copy = TF_AllocateTensor(type, dims, num_dims, len);
    if (copy) mem_copy(copy->value.data, data, len);
    give_back(&given);
    return copy;
}

void TF_DeleteTensor(TF_Tensor *t) {
    if (t) tensor_release(&t->value);
    mem_free(t);
}

TF_DataType TF_TensorType(const TF_Tensor *t) { return (TF_DataType)t->value.dtype; }
int TF_NumDims(const TF_Tensor *t) { return t->value.shape.rank; }
int64_t TF_TensorElementCount(const TF_Tensor *t) { return t->value.count; }
size_t TF_TensorByteSize(const TF_Tensor *t) { return t->size; }
void *TF_TensorData(const TF_Tensor *t) { return t->value.data; }
size_t TF_TensorDefaultAlignment(void) { return MEM_ALIGNMENT; }
TF_Tensor *TF_TensorMaybeMove(TF_Tensor *t) { return tensor_is_unique(&t->value) ? t : NULL; }

bool TF_TensorIsAligned(const TF_Tensor *t) {
    return is_aligned(t->value.data) || !t->value.count || t->value.dtype == TUFA_STRING;
}

int64_t TF_Dim(const TF_Tensor *t, int dim_index) {
    return dim_index >= 0 && dim_index < TF_NumDims(t) ? t->value.shape.dims[dim_index] : -1;
}

void TF_SetShape(TF_Tensor *t, const int64_t *dims, int num_dims) {
    compat_report(NULL, set_shape(&t->value, dims, num_dims));
}

static tufa_status *bitcast(const TF_Tensor *from, TF_DataType type, const int64_t *dims, int rank,
                            TF_Tensor *to) {
    size_t had = TF_DataTypeSize(TF_TensorType(from)), wanted = TF_DataTypeSize(type);
    REQUIRE(had && wanted, "only tensors of numbers can be bitcast");
    TF_Tensor cast = *from;
    cast.value.dtype = (tufa_dtype)type;
    TRY(set_shape(&cast.value, dims, rank));
    had *= (size_t)from->value.count, wanted *= (size_t)cast.value.count;
    REQUIRE(had == wanted, "%zu bytes cannot be bitcast to %zu", had, wanted);
    object_retain(cast.value.owner);
    tensor_release(&to->value);
    *to = cast;
    return NULL;
}

void TF_TensorBitcastFrom(const TF_Tensor *from, TF_DataType type, TF_Tensor *to,
                          const int64_t *new_dims, int num_new_dims, TF_Status *status) {
    compat_report(status, bitcast(from, type, new_dims, num_new_dims, to));
}
