/* Decides when a store saves its committed changes to RocksDB, and which entries it evicts from its
 * cache. docs/state.md lists the limits. */
#include <assert.h>

#include "store/internal.h"

enum {
    SAVE_INTERVAL_MS = 10000,
    /* A save is due when a crash would mean replaying too many changelog records. These limits are
     * for all the processor's stores together. A store with a few hot keys is cheap to save, and
     * gets the lower limit. The limit rises with the number of unsaved keys, up to the higher
     * one. */
    SHORT_REPLAY = 160000,
    LONG_REPLAY = 2000000,
    REPLAY_PER_SAVED_KEY = 4,
    /* No store's limit is lower than this, because each save also has a fixed cost. */
    LEAST_REPLAY = 10000,
    /* This and GREATEST_SAVE_BYTES bound how long one save takes. */
    GREATEST_SAVE_KEYS = 200000,
};

#define GREATEST_SAVE_BYTES (32 * WEIR_MIB)
/* These two bound how long one eviction pauses the worker: how much it frees beyond what is needed,
 * and how much it copies. */
#define GREATEST_HEADROOM (8 * WEIR_MIB)
#define GREATEST_MOVE (16 * WEIR_MIB)
/* For all stores together, and the least for each. */
#define TOLERATED_GARBAGE (4 * WEIR_MIB)
#define LEAST_TOLERATED_GARBAGE (128 * WEIR_KIB)

static size_t open_stores(const weir_kv *kv)
{
    return atomic_load_explicit(&kv->storage->open_stores, memory_order_relaxed);
}

/* ---- Saving ---- */

int64_t weir_kv_saved_position(const weir_kv *kv)
{
    return weir_database_progress(kv->database).position;
}

static int64_t replay_length(const weir_kv *kv)
{
    return kv->progress.position - weir_kv_saved_position(kv);
}

static bool is_past(const weir_kv *kv, int64_t amount, int64_t limit)
{
    return amount * 100 >= limit * kv->save_percent;
}

static bool save_is_old(const weir_kv *kv)
{
    return weir_kv_differs_from_disk(kv) &&
           is_past(kv, weir_now_ms() - kv->saved_at_ms, SAVE_INTERVAL_MS);
}

static bool save_is_due(const weir_kv *kv)
{
    int64_t stores = (int64_t)open_stores(kv);
    int64_t keys = (int64_t)kv->cache.unsaved.count;
    int64_t replay = WEIR_MAX(keys * REPLAY_PER_SAVED_KEY, SHORT_REPLAY / stores);
    replay = WEIR_MIN(replay, LONG_REPLAY / stores);
    return is_past(kv, replay_length(kv), WEIR_MAX(replay, LEAST_REPLAY)) ||
           is_past(kv, keys, GREATEST_SAVE_KEYS) || kv->unsaved_bytes >= GREATEST_SAVE_BYTES ||
           save_is_old(kv);
}

/* ---- Making room ---- */

/* True if the store would be crowded after growing by `extra` bytes. */
static bool lacks_room(const weir_kv *kv, size_t extra)
{
    size_t budget = weir_storage_cache_budget(kv->storage);
    return atomic_load_explicit(&kv->storage->cache_bytes, memory_order_relaxed) + extra > budget &&
           kv->cache.meter.own + extra > budget / open_stores(kv);
}

bool weir_kv_crowded(const weir_kv *kv)
{
    return lacks_room(kv, 0);
}

static bool has_much_garbage(const weir_kv *kv)
{
    return kv->cache.held_bytes >
           2 * kv->cache.useful_bytes +
               WEIR_MAX(TOLERATED_GARBAGE / open_stores(kv), LEAST_TOLERATED_GARBAGE);
}

typedef struct {
    weir_kv *kv;
    size_t moved_bytes;
} sweep;

