#include "store/rocksdb/database.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/files.h"
#include "store/rocksdb/options.h"

/* The store's keys get a one-byte prefix, which keeps them apart from the metadata's key. */
#define DATA_PREFIX "d"
#define DATA_END "e"
#define METADATA_KEY "s"

enum { TIME_SIZE = 8, LONGEST_COMPACTION_WAIT_MS = 100, COMPACTION_POLL_MS = 2 };
enum { READ_AHEAD_BYTES = 128 * 1024 };

struct weir_database {
    weir_rocksdb *rocksdb;
    const weir_database_faults *faults;
    char *folder;
    /* The path at which a save writes its table file before RocksDB ingests it. */
    char *draft;
    weir_store_metadata metadata;
    /* NULL if the database is empty, or could not be reopened. */
    rocksdb_t *db;
    rocksdb_column_family_handle_t *family;
    /* A write has failed. RocksDB still serves reads, but refuses writes until it is reopened. */
    bool needs_reopen;
    rocksdb_pinnableslice_t *found;
    /* The iterator is reused between scans. It reads its upper bound, `iterator_end`, at each
     * seek. */
    rocksdb_iterator_t *iterator;
    rocksdb_readoptions_t *iterator_options;
    weir_buffer iterator_end;
    weir_buffer key;
    /* These two belong to a write. */
    weir_buffer written_key;
    weir_buffer value;
};

static bool step(const weir_database *database, const char *name, weir_error *err)
{
    return !database->faults->before ||
           database->faults->before(database->faults->context, name, err);
}

static bool is_empty(const weir_database *database)
{
    return database->metadata.progress.position == 0;
}

static uint64_t property(const weir_database *database, const char *name)
{
    uint64_t value = 0;
    return database->db && rocksdb_property_int(database->db, name, &value) == 0 ? value : 0;
}

static const char *encode_key(weir_buffer *buffer, weir_bytes key)
{
    weir_buffer_set(buffer, weir_text(DATA_PREFIX));
    weir_buffer_append(buffer, key);
    return (const char *)buffer->data;
}

static bool decode_value(weir_bytes stored, weir_item *item, weir_error *err)
{
    if (stored.size < TIME_SIZE)
        return weir_error_set(err, WEIR_ERROR_DAMAGED, "a value lacks its time");
    item->time_ms = (int64_t)weir_load_be64(stored.data);
    item->value = (weir_bytes){(const uint8_t *)stored.data + TIME_SIZE, stored.size - TIME_SIZE};
    return true;
}

/* ---- Opening and closing ---- */

void weir_database_close_iterator(weir_database *database)
{
    if (database->iterator)
        rocksdb_iter_destroy(database->iterator);
    if (database->found)
        rocksdb_pinnableslice_destroy(database->found);
    database->iterator = NULL;
    database->found = NULL;
    rocksdb_readoptions_set_fill_cache(database->iterator_options, true);
}

static void close_db(weir_database *database)
{
    weir_database_close_iterator(database);
    weir_rocksdb_close(database->db, database->family);
    database->db = NULL;
    database->needs_reopen = false;
}

static bool open_db(weir_database *database, const rocksdb_options_t *options, weir_error *err)
{
    database->db = step(database, "open", err)
                       ? weir_rocksdb_open(options, database->folder, &database->family, err)
                       : NULL;
    return database->db != NULL;
}

static bool read_stored(weir_database *database, weir_bytes key, weir_bytes *stored,
                        weir_error *err)
{
    *stored = (weir_bytes){0};
    if (!step(database, "read", err))
        return false;
    char *status = NULL;
    if (database->found)
        rocksdb_pinnableslice_destroy(database->found);
    database->found =
        rocksdb_get_pinned(database->db, database->rocksdb->read, key.data, key.size, &status);
    if (database->found)
        stored->data = rocksdb_pinnableslice_value(database->found, &stored->size);
    return weir_rocksdb_ok(status, err);
}

static bool check_metadata(const weir_store_metadata *found, const weir_store_metadata *own,
                           weir_error *err)
{
    if (strcmp(found->job_uuid.text, own->job_uuid.text) != 0)
        return weir_error_set(err, WEIR_ERROR_DAMAGED,
                              "it is from another job, or from before this one was reset");
    if (found->task != own->task || found->changelog != own->changelog)
        return weir_error_set(err, WEIR_ERROR_DAMAGED, "it is from another changelog partition");
    if (found->progress.position < own->progress.position)
        return weir_error_set(err, WEIR_ERROR_DAMAGED, "it has lost its latest changes");
    return true;
}

