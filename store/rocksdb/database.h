/* The saved state of one store, in a RocksDB database. Each save writes one sorted table file that
 * holds the changed keys and the store's metadata, with its changelog position, and RocksDB ingests
 * that file. So a save is atomic, and needs no memtable and no write-ahead log (docs/guarantee.md,
 * rule 9). Threads: one at a time, apart from weir_database_write. */
#ifndef WEIR_STORE_ROCKSDB_DATABASE_H
#define WEIR_STORE_ROCKSDB_DATABASE_H
#include "store/cache/entry.h"
#include "store/rocksdb/metadata.h"

typedef struct weir_database weir_database;
typedef struct weir_rocksdb weir_rocksdb;

/* A hook for tests. It runs before each step that touches the disk, and may make that step fail. */
typedef struct {
    bool (*before)(void *context, const char *step, weir_error *err);
    void *context;
} weir_database_faults;

/* A key and value that were read. They are valid until the next call on the database. */
typedef struct {
    /* Null when the iterator has reached its end. */
    weir_bytes key;
    /* Null if the key is absent. */
    weir_bytes value;
    int64_t time_ms;
    /* How many tombstones the iterator skipped to get here. */
    uint64_t passed;
} weir_item;

/* Does no I/O. The database counts as empty until it is loaded or saved to. Takes ownership of
 * `folder`. `owner` says which job, task and changelog the files must belong to. */
weir_database *weir_database_new(weir_rocksdb *rocksdb, const weir_database_faults *faults,
                                 char *folder, const weir_store_metadata *owner);
void weir_database_free(weir_database *database);

/* Opens the saved files, if there are any. Gives WEIR_ERROR_DAMAGED if they are damaged, or belong
 * to another job, task or changelog. */
bool weir_database_load(weir_database *database, weir_error *err);
/* Deletes the files. The database counts as empty afterwards, even if this fails. */
bool weir_database_wipe(weir_database *database, weir_error *err);
/* Returns the progress of the last save, or zeros if the database is empty. */
weir_progress weir_database_progress(const weir_database *database);
/* Returns the total size of the table files. */
uint64_t weir_database_size(const weir_database *database);
/* Returns about how many keys the table files hold. */
uint64_t weir_database_keys(const weir_database *database);

/* ---- Saving, in three steps ---- */

bool weir_database_prepare_write(weir_database *database, weir_error *err);
/* Saves the frozen entries and the progress atomically. After an error, either all or none were
 * saved. If weir_database_reads_during_write was true, another thread may read meanwhile. */
bool weir_database_write(weir_database *database, const weir_list *sorted, weir_progress progress,
                         weir_error *err);
/* Call after a write that succeeded. */
void weir_database_written(weir_database *database, weir_progress progress);
bool weir_database_reads_during_write(const weir_database *database);

/* ---- Reading. The database must not be empty. ---- */
bool weir_database_get(weir_database *database, weir_bytes key, weir_item *item, weir_error *err);
/* RocksDB looks this many keys up together. */
enum { WEIR_GET_MANY_LIMIT = 32 };
/* Fills in the values of items that have only their keys so far, and are sorted by them. The values
 * lie in the arena. */
bool weir_database_get_many(weir_database *database, weir_item *const *items, size_t count,
                            weir_arena *arena, weir_error *err);
/* Positions the database's single iterator on the first key from `from` up to `to`. A null `to`
 * means no upper bound. */
bool weir_database_seek(weir_database *database, weir_bytes from, weir_bytes to, weir_item *item,
                        weir_error *err);
/* Like weir_database_seek with no upper bound, but bypasses the block cache. Use it for keys that
 * will not be read again soon, and close the iterator before the next seek. */
bool weir_database_seek_once(weir_database *database, weir_bytes from, weir_item *item,
                             weir_error *err);
bool weir_database_next(weir_database *database, weir_item *item, weir_error *err);
/* Closes the iterator. While it is open, RocksDB cannot delete obsolete files. A save closes it
 * too. */
void weir_database_close_iterator(weir_database *database);
#endif
