#include "export/summary.h"

#include "base/sort.h"

static void describe_ports(const char *side, const export_tensors *ports, text *out) {
    LIST_EACH(port, ports) {
        const export_tensor *t = *port;
        tensor_shape shape = t->shape;
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = dim_is_known(shape.dims[i]) ? shape.dims[i] : DIM_UNKNOWN;
        text_say(out, "  %-7s %s: %s%s", side, t->name, dtype_name(t->dtype), SHAPE_TEXT(&shape));
        if (t->scales.count)
            text_printf(out, ", scale %.9g, zero point %" PRId64, t->scales.items[0],
                        t->zero_points.items[0]);
        text_add(out, "\n");
    }
}

static tufa_status *count_ops(const export_model *m, mem_arena *scratch, text *out) {
    LIST(const char *) names = {0};
    LIST_EACH(g, &m->subgraphs)
        LIST_EACH(node, &(*g)->nodes) TRY(LIST_PUSH(scratch, &names, export_op_name(*node)));
    SORT_STRINGS(names.items, names.count);
    text_printf(out, "%zu op%s", names.count, names.count == 1 ? "" : "s");
    for (size_t first = 0, end = 0; first < names.count; first = end) {
        while (end < names.count && !strcmp(names.items[first], names.items[end])) end++;
        text_say(out, "%s %s %zu", first ? "," : ":", names.items[first], end - first);
    }
    text_add(out, "\n");
    return NULL;
}

tufa_status *export_summarise(const export_model *m, text *out) {
    for (size_t i = 0; i < m->signature_count; i++) {
        const export_subgraph *g = m->subgraphs.items[i];
        text_say(out, "Signature %s\n", g->name);
        describe_ports("input", &g->in, out);
        describe_ports("output", &g->out, out);
    }
    mem_arena scratch = {0};
    tufa_status *error = count_ops(m, &scratch, out);
    arena_free(&scratch);
    return error;
}
