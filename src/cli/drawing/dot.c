/* The two graphs side by side, in Graphviz's language. */
#include "base/size.h"
#include "cli/drawing/drawing.h"
#include "data/escape.h"
#include "data/utf8.h"

enum { LONGEST_LINE = 80, MOST_FUSED = 8 }; /* characters; ops that a label names */

typedef struct {
    text *out;
    const tooling_graph *graph;
    char prefix; /* of the nodes' identifiers */
    const double *ms; /* by node; or NULL */
} dot_writer;

/* Part of a quoted label, in which Graphviz would read escapes and entities. */
static void put_text(text *out, const char *words) {
    text visible = {0};
    escape_text(&visible, str_of(words), ESCAPE_NAME);
    size_t at = 0;
    for (int count = 0; at < visible.size && count < LONGEST_LINE; count++) {
        size_t start = at;
        uint32_t code = utf8_next(text_str(&visible), &at);
        if (code == '"' || code == '\\') text_printf(out, "\\%c", code);
        else if (code == '&') text_add(out, "&amp;");
        else if (code == 0xFFFE || code == 0xFFFF) text_add(out, "?"); /* which SVG cannot hold */
        else text_append(out, visible.data + start, at - start);
    }
    if (at < visible.size) text_add(out, "...");
    out->failed |= visible.failed;
    text_free(&visible);
}

static void put_line(text *out, const char *words) {
    if (*words) text_add(out, "\\n");
    put_text(out, words);
}

static void put_label(const dot_writer *w, const tooling_node *node, size_t index) {
    if (!node->fused.count) put_text(w->out, node->what.op);
    for (size_t i = 0; i < node->fused.count && i <= MOST_FUSED; i++) {
        if (i) text_add(w->out, " + ");
        put_text(w->out, i < MOST_FUSED ? node->fused.items[i].op : "...");
    }
    put_line(w->out, node->what.name);
    put_line(w->out, node->results);
    if (node->weight_bytes >= 1024)
        text_printf(w->out, "\\nweights %s", SIZE_TEXT(node->weight_bytes));
    if (w->ms && w->ms[index]) text_printf(w->out, "\\n%.3g ms", w->ms[index]);
}

static void put_node(const dot_writer *w, size_t index) {
    static const char *const colors[] = {[TOOLING_OP] = "#f4f3f0",
                                         [TOOLING_INPUT] = "#d8efdf",
                                         [TOOLING_OUTPUT] = "#d8efdf",
                                         [TOOLING_UNSUPPORTED] = "#f9d3d0"};
    const tooling_node *node = &w->graph->nodes.items[index];
    if (node->kind == TOOLING_WEIGHT) return;
    text_printf(w->out, "    %c%zu [fillcolor=\"%s\", label=\"", w->prefix, index,
                node->fused.count ? "#dce8fa" : colors[node->kind]);
    put_label(w, node, index);
    text_add(w->out, "\"];\n");
}

/* A region's nodes follow the node that holds it. Gives the first node that is not in this one. */
static size_t put_scope(const dot_writer *w, size_t index) {
    const tooling_node *nodes = w->graph->nodes.items, *first = &nodes[index];
    size_t count = w->graph->nodes.count;
    while (index < count && nodes[index].parent == first->parent &&
           nodes[index].region == first->region) {
        int holder = (int)index;
        put_node(w, index++);
        while (index < count && nodes[index].parent == holder) {
            text_printf(w->out, "    subgraph cluster_%c%zu {\n    style=dashed; label=\"",
                        w->prefix, index);
            put_text(w->out, nodes[holder].what.op);
            text_printf(w->out, ", region %d\";\n", nodes[index].region);
            index = put_scope(w, index);
            text_add(w->out, "    }\n");
        }
    }
    return index;
}

static void put_edges(const dot_writer *w) {
    const tooling_node *nodes = w->graph->nodes.items;
    for (size_t i = 0; i < w->graph->nodes.count; i++) {
        /* A region's first node hangs from the node that holds it. */
        bool opens_region = nodes[i].parent != TOOLING_NO_NODE && nodes[i].kind == TOOLING_INPUT &&
                            nodes[i - 1].kind != TOOLING_INPUT;
        if (opens_region)
            text_printf(w->out, "    %c%d -> %c%zu [style=dashed];\n", w->prefix, nodes[i].parent,
                        w->prefix, i);
        LIST_EACH(from, &nodes[i].operands)
            if (from->node != TOOLING_NO_NODE && nodes[from->node].kind != TOOLING_WEIGHT)
                text_printf(w->out, "    %c%d -> %c%zu;\n", w->prefix, from->node, w->prefix, i);
    }
}

static void put_graph(const dot_writer *w, const char *title) {
    if (!w->graph->nodes.count) return;
    text_printf(w->out, "  subgraph cluster_%c {\n    label=\"%s\";\n", w->prefix, title);
    put_scope(w, 0);
    put_edges(w);
    text_add(w->out, "  }\n");
}

tufa_status *drawing_as_dot(const drawing *d, text *out) {
    double *ms;
    TRY_NEW(ms, d->compiled.arena, d->compiled.nodes.count);
    for (size_t i = 0; d->timed_runs && i < d->profile.steps.count; i++)
        if (d->compiled.step_nodes[i] != TOOLING_NO_NODE)
            ms[d->compiled.step_nodes[i]] += d->profile.steps.items[i].median_ms;
    text_add(out, "digraph model {\n  graph [fontname=\"sans-serif\", color=gray];\n"
                  "  node [fontname=\"sans-serif\", fontsize=10, shape=box, "
                  "style=\"rounded,filled\", color=gray];\n");
    put_graph(&(dot_writer){out, &d->source, 's', NULL}, "Source");
    put_graph(&(dot_writer){out, &d->compiled, 'c', ms}, "Compiled");
    text_add(out, "}\n");
    return text_status(out);
}