static bool open_existing(weir_database *database, weir_store_metadata *found, weir_error *err)
{
    weir_bytes record;
    if (open_db(database, database->rocksdb->existing, err) &&
        read_stored(database, weir_text(METADATA_KEY), &record, err) &&
        weir_store_metadata_decode(record, found, err) &&
        check_metadata(found, &database->metadata, err))
        return true;
    close_db(database);
    return false;
}

static bool ensure_open(weir_database *database, weir_error *err)
{
    weir_store_metadata found;
    return database->db || open_existing(database, &found, err);
}

weir_database *weir_database_new(weir_rocksdb *rocksdb, const weir_database_faults *faults,
                                 char *folder, const weir_store_metadata *owner)
{
    weir_database *database = weir_alloc(1, sizeof *database);
    *database = (weir_database){.rocksdb = rocksdb, .faults = faults, .metadata = *owner};
    database->folder = folder;
    database->draft = weir_format("%s/weir-draft", folder);
    database->iterator_options = rocksdb_readoptions_create();
    return database;
}

void weir_database_free(weir_database *database)
{
    close_db(database);
    rocksdb_readoptions_destroy(database->iterator_options);
    weir_buffer_free(&database->iterator_end);
    weir_buffer_free(&database->key);
    weir_buffer_free(&database->written_key);
    weir_buffer_free(&database->value);
    free(database->draft);
    free(database->folder);
    free(database);
}

bool weir_database_load(weir_database *database, weir_error *err)
{
    if (access(database->folder, F_OK) != 0 && errno == ENOENT)
        return true;
    weir_store_metadata found;
    if (!open_existing(database, &found, err))
        return weir_error_wrap(err, "open %s", database->folder);
    database->metadata = found;
    weir_store_metadata_write_hint(database->folder, &found);
    return true;
}

bool weir_database_wipe(weir_database *database, weir_error *err)
{
    close_db(database);
    database->metadata.progress = (weir_progress){0};
    return step(database, "wipe", err) && weir_remove_tree(database->folder, err);
}

weir_progress weir_database_progress(const weir_database *database)
{
    return database->metadata.progress;
}

uint64_t weir_database_size(const weir_database *database)
{
    return property(database, "rocksdb.live-sst-files-size");
}

uint64_t weir_database_keys(const weir_database *database)
{
    return property(database, "rocksdb.estimate-num-keys");
}

/* ---- Saving ---- */

static bool write_entry(weir_database *database, rocksdb_sstfilewriter_t *writer,
                        const weir_entry *entry, weir_error *err)
{
    char *status = NULL;
    const char *key = encode_key(&database->written_key, weir_entry_key(entry));
    if (entry->frozen == WEIR_FROZEN_VALUE) {
        database->value.size = 0;
        weir_store_be64(weir_buffer_extend(&database->value, TIME_SIZE), (uint64_t)entry->time_ms);
        weir_buffer_append(&database->value,
                           (weir_bytes){entry->data + entry->key_size, entry->value_size});
        rocksdb_sstfilewriter_put(writer, key, database->written_key.size,
                                  (const char *)database->value.data, database->value.size,
                                  &status);
    } else {
        rocksdb_sstfilewriter_delete(writer, key, database->written_key.size, &status);
    }
    return weir_rocksdb_ok(status, err);
}

static bool fill_draft(weir_database *database, rocksdb_sstfilewriter_t *writer,
                       const weir_list *sorted, const weir_store_metadata *metadata,
                       weir_error *err)
{
    char *status = NULL;
    rocksdb_sstfilewriter_open(writer, database->draft, &status);
    if (!weir_rocksdb_ok(status, err) || !step(database, "write", err))
        return false;
    for (size_t i = 0; i < sorted->count; i++)
        if (!write_entry(database, writer, weir_list_at(sorted, i), err))
            return false;
    /* Every file must hold this key, even if its value has not changed. Under universal compaction,
     * RocksDB before 9.0 gives an ingested file too low a sequence number if it passes a level that
     * it does not overlap, and an older value can then win (facebook/rocksdb#12257). With a key in
     * common, each new file overlaps every level, so that never happens. */
    weir_store_metadata_record record = weir_store_metadata_encode(metadata);
    rocksdb_sstfilewriter_put(writer, METADATA_KEY, strlen(METADATA_KEY),
                              (const char *)record.bytes, sizeof record.bytes, &status);
    if (!weir_rocksdb_ok(status, err) || !step(database, "finish", err))
        return false;
    rocksdb_sstfilewriter_finish(writer, &status);
    return weir_rocksdb_ok(status, err);
}

