/* The gradient of an Einsum is another, whose result changes places with an operand. It is worked
 * out on the equation's text, and so needs no ranks. */
#include "ops/grad.h"
#include "ops/linalg/einsum.h"

static bool has_ellipsis(str term) { return term.size && memchr(term.data, '.', term.size); }

static bool has_letter(str term, char letter) {
    return term.size && memchr(term.data, letter, term.size);
}

/* Of the axes under a term's ellipsis, up to a constant; unknown ranks are never equal. */
static int64_t spare_rank(const ir_value *value, str term) {
    int rank = value->type.shape.rank;
    return rank == RANK_UNKNOWN ? DIM_UNKNOWN : rank - (int64_t)term.size;
}

static ir_value *build(op_grad *g, str a, ir_value *x, str b, ir_value *y, str result) {
    const char *equation = arena_printf(&g->b->block->func->arena, "%.*s%s%.*s->%.*s", STR_ARGS(a),
                                        y ? "," : "", STR_ARGS(b), STR_ARGS(result));
    if (!equation) {
        ir_check(g->b, status_no_memory());
        return NULL;
    }
    einsum_attrs attrs = {str_of(equation)};
    return ir_result(ir_build(g->b, &op_einsum, &attrs, (ir_value *[]){x, y}, y ? 2 : 1), 0);
}

static ir_value *gradient_of(op_grad *g, int operand, str own, str other, str result) {
    ir_value *x = g->x[operand], *partner = g->op->in_count > 1 ? g->x[!operand] : NULL;
    bool broadcasts = has_ellipsis(other), adds_axes = !has_ellipsis(own) && has_ellipsis(result);
    if (broadcasts && has_ellipsis(own) && own.data[0] != '.' &&
        !dim_same(spare_rank(x, own), spare_rank(g->op->out, result)))
        return grad_refuse(g, "an inner ellipsis that gains axes has no gradient");

    /* `reached` leaves out the letters that only this operand has, along which dx is the same. */
    char *letters = ir_alloc(g->b, 2 * ((int64_t)own.size + 3), 1);
    if (!letters) return NULL;
    char *kept = letters + own.size + 3;
    str whole = {letters, adds_axes ? 3 : 0}, reached = {kept, 0};
    memset(letters, '.', whole.size);
    mem_copy(letters + whole.size, own.data, own.size);
    whole.size += own.size;
    for (const char *c = letters; c < letters + whole.size; c++)
        if (*c == '.' ||
            ((has_letter(other, *c) || has_letter(result, *c)) && !has_letter(reached, *c)))
            kept[reached.size++] = *c;

    ir_value *d = build(g, result, g->dy[0], other, CONJ(partner), reached);
    if (reached.size < whole.size) d = build(g, reached, d, own, MAKE(ones_like, x), whole);
    return broadcasts ? grad_unbroadcast(g, d, x, &SHAPE_UNKNOWN) : d;
}

void einsum_grad(op_grad *g) {
    str rest = ((const einsum_attrs *)g->op->attrs)->equation, operands = {0}, terms[2] = {0};
    str_next(&rest, '-', &operands);
    str result = str_slice(rest, rest.size > 0, rest.size);
    for (int i = 0; i < 2; i++)
        if (!str_next(&operands, ',', &terms[i])) terms[i] = str_of("");
    for (int i = 0; i < g->op->in_count && i < 2; i++)
        if (g->wanted[i]) g->dx[i] = gradient_of(g, i, terms[i], terms[!i], result);
}
