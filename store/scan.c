/* Range scans. A scan merges the cache's live entries, in key order, with a RocksDB iterator. A
 * cursor remembers only keys and never points into the cache, so the app may write between its
 * steps. */
#include "store/internal.h"

/* A cursor's first read of RocksDB caches a few keys, and notes the range that they cover. Each
 * scan that runs past the end of that range reads twice as many. So a queue is read in long runs.
 */
enum { FIRST_READ_AHEAD_KEYS = 2, READ_AHEAD_KEYS = 512, READ_AHEAD_BYTES = 64 * 1024 };
/* A range with this many deleted keys is worth remembering, even if it has no others. */
enum { MANY_TOMBSTONES = 16 };

struct weir_kv_cursor {
    weir_kv *kv;
    weir_kv_cursor *next_spare;
    /* The part of the range that has not been returned yet. */
    weir_span rest;
    /* Whether RocksDB's first key in `rest` has been looked up. If it has one, it is copied
     * below. */
    enum { DISK_UNREAD, DISK_HAS_KEY, DISK_HAS_NONE } on_disk;
    weir_buffer disk_key;
    weir_buffer disk_value;
    int64_t disk_time_ms;
    /* The sorted index's stamp when it gave the key that was returned last; else 0. */
    uint64_t stamp;
    bool has_read_ahead;
};

weir_kv_cursor *weir_kv_scan(weir_kv *kv, weir_bytes from, weir_bytes to)
{
    weir_kv_cursor *cursor = kv->spare_cursors;
    if (cursor)
        kv->spare_cursors = cursor->next_spare;
    else
        cursor = weir_alloc(1, sizeof *cursor);
    cursor->kv = kv;
    cursor->has_read_ahead = false;
    cursor->stamp = 0;
    cursor->on_disk = kv->complete ? DISK_HAS_NONE : DISK_UNREAD;
    weir_buffer_set(&cursor->rest.from, from);
    weir_span_set_end(&cursor->rest, to);
    weir_cache_keep_order(&kv->cache);
    return cursor;
}

void weir_kv_cursor_close(weir_kv_cursor *cursor)
{
    weir_kv *kv = cursor->kv;
    if (kv->iterator_owner == cursor)
        kv->iterator_owner = NULL;
    cursor->next_spare = kv->spare_cursors;
    kv->spare_cursors = cursor;
}

void weir_kv_free_scans(weir_kv *kv)
{
    while (kv->spare_cursors) {
        weir_kv_cursor *cursor = kv->spare_cursors;
        kv->spare_cursors = cursor->next_spare;
        weir_span_free(&cursor->rest);
        weir_buffer_free(&cursor->disk_key);
        weir_buffer_free(&cursor->disk_value);
        free(cursor);
    }
    weir_cached_ranges_clear(&kv->ranges);
}

static bool is_deleted_in_cache(const weir_kv *kv, weir_bytes key)
{
    const weir_entry *entry = weir_table_get(&kv->cache.table, key);
    return entry && !weir_entry_is(entry, WEIR_ENTRY_LIVE);
}

/* Finds RocksDB's first key from `start` on that is not deleted, and counts the deleted keys on the
 * way in `item->passed`. */
static bool next_on_disk(weir_kv_cursor *cursor, weir_bytes start, weir_item *item, weir_error *err)
{
    weir_kv *kv = cursor->kv;
    kv->reload.reads += kv->iterator_owner != cursor;
    bool ok =
        kv->iterator_owner == cursor
            ? weir_database_next(kv->database, item, err)
            : weir_database_seek(kv->database, start, weir_span_end(&cursor->rest), item, err);
    kv->iterator_owner = cursor;
    while (ok && item->key.data && is_deleted_in_cache(kv, item->key)) {
        uint64_t passed = item->passed + 1;
        ok = weir_database_next(kv->database, item, err);
        item->passed += passed;
    }
    return ok;
}

/* Caches keys from `item` on, and leaves `item` at the first that it has not cached. */
static bool read_ahead(weir_kv_cursor *cursor, size_t keys, weir_item *item, weir_error *err)
{
    weir_kv *kv = cursor->kv;
    uint64_t passed = item->passed;
    size_t left = weir_kv_crowded(kv) ? 0 : keys;
    for (size_t bytes = 0; item->key.data && left && bytes < READ_AHEAD_BYTES; left--) {
        bytes += item->key.size + item->value.size;
        weir_kv_cache_item(kv, item);
        if (!next_on_disk(cursor, (weir_bytes){0}, item, err))
            return false;
        passed += item->passed;
    }
    weir_cached_ranges_add(&kv->ranges, weir_buffer_bytes(&cursor->rest.from),
                           item->key.data ? item->key : weir_span_end(&cursor->rest), keys,
                           !item->key.data && passed < MANY_TOMBSTONES);
    cursor->has_read_ahead = true;
    return true;
}

