#include "base/cpu.h"
#include "data/output.h"
#include "export/c_array.h"
#include "export/conversion.h"
#include "export/foreign.h"
#include "export/quantize/quantize.h"
#include "export/sharing.h"
#include "export/sparse.h"
#include "export/summary.h"
#include "export/target/target.h"
#include "export/write.h"

/* The report starts with a summary of the finished model, and goes on with what the steps say. */
static tufa_status *transform(conversion *c, text *report) {
    TRY(target_prepare(c));
    TRY(export_bind_batches(c));
    TRY(CAPS_UNDER(model_caps(c->source, "compiling"), export_lower(c)));
    TRY(export_size_open_inputs(c));
    TRY(quantize_respell(c->settings, c->model));
    if (c->settings->quantization) TRY(export_quantize(c));
    TRY(target_adapt(c));
    if (c->settings->is_sparse) TRY(export_sparsify(c->model, c->report));
    if (c->quantizer) TRY(quantize_report(c));
    else if (!c->settings->skips_check) TRY(export_check(c));
    TRY(foreign_customise(c->model, c->settings));
    TRY(export_guard_views(c->model));
    TRY(target_judge(c));
    TRY(export_summarise(c->model, report));
    text_add(report, text_cstr(c->report));
    TRY(text_status(c->report) ?: text_status(report));
    if (c_array_is_wanted(c->request->output_path))
        return c_array_write(c->request->output_path, c->model);
    return output_replace(c->request->output_path, export_write, c->model);
}

static tufa_status *convert(conversion *c, text *report) {
    TRY(output_check(c->request->output_path));
    REQUIRE(!output_is_same(c->request->output_path, c->request->model_path),
            "%s: the output would replace the model", c->request->output_path);
    TRY(quantize_check_request(c->request));
    TRY(export_select(c));
    caps whole = model_caps(c->source, "converting");
    whole.deadline = 0; /* it has many runs, each with its own */
    return CAPS_UNDER(whole, transform(c, report));
}

tufa_status *export_convert(const export_request *request, text *report) {
    export_model converted = {0};
    text details = {0};
    conversion c = {request, request->settings, .model = &converted, .report = &details};
    uint64_t float_mode = cpu_enter_float_mode();
    tufa_status *error = convert(&c, report);
    cpu_restore_float_mode(float_mode);
    quantize_free(c.quantizer);
    text_free(&details);
    arena_free(&converted.arena);
    arena_free(&c.arena);
    object_release(c.source);
    return error;
}
