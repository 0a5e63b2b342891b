/* One key-value store of one task: a write-back cache over RocksDB, backed by a changelog
 * partition.
 *
 * A write passes through three states. It is "uncommitted" until weir_kv_committed reports that its
 * transaction has committed. It is then "unsaved" until a save writes it to RocksDB. After that it
 * may be evicted from the cache.
 *
 * After an error from any call but a flush, call weir_kv_rollback before anything else. If
 * the local files turn out to be damaged, the error is WEIR_ERROR_DAMAGED, and the rollback deletes
 * them so that the store is restored from its changelog. Threads: one at a time. */
#ifndef WEIR_STORE_KV_H
#define WEIR_STORE_KV_H
#include "kafka/consumer.h"
#include "kafka/producer.h"
#include "store/storage.h"

typedef struct weir_kv weir_kv;
typedef struct weir_kv_cursor weir_kv_cursor;

/* The strings must outlive the store. */
typedef struct {
    const char *name;
    const char *changelog;
    /* The task's number, which is also its partition of the changelog. */
    uint32_t task;
    /* A key expires this long after its last write; 0 for never. */
    int64_t ttl_ms;
    /* How long the changelog keeps tombstones: the topic's delete.retention.ms. */
    int64_t tombstone_ms;
    /* How often a store with this changelog topic was dropped from the job. This tells the present
     * store's files from those that an earlier store of the same name left behind. */
    uint64_t drops;
} weir_kv_options;

/* Opens the saved state. If there is none, or it is damaged, the store starts empty. */
weir_kv *weir_kv_open(weir_storage *storage, const weir_kv_options *options, weir_error *err);
/* Writes the committed changes to RocksDB. There must be no uncommitted changes. */
bool weir_kv_save(weir_kv *kv, weir_error *err);
/* Closes the store without saving it. Accepts NULL. */
void weir_kv_close(weir_kv *kv);

/* ---- Reading and writing. These implement the store calls of the public API. ---- */

/* Sets the wall-clock time that later calls use to date writes and to expire keys. */
void weir_kv_set_time(weir_kv *kv, int64_t wall_ms);
bool weir_kv_get(weir_kv *kv, weir_bytes key, weir_bytes *value, weir_error *err);
/* A null value deletes the key. */
bool weir_kv_put(weir_kv *kv, weir_bytes key, weir_bytes value, weir_error *err);
void *weir_kv_update(weir_kv *kv, weir_bytes key, size_t size, weir_error *err);
/* Prefetches the cache entries for the records' keys. For a small cache it returns at once. */
void weir_kv_prefetch(weir_kv *kv, const weir_record *records, size_t count);
/* Gives the record that is being processed, with `*count` - 1 later ones behind it; or NULL. */
typedef const weir_record *weir_upcoming_fn(void *context, size_t *count);
/* Lets the store read the likely keys of later records along with one that is not cached. Call it
 * with NULL when the task ends, since a restore would make the values that were read stale. */
void weir_kv_set_upcoming(weir_kv *kv, weir_upcoming_fn *upcoming, void *context);

/* Close all cursors before a commit or a rollback. */
weir_kv_cursor *weir_kv_scan(weir_kv *kv, weir_bytes from, weir_bytes to);
/* Returns the next key and value. At the end of the range, `key->data` is NULL. */
bool weir_kv_next(weir_kv_cursor *cursor, weir_bytes *key, weir_bytes *value, weir_error *err);
void weir_kv_cursor_close(weir_kv_cursor *cursor);
/* The first scan makes the cache keep its keys in order, which slows the adding of keys down. The
 * second function ends that, until the next scan. No cursor may be open. */
bool weir_kv_keeps_order(const weir_kv *kv);
void weir_kv_forget_order(weir_kv *kv);

/* ---- Undoing writes ---- */

/* Saves the key's present state in the undo log. Call it before each write that may be undone. */
void weir_kv_remember(weir_kv *kv, weir_bytes key);
/* Empties the undo log, so that the writes so far stand. It must be empty at a commit. */
void weir_kv_savepoint(weir_kv *kv);
/* Gives each key in the undo log its saved state back, and empties the log. */
bool weir_kv_undo(weir_kv *kv, weir_error *err);

