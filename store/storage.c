/* Splits the memory budget between RocksDB and the caches, and lists and deletes the tasks'
 * folders. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "store/internal.h"
#include "store/rocksdb/options.h"

#define TASK_PREFIX "task-"

/* How the stores stay within their budget (docs/guarantee.md, rule 11). RocksDB's block cache gets
 * a capacity of 18%, but 30% is set aside for it: several threads allocate and free its blocks, and
 * malloc keeps the gaps. The other 70% go to the caches, less a fixed amount for running
 * compactions and saves, and an amount for each open database. */
#define BLOCK_CACHE_PERCENT 18
#define REST_PERCENT 70
#define WORKING_BYTES (12 * WEIR_MIB)
#define DATABASE_BYTES (192 * WEIR_KIB)
#define LEAST_CACHE_BYTES (256 * WEIR_KIB)

size_t weir_storage_least_memory(size_t open_stores)
{
    size_t rest = WORKING_BYTES + open_stores * (DATABASE_BYTES + LEAST_CACHE_BYTES);
    return (rest / REST_PERCENT + 1) * 100;
}

size_t weir_storage_cache_budget(const weir_storage *storage)
{
    size_t stores = atomic_load_explicit(&storage->open_stores, memory_order_relaxed);
    size_t least = stores * (DATABASE_BYTES + LEAST_CACHE_BYTES);
    return WEIR_MAX(storage->stores_budget, least) - stores * DATABASE_BYTES;
}

bool weir_storage_has_room(const weir_storage *storage)
{
    return atomic_load_explicit(&storage->cache_bytes, memory_order_relaxed) +
               atomic_load_explicit(&storage->open_stores, memory_order_relaxed) * DATABASE_BYTES <=
           storage->stores_budget;
}

bool weir_storage_is_filled_to(const weir_storage *storage, size_t percent)
{
    return atomic_load_explicit(&storage->cache_bytes, memory_order_relaxed) >=
           weir_storage_cache_budget(storage) / 100 * percent;
}

weir_storage *weir_storage_new(const weir_storage_options *options, weir_error *err)
{
    if (access(options->folder, R_OK | W_OK | X_OK) != 0) {
        weir_error_system(err, errno, "use the state folder %s (job.logged.store.base.dir)",
                          options->folder);
        return NULL;
    }
    size_t rest = options->memory_bytes / 100 * REST_PERCENT;
    weir_storage *storage = weir_alloc(1, sizeof *storage);
    storage->options = *options;
    storage->rocksdb = weir_rocksdb_new(options->memory_bytes / 100 * BLOCK_CACHE_PERCENT);
    storage->stores_budget = rest - WEIR_MIN(rest, WORKING_BYTES);
    return storage;
}

void weir_storage_free(weir_storage *storage)
{
    if (!storage)
        return;
    weir_rocksdb_free(storage->rocksdb);
    free(storage);
}

static char *task_folder(const weir_storage *storage, uint32_t task)
{
    return weir_format("%s/" TASK_PREFIX "%" PRIu32, storage->options.folder, task);
}

char *weir_storage_store_folder(const weir_storage *storage, uint32_t task, const char *name)
{
    char *parent = task_folder(storage, task);
    char *folder = weir_format("%s/%s", parent, name);
    free(parent);
    return folder;
}

bool weir_storage_remove(weir_storage *storage, uint32_t task, weir_error *err)
{
    char *folder = task_folder(storage, task);
    bool ok = weir_remove_tree(folder, err);
    free(folder);
    return ok;
}

/* Accepts only the names that task_folder makes. */
static bool parse_task(const char *name, uint32_t *task)
{
    if (strncmp(name, TASK_PREFIX, strlen(TASK_PREFIX)) != 0)
        return false;
    const char *number = name + strlen(TASK_PREFIX);
    char digits[WEIR_DECIMAL_SIZE];
    *task = (uint32_t)strtoul(number, NULL, 10);
    return weir_bytes_equal(weir_text(number), weir_decimal(digits, *task));
}

/* Adds the store's changelog position to `sum`, or deletes the store if it has another job UUID. */
static bool list_store(const weir_storage *storage, const char *folder, int64_t *sum,
                       weir_error *err)
{
    weir_store_metadata metadata;
    if (!weir_store_metadata_read_hint(folder, &metadata))
        return true;
    if (strcmp(metadata.job_uuid.text, storage->options.job_uuid.text) == 0) {
        *sum += WEIR_MIN(metadata.progress.position, INT64_MAX - *sum);
        return true;
    }
    weir_log(storage->options.logger, WEIR_LOG_INFO,
             "removing %s, which is from another job or from before this one was reset", folder);
    return weir_remove_tree(folder, err);
}

static bool list_task(const weir_storage *storage, uint32_t task, int64_t *sum, weir_error *err)
{
    char *folder = task_folder(storage, task);
    DIR *listing = opendir(folder);
    bool ok = listing || errno == ENOTDIR || weir_error_system(err, errno, "list %s", folder);
    for (const struct dirent *item; ok && listing && (item = readdir(listing));) {
        if (item->d_name[0] == '.')
            continue;
        char *store = weir_storage_store_folder(storage, task, item->d_name);
        ok = list_store(storage, store, sum, err);
        free(store);
    }
    if (listing)
        closedir(listing);
    /* This removes the task's folder only if it is now empty. */
    rmdir(folder);
    free(folder);
    return ok;
}

bool weir_storage_list_tasks(weir_storage *storage,
                             void (*found)(void *context, uint32_t task, int64_t position),
                             void *context, weir_error *err)
{
    DIR *listing = opendir(storage->options.folder);
    if (!listing)
        return weir_error_system(err, errno, "list %s", storage->options.folder);
    bool ok = true;
    for (const struct dirent *item; ok && (item = readdir(listing));) {
        uint32_t task = 0;
        int64_t position = 0;
        ok = !parse_task(item->d_name, &task) || list_task(storage, task, &position, err);
        if (ok && position > 0)
            found(context, task, position);
    }
    closedir(listing);
    return ok;
}
