/* The gradient for an image as a picture: bright where the output depends most on a pixel. */
#pragma once

#include "base/status.h"

/* Writes a gray PNG file. The shape is [batch, height, width, channels], where the batch or the
 * channels may be missing and the channels may come first. A batch is drawn from the top down. */
tufa_status *saliency_write(const char *path, const tufa_tensor *gradient);
