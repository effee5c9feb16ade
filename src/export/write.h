/* From an export_model to the bytes of a .tflite file. */
#pragma once

#include "export/graph.h"

/* `model` is an export_model, which this numbers. The same model always gives the same bytes. */
tufa_status *export_write(FILE *stream, const void *model);
