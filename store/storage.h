/* What all the stores of a processor share: the state folder and the memory budget. Threads:
 * any. */
#ifndef WEIR_STORE_STORAGE_H
#define WEIR_STORE_STORAGE_H
#include "base/error.h"
#include "base/log.h"
#include "base/random.h"

typedef struct weir_storage weir_storage;

/* What the pointers refer to must outlive the storage. */
typedef struct {
    /* The folder must exist, and no other process may use it. Each task gets a subfolder
     * "task-N". */
    const char *folder;
    /* State that was saved under another job UUID is deleted (docs/guarantee.md, rule 10). */
    weir_id job_uuid;
    /* The budget for all caches and RocksDB together, however many stores are open. */
    size_t memory_bytes;
    const weir_logger *logger;
} weir_storage_options;

/* Returns the smallest `memory_bytes` that allows this many stores to be open at once. */
size_t weir_storage_least_memory(size_t open_stores);

weir_storage *weir_storage_new(const weir_storage_options *options, weir_error *err);
/* Close every store first. Accepts NULL. */
void weir_storage_free(weir_storage *storage);

/* A quick test that implies that no store is crowded. */
bool weir_storage_has_room(const weir_storage *storage);
/* Whether the caches hold that share of what they may, or more. */
bool weir_storage_is_filled_to(const weir_storage *storage, size_t percent);

/* Calls `found` for each task that has saved state, with the sum of its stores' changelog
 * positions. State with another job UUID is deleted. This is quick, because it opens no database.
 * Call it before opening any store. */
bool weir_storage_list_tasks(weir_storage *storage,
                             void (*found)(void *context, uint32_t task, int64_t position),
                             void *context, weir_error *err);
/* Deletes the state of a task whose stores are closed. */
bool weir_storage_remove(weir_storage *storage, uint32_t task, weir_error *err);
#endif
