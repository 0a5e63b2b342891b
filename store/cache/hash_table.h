/* The cache's hash table, which finds entries by key. It uses open addressing with linear probing,
 * and does not own the entries. */
#ifndef WEIR_STORE_CACHE_HASH_TABLE_H
#define WEIR_STORE_CACHE_HASH_TABLE_H
#include "base/hash.h"
#include "store/cache/entry.h"

/* A slot keeps its key's hash, so that probing, removing and resizing need not read other
 * entries. */
typedef struct __attribute__((packed)) {
    weir_entry *entry;
    uint32_t hash;
} weir_slot;

typedef struct {
    weir_slot *slots;
    /* The number of slots, less one. */
    size_t mask;
    size_t count;
    uint64_t seed;
    weir_meter *meter;
    /* The bytes that the next resize will need. They are charged to the budget in advance, so that
     * a cache without room for them evicts entries instead of growing. */
    size_t reserved;
} weir_table;

void weir_table_init(weir_table *table, weir_meter *meter);
void weir_table_free(weir_table *table);
/* The entry's key must not be in the table yet. */
void weir_table_add(weir_table *table, weir_entry *entry, uint32_t hash);
void weir_table_replace(weir_table *table, const weir_entry *entry, weir_entry *replacement);
void weir_table_remove(weir_table *table, const weir_entry *entry);
/* Shrinks the table if removals have left it mostly empty. */
void weir_table_trim(weir_table *table);
void weir_table_prefetch(const weir_table *table, const weir_record *records, size_t count);

static inline uint32_t weir_table_hash(const weir_table *table, weir_bytes key)
{
    return (uint32_t)weir_hash(key, table->seed);
}

static inline weir_entry *weir_table_find(const weir_table *table, weir_bytes key, uint32_t hash)
{
    for (size_t at = hash & table->mask;; at = (at + 1) & table->mask) {
        weir_entry *entry = table->slots[at].entry;
        if (!entry ||
            (table->slots[at].hash == hash && weir_keys_equal(weir_entry_key(entry), key)))
            return entry;
    }
}

static inline weir_entry *weir_table_get(const weir_table *table, weir_bytes key)
{
    return weir_table_find(table, key, weir_table_hash(table, key));
}
#endif
