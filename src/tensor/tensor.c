#include "tensor/tensor.h"

#include <unistd.h>

#include "base/sanitizer.h"
#include "tensor/measure.h"
#include "tensor/pages.h"

enum { SMALLEST_MAPPED = 32 << 10 };

typedef struct {
    object base;
    mem_budget *budget;
    size_t size; /* of the elements */
    void *data;
    tufa_dtype dtype;
    bool mapped, sealed;
    char *string_bytes;
    size_t string_size;
} buffer;

static size_t count_of(const buffer *b) { return b->size / dtype_size(b->dtype); }

/* The bytes after the elements that only alignment asked for. */
static size_t slack_of(const buffer *b) {
    if (b->mapped) return tensor_pages_for(b->size) - b->size;
    return MEM_ALIGNMENT - 1 - (size_t)((const char *)b->data - (const char *)(b + 1));
}

static void buffer_destroy(object *self) {
    buffer *b = (buffer *)self;
    if (b->sealed && dtype_in(b->dtype, DTYPES_OBJECT))
        for (size_t i = 0; i < count_of(b); i++) object_release(((object **)b->data)[i]);
    if (HAS_ASAN) ASAN_UNPOISON_MEMORY_REGION((char *)b->data + b->size, slack_of(b));
    if (b->mapped) mem_unmap(b->data, b->size);
    mem_budget_give(b->budget, b->size + b->string_size);
    object_release(b->budget);
    mem_free(b->string_bytes);
    mem_free(b);
}

static const object_class buffer_class = {"tensor", buffer_destroy};

static buffer *buffer_of(const tensor *t) {
    return t->owner && t->owner->kind == &buffer_class ? (buffer *)t->owner : NULL;
}

size_t tensor_pages_for(size_t size) {
    return size < SMALLEST_MAPPED ? 0 : (size_t)int_round_up((int64_t)size, sysconf(_SC_PAGESIZE));
}

static void *take_or_map(tensor_pages *pages, size_t size) {
    if (pages->size != tensor_pages_for(size)) return mem_map(size);
    void *taken = pages->data;
    *pages = (tensor_pages){0};
    return taken;
}

/* Only a lasting tensor is given `pages`. */
static buffer *buffer_new(size_t size, bool is_paid, tensor_pages *pages) {
    bool mapped = pages && tensor_pages_for(size);
    buffer *b = mapped
                    ? mem_alloc(sizeof *b)
                    : mem_alloc_prepaid(sizeof *b + size + MEM_ALIGNMENT - 1, is_paid ? size : 0);
    if (!b) return NULL;
    *b = (buffer){.size = size, .mapped = mapped};
    b->data =
        mapped ? take_or_map(pages, size) : (char *)(b + 1) + -(uintptr_t)(b + 1) % MEM_ALIGNMENT;
    if (HAS_ASAN && b->data) ASAN_POISON_MEMORY_REGION((char *)b->data + size, slack_of(b));
    if (b->data) return b;
    mem_free(b);
    return NULL;
}

tufa_status *tensor_alloc_on(tensor_pages *pages, mem_budget *budget, tufa_dtype dtype,
                             const tensor_shape *shape, tensor *out) {
    REQUIRE(dtype_size(dtype), "dtype %d is not supported", dtype);
    tensor t = {.dtype = dtype, .shape = *shape};
    TRY(shape_measure(shape, &t.count));
    size_t size = tensor_bytes(&t);
    TRY(mem_budget_take(budget, size));
    buffer *b = buffer_new(size, budget, pages);
    if (!b) {
        mem_budget_give(budget, size);
        RETURN_MADE(status_wrap(status_no_memory(), "allocating %s%s", dtype_name(dtype),
                                SHAPE_TEXT(shape)));
    }
    object_init(&b->base, &buffer_class);
    b->budget = object_retain(budget);
    b->dtype = dtype;
    b->sealed = dtype_in(dtype, DTYPES_PLAIN);
    t.data = b->data;
    t.owner = &b->base;
    if (!b->sealed) tensor_zero(&t);
    *out = t;
    return NULL;
}

tufa_status *tensor_alloc(mem_budget *budget, tufa_dtype dtype, const tensor_shape *shape,
                          tensor *out) {
    return tensor_alloc_on(NULL, budget, dtype, shape, out);
}

tufa_status *tensor_alloc_lasting(mem_budget *budget, tufa_dtype dtype, const tensor_shape *shape,
                                  tensor *out) {
    return tensor_alloc_on(&(tensor_pages){0}, budget, dtype, shape, out);
}

static tufa_status *own_strings(buffer *b) {
    str *strings = b->data;
    size_t total = 0, count = count_of(b);
    for (size_t i = 0; i < count; i++)
        if (__builtin_add_overflow(total, strings[i].size, &total)) return status_no_memory();
    TRY(mem_budget_take(b->budget, total));
    b->string_size = total;
    TRY_ALLOC(b->string_bytes = mem_alloc_prepaid(total, b->budget ? total : 0));
    char *at = b->string_bytes;
    for (size_t i = 0; i < count; at += strings[i++].size) {
        mem_copy(at, strings[i].data, strings[i].size);
        strings[i].data = at;
    }
    return NULL;
}

tufa_status *tensor_seal(const tensor *t) {
    buffer *b = buffer_of(t);
    if (!b || b->sealed) return NULL;
    if (b->dtype == TUFA_STRING) TRY(own_strings(b));
    else
        for (size_t i = 0; i < count_of(b); i++) object_retain(((object **)b->data)[i]);
    b->sealed = true;
    return NULL;
}

tufa_status *tensor_copy(mem_budget *budget, const tensor *t, tensor *out) {
    tensor copy = {0};
    TRY(tensor_alloc(budget, t->dtype, &t->shape, &copy));
    mem_copy(copy.data, t->data, tensor_bytes(t));
    tufa_status *error = tensor_seal(&copy);
    if (error) tensor_release(&copy);
    else *out = copy;
    return error;
}

tufa_status *tensor_keep(mem_budget *budget, const tensor *t, tensor *out) {
    if (!t->owner) return tensor_copy(budget, t, out);
    *out = tensor_share(t);
    return NULL;
}

bool tensor_is_unique(const tensor *t) { return buffer_of(t) && object_is_unique(t->owner); }

tufa_status *tensor_of_object(tufa_dtype dtype, void *counted, tensor *out) {
    tensor borrowed = tensor_borrow(dtype, SHAPE_SCALAR, &counted);
    return tensor_copy(NULL, &borrowed, out);
}

tufa_status *tensor_object(const tensor *t, const object_class *kind, void **out) {
    REQUIRE(dtype_in(t->dtype, DTYPES_OBJECT) && t->count == 1, "expected one %s, not %s%s",
            kind->name, dtype_name(t->dtype), SHAPE_TEXT(&t->shape));
    object *held = *(object **)t->data;
    REQUIRE(held && held->kind == kind, "expected a %s, not a %s", kind->name,
            held ? held->kind->name : "blank handle");
    *out = held;
    return NULL;
}

bool tensor_identical(const tensor *a, const tensor *b) {
    if (a->dtype != b->dtype || !shape_same(&a->shape, &b->shape)) return false;
    if (!a->data || !b->data) return a->data == b->data && a->owner == b->owner;
    if (a->dtype != TUFA_STRING)
        return a->data == b->data || !memcmp(a->data, b->data, tensor_bytes(a));
    for (int64_t i = 0; i < a->count; i++)
        if (!str_equal(((const str *)a->data)[i], ((const str *)b->data)[i])) return false;
    return true;
}
