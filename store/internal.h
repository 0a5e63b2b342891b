/* The private types and functions of store/, shared by the files that implement storage.h and
 * kv.h. */
#ifndef WEIR_STORE_INTERNAL_H
#define WEIR_STORE_INTERNAL_H
#include "base/clock.h"
#include "store/cache/cache.h"
#include "store/cache/key_filter.h"
#include "store/cache/ranges.h"
#include "store/changelog.h"
#include "store/kv.h"
#include "store/rocksdb/database.h"

struct weir_storage {
    weir_storage_options options;
    weir_rocksdb *rocksdb;
    weir_database_faults faults;
    /* The part of the memory budget that the caches and the open databases share. */
    size_t stores_budget;
    atomic_size_t cache_bytes;
    atomic_size_t open_stores;
    atomic_size_t background_saves;
};

/* Returns how many bytes all caches together may hold. */
size_t weir_storage_cache_budget(const weir_storage *storage);
/* Returns the folder of one store of one task. The caller frees the path. */
char *weir_storage_store_folder(const weir_storage *storage, uint32_t task, const char *name);

/* The progress of the search for expired keys. One pass visits all keys, a few in each call. */
typedef struct {
    enum { WEIR_EXPIRY_IDLE, WEIR_EXPIRY_IN_CACHE, WEIR_EXPIRY_ON_DISK } phase;
    int64_t began_ms;
    int64_t last_call_ms;
    size_t next_slot;
    weir_buffer next_key;
} weir_expiry;

/* The speed of a restore, measured across all the calls that it takes. */
typedef struct {
    /* The position and the weir_now_ms time at its start. The time is 0 if none is under way. */
    int64_t from;
    int64_t began_ms;
    int64_t report_at_ms;
    bool reported;
} weir_restore_clock;

/* A save that is under way. Until it has `ended`, its thread owns the entries and the outcome. */
typedef struct {
    weir_list entries;
    weir_progress progress;
    bool ok;
    weir_error error;
    bool running;
    atomic_bool ended;
    pthread_t thread;
} weir_save;

/* What a store knows of the keys that it lacks. absence.c explains it. */
typedef struct {
    weir_key_filter filter;
    /* The filter holds every live key that is not cached. Until then, its pass is at `next_key`. */
    bool ready;
    weir_buffer next_key;
    /* The reads of RocksDB that found nothing, since the last slice of a pass. */
    uint64_t misses;
} weir_absence;

/* The progress of loading the whole database into the cache. reload.c explains it. */
typedef struct {
    /* A pass is at `next_key`, and every live key before that is cached. */
    bool running;
    weir_buffer next_key;
    /* The gets and seeks since the last pass or eviction. */
    uint64_t reads;
} weir_reload;

/* Keys that were read from RocksDB before they were asked for. multi_get.c explains it. */
typedef struct {
    weir_arena arena;
    size_t bytes;
    /* In the order of their records. Those before `next` were used or passed over. */
    weir_item *items;
    size_t count;
    size_t next;
    size_t used;
    /* The reads of other keys since one of these was used. */
    size_t strays;
    /* How many keys are to be read singly before the next try. */
    size_t pause;
    /* Of the items that the store has read lately. It limits how many are read together. */
    size_t largest_size;
} weir_multi_get;

struct weir_kv {
    weir_cache cache;
    int64_t now_ms;
    /* The entry that the last read found, or NULL. It saves a lookup if that key is written
     * next. */
    weir_entry *last_read;
    /* The cache holds the whole store, so a cache miss need not read RocksDB. */
    bool complete;
    /* No restore has run since the cache was emptied. The next one may preload the cache. */
    bool cold;
    bool damaged;
    weir_kv_options options;
    weir_storage *storage;
    weir_database *database;
    weir_key_prefix prefix;
    weir_buffer record_key;
    /* What weir_kv_remember has saved since the last savepoint. */
    weir_buffer undo_log;

    /* The changelog position that the committed state has reached. */
    weir_progress progress;
    /* How many changelog records the open transaction holds. */
    int64_t written;
    size_t unsaved_bytes;
    /* When the store was last saved, in weir_now_ms time. */
    int64_t saved_at_ms;
    /* A random factor on the limits that trigger a save, so that stores do not all save at once. */
    int64_t save_percent;

    /* A free list of closed cursors, which later scans reuse. */
    weir_kv_cursor *spare_cursors;
    /* The cursor that last positioned the database's single iterator, or NULL. */
    const weir_kv_cursor *iterator_owner;
    weir_cached_ranges ranges;
    weir_upcoming_fn *upcoming;
    void *upcoming_context;
    weir_multi_get multi_get;
    weir_absence absence;
    weir_reload reload;
    weir_save save;
    weir_expiry expiry;
    weir_restore_clock restore;
};

