#include "analysis/sizes.h"

enum { MOST_UNKNOWNS = 6, LIKELY_SIZE = 64 };

/* An unknown is the number of its own symbol. They are in order, and unused places are zero. */
typedef struct {
    int64_t scale, count;
    int32_t unknowns[MOST_UNKNOWNS];
} product;

typedef struct size_symbol {
    product product;
    size_class kind;
    int32_t counted; /* the unknown that makes it an extent */
    int64_t dim;
} size_symbol;

static const size_symbol *symbol_of(const sizes *z, int64_t dim) {
    bool is_ours = dim_is_symbol(dim) && (size_t)dim_symbol_number(dim) < z->symbols.count;
    return is_ours ? z->symbols.items[dim_symbol_number(dim)] : NULL;
}

static tufa_status *add(sizes *z, size_symbol symbol) {
    size_symbol *kept;
    TRY_ALLOC(kept = arena_copy(z->arena, &symbol, sizeof symbol));
    TRY(LIST_PUSH(z->arena, &z->symbols, kept));
    return map_put(&z->products, z->arena, (str){(char *)&kept->product, sizeof(product)}, kept);
}

static int64_t enter(sizes *z, size_symbol symbol) {
    symbol.dim = dim_symbol((int)z->symbols.count);
    tufa_status *error = add(z, symbol);
    z->has_failed |= error != NULL;
    tufa_status_free(error);
    return z->has_failed ? DIM_UNKNOWN : symbol.dim;
}

int64_t size_new(sizes *z, size_class kind) {
    int32_t own = (int32_t)z->symbols.count;
    return enter(z, (size_symbol){{1, 1, {own}}, kind, own, 0});
}

void size_name_unknowns(sizes *z, tensor_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] == DIM_UNKNOWN) shape->dims[axis] = size_new(z, SIZE_FIXED);
}

size_class size_class_of(const sizes *z, int64_t dim) {
    const size_symbol *symbol = symbol_of(z, dim);
    return symbol ? symbol->kind : dim_is_known(dim) ? SIZE_FIXED : SIZE_VARYING;
}

bool size_counts_same(const sizes *z, int64_t a, int64_t b) {
    return size_class_of(z, a) == SIZE_EXTENT && size_class_of(z, b) == SIZE_EXTENT &&
           symbol_of(z, a)->counted == symbol_of(z, b)->counted;
}

/* False for an unknown size, and for a number that is not positive. */
static bool product_of(const sizes *z, int64_t dim, product *out) {
    const size_symbol *symbol = symbol_of(z, dim);
    *out = symbol ? symbol->product : (product){.scale = dim};
    return out->scale > 0;
}

static int64_t dim_of(sizes *z, const product *p) {
    if (!p->count) return p->scale;
    const size_symbol *known = map_get(&z->products, (str){(const char *)p, sizeof *p});
    if (known) return known->dim;
    size_symbol symbol = {.product = *p};
    for (int i = 0; i < p->count; i++) {
        size_class kind = z->symbols.items[p->unknowns[i]]->kind;
        if (kind == SIZE_EXTENT) symbol.counted = p->unknowns[i];
        symbol.kind = (size_class)int_min(symbol.kind + kind, SIZE_VARYING);
    }
    return enter(z, symbol);
}

int64_t size_mul(sizes *z, int64_t a, int64_t b) {
    product p, q;
    if (!a || !b) return 0;
    if (!product_of(z, a, &p) || !product_of(z, b, &q) || p.count + q.count > MOST_UNKNOWNS ||
        __builtin_mul_overflow(p.scale, q.scale, &p.scale))
        return DIM_UNKNOWN;
    for (int i = 0; i < q.count; i++) {
        int64_t at = p.count++;
        for (; at && p.unknowns[at - 1] > q.unknowns[i]; at--) p.unknowns[at] = p.unknowns[at - 1];
        p.unknowns[at] = q.unknowns[i];
    }
    return dim_of(z, &p);
}

int64_t size_product(sizes *z, const tensor_shape *shape, int begin, int end) {
    int64_t total = 1;
    for (int axis = begin; axis < end; axis++) total = size_mul(z, total, shape->dims[axis]);
    return total;
}

int64_t size_div(sizes *z, int64_t a, int64_t b) {
    product p, q;
    if (!product_of(z, a, &p) || !product_of(z, b, &q) || p.scale % q.scale) return DIM_UNKNOWN;
    product rest = {.scale = p.scale / q.scale};
    int cancelled = 0;
    for (int i = 0; i < p.count; i++)
        if (cancelled < q.count && p.unknowns[i] == q.unknowns[cancelled]) cancelled++;
        else rest.unknowns[rest.count++] = p.unknowns[i];
    return cancelled == q.count ? dim_of(z, &rest) : DIM_UNKNOWN;
}

int64_t size_guess(const sizes *z, int64_t dim) {
    product p;
    if (!product_of(z, dim, &p)) return 0;
    for (int i = 0; i < p.count; i++)
        if (z->symbols.items[p.unknowns[i]]->kind == SIZE_FIXED)
            p.scale = dim_mul(p.scale, LIKELY_SIZE);
    return p.scale;
}
