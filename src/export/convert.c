#include "base/cpu.h"
#include "data/output.h"
#include "export/conversion.h"
#include "export/quantize/quantize.h"
#include "export/sparse.h"
#include "export/summary.h"
#include "export/write.h"

static tufa_status *convert(conversion *c) {
    TRY(output_check(c->request->output_path));
    REQUIRE(!output_is_same(c->request->output_path, c->request->model_path),
            "%s: the output would replace the model", c->request->output_path);
    TRY(quantize_check_request(c->request));
    TRY(export_select(c));
    TRY(export_bind_batches(c));
    TRY(export_lower(c));
    if (quantize_activation_dtype(c->settings) == TUFA_F32) TRY(quantize_expand_marks(c->model));
    if (c->settings->quantization) TRY(export_quantize(c));
    if (c->settings->is_sparse) TRY(export_sparsify(c->model, c->report));
    TRY(export_summarise(c->model, c->report));
    if (c->quantizer) TRY(quantize_report(c));
    else if (!c->settings->skips_check) TRY(export_check(c));
    TRY(text_status(c->report));
    return output_replace(c->request->output_path, export_write, c->model);
}

tufa_status *export_convert(const export_request *request, text *report) {
    export_model converted = {0};
    conversion c = {request, request->settings, .model = &converted, .report = report};
    uint64_t float_mode = cpu_enter_float_mode();
    tufa_status *error = convert(&c);
    cpu_restore_float_mode(float_mode);
    quantize_free(c.quantizer);
    arena_free(&converted.arena);
    arena_free(&c.arena);
    object_release(c.source);
    return error;
}
