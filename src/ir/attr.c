#include "ir/attr.h"

static const struct {
    const char *name;
    size_t size;
} kinds[] = {
    [ATTR_INT] = {"an integer", sizeof(int64_t)},
    [ATTR_FLOAT] = {"a float", sizeof(float)},
    [ATTR_DTYPE] = {"a dtype", sizeof(tufa_dtype)},
    [ATTR_STRING] = {"a string", sizeof(str)},
    [ATTR_SHAPE] = {"a shape", sizeof(tensor_shape)},
    [ATTR_INTS] = {"a list of integers", sizeof(attr_list)},
    [ATTR_FLOATS] = {"a list of floats", sizeof(attr_list)},
    [ATTR_DTYPES] = {"a list of dtypes", sizeof(attr_list)},
    [ATTR_STRINGS] = {"a list of strings", sizeof(attr_list)},
    [ATTR_SHAPES] = {"a list of shapes", sizeof(attr_list)},
    [ATTR_BOOL] = {"a bool", sizeof(bool)},
    [ATTR_TENSOR] = {"a tensor", sizeof(tensor)},
    [ATTR_ENUM] = {"a string", sizeof(int)},
};

size_t attr_size(attr_kind kind) { return kinds[kind].size; }

const attr_def *attr_find(const attr_table *table, str name) {
    for (int i = 0; i < table->count; i++)
        if (str_is(name, table->rows[i].name)) return &table->rows[i];
    return NULL;
}

tufa_status *attr_defaults(const attr_table *table, mem_arena *arena, void **out) {
    TRY_ALLOC(*out = arena_alloc(arena, 1, table->size));
    for (int i = 0; i < table->count; i++) {
        const attr_def *row = &table->rows[i];
        if (row->fallback) memcpy((char *)*out + row->offset, row->fallback, attr_size(row->kind));
    }
    return NULL;
}

tufa_status *attr_set(const attr_def *row, void *attrs, attr_value value) {
    void *field = (char *)attrs + row->offset;
    if (row->kind == ATTR_ENUM && value.kind == ATTR_STRING) {
        const str *word = value.data;
        int choice = str_find_word(row->choices, *word);
        REQUIRE(choice >= 0, "attribute %s is \"%.*s\", but must be one of: %s", row->name,
                STR_ARGS(*word), row->choices);
        *(int *)field = choice;
        return NULL;
    }
    bool empty_list = attr_is_list(value.kind) && ((const attr_list *)value.data)->count == 0;
    REQUIRE(value.kind == row->kind || (empty_list && attr_is_list(row->kind)),
            "attribute %s is %s, but must be %s", row->name, kinds[value.kind].name,
            kinds[row->kind].name);
    memcpy(field, value.data, attr_size(row->kind));
    return NULL;
}

static const void *list_item(attr_kind kind, const attr_list *list, int64_t index) {
    return (const char *)list->items + (size_t)index * attr_size(attr_item_kind(kind));
}

static tufa_status *own_field(attr_kind kind, void *field, mem_arena *arena) {
    if (kind == ATTR_STRING) {
        str *s = field;
        TRY_ALLOC(s->data = arena_copy(arena, s->data, s->size));
    } else if (kind == ATTR_TENSOR) {
        tensor kept = {0};
        if (((tensor *)field)->dtype) TRY(tensor_keep(NULL, field, &kept));
        tufa_status *error = arena_hold(arena, kept.owner);
        *(tensor *)field = kept;
        tensor_release(&kept);
        return error;
    } else if (attr_is_list(kind)) {
        attr_list *list = field;
        size_t size = (size_t)list->count * attr_size(attr_item_kind(kind));
        TRY_ALLOC(list->items = arena_copy(arena, list->items, size));
        for (int64_t i = 0; i < list->count; i++)
            TRY(own_field(attr_item_kind(kind), (void *)list_item(kind, list, i), arena));
    }
    return NULL;
}

tufa_status *attr_copy(const attr_table *table, const void *attrs, mem_arena *arena, void **out) {
    TRY_ALLOC(*out = arena_copy(arena, attrs, table->size));
    for (int i = 0; i < table->count; i++)
        TRY(own_field(table->rows[i].kind, (char *)*out + table->rows[i].offset, arena));
    return NULL;
}

/* The bytes that decide equality, for a kind that is neither a list nor a tensor. */
static str bytes_of(attr_kind kind, const void *field) {
    if (kind == ATTR_STRING) return *(const str *)field;
    if (kind != ATTR_SHAPE) return (str){field, attr_size(kind)};
    const tensor_shape *shape = field;
    if (shape->rank == RANK_UNKNOWN) return str_of("*");
    return (str){(const char *)shape->dims, (size_t)shape->rank * sizeof(int64_t)};
}

bool attr_field_equal(attr_kind kind, const void *a, const void *b) {
    if (kind == ATTR_TENSOR) {
        const tensor *x = a, *y = b;
        return x->dtype && y->dtype ? tensor_identical(x, y) : x->dtype == y->dtype;
    }
    if (!attr_is_list(kind)) return str_equal(bytes_of(kind, a), bytes_of(kind, b));
    const attr_list *x = a, *y = b;
    for (int64_t i = 0; i < x->count && x->count == y->count; i++)
        if (!attr_field_equal(attr_item_kind(kind), list_item(kind, x, i), list_item(kind, y, i)))
            return false;
    return x->count == y->count;
}

bool attr_equal(const attr_table *table, const void *a, const void *b) {
    for (int i = 0; i < table->count; i++) {
        const attr_def *row = &table->rows[i];
        if (!attr_field_equal(row->kind, attr_field(row, a), attr_field(row, b))) return false;
    }
    return true;
}

static uint64_t hash_tensor(const tensor *t, uint64_t seed) {
    enum { SAMPLE = 256 }; /* enough to tell constants apart */
    seed = str_hash(bytes_of(ATTR_SHAPE, &t->shape), seed + t->dtype);
    if (!t->data) return seed ^ (uintptr_t)t->owner;
    if (t->dtype == TUFA_STRING) return t->count ? str_hash(*(const str *)t->data, seed) : seed;
    return str_hash((str){t->data, (size_t)int_min((int64_t)tensor_bytes(t), SAMPLE)}, seed);
}

static uint64_t hash_field(attr_kind kind, const void *field, uint64_t seed) {
    if (kind == ATTR_TENSOR) return hash_tensor(field, seed);
    if (!attr_is_list(kind)) return str_hash(bytes_of(kind, field), seed);
    for (int64_t i = 0; i < ((const attr_list *)field)->count; i++)
        seed = hash_field(attr_item_kind(kind), list_item(kind, field, i), seed);
    return seed;
}

uint64_t attr_hash(const attr_table *table, const void *attrs) {
    uint64_t hash = 0;
    for (int i = 0; i < table->count; i++)
        hash = hash_field(table->rows[i].kind, attr_field(&table->rows[i], attrs), hash);
    return hash;
}
