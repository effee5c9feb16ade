#include "ops/random/philox.h"

#include <float.h>
#include <math.h>

void philox_refill(philox *p) {
    uint32_t w[4], key[2] = {(uint32_t)p->key, (uint32_t)(p->key >> 32)};
    for (int i = 0; i < 4; i++) w[i] = (uint32_t)(p->counter >> 32 * i);
    for (int round = 0; round < 10; round++, key[0] += 0x9e3779b9, key[1] += 0xbb67ae85) {
        uint64_t first = (uint64_t)w[0] * 0xd2511f53, second = (uint64_t)w[2] * 0xcd9e8d57;
        w[0] = (uint32_t)(second >> 32) ^ w[1] ^ key[0];
        w[1] = (uint32_t)second;
        w[2] = (uint32_t)(first >> 32) ^ w[3] ^ key[1];
        w[3] = (uint32_t)first;
    }
    for (int i = 0; i < 4; i++) p->block[i] = w[i];
    p->unread = 4;
    p->counter++;
}

philox philox_from_seeds(uint64_t first, uint64_t second) {
    philox scrambler = philox_at(0x02461e293ec8f720, first, second);
    uint64_t key = philox_long(&scrambler);
    return philox_at(key, 0, philox_long(&scrambler));
}

/* Both use the Box-Muller transform, with a floor that keeps the logarithm finite. */
void philox_normal_floats(philox *p, double pair[2]) {
    float radius = sqrtf(-2 * logf(fmaxf((float)philox_fraction(p, FLT_MANT_DIG - 1), 1e-7f)));
    float angle = (float)(2 * M_PI * philox_fraction(p, FLT_MANT_DIG - 1));
    pair[0] = sinf(angle) * radius;
    pair[1] = cosf(angle) * radius;
}

void philox_normal_doubles(philox *p, double pair[2]) {
    double radius = sqrt(-2 * log(fmax(philox_fraction(p, DBL_MANT_DIG - 1), 1e-7)));
    double angle = 2 * M_PI * philox_fraction(p, DBL_MANT_DIG - 1);
    pair[0] = sin(angle) * radius;
    pair[1] = cos(angle) * radius;
}
