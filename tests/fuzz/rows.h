/* Tables, read as `tufa run` reads them. */
#pragma once

#include "data/rows/paths.h"

/* The two bytes of `choices` pick a model's inputs, and options. Each row that is read must give
 * every input as many values as its shape has. */
void rows_read(data_kind kind, str choices, str contents);

enum { ROWS_MODELS = 8 };
