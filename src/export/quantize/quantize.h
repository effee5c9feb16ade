/* Quantizing a lowered model. docs/quantize.md describes the result. */
#pragma once

#include "export/conversion.h"
#include "passes/pass.h"

/* Finds settings and data that make no sense together, before any work is done. */
tufa_status *quantize_check_request(const export_request *request);

/* Every conversion takes these two. The first, before lowering, turns the roundings of
 * quantization-aware training into marks. The second, after it, leaves those only for integers. */
tufa_status *quantize_prepare(const export_settings *settings, pass_context *context);
tufa_status *quantize_respell(const export_settings *settings, export_model *m);

/* Replaces the conversion's model. */
tufa_status *export_quantize(conversion *c);

/* In place of export_check: tells what stays float, and how far the answers have moved. */
tufa_status *quantize_report(conversion *c);

/* It accepts NULL. */
void quantize_free(struct export_quantizer *q);

static inline tufa_dtype quantize_activation_dtype(const export_settings *settings) {
    export_quantization mode = settings->quantization;
    return mode == EXPORT_INT8 ? TUFA_I8 : mode == EXPORT_INT16 ? TUFA_I16 : TUFA_F32;
}
