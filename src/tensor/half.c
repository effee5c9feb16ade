#include "tensor/half.h"

#include <math.h>

typedef union {
    float value;
    uint32_t bits;
} float_bits;

/* Drops the low `count` bits; a carry moves into the exponent, as it should. */
static uint32_t round_off(uint32_t bits, int count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

float half_to_float(uint16_t half) {
    uint32_t exponent = half >> 10 & 31, fraction = half & 1023;
    float_bits out = {.bits = (exponent == 31 ? 255 : exponent + 127 - 15) << 23 | fraction << 13};
    if (exponent == 0) out.value = (float)fraction * 0x1p-24F;
    out.bits |= (uint32_t)(half >> 15) << 31;
    return out.value;
}

uint16_t half_from_float(float value) {
    float_bits size = {fabsf(value)};
    uint32_t sign = signbit(value) ? 0x8000 : 0, rest;
    if (isnan(value)) rest = 0x7e00;
    else if (size.value >= 65520) rest = 0x7c00;
    else if (size.value < 0x1p-14F) rest = (uint32_t)lrintf(size.value * 0x1p24F);
    else rest = round_off(size.bits - ((127U - 15) << 23), 13);
    return (uint16_t)(sign | rest);
}

float bfloat_to_float(uint16_t bfloat) {
    return (float_bits){.bits = (uint32_t)bfloat << 16}.value;
}

uint16_t bfloat_from_float(float value) {
    uint32_t bits = (float_bits){value}.bits;
    return (uint16_t)(isnan(value) ? bits >> 16 | 0x40 : round_off(bits, 16));
}
