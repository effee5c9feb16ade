#include "api/pairing.h"

typedef struct {
    import_ports a, b;
    const tooling_names *pairs;
    pairing found;
} matcher;

typedef bool likeness(const matcher *m, const import_port *a, const import_port *b);

const char *pairing_asked(const tooling_names *pairs, const char *key) {
    size_t size = strlen(key);
    LIST_EACH(pair, pairs)
        if (!strncmp(*pair, key, size) && (*pair)[size] == '=') return *pair + size + 1;
    return NULL;
}

static bool as_asked(const matcher *m, const import_port *a, const import_port *b) {
    const char *asked = pairing_asked(m->pairs, a->key);
    return asked && !strcmp(asked, b->key);
}

/* "x:0" and "x" are one tensor. */
static str stem(const char *name) {
    str s = str_of(name);
    return str_ends_with(s, str_of(":0")) ? str_slice(s, 0, s.size - 2) : s;
}

static bool by_key(const matcher *m, const import_port *a, const import_port *b) {
    (void)m;
    return str_equal(stem(a->key), stem(b->key));
}

/* Converters number their tensors each in its own order, so two tensors' names prove nothing. */
static bool by_key_as_tensor(const matcher *m, const import_port *a, const import_port *b) {
    (void)m;
    return str_equal(stem(a->key), stem(b->tensor)) || str_equal(stem(a->tensor), stem(b->key));
}

static bool by_shape(const matcher *m, const import_port *a, const import_port *b) {
    (void)m;
    return shape_compatible(&a->shape, &b->shape);
}

static bool is_real(const import_port *port) {
    return port->scale || dtype_in(port->dtype, DTYPES_FLOAT);
}

static bool by_type(const matcher *m, const import_port *a, const import_port *b) {
    return by_shape(m, a, b) && (a->dtype == b->dtype || (is_real(a) && is_real(b)));
}

static bool by_elimination(const matcher *m, const import_port *a, const import_port *b) {
    (void)m, (void)a, (void)b;
    return true;
}

static bool is_open(const matcher *m, likeness *is_like, int i, int j) {
    return m->found.of_a[i] == PAIRING_NONE && m->found.of_b[j] == PAIRING_NONE &&
           is_like(m, &m->a.items[i], &m->b.items[j]);
}

/* Joins two ports if neither has another candidate. */
static void join_by(matcher *m, likeness *is_like) {
    for (int i = 0; i < m->a.count; i++) {
        int partner = 0, partners = 0, rivals = 0;
        for (int j = 0; j < m->b.count; j++)
            if (is_open(m, is_like, i, j)) partner = j, partners++;
        for (int k = 0; k < m->a.count && partners == 1; k++)
            rivals += is_open(m, is_like, k, partner);
        if (rivals == 1) m->found.of_a[i] = partner, m->found.of_b[partner] = i;
    }
}

static int list_unpaired(import_ports ports, const int *partners, text *out) {
    int count = 0;
    for (int i = 0; i < ports.count; i++)
        if (partners[i] == PAIRING_NONE)
            text_printf(out, "%s\"%s\"", count++ ? ", " : "", ports.items[i].key);
    return count;
}

static tufa_status *refuse_ambiguity(const matcher *m, const char *what) {
    text message = {0};
    text_printf(&message, "cannot tell which %s go together: A has ", what);
    int left_in_a = list_unpaired(m->a, m->found.of_a, &message);
    text_add(&message, ", and B has ");
    int left_in_b = list_unpaired(m->b, m->found.of_b, &message);
    text_add(&message, ". Match them with --pair KEY_OF_A=KEY_OF_B");
    if (left_in_a && left_in_b) return text_to_error(&message, TUFA_INVALID_ARGUMENT);
    text_free(&message);
    return NULL;
}

tufa_status *pairing_find(import_ports a, import_ports b, const tooling_names *pairs,
                          const char *what, mem_arena *arena, pairing *out) {
    static likeness *const surest_first[] = {as_asked, by_key,   by_key_as_tensor,
                                             by_type,  by_shape, by_elimination};
    TRY_NEW(out->of_a, arena, a.count);
    TRY_NEW(out->of_b, arena, b.count);
    for (int i = 0; i < a.count; i++) out->of_a[i] = PAIRING_NONE;
    for (int i = 0; i < b.count; i++) out->of_b[i] = PAIRING_NONE;
    matcher m = {a, b, pairs, *out};
    for (size_t i = 0; i < COUNT_OF(surest_first); i++) join_by(&m, surest_first[i]);
    return refuse_ambiguity(&m, what);
}
