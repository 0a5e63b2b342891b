/* Opens and closes a store, and reads and writes single keys. */
#include <inttypes.h>

#include "store/internal.h"

/* The limit on a key and on a value. It is far more than Kafka accepts, and fits an entry's 32-bit
 * sizes. */
#define GREATEST_SIZE (1024 * WEIR_MIB)

/* A save that fails now only leaves a longer replay, or shows the store to be damaged. */
static void await_save(weir_kv *kv)
{
    weir_error ignored;
    weir_kv_finish_save(kv, &ignored);
}

/* Empties the cache, which takes the store back to its last save. */
static void empty_cache(weir_kv *kv)
{
    weir_absence_reset(kv);
    weir_multi_get_reset(kv);
    weir_reload_reset(&kv->reload);
    weir_cache_free(&kv->cache);
    weir_cache_init(&kv->cache, &kv->storage->cache_bytes);
    kv->progress = weir_database_progress(kv->database);
    kv->complete = kv->progress.position == 0;
    kv->cold = true;
    kv->last_read = NULL;
    kv->undo_log.size = 0;
    kv->written = 0;
    kv->unsaved_bytes = 0;
    weir_cached_ranges_clear(&kv->ranges);
    kv->expiry.phase = WEIR_EXPIRY_IDLE;
    kv->expiry.began_ms = 0;
    weir_kv_schedule_save(kv);
}

bool weir_kv_drop(weir_kv *kv, const char *reason, weir_error *err)
{
    weir_log(kv->storage->options.logger, WEIR_LOG_WARN,
             "store %s of task %" PRIu32 " is rebuilt from its changelog: %s", kv->options.name,
             kv->options.task, reason);
    await_save(kv);
    bool ok = weir_database_wipe(kv->database, err);
    empty_cache(kv);
    kv->damaged = !ok;
    return ok;
}

weir_kv *weir_kv_open(weir_storage *storage, const weir_kv_options *options, weir_error *err)
{
    weir_store_metadata owner = {.job_uuid = storage->options.job_uuid,
                                 .task = options->task,
                                 .changelog =
                                     weir_hash(weir_text(options->changelog), options->drops)};
    weir_kv *kv = weir_alloc(1, sizeof *kv);
    kv->options = *options;
    kv->storage = storage;
    kv->now_ms = weir_wall_ms();
    kv->prefix = weir_changelog_prefix(&owner.job_uuid);
    kv->database =
        weir_database_new(storage->rocksdb, &storage->faults,
                          weir_storage_store_folder(storage, owner.task, options->name), &owner);
    weir_cache_init(&kv->cache, &storage->cache_bytes);
    atomic_fetch_add(&storage->open_stores, 1);
    if (weir_database_load(kv->database, err) ||
        (err->kind == WEIR_ERROR_DAMAGED && weir_kv_drop(kv, err->message, err))) {
        empty_cache(kv);
        return kv;
    }
    weir_kv_failed(kv, err);
    weir_kv_close(kv);
    return NULL;
}

void weir_kv_rollback(weir_kv *kv)
{
    await_save(kv);
    /* If the files cannot be removed, the restore tries again, and reports it. */
    weir_error ignored;
    if (kv->damaged)
        weir_kv_drop(kv, "its files are damaged", &ignored);
    else
        empty_cache(kv);
}

void weir_kv_close(weir_kv *kv)
{
    if (!kv)
        return;
    await_save(kv);
    /* Delete damaged files now. Opening a database does not read every block, so the next open
     * would succeed and run into the same damage later. */
    weir_error ignored;
    if (kv->damaged)
        weir_database_wipe(kv->database, &ignored);
    weir_kv_free_scans(kv);
    weir_absence_reset(kv);
    weir_multi_get_reset(kv);
    weir_reload_reset(&kv->reload);
    weir_database_free(kv->database);
    weir_cache_free(&kv->cache);
    weir_buffer_free(&kv->record_key);
    weir_buffer_free(&kv->undo_log);
    weir_buffer_free(&kv->expiry.next_key);
    atomic_fetch_sub(&kv->storage->open_stores, 1);
    free(kv);
}

void weir_kv_set_time(weir_kv *kv, int64_t wall_ms)
{
    kv->now_ms = wall_ms;
}

void weir_kv_prefetch(weir_kv *kv, const weir_record *records, size_t count)
{
    weir_table_prefetch(&kv->cache.table, records, count);
}

static bool check_sizes(weir_kv *kv, size_t key_size, size_t value_size, weir_error *err)
{
    if (key_size <= GREATEST_SIZE && value_size <= GREATEST_SIZE)
        return true;
    weir_error_set(err, WEIR_ERROR_FATAL,
                   "a key of %zu bytes with a value of %zu is over the limit of 1 GiB for each; "
                   "spread it over several keys",
                   key_size, value_size);
    return weir_kv_failed(kv, err);
}

static inline weir_entry *find(weir_kv *kv, weir_bytes key, uint32_t hash)
{
    weir_entry *entry = weir_table_find(&kv->cache.table, key, hash);
    if (entry)
        weir_entry_set(entry, WEIR_ENTRY_HOT, true);
    return entry;
}

static inline weir_entry *take_last_read(weir_kv *kv, weir_bytes key)
{
    weir_entry *entry = kv->last_read;
    kv->last_read = NULL;
    return entry && weir_keys_equal(weir_entry_key(entry), key) ? entry : NULL;
}