static inline bool weir_kv_is_expired(const weir_kv *kv, int64_t written_ms)
{
    return kv->options.ttl_ms && kv->now_ms - written_ms >= kv->options.ttl_ms;
}

/* Adds the store's name to the error, and marks the store if it is damaged. Returns false. */
static inline bool weir_kv_failed(weir_kv *kv, weir_error *err)
{
    kv->damaged |= err->kind == WEIR_ERROR_DAMAGED;
    return weir_error_wrap(err, "store %s", kv->options.name);
}

/* True if a key that is not cached is surely absent. */
static inline bool weir_kv_lacks(const weir_kv *kv, uint32_t hash)
{
    return kv->complete ||
           (kv->absence.ready && !weir_key_filter_may_hold(&kv->absence.filter, hash));
}

static inline void weir_kv_mark_unsaved(weir_kv *kv, weir_entry *entry)
{
    if (weir_entry_is(entry, WEIR_ENTRY_UNSAVED))
        return;
    weir_entry_set(entry, WEIR_ENTRY_UNSAVED, true);
    weir_list_add(&kv->cache.unsaved, &kv->cache.meter, entry);
    kv->unsaved_bytes += weir_entry_size(entry->key_size, entry->value_size);
}

/* Restarts the clock for the next save, and draws a new `save_percent`. */
static inline void weir_kv_schedule_save(weir_kv *kv)
{
    kv->saved_at_ms = weir_now_ms();
    kv->save_percent = 60 + (int64_t)(weir_random() % 41);
}

/* True if there is something to save. Even without new records, a store saves a newer proof that it
 * is current now and then. Otherwise a restart would discard it as stale (docs/guarantee.md, rule
 * 10). */
static inline bool weir_kv_differs_from_disk(const weir_kv *kv)
{
    weir_progress saved = weir_database_progress(kv->database);
    return kv->progress.position > 0 &&
           (kv->progress.position > saved.position ||
            kv->progress.proven_ms - saved.proven_ms > kv->options.tombstone_ms / 4);
}

/* absence.c */

void weir_absence_reset(weir_kv *kv);
/* Call when a read of RocksDB has found nothing. It may move the database's iterator. */
bool weir_absence_note_miss(weir_kv *kv, weir_error *err);

/* multi_get.c */

/* Like weir_database_get, for a key that is not cached. */
bool weir_multi_get_read(weir_kv *kv, weir_bytes key, weir_item *item, weir_error *err);
/* Drops the values that wait. */
void weir_multi_get_reset(weir_kv *kv);

/* reload.c */

/* Ends any pass. Call when a live key is evicted. */
void weir_reload_reset(weir_reload *reload);
bool weir_reload_if_small(weir_kv *kv, weir_error *err);
bool weir_reload_is_due(const weir_kv *kv);
/* Loads one slice. No cursor may be open. */
bool weir_reload_if_due(weir_kv *kv, weir_error *err);
/* Caches an item from the database, unless the cache has its key. That entry is never older. */
void weir_kv_cache_item(weir_kv *kv, const weir_item *item);

/* save.c */

bool weir_kv_may_start_save(const weir_kv *kv);
/* Starts a save on a thread of its own, if the database allows that, and else saves at once. */
bool weir_kv_start_save(weir_kv *kv, weir_error *err);
/* Waits for that thread, if there is one, and gives the save's outcome. */
bool weir_kv_finish_save(weir_kv *kv, weir_error *err);

/* kv.c */

/* Deletes the local state and logs the reason. The next restore reads the whole changelog. */
bool weir_kv_drop(weir_kv *kv, const char *reason, weir_error *err);
/* Sets a key's value in the cache, without marking it uncommitted or unsaved. A null value marks
 * the key as absent. */
weir_entry *weir_kv_assign(weir_kv *kv, weir_bytes key, weir_bytes value, int64_t time_ms);

/* commit.c */

/* Records that the entry's value is now in the changelog. The entry is queued for the next save, or
 * removed if it is a delete of a key that RocksDB does not have. */
void weir_kv_mark_committed(weir_kv *kv, weir_entry *entry);

/* flush.c */

/* Like weir_kv_flush, but saves only when memory is short or the last save is old. A restore uses
 * this to make few, large saves. */
bool weir_kv_flush_in_bulk(weir_kv *kv, weir_error *err);

/* scan.c */

void weir_kv_free_scans(weir_kv *kv);
#endif
