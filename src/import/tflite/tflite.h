#pragma once

#include "import/format.h"

extern const import_format import_tflite;
