/* float16 and bfloat16, as bit patterns. Narrowing rounds to the nearest, ties to even. */
#pragma once

#include <stdint.h>

float half_to_float(uint16_t half);
uint16_t half_from_float(float value);
float bfloat_to_float(uint16_t bfloat);
uint16_t bfloat_from_float(float value);
