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
#define WORD_STEP(state, word) (state)
#endif

INSTRUCTION_SET static uint32_t extend_by_words(uint32_t crc, const char *data, size_t size) {
    uint64_t state = ~crc, word;
    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        state = WORD_STEP(state, word);
    }
    return ~(uint32_t)state;
}

uint32_t crc32c_extend(uint32_t crc, const void *data, size_t size) {
    size_t whole = HAS_INSTRUCTION ? size - size % sizeof(uint64_t) : 0;
    if (!whole) return crc32c_extend_portable(crc, data, size);
    crc = extend_by_words(crc, data, whole);
    return crc32c_extend_portable(crc, (const char *)data + whole, size - whole);
}
