/* Loads a store's database into its cache, if it fits. The cache is then complete, and no miss or
 * scan reads RocksDB any more.
 *
 * A small database is loaded at the start. Any other is loaded once reading it key by key has cost
 * about as much as a pass over it. That serves a larger store after a restart, and one that has
 * shrunk again after a burst. The pass goes on in slices between commits, and an eviction or a lack
 * of room ends it. */
#include "store/internal.h"

#define SMALL_DATABASE_BYTES (8 * WEIR_MIB)

enum {
    /* A pass reads this many keys in the time of one get or seek. */
    KEYS_PER_READ = 16,
    LEAST_READS = 1024,
    SLICE_KEYS = 32768,
    /* How full the caches may be for a load at the start, and for a pass to begin and to go on. */
    AT_START_PERCENT = 50,
    BEGIN_PERCENT = 75,
    GO_ON_PERCENT = 87,
};

void weir_reload_reset(weir_reload *reload)
{
    weir_buffer_free(&reload->next_key);
    *reload = (weir_reload){0};
}

void weir_kv_cache_item(weir_kv *kv, const weir_item *item)
{
    weir_cache *cache = &kv->cache;
    uint32_t hash = weir_table_hash(&cache->table, item->key);
    if (weir_table_find(&cache->table, item->key, hash))
        return;
    size_t size = item->value.size;
    weir_entry *entry =
        weir_cache_resize(cache, weir_cache_add(cache, item->key, hash, size), size);
    memcpy(entry->data + entry->key_size, item->value.data, size);
    entry->time_ms = item->time_ms;
    weir_entry_set(entry, WEIR_ENTRY_LOGGED | WEIR_ENTRY_STORED, true);
}

/* Loads up to `keys` keys. It stops once the caches hold `percent` of their budget. */
static bool load(weir_kv *kv, size_t keys, size_t percent, weir_error *err)
{
    weir_reload *reload = &kv->reload;
    weir_item item;
    bool ok =
        weir_database_seek_once(kv->database, weir_buffer_bytes(&reload->next_key), &item, err);
    for (; ok && keys && item.key.data && !weir_storage_is_filled_to(kv->storage, percent);
         keys--) {
        weir_kv_cache_item(kv, &item);
        ok = weir_database_next(kv->database, &item, err);
    }
    weir_reload_reset(reload);
    kv->complete = ok && !item.key.data;
    if (kv->complete)
        weir_absence_reset(kv);
    reload->running = ok && item.key.data && !keys;
    if (reload->running)
        weir_buffer_append(&reload->next_key, item.key);
    weir_database_close_iterator(kv->database);
    kv->iterator_owner = NULL;
    return ok;
}

bool weir_reload_if_small(weir_kv *kv, weir_error *err)
{
    return kv->complete || weir_database_size(kv->database) > SMALL_DATABASE_BYTES ||
           load(kv, SIZE_MAX, AT_START_PERCENT, err);
}

bool weir_reload_is_due(const weir_kv *kv)
{
    const weir_reload *reload = &kv->reload;
    return reload->running || (!kv->complete && reload->reads >= LEAST_READS &&
                               !weir_storage_is_filled_to(kv->storage, BEGIN_PERCENT) &&
                               reload->reads * KEYS_PER_READ >= weir_database_keys(kv->database));
}

bool weir_reload_if_due(weir_kv *kv, weir_error *err)
{
    return !weir_reload_is_due(kv) || load(kv, SLICE_KEYS, GO_ON_PERCENT, err) ||
           weir_kv_failed(kv, err);
}
