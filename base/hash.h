/* The hash for tables and fingerprints. Stored formats depend on its values. */
#ifndef WEIR_BASE_HASH_H
#define WEIR_BASE_HASH_H
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "weir.h"

/* Give a table a random seed, so that no choice of keys can make it slow. */
static inline uint64_t weir_hash(weir_bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}
#endif
