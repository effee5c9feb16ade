#include <math.h>

#include "cli/summary.h"
#include "data/json.h"

/* `before` is the punctuation and the key. NULL is null. */
static void put_string(text *out, const char *before, const char *string) {
    text_add(out, before);
    if (string) json_string(out, str_of(string));
    else text_add(out, "null");
}

static void put_shape(text *out, const tufa_tensor *port) {
    text_add(out, port->rank < 0 ? "null" : "[");
    for (int i = 0; i < port->rank; i++)
        text_printf(out, "%s%" PRId64, i ? ", " : "", int_max(port->shape[i], -1));
    text_add(out, port->rank < 0 ? "" : "]");
}

/* Leaves the object open. */
static void put_port(text *out, const char *before, const tufa_tensor *port) {
    put_string(out, before, port->name);
    put_string(out, ": {\"dtype\": ", port->dtype ? tufa_dtype_name(port->dtype) : NULL);
    text_add(out, ", \"shape\": ");
    put_shape(out, port);
}

static void put_features(text *out, const field *input) {
    text_add(out, ", \"features\": {");
    for (size_t i = 0; i < input->feature_count; i++) {
        const field *f = &input->features[i];
        put_port(out, i ? ",\n          " : "\n          ",
                 &(tufa_tensor){f->name, f->dtype, f->shape.rank, f->shape.dims, NULL});
        text_printf(out, ", \"optional\": %s}", f->is_optional ? "true" : "false");
    }
    text_add(out, "\n        }");
}

static void put_ports(text *out, const char *key, const tufa_tensor *ports, size_t count,
                      const tooling_quantization *quantizations, const field *fields) {
    text_printf(out, "\n      \"%s\": {", key);
    for (size_t i = 0; i < count; i++) {
        put_port(out, i ? ",\n        " : "\n        ", &ports[i]);
        if (quantizations[i].scale && isfinite(quantizations[i].scale))
            text_printf(out, ", \"scale\": %.9g, \"zero_point\": %" PRId64, quantizations[i].scale,
                        quantizations[i].zero_point);
        if (fields && fields[i].feature_count) put_features(out, &fields[i]);
        text_add(out, "}");
    }
    text_add(out, "\n      },");
}

static void put_signatures(text *out, const tooling_summary *summary) {
    text_add(out, ",\n  \"signatures\": {");
    LIST_EACH(found, &summary->signatures) {
        const tufa_signature *s = &found->signature;
        put_string(out, found == summary->signatures.items ? "\n    " : ",\n    ", s->name);
        text_add(out, ": {");
        put_ports(out, "inputs", s->inputs, s->input_count, found->input_quantizations,
                  found->inputs);
        put_ports(out, "outputs", s->outputs, s->output_count, found->output_quantizations, NULL);
        put_string(out, "\n      \"problem\": ", found->problem);
        text_add(out, "\n    }");
    }
    text_add(out, "\n  }");
}

static void put_tags(text *out, str tags) {
    text_add(out, ",\n  \"tags\": [");
    str tag;
    for (int i = 0; str_next(&tags, ',', &tag); i++) {
        text_add(out, i ? ", " : "");
        json_string(out, tag);
    }
    text_add(out, "]");
}

static void put_counts(text *out, const char *key, const tooling_tallies *tallies) {
    text_printf(out, ",\n  \"%s\": {", key);
    LIST_EACH(tally, tallies) {
        put_string(out, tally == tallies->items ? "" : ", ", tally->name);
        text_printf(out, ": %" PRId64, tally->count);
    }
    text_add(out, "}");
}

static void put_unsupported(text *out, const tooling_tallies *tallies) {
    text_add(out, ",\n  \"unsupported\": [");
    LIST_EACH(tally, tallies) {
        put_string(out,
                   tally == tallies->items ? "\n    {\"op\": " : ",\n    {\"op\": ", tally->name);
        text_printf(out, ", \"count\": %" PRId64, tally->count);
        put_string(out, ", \"node\": ", tally->node);
        put_string(out, ", \"reason\": ", tally->reason);
        text_add(out, "}");
    }
    text_add(out, "]");
}

void summary_as_json(const tooling_summary *summary, text *out) {
    put_string(out, "{\n  \"format\": ", summary->format);
    put_tags(out, str_of(summary->tags));
    text_printf(out, ",\n  \"parameters\": %" PRId64 ",\n  \"parameter_bytes\": %" PRId64,
                summary->parameters, summary->parameter_bytes);
    put_string(out, ",\n  \"problem\": ", summary->problem);
    put_signatures(out, summary);
    put_counts(out, "ops", &summary->ops);
    put_counts(out, "devices", &summary->devices);
    put_unsupported(out, &summary->unsupported);
    text_add(out, "\n}\n");
}
