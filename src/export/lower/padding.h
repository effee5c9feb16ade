/* A window's attributes as LiteRT's options, which know only SAME and VALID. */
#pragma once

#include "export/lower/builtin.h"
#include "ops/nn/window.h"

/* The options for a window over an image whose channels are last. `sizes` is as for window_resolve.
 * False if the padding is of neither kind: the options then say VALID, and the caller must pad. */
bool padding_options(ir_builder *b, const window_attrs *attrs, const tensor_shape *image,
                     const int64_t *sizes, tflite_options *out);

/* The explicit paddings, as the operand of a Pad. */
ir_value *padding_operand(ir_builder *b, const window_attrs *attrs);
