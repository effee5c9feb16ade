/* The Philox4x32-10 generator, and TensorFlow's ways of making numbers from its words. */
#pragma once

#include "base/macros.h"

/* TensorFlow sets this many blocks aside for each number drawn, whatever it uses. */
enum { PHILOX_BLOCKS_PER_DRAW = 256 };

/* Block `counter` of the sequence that `key` chooses is four words. Start with the rest zero. */
typedef struct {
    unsigned __int128 counter;
    uint64_t key;
    uint32_t block[4];
    int unread; /* words at the end of `block` */
} philox;

static inline philox philox_at(uint64_t key, uint64_t counter_low, uint64_t counter_high) {
    return (philox){.counter = (unsigned __int128)counter_high << 64 | counter_low, .key = key};
}

/* The generator of a stateless op, whose two seeds are first scrambled. */
philox philox_from_seeds(uint64_t first, uint64_t second);

void philox_refill(philox *p);

static inline uint32_t philox_word(philox *p) {
    if (!p->unread) philox_refill(p);
    return p->block[4 - p->unread--];
}

static inline uint64_t philox_long(philox *p) {
    uint64_t low = philox_word(p);
    return low | (uint64_t)philox_word(p) << 32;
}

/* In [0, 1), from as many low bits as a type's mantissa has. */
static inline double philox_fraction(philox *p, int bits) {
    uint64_t word = philox_word(p), scale = UINT64_C(1) << bits;
    if (bits > 32) word = word << 32 | philox_word(p);
    return (double)(int64_t)(word & (scale - 1)) / (double)(int64_t)scale;
}

/* Two standard normal numbers, computed in float or in double. */
void philox_normal_floats(philox *p, double pair[2]);
void philox_normal_doubles(philox *p, double pair[2]);
