/* Published hash functions whose values are part of a model's meaning, and so never change. */
#pragma once

#include "base/str.h"

/* FarmHash's Fingerprint64. */
uint64_t hash_fingerprint(str s);

/* Folds one fingerprint into another, as TensorFlow's FingerprintCat64 does. */
uint64_t hash_fingerprint_pair(uint64_t first, uint64_t second);

/* MurmurHash64A with TensorFlow's seed. */
uint64_t hash_murmur(str s);

/* SipHash-2-4. */
uint64_t hash_sip(str s, uint64_t key0, uint64_t key1);
