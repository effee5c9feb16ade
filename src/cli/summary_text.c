#include "cli/show.h"
#include "cli/summary.h"

enum { WIDEST_COLUMN = 48 };

static int widen(int width, const char *name) {
    return (int)int_clamp((int64_t)strlen(name), width, WIDEST_COLUMN);
}

static void show_cell(text *out, const char *name, int width) {
    size_t start = out->size;
    show_name(out, name);
    text_printf(out, "%*s  ", (int)int_max(0, width - (int64_t)(out->size - start)), "");
}

static void show_bytes(text *out, int64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++) size /= 1024;
    text_printf(out, "%.*f %s", unit ? 1 : 0, size, units[unit]);
}

static void show_problem(text *out, const char *label, const char *problem) {
    if (!problem) return;
    text_add(out, label);
    show_lines(out, problem);
    text_add(out, "\n");
}

static void show_ports(text *out, const char *label, const tufa_tensor *ports, size_t count,
                       const tooling_quantization *quantizations, int width) {
    for (size_t i = 0; i < count; i++) {
        text_printf(out, "  %-8s", label);
        show_cell(out, ports[i].name, width);
        show_type(out, &ports[i]);
        if (quantizations[i].scale)
            text_printf(out, ", scale %.9g, zero point %" PRId64, quantizations[i].scale,
                        quantizations[i].zero_point);
        text_add(out, "\n");
    }
}

static void show_features(text *out, const field *input) {
    const field *end = input->features + input->feature_count;
    int width = 0;
    for (const field *f = input->features; f < end; f++) width = widen(width, f->name);
    text_add(out, "  Input ");
    show_name(out, input->name);
    text_add(out, " takes tf.Example, or a table with these columns:\n");
    for (const field *f = input->features; f < end; f++) {
        text_add(out, "    ");
        show_cell(out, f->name, width);
        show_type(out, &(tufa_tensor){f->name, f->dtype, f->shape.rank, f->shape.dims, NULL});
        text_add(out, f->is_optional ? "  optional\n" : "\n");
    }
}

static void show_signature(text *out, const tooling_signature *found) {
    const tufa_signature *s = &found->signature;
    int width = 0;
    for (size_t i = 0; i < s->input_count; i++) width = widen(width, s->inputs[i].name);
    for (size_t i = 0; i < s->output_count; i++) width = widen(width, s->outputs[i].name);
    text_add(out, "\nSignature ");
    show_name(out, s->name);
    text_add(out, "\n");
    show_ports(out, "input", s->inputs, s->input_count, found->input_quantizations, width);
    show_ports(out, "output", s->outputs, s->output_count, found->output_quantizations, width);
    for (size_t i = 0; found->inputs && i < s->input_count; i++)
        if (found->inputs[i].feature_count) show_features(out, &found->inputs[i]);
    show_problem(out, "  Cannot run: ", found->problem);
}

static void show_tallies(text *out, const char *title, const tooling_tallies *tallies) {
    if (tallies->count) text_printf(out, "\n%s\n", title);
    LIST_EACH(tally, tallies) {
        text_printf(out, "%8" PRId64 "  ", tally->count);
        show_name(out, tally->name);
        text_add(out, "\n");
    }
}

void summary_as_text(const tooling_summary *summary, text *out) {
    text_printf(out, "Format      %s\n", summary->format);
    if (*summary->tags) {
        text_add(out, "Tags        ");
        show_name(out, summary->tags);
        text_add(out, "\n");
    }
    text_add(out, "Parameters  ");
    show_count(out, summary->parameters);
    text_add(out, " (");
    show_bytes(out, summary->parameter_bytes);
    text_add(out, ")\n");
    show_problem(out, "\nCannot load: ", summary->problem);
    if (!summary->signatures.count)
        text_add(out, "\nNo signatures: name the tensors to run with --input and --fetch.\n");
    bool is_sound = !summary->problem && summary->signatures.count;
    LIST_EACH(signature, &summary->signatures) {
        show_signature(out, signature);
        is_sound &= !signature->problem;
    }
    show_tallies(out, "Ops", &summary->ops);
    show_tallies(out, "Nodes placed on devices, which all run on the CPU here", &summary->devices);
    show_tallies(out, "Unsupported ops", &summary->unsupported);
    if (is_sound) text_add(out, "\nEvery op is supported.\n");
}
