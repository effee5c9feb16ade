#include "api/handles.h"
#include "export/conversion.h"

struct tufa_report {
    text words;
};

tufa_status *tufa_convert(const char *model_path, const tufa_options *options,
                          const tufa_batch *batches, size_t batch_count, const char *output_path,
                          tufa_report **out) {
    static const tufa_options defaults;
    *out = NULL;
    REQUIRE(model_path && output_path && (batches || !batch_count),
            "a path or the batches are NULL");
    options = options ?: &defaults;
    export_request request = {model_path,          output_path, &options->model, &options->export,
                              &options->constants, batches,     batch_count};
    tufa_report *report;
    TRY_ALLOC(report = mem_zalloc(sizeof *report));
    tufa_status *error = export_convert(&request, &report->words);
    if (error) tufa_report_free(report);
    else *out = report;
    return error;
}

const char *tufa_report_text(const tufa_report *report) {
    return report ? text_cstr(&report->words) : "";
}

void tufa_report_free(tufa_report *report) {
    if (report) text_free(&report->words);
    mem_free(report);
}
