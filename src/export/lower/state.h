/* Side effects, of which a .tflite file has few. */
#pragma once

#include "passes/pass.h"

/* Drops assertions and printing, which a .tflite file cannot do, and gives each read of a variable
 * the shape that its handle declares. */
extern const pass_def lower_prepare_state;