static weir_entry *set_value(weir_kv *kv, weir_entry *entry, weir_bytes value, int64_t time_ms)
{
    if (!value.data) {
        weir_cache_erase(&kv->cache, entry);
    } else {
        if (!weir_entry_is(entry, WEIR_ENTRY_LIVE) || entry->value_size != value.size)
            entry = weir_cache_resize(&kv->cache, entry, value.size);
        /* This is a memmove because the new value may point into the old one. */
        memmove(entry->data + entry->key_size, value.data, value.size);
    }
    entry->time_ms = time_ms;
    return entry;
}

/* Loads a key that is not cached, into an entry with room for `capacity` bytes of value. An absent
 * key gets an entry too. That saves the next read, and saves a tombstone if the key is then written
 * and deleted before the commit. */
static weir_entry *fetch(weir_kv *kv, weir_bytes key, uint32_t hash, size_t capacity,
                         weir_error *err)
{
    weir_item item = {0};
    if (!check_sizes(kv, key.size, capacity, err))
        return NULL;
    bool reads = !weir_kv_lacks(kv, hash);
    kv->reload.reads += reads;
    if (reads && (!weir_multi_get_read(kv, key, &item, err) ||
                  (!item.value.data && !weir_absence_note_miss(kv, err)))) {
        weir_kv_failed(kv, err);
        return NULL;
    }
    weir_entry *entry = weir_cache_add(&kv->cache, key, hash, WEIR_MAX(capacity, item.value.size));
    weir_entry_set(entry, WEIR_ENTRY_LOGGED | WEIR_ENTRY_STORED, item.value.data != NULL);
    return set_value(kv, entry, item.value, item.time_ms);
}

static inline void mark_uncommitted(weir_kv *kv, weir_entry *entry)
{
    if (weir_entry_is(entry, WEIR_ENTRY_UNCOMMITTED))
        return;
    weir_entry_set(entry, WEIR_ENTRY_UNCOMMITTED, true);
    weir_list_add(&kv->cache.uncommitted, &kv->cache.meter, entry);
}

bool weir_kv_get(weir_kv *kv, weir_bytes key, weir_bytes *value, weir_error *err)
{
    uint32_t hash = weir_table_hash(&kv->cache.table, key);
    weir_entry *entry = find(kv, key, hash);
    *value = (weir_bytes){0};
    if (!entry && weir_kv_lacks(kv, hash))
        return true;
    if (!entry)
        entry = fetch(kv, key, hash, 0, err);
    if (entry && !weir_kv_is_expired(kv, entry->time_ms))
        *value = weir_entry_value(entry);
    kv->last_read = entry;
    return entry != NULL;
}

weir_entry *weir_kv_assign(weir_kv *kv, weir_bytes key, weir_bytes value, int64_t time_ms)
{
    weir_entry *entry = take_last_read(kv, key);
    if (!entry) {
        uint32_t hash = weir_table_hash(&kv->cache.table, key);
        entry = find(kv, key, hash);
        if (!entry) {
            entry = weir_cache_add(&kv->cache, key, hash, value.size);
            weir_entry_set(entry, WEIR_ENTRY_LOGGED | WEIR_ENTRY_STORED, !weir_kv_lacks(kv, hash));
        }
    }
    if (entry->frozen)
        entry = weir_cache_copy(&kv->cache, entry);
    return set_value(kv, entry, value, time_ms);
}

bool weir_kv_put(weir_kv *kv, weir_bytes key, weir_bytes value, weir_error *err)
{
    if (!check_sizes(kv, key.size, value.size, err))
        return false;
    mark_uncommitted(kv, weir_kv_assign(kv, key, value, kv->now_ms));
    return true;
}

/* Truncates the value to `size` bytes, or pads it with zeros. An expired value counts as empty. */
static weir_entry *resize_value(weir_kv *kv, weir_entry *entry, size_t size, weir_error *err)
{
    if (!check_sizes(kv, entry->key_size, size, err))
        return NULL;
    size_t kept = weir_kv_is_expired(kv, entry->time_ms) ? 0 : WEIR_MIN(entry->value_size, size);
    entry = weir_cache_resize(&kv->cache, entry, size);
    memset(entry->data + entry->key_size + kept, 0, size - kept);
    return entry;
}

void *weir_kv_update(weir_kv *kv, weir_bytes key, size_t size, weir_error *err)
{
    weir_entry *entry = take_last_read(kv, key);
    if (!entry) {
        uint32_t hash = weir_table_hash(&kv->cache.table, key);
        entry = find(kv, key, hash);
        if (!entry)
            entry = fetch(kv, key, hash, size, err);
    }
    if (entry && entry->frozen)
        entry = weir_cache_copy(&kv->cache, entry);
    if (entry && (entry->value_size != size || !weir_entry_is(entry, WEIR_ENTRY_LIVE) ||
                  weir_kv_is_expired(kv, entry->time_ms)))
        entry = resize_value(kv, entry, size, err);
    if (!entry)
        return NULL;
    entry->time_ms = kv->now_ms;
    mark_uncommitted(kv, entry);
    return entry->data + entry->key_size;
}

uint64_t weir_kv_size(const weir_kv *kv)
{
    uint64_t stored = kv->complete ? 0 : weir_database_size(kv->database) + kv->unsaved_bytes;
    return WEIR_MAX(stored, (uint64_t)kv->cache.useful_bytes);
}
