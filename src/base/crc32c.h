/* CRC-32C (Castagnoli), which guards checkpoints and TFRecord files. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The checksum of what `crc` covers followed by these bytes. That of nothing is 0. */
uint32_t crc32c_extend(uint32_t crc, const void *data, size_t size);

/* The same without the processor's instruction, where it has one. */
uint32_t crc32c_extend_portable(uint32_t crc, const void *data, size_t size);

/* The form in which files store a checksum. */
static inline uint32_t crc32c_mask(uint32_t crc) { return (crc >> 15 | crc << 17) + 0xa282ead8; }