/* `range` is the cached range that the cursor is in, or NULL. */
static bool read_disk(weir_kv_cursor *cursor, const weir_cached_range *range, weir_error *err)
{
    weir_bytes start = range ? weir_span_end(&range->span) : weir_buffer_bytes(&cursor->rest.from);
    cursor->on_disk = DISK_HAS_NONE;
    if (!start.data || !weir_span_ends_after(&cursor->rest, start))
        return true;
    size_t keys =
        range ? WEIR_MIN(2 * range->keys, (size_t)READ_AHEAD_KEYS) : FIRST_READ_AHEAD_KEYS;
    weir_item item;
    if (!next_on_disk(cursor, start, &item, err) ||
        (!cursor->has_read_ahead && !read_ahead(cursor, keys, &item, err)))
        return false;
    if (item.key.data) {
        cursor->on_disk = DISK_HAS_KEY;
        weir_buffer_set(&cursor->disk_key, item.key);
        weir_buffer_set(&cursor->disk_value, item.value);
        cursor->disk_time_ms = item.time_ms;
    }
    return true;
}

static weir_entry *next_in_cache(weir_kv_cursor *cursor)
{
    weir_sorted_index *order = cursor->kv->cache.order;
    weir_entry *entry = cursor->stamp == weir_sorted_index_stamp(order)
                            ? weir_sorted_index_next(order)
                            : weir_sorted_index_first(order, weir_buffer_bytes(&cursor->rest.from));
    cursor->stamp = 0;
    return entry && weir_span_ends_after(&cursor->rest, weir_entry_key(entry)) ? entry : NULL;
}

/* Finds the cache's next entry, and RocksDB's next key unless that entry surely comes first. */
static bool look_ahead(weir_kv_cursor *cursor, weir_entry **entry, weir_error *err)
{
    weir_kv *kv = cursor->kv;
    *entry = next_in_cache(cursor);
    if (cursor->on_disk != DISK_UNREAD)
        return true;
    const weir_cached_range *range =
        weir_cached_ranges_find(&kv->ranges, weir_buffer_bytes(&cursor->rest.from));
    /* The iterator would fall behind the cursor. */
    if (range)
        kv->iterator_owner = NULL;
    if (range && *entry && weir_span_ends_after(&range->span, weir_entry_key(*entry)))
        return true;
    bool had_read_ahead = cursor->has_read_ahead;
    if (!read_disk(cursor, range, err))
        return false;
    if (cursor->has_read_ahead != had_read_ahead)
        *entry = next_in_cache(cursor);
    return true;
}

/* Returns the smaller of the cache's and RocksDB's next keys, or a null key at the end. The key may
 * turn out to be deleted or expired. If both have the key, the cache's value is the newer one. */
static weir_item take_next(weir_kv_cursor *cursor, weir_entry *entry)
{
    weir_kv *kv = cursor->kv;
    if (cursor->on_disk == DISK_HAS_KEY) {
        weir_item item = {.key = weir_buffer_bytes(&cursor->disk_key)};
        int order = entry ? weir_bytes_compare(item.key, weir_entry_key(entry)) : -1;
        if (order <= 0)
            cursor->on_disk = DISK_UNREAD;
        if (order < 0) {
            if (!is_deleted_in_cache(kv, item.key))
                item.value = weir_buffer_bytes(&cursor->disk_value);
            item.time_ms = cursor->disk_time_ms;
            return item;
        }
    }
    if (!entry)
        return (weir_item){0};
    kv->last_read = entry;
    cursor->stamp = weir_sorted_index_stamp(kv->cache.order);
    return (weir_item){weir_entry_key(entry), weir_entry_value(entry), entry->time_ms, 0};
}

bool weir_kv_next(weir_kv_cursor *cursor, weir_bytes *key, weir_bytes *value, weir_error *err)
{
    weir_item item;
    *key = *value = (weir_bytes){0};
    do {
        weir_entry *entry;
        if (!look_ahead(cursor, &entry, err))
            return weir_kv_failed(cursor->kv, err);
        item = take_next(cursor, entry);
        if (!item.key.data) {
            /* Empty the range, so that a finished cursor stays finished even if keys are added. */
            weir_span_set_end(&cursor->rest, weir_text(""));
            return true;
        }
        /* Continue at the smallest greater key, which is this one with a zero byte appended. */
        weir_buffer_set(&cursor->rest.from, item.key);
        *weir_buffer_extend(&cursor->rest.from, 1) = 0;
    } while (!item.value.data || weir_kv_is_expired(cursor->kv, item.time_ms));
    *key = item.key;
    *value = item.value;
    return true;
}

bool weir_kv_keeps_order(const weir_kv *kv)
{
    return kv->cache.order;
}

void weir_kv_forget_order(weir_kv *kv)
{
    weir_sorted_index_free(kv->cache.order);
    kv->cache.order = NULL;
}
