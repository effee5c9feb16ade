#include "base/crc32c.h"

#include <string.h>

#define BIT_STEP(crc) ((crc) >> 1 ^ ((crc)&1) * UINT32_C(0x82f63b78))
#define NIBBLE(n) BIT_STEP(BIT_STEP(BIT_STEP(BIT_STEP(n))))
#define FOUR_NIBBLES(n) NIBBLE(n), NIBBLE((n) + 1), NIBBLE((n) + 2), NIBBLE((n) + 3)

static const uint32_t nibbles[16] = {FOUR_NIBBLES(0), FOUR_NIBBLES(4), FOUR_NIBBLES(8),
                                     FOUR_NIBBLES(12)};

uint32_t crc32c_extend_portable(uint32_t crc, const void *data, size_t size) {
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)data)[i];
        crc = crc >> 4 ^ nibbles[crc & 15];
        crc = crc >> 4 ^ nibbles[crc & 15];
    }
    return ~crc;
}

#if defined(__x86_64__)
#define INSTRUCTION_SET __attribute__((target("sse4.2")))
#define HAS_INSTRUCTION __builtin_cpu_supports("sse4.2")
#define WORD_STEP __builtin_ia32_crc32di
#elif defined(__aarch64__)
#include <arm_acle.h>
#include <sys/auxv.h>
#define INSTRUCTION_SET __attribute__((target("+crc")))
#define HAS_INSTRUCTION (getauxval(AT_HWCAP) & HWCAP_CRC32)
#define WORD_STEP __crc32cd
#else
#define INSTRUCTION_SET
#define HAS_INSTRUCTION 0
#define WORD_STEP(state, word) ((state) ^ (word))
#endif

/* The instruction's latency is three times its throughput, so three stretches go side by side. */
enum { STRETCH = 8192 };
#define PAST_STRETCH UINT32_C(0x28461564) /* x to the power of its bits, modulo the polynomial */

/* The state that a stretch of zeros would lead to. */
static uint32_t skip_stretch(uint32_t state) {
    uint32_t product = 0;
    for (uint32_t term = PAST_STRETCH; state; state <<= 1, term = BIT_STEP(term))
        product ^= (state >> 31) * term;
    return product;
}

static uint64_t word_at(const char *data) {
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

INSTRUCTION_SET static uint32_t extend_by_words(uint32_t crc, const char *data, size_t size) {
    uint64_t state = ~crc;
    for (; size >= 3 * STRETCH; data += 3 * STRETCH, size -= 3 * STRETCH) {
        uint64_t second = 0, third = 0;
        for (const char *at = data; at < data + STRETCH; at += sizeof state) {
            state = WORD_STEP(state, word_at(at));
            second = WORD_STEP(second, word_at(at + STRETCH));
            third = WORD_STEP(third, word_at(at + 2 * STRETCH));
        }
        state = skip_stretch(skip_stretch((uint32_t)state) ^ (uint32_t)second) ^ third;
    }
    for (size_t at = 0; at < size; at += sizeof state) state = WORD_STEP(state, word_at(data + at));
    return ~(uint32_t)state;
}

uint32_t crc32c_extend(uint32_t crc, const void *data, size_t size) {
    size_t whole = HAS_INSTRUCTION ? size - size % sizeof(uint64_t) : 0;
    if (!whole) return crc32c_extend_portable(crc, data, size);
    crc = extend_by_words(crc, data, whole);
    return crc32c_extend_portable(crc, (const char *)data + whole, size - whole);
}
