/* One run as a timeline: a track for each thread, and on it a slice for each step and task. */
#include "cli/profile.h"
#include "command/command.h"
#include "data/json.h"
#include "data/output.h"

static void put_track_names(int threads, text *out) {
    text_add(out, "{\"ph\": \"M\", \"pid\": 1, \"name\": \"process_name\", "
                  "\"args\": {\"name\": \"tufa\"}}");
    for (int i = 0; i < threads; i++)
        text_printf(out,
                    ",\n{\"ph\": \"M\", \"pid\": 1, \"tid\": %d, \"name\": \"thread_name\", "
                    "\"args\": {\"name\": \"%s %d\"}}",
                    i + 1, i ? "helper" : "caller", i);
}

static void put_slice(const tooling_event *e, const tooling_step *step, int64_t origin, text *out) {
    text_printf(out, ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f",
                e->thread + 1, (double)(e->start_ns - origin) / 1e3,
                (double)(e->end_ns - e->start_ns) / 1e3);
    text_printf(out, ", \"cat\": \"%s\", \"name\": ", e->is_task ? "task" : "step");
    json_string(out, str_of(step->node));
    text_add(out, ", \"args\": {\"op\": ");
    json_string(out, str_of(step->op));
    text_printf(out, ", \"kernel\": \"%s\", \"output\": \"%s\"}}", step->kernel,
                SHAPE_TEXT(&step->shape));
}

static tufa_status *write_trace(FILE *stream, const void *context) {
    const tooling_profile *profile = context;
    int64_t origin = INT64_MAX;
    LIST_EACH(e, &profile->events) origin = int_min(origin, e->start_ns);
    text json = {0};
    text_add(&json, "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n");
    put_track_names(profile->threads, &json);
    LIST_EACH(e, &profile->events) put_slice(e, &profile->steps.items[e->step], origin, &json);
    text_add(&json, "\n]}\n");
    tufa_status *error = text_status(&json);
    if (!error) fputs(text_cstr(&json), stream);
    text_free(&json);
    return error;
}

tufa_status *profile_write_trace(const tooling_profile *profile, const char *path) {
    if (profile->is_trace_cut)
        command_tell("%s",
                     "warning: the run has too many events, so the trace holds only the first");
    return output_replace(path, write_trace, profile);
}