/* ---- Committing. Call these in the order given. ---- */

/* Deletes a bounded number of expired keys, as uncommitted changes. Call at least once a second. */
bool weir_kv_expire(weir_kv *kv, weir_error *err);
bool weir_kv_has_changes(const weir_kv *kv);
/* Visits each key with an uncommitted change. `visit` must not use the store. */
void weir_kv_each_change(weir_kv *kv,
                         void (*visit)(void *context, weir_bytes key, weir_bytes value),
                         void *context);
/* Writes one changelog record per changed key. */
bool weir_kv_write_changes(weir_kv *kv, weir_topic_writer *changelog, weir_error *err);
/* Returns the store's changelog position: the state reflects every committed record before this
 * offset. Records written in the open transaction are counted as if they had committed. */
int64_t weir_kv_position(const weir_kv *kv);
/* The same for the state on disk. A restore on this disk reads the changelog from there. */
int64_t weir_kv_saved_position(const weir_kv *kv);
/* Tells the store that the transaction has committed. `reached` is the changelog offset that the
 * topic writer reports. `began_wall_ms` is a time just before the commit was requested: the commit
 * proves that the state was current then. Returns false if `reached` is less than the store's
 * position, which means that the changelog was truncated or recreated. */
bool weir_kv_committed(weir_kv *kv, int64_t reached, int64_t began_wall_ms);
/* Discards the cache, which takes the store back to its last save. Restore it before the next
 * use. */
void weir_kv_rollback(weir_kv *kv);

/* About how many bytes the store holds: in the cache if it all fits there, and else on disk. */
uint64_t weir_kv_size(const weir_kv *kv);

/* ---- Between commits ---- */

/* True if the caches are over budget and this one holds more than an even share. The caller should
 * then commit and flush at once. This is cheap to call. */
bool weir_kv_crowded(const weir_kv *kv);
/* True if the store is crowded, if its cache holds much garbage, or if a save is due. A save is due
 * when the last one is old, or when a crash would mean a long replay of the changelog. */
bool weir_kv_needs_flush(const weir_kv *kv);
/* Saves if a save is due, and evicts entries if the store is crowded. There must be no uncommitted
 * changes. After WEIR_ERROR_DISK_FULL nothing is lost, and the call may be repeated. */
bool weir_kv_flush(weir_kv *kv, weir_error *err);
/* The same, but a save that no eviction waits for goes on in the background while the store is in
 * use. When it has ended, the store needs a flush again, which reports any error. */
bool weir_kv_flush_in_background(weir_kv *kv, weir_error *err);

/* ---- Restoring and following ---- */

typedef struct {
    /* A consumer that has no partition readers open. */
    weir_consumer *consumer;
    /* The offset to restore up to: the changelog's high watermark. */
    int64_t target;
    /* Also finish at the last stable offset, if that comes before the target. Standbys and warm-up
     * replicas set this. The task's owner may have died with a transaction open, and waiting for
     * that transaction would delay the takeover that aborts it. */
    bool until_stable;
    /* Called between batches. If it returns true, the restore returns early and keeps its
     * progress. */
    bool (*interrupted)(void *context);
    void *context;
    /* The offset before the target holds a transaction's marker. A store that has come that far
     * then reads nothing. */
    bool ends_in_marker;
} weir_kv_restore_options;

/* Replays the changelog from the store's position. The restore is complete once the position has
 * reached the target. Local state that is old enough to have missed a tombstone is deleted first
 * (docs/guarantee.md, rule 10). The store saves as memory requires, and a long restore logs its
 * progress.
 *
 * Gives WEIR_ERROR_FATAL for a record that does not carry this job's UUID. After any error but
 * WEIR_ERROR_DAMAGED, the progress is kept and no rollback is needed. */
bool weir_kv_restore(weir_kv *kv, const weir_kv_restore_options *options, weir_error *err);
#endif
