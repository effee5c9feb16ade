/* Other forms of a draft's constants. A filter's is made once, however many nodes ask for it. */
#pragma once

#include "export/quantize/draft.h"

tufa_status *constant_as(quant_draft *d, const export_tensor *t, quant_format format,
                         export_tensor **out);

/* The scale of each channel along the axis, or one for QUANT_WHOLE. The draft holds *out. */
tufa_status *constant_filter_scales(quant_draft *d, const export_tensor *t, int axis,
                                    attr_floats *out);

/* Symmetric codes with these scales: int8 for a filter, and int32 or int64 for a bias. */
tufa_status *constant_by_channel(quant_draft *d, const export_tensor *t, int axis,
                                 attr_floats scales, tufa_dtype dtype, export_tensor **out);

/* Makes a new form of the constant, whose elements are for the caller to fill. */
tufa_status *constant_add_form(quant_draft *d, const export_tensor *t, tufa_dtype dtype,
                               export_tensor **out);
