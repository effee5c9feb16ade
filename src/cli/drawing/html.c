/* One page that needs nothing else: the files of page/, around the drawing as JSON. */
#include "base/embed.h"
#include "cli/drawing/drawing.h"
#include "data/escape.h"
#include "data/json.h"

EMBED_TEXT(page_html, "cli/drawing/page/page.html");
EMBED_TEXT(page_css, "cli/drawing/page/page.css");
EMBED_TEXT(page_layout, "cli/drawing/page/layout.js");
EMBED_TEXT(page_canvas, "cli/drawing/page/canvas.js");
EMBED_TEXT(page_script, "cli/drawing/page/page.js");

/* `"key":"value",` with the value's control characters made visible; nothing if it is empty. */
static void put_text(text *out, const char *key, const char *value) {
    if (!value || !*value) return;
    text visible = {0};
    escape_text(&visible, str_of(value), ESCAPE_LINES);
    text_printf(out, "\"%s\":", key);
    json_string(out, text_str(&visible));
    text_add(out, ",");
    out->failed |= visible.failed;
    text_free(&visible);
}

/* Ends a list or an object, whose last comma goes. */
static void put_end(text *out, const char *closer) {
    if (str_ends_with(text_str(out), str_of(","))) out->size--;
    text_add(out, closer);
}

static void put_op(text *out, const tooling_op *op) {
    text_add(out, "{");
    put_text(out, "op", op->op);
    put_text(out, "name", op->name);
    put_text(out, "attributes", op->attributes);
}

static void put_node(text *out, const tooling_node *node) {
    static const char *const kinds[] = {[TOOLING_OP] = "op",
                                        [TOOLING_INPUT] = "input",
                                        [TOOLING_OUTPUT] = "output",
                                        [TOOLING_WEIGHT] = "weight",
                                        [TOOLING_UNSUPPORTED] = "unsupported"};
    put_op(out, &node->what);
    put_text(out, "kind", kinds[node->kind]);
    put_text(out, "results", node->results);
    text_printf(out,
                "\"parent\":%d,\"region\":%d,\"bytes\":%" PRId64 ",\"weights\":%" PRId64
                ",\"fused\":[",
                node->parent, node->region, node->result_bytes, node->weight_bytes);
    LIST_EACH(part, &node->fused) put_op(out, part), put_end(out, "},");
    put_end(out, "],\"operands\":[");
    LIST_EACH(operand, &node->operands) {
        text_printf(out, "{\"node\":%d,", operand->node);
        put_text(out, "type", operand->type);
        put_text(out, "value", operand->value);
        put_end(out, "},");
    }
    put_end(out, "]},");
}

static void put_graph(text *out, const char *key, const tooling_graph *graph) {
    text_printf(out, "\"%s\":[", key);
    LIST_EACH(node, &graph->nodes) put_node(out, node);
    put_end(out, "],");
}

static void put_steps(text *out, const drawing *d) {
    text_add(out, "\"steps\":[");
    LIST_EACH(step, &d->profile.steps) {
        put_op(out, &(tooling_op){step->op, step->node, NULL});
        put_text(out, "kernel", step->kernel);
        text_printf(out, "\"node\":%d,\"calls\":%g,\"flops\":%g,\"ms\":%g},",
                    d->compiled.step_nodes[step - d->profile.steps.items], step->calls, step->flops,
                    d->timed_runs ? step->median_ms : 0);
    }
    put_end(out, "],");
}

static void put_drawing(text *out, const drawing *d) {
    text_add(out, "{");
    put_text(out, "model", d->model);
    put_text(out, "signature", d->signature);
    put_text(out, "problem", d->problem);
    put_text(out, "inputs", d->inputs);
    put_text(out, "kernels", d->profile.kernels);
    put_graph(out, "source", &d->source);
    put_graph(out, "compiled", &d->compiled);
    put_steps(out, d);
    text_printf(
        out, "\"threads\":%d,\"runs\":%" PRId64 ",\"weights\":%" PRId64 ",\"arena\":%" PRId64 "}",
        d->profile.threads, d->timed_runs, d->compiled.weight_bytes, d->compiled.arena_bytes);
}

/* Only a "<" could end the element that holds the JSON, and only its strings have any. */
static tufa_status *put_data(text *out, const drawing *d) {
    text json = {0};
    put_drawing(&json, d);
    for (str rest = text_str(&json), piece; str_next(&rest, '<', &piece);) {
        text_append(out, piece.data, piece.size);
        if (rest.size) text_add(out, "\\u003c");
    }
    tufa_status *error = text_status(&json);
    text_free(&json);
    return error;
}

tufa_status *drawing_as_html(const drawing *d, text *out) {
    text_printf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
                page_html, page_css);
    TRY(put_data(out, d));
    text_printf(out, "</script>\n<script>\n%s\n%s\n%s</script>\n", page_layout, page_canvas,
                page_script);
    return text_status(out);
}