static bool remove_draft(weir_database *database, weir_error *err)
{
    return step(database, "unlink", err) && weir_remove_tree(database->draft, err);
}

/* Has the kernel read the draft into the page cache, in pieces, as it caps each request. RocksDB's
 * file writer has dropped it from there, and the C API cannot turn that off. Otherwise the file
 * would come back through random reads on the worker. */
static void cache_draft(const weir_database *database)
{
    int file = open(database->draft, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    for (off_t at = 0, size = lseek(file, 0, SEEK_END); at < size; at += READ_AHEAD_BYTES)
        posix_fadvise(file, at, READ_AHEAD_BYTES, POSIX_FADV_WILLNEED);
    close(file);
}

static bool write_draft(weir_database *database, const weir_list *sorted,
                        const weir_store_metadata *metadata, weir_error *err)
{
    /* Unlink an old draft instead of overwriting it. After a crash it may be a hard link to a file
     * that the database has ingested. */
    if (!remove_draft(database, err))
        return false;
    rocksdb_sstfilewriter_t *writer =
        rocksdb_sstfilewriter_create(database->rocksdb->save_file, database->rocksdb->save);
    bool ok = fill_draft(database, writer, sorted, metadata, err);
    rocksdb_sstfilewriter_destroy(writer);
    weir_buffer_free(&database->value);
    if (ok)
        cache_draft(database);
    return ok;
}

static bool compaction_is_behind(const weir_database *database)
{
    char *files = rocksdb_property_value(database->db, "rocksdb.num-files-at-level0");
    bool behind = files && strtol(files, NULL, 10) > WEIR_ROCKSDB_USUAL_RUNS + 1;
    rocksdb_free(files);
    return behind;
}

/* Waits briefly if compaction has fallen behind. RocksDB does not throttle ingestion itself, and
 * each extra file slows reads and takes a file descriptor. */
static void wait_for_compaction(const weir_database *database)
{
    for (int waited = 0; waited < LONGEST_COMPACTION_WAIT_MS && compaction_is_behind(database);
         waited += COMPACTION_POLL_MS)
        usleep(COMPACTION_POLL_MS * 1000);
}

static bool ingest_draft(weir_database *database, weir_error *err)
{
    /* Reopen after a write error only at this point. Opening needs disk space too, and writing the
     * draft has just shown that there is some. */
    if (database->needs_reopen)
        close_db(database);
    if (!(is_empty(database) ? open_db(database, database->rocksdb->fresh, err)
                             : ensure_open(database, err)))
        return false;
    wait_for_compaction(database);
    database->needs_reopen = true;
    if (!step(database, "ingest", err))
        return false;
    char *status = NULL;
    const char *files[] = {database->draft};
    rocksdb_ingest_external_file(database->db, files, 1, database->rocksdb->ingest, &status);
    if (!weir_rocksdb_ok(status, err) || !step(database, "ingested", err))
        return false;
    database->needs_reopen = property(database, "rocksdb.background-errors") > 0;
    return true;
}

static bool write_failed(weir_database *database, weir_error *err)
{
    weir_error ignored;
    remove_draft(database, &ignored);
    return weir_error_wrap(err, "save to %s", database->folder);
}

bool weir_database_prepare_write(weir_database *database, weir_error *err)
{
    weir_database_close_iterator(database);
    return !is_empty(database) ||
           (weir_database_wipe(database, err) && step(database, "mkdir", err) &&
            weir_make_folders(database->folder, err)) ||
           write_failed(database, err);
}

bool weir_database_write(weir_database *database, const weir_list *sorted, weir_progress progress,
                         weir_error *err)
{
    weir_store_metadata metadata = database->metadata;
    metadata.progress = progress;
    if (!write_draft(database, sorted, &metadata, err) || !ingest_draft(database, err))
        return write_failed(database, err);
    weir_store_metadata_write_hint(database->folder, &metadata);
    return true;
}

void weir_database_written(weir_database *database, weir_progress progress)
{
    database->metadata.progress = progress;
    weir_database_close_iterator(database);
}

/* Otherwise the write has to open the database. An empty one is never read. */
bool weir_database_reads_during_write(const weir_database *database)
{
    return is_empty(database) || (database->db && !database->needs_reopen);
}

/* ---- Reading ---- */

static bool read_failed(const weir_database *database, weir_error *err)
{
    return weir_error_wrap(err, "read %s", database->folder);
}

bool weir_database_get(weir_database *database, weir_bytes key, weir_item *item, weir_error *err)
{
    weir_bytes stored;
    *item = (weir_item){.key = key};
    encode_key(&database->key, key);
    return (ensure_open(database, err) &&
            read_stored(database, weir_buffer_bytes(&database->key), &stored, err) &&
            (!stored.data || decode_value(stored, item, err))) ||
           read_failed(database, err);
}

/* Copies the value, and releases it and the status. */
static bool take_value(rocksdb_pinnableslice_t *found, char *status, weir_arena *arena,
                       weir_item *item, weir_error *err)
{
    if (!found)
        return weir_rocksdb_ok(status, err);
    weir_bytes stored;
    stored.data = rocksdb_pinnableslice_value(found, &stored.size);
    stored.data = memcpy(weir_arena_alloc(arena, stored.size), stored.data, stored.size);
    rocksdb_pinnableslice_destroy(found);
    return decode_value(stored, item, err);
}

bool weir_database_get_many(weir_database *database, weir_item *const *items, size_t count,
                            weir_arena *arena, weir_error *err)
{
    assert(count <= WEIR_GET_MANY_LIMIT);
    if (!ensure_open(database, err) || !step(database, "read", err))
        return read_failed(database, err);
    const char *keys[WEIR_GET_MANY_LIMIT];
    size_t sizes[WEIR_GET_MANY_LIMIT];
    for (size_t i = 0; i < count; i++) {
        encode_key(&database->key, items[i]->key);
        keys[i] = weir_arena_text(arena, weir_buffer_bytes(&database->key));
        sizes[i] = database->key.size;
    }
    rocksdb_pinnableslice_t *found[WEIR_GET_MANY_LIMIT];
    char *statuses[WEIR_GET_MANY_LIMIT] = {0};
    rocksdb_batched_multi_get_cf(database->db, database->rocksdb->read, database->family, count,
                                 keys, sizes, found, statuses, true);
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok &= take_value(found[i], statuses[i], arena, items[i], err);
    return ok || read_failed(database, err);
}

/* Returns how many tombstones RocksDB has skipped on this thread so far. */
static uint64_t tombstones_passed(void)
{
    rocksdb_perfcontext_t *counters = rocksdb_perfcontext_create();
    uint64_t passed = rocksdb_perfcontext_metric(counters, rocksdb_internal_delete_skipped_count);
    rocksdb_perfcontext_destroy(counters);
    return passed;
}

static bool current_item(weir_database *database, uint64_t passed_before, weir_item *item,
                         weir_error *err)
{
    *item = (weir_item){.passed = tombstones_passed() - passed_before};
    if (!rocksdb_iter_valid(database->iterator)) {
        char *status = NULL;
        rocksdb_iter_get_error(database->iterator, &status);
        return weir_rocksdb_ok(status, err) || read_failed(database, err);
    }
    weir_bytes stored;
    item->key.data = rocksdb_iter_key(database->iterator, &item->key.size) + strlen(DATA_PREFIX);
    item->key.size -= strlen(DATA_PREFIX);
    stored.data = rocksdb_iter_value(database->iterator, &stored.size);
    return decode_value(stored, item, err) || read_failed(database, err);
}

bool weir_database_seek(weir_database *database, weir_bytes from, weir_bytes to, weir_item *item,
                        weir_error *err)
{
    if (!ensure_open(database, err) || !step(database, "seek", err))
        return read_failed(database, err);
    const char *end = to.data ? encode_key(&database->iterator_end, to) : DATA_END;
    rocksdb_readoptions_set_iterate_upper_bound(
        database->iterator_options, end, to.data ? database->iterator_end.size : strlen(DATA_END));
    if (!database->iterator)
        database->iterator = rocksdb_create_iterator(database->db, database->iterator_options);
    uint64_t passed = tombstones_passed();
    const char *start = encode_key(&database->key, from);
    rocksdb_iter_seek(database->iterator, start, database->key.size);
    return current_item(database, passed, item, err);
}

bool weir_database_seek_once(weir_database *database, weir_bytes from, weir_item *item,
                             weir_error *err)
{
    weir_database_close_iterator(database);
    rocksdb_readoptions_set_fill_cache(database->iterator_options, false);
    return weir_database_seek(database, from, (weir_bytes){0}, item, err);
}

bool weir_database_next(weir_database *database, weir_item *item, weir_error *err)
{
    if (!step(database, "next", err))
        return read_failed(database, err);
    uint64_t passed = tombstones_passed();
    rocksdb_iter_next(database->iterator);
    return current_item(database, passed, item, err);
}
