#include "bench/native/tally.h"

#include "base/memory.h"

weir_tally weir_tally_new(size_t keys)
{
    size_t capacity = 64;
    while (capacity < keys * 2)
        capacity *= 2;
    return (weir_tally){weir_alloc(capacity, sizeof(weir_tally_slot)), capacity - 1, capacity - 1};
}

weir_tally_slot *weir_tally_find(weir_tally *tally, weir_bytes key, size_t home)
{
    if (key.size == 0 || key.size > WEIR_TALLY_KEY_SIZE)
        weir_bench_die("no input has a key of %zu bytes", key.size);
    for (size_t at = home;; at = (at + 1) & tally->mask) {
        weir_tally_slot *slot = &tally->slots[at];
        if (slot->key_size == key.size && memcmp(slot->key, key.data, key.size) == 0)
            return slot;
        if (slot->key_size == 0) {
            if (tally->room-- == 0)
                weir_bench_die("more keys than the input has");
            slot->key_size = (uint8_t)key.size;
            memcpy(slot->key, key.data, key.size);
            return slot;
        }
    }
}