static bool keep_entry(void *context, const weir_entry *entry)
{
    sweep *state = context;
    bool live = weir_entry_is(entry, WEIR_ENTRY_LIVE);
    if (weir_entry_is(entry, WEIR_ENTRY_UNSAVED) ||
        (state->moved_bytes < GREATEST_MOVE && weir_entry_is(entry, WEIR_ENTRY_HOT))) {
        state->moved_bytes += weir_entry_size(entry->key_size, entry->value_size);
        return true;
    }
    if (live) {
        state->kv->complete = false;
        weir_reload_reset(&state->kv->reload);
        if (state->kv->absence.filter.words)
            weir_key_filter_add(&state->kv->absence.filter,
                                weir_table_hash(&state->kv->cache.table, weir_entry_key(entry)));
        weir_cached_ranges_cut(&state->kv->ranges, weir_entry_key(entry));
    }
    return false;
}

/* Frees the cache's oldest chunk. It saves first only if most of that chunk is unsaved. That
 * makes saves fewer and larger, and so compactions cheaper. */
static bool sweep_oldest(sweep *state, weir_error *err)
{
    weir_kv *kv = state->kv;
    while (!weir_cache_should_sweep(&kv->cache))
        if (!(kv->save.running ? weir_kv_finish_save : weir_kv_save)(kv, err))
            return false;
    kv->last_read = NULL;
    weir_cache_sweep(&kv->cache, keep_entry, state);
    return true;
}

/* Compacts the cache without evicting or saving anything. */
static bool collect_garbage(weir_kv *kv, weir_error *err)
{
    if (!weir_kv_finish_save(kv, err))
        return false;
    kv->last_read = NULL;
    weir_cache_compact(&kv->cache, GREATEST_MOVE);
    kv->unsaved_bytes = WEIR_MIN(kv->unsaved_bytes, kv->cache.useful_bytes);
    return true;
}

/* The first eviction makes every later miss and scan read RocksDB, so it is worth more copying. */
static bool has_garbage_to_spare(const weir_kv *kv)
{
    size_t useful = kv->cache.useful_bytes;
    return kv->cache.held_bytes > useful + (kv->complete ? useful / 3 : useful);
}

static bool evict(weir_kv *kv, weir_error *err)
{
    weir_cache *cache = &kv->cache;
    size_t headroom = WEIR_MIN(cache->meter.own / 4, GREATEST_HEADROOM);
    weir_list_free(&cache->uncommitted, &cache->meter);
    bool collects = has_garbage_to_spare(kv);
    if (collects && !collect_garbage(kv, err))
        return false;
    if (collects && kv->complete && !weir_kv_crowded(kv))
        return true;
    sweep state = {.kv = kv};
    while (cache->oldest && lacks_room(kv, headroom))
        if (!sweep_oldest(&state, err))
            return false;
    return true;
}

/* True if the next eviction is likely to need a save, and would otherwise have to wait for it. */
static bool save_helps_eviction(const weir_kv *kv)
{
    return !kv->complete && kv->unsaved_bytes > kv->cache.held_bytes / 2;
}

static bool make_room(weir_kv *kv, weir_error *err)
{
    if (weir_kv_crowded(kv))
        return evict(kv, err);
    return kv->save.running || !has_much_garbage(kv) || collect_garbage(kv, err);
}

bool weir_kv_needs_flush(const weir_kv *kv)
{
    if (kv->save.running)
        return kv->save.ended || weir_kv_crowded(kv) || weir_reload_is_due(kv);
    return weir_kv_crowded(kv) || has_much_garbage(kv) || save_is_due(kv) || weir_reload_is_due(kv);
}

bool weir_kv_flush(weir_kv *kv, weir_error *err)
{
    assert(!weir_kv_has_changes(kv));
    return weir_kv_finish_save(kv, err) && make_room(kv, err) && weir_reload_if_due(kv, err) &&
           (!save_is_due(kv) || weir_kv_save(kv, err));
}

bool weir_kv_flush_in_background(weir_kv *kv, weir_error *err)
{
    assert(!weir_kv_has_changes(kv));
    return (!kv->save.ended || weir_kv_finish_save(kv, err)) && make_room(kv, err) &&
           weir_reload_if_due(kv, err) &&
           (!weir_kv_may_start_save(kv) || !(save_is_due(kv) || save_helps_eviction(kv)) ||
            weir_kv_start_save(kv, err));
}

bool weir_kv_flush_in_bulk(weir_kv *kv, weir_error *err)
{
    return make_room(kv, err) && (!save_is_old(kv) || weir_kv_save(kv, err));
}
