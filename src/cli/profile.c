#include "cli/profile.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "cli/show.h"
#include "data/json.h"

/* A kernel's row is the sum of its steps' rows. */
typedef struct {
    const tooling_profile *profile;
    LIST(tooling_step *) kernels; /* the slowest first */
    tooling_step total;
} summary;

static void add_step(tooling_step *sum, const tooling_step *step) {
    sum->calls += step->calls;
    sum->flops += step->flops;
    sum->median_ms += step->median_ms;
    sum->min_ms += step->min_ms;
}

static int slowest_first(const void *left, const void *right) {
    double a = (*(tooling_step *const *)left)->median_ms;
    double b = (*(tooling_step *const *)right)->median_ms;
    return (a < b) - (a > b);
}

/* Each op has a reference kernel of its own, so the op is part of a kernel's name. */
static tufa_status *summarise(const tooling_profile *profile, mem_arena *arena, summary *out) {
    *out = (summary){.profile = profile, .total = {.kernel = "all", .op = ""}};
    map by_name = {0};
    LIST_EACH(step, &profile->steps) {
        const char *name = arena_printf(arena, "%s %s", step->kernel, step->op);
        TRY_ALLOC(name);
        tooling_step *sum = map_get(&by_name, str_of(name));
        if (!sum) {
            TRY_NEW(sum, arena, 1);
            *sum = (tooling_step){.kernel = step->kernel, .op = step->op};
            TRY(map_put(&by_name, arena, str_of(name), sum));
            TRY(LIST_PUSH(arena, &out->kernels, sum));
        }
        add_step(sum, step);
        add_step(&out->total, step);
    }
    if (out->kernels.count)
        qsort(out->kernels.items, out->kernels.count, sizeof(tooling_step *), slowest_first);
    return NULL;
}

static double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

/* The peak is a best case, so it is compared with a step's best. */
static double gflops_of(const tooling_step *step) { return ratio(step->flops, step->min_ms * 1e6); }

static void show_heading(const char *rest, text *out) {
    text_printf(out, "\n%10s %10s %6s %8s %5s %6s  %-16s %s\n", "median ms", "fastest", "share",
                "GFLOP/s", "peak", "calls", "kernel", rest);
}

static void show_figures(const summary *s, const tooling_step *step, text *out) {
    text_printf(out, "%10.4f %10.4f %5.1f%% ", step->median_ms, step->min_ms,
                100 * ratio(step->median_ms, s->total.median_ms));
    if (step->flops > 0)
        text_printf(out, "%8.1f %4.0f%%", gflops_of(step),
                    100 * ratio(gflops_of(step), s->profile->peak_gflops));
    else text_printf(out, "%8s %5s", "-", "-");
    text_printf(out, " %6.0f  %-16s ", ceil(step->calls), step->kernel);
}

tufa_status *profile_as_text(const tooling_profile *profile, mem_arena *arena, text *out) {
    summary s;
    TRY(summarise(profile, arena, &s));
    text_printf(out, "%-12s %10.1f GFLOP/s, %s kernels on %d thread%s\n", "FMA peak",
                profile->peak_gflops, profile->kernels, profile->threads,
                profile->threads == 1 ? "" : "s");
    show_heading("output             node", out);
    LIST_EACH(step, &profile->steps) {
        show_figures(&s, step, out);
        text_printf(out, "%-18s ", SHAPE_TEXT(&step->shape));
        show_name(out, step->node);
        text_add(out, "\n");
    }
    show_heading("op", out);
    TRY(LIST_PUSH(arena, &s.kernels, &s.total));
    LIST_EACH(sum, &s.kernels) {
        show_figures(&s, *sum, out);
        show_name(out, (*sum)->op);
        text_add(out, "\n");
    }
    return NULL;
}

static void put_row(const summary *s, const tooling_step *step, bool is_first, text *out) {
    text_printf(out, "%s\n  {\"kernel\": \"%s\", \"op\": ", is_first ? "" : ",", step->kernel);
    json_string(out, str_of(step->op));
    if (step->node) {
        text_add(out, ", \"node\": ");
        json_string(out, str_of(step->node));
        text_printf(out, ", \"shape\": %s", SHAPE_TEXT(&step->shape));
    }
    text_printf(out,
                ", \"calls\": %.9g, \"median_ms\": %.6f, \"min_ms\": %.6f, \"share\": %.4f, "
                "\"flops\": %.0f, \"gflops\": %.2f, \"share_of_peak\": %.4f}",
                step->calls, step->median_ms, step->min_ms,
                ratio(step->median_ms, s->total.median_ms), step->flops, gflops_of(step),
                ratio(gflops_of(step), s->profile->peak_gflops));
}

tufa_status *profile_as_json(const tooling_profile *profile, mem_arena *arena, text *out) {
    summary s;
    TRY(summarise(profile, arena, &s));
    text_printf(out, ", \"instruction_set\": \"%s\", \"threads\": %d, \"peak_gflops\": %.2f",
                profile->kernels, profile->threads, profile->peak_gflops);
    text_add(out, ",\n \"steps\": [");
    LIST_EACH(step, &profile->steps) put_row(&s, step, step == profile->steps.items, out);
    text_add(out, "],\n \"kernels\": [");
    LIST_EACH(sum, &s.kernels) put_row(&s, *sum, sum == s.kernels.items, out);
    text_add(out, "]");
    return NULL;
}
