/* Rounding a filter shifts each channel's mean, since its inputs seldom average zero. The bias can
 * take that back. */
#pragma once

#include "export/quantize/quantizer.h"

/* Adds a tensor's rows to the sums, if the sighting has those. */
void drift_see(quant_sighting *seen, const tensor *t);

/* Whether the site's bias is to be corrected, and so its input's channels summed. */
bool drift_applies(const quant_site *s);

/* The site's filter has been rounded, and was `exact`. *bias is replaced by a new float constant.
 */
tufa_status *drift_correct(const quant_sighting *input, const quant_site *s,
                           const export_tensor *exact, quant_draft *d, export_tensor **bias);
